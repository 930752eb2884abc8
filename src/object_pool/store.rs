//! Where a pool's objects come from and go to: the caller's cache, then the depot, then `make`.
//!
//! An empty cache takes one magazine from the depot, and a full one gives half of itself up. So a
//! thread goes to the depot at most once in half a cache of calls, however it mixes them.
//!
//! A capped pool's caches hold no objects, only spare magazines, and its depot has one shelf, so
//! that an idle object is always in reach. The cap's bays stand in for the caches.
//!
//! INV(outside): `make`, `reset` and objects' drops run only while the store is whole, so they may
//!   panic, or use the pool.
//! INV(counted): every object is idle, or out, or has been counted as `gone`.
//!
//! Lock-free, as its parts are.

use std::iter;
use std::mem::{self, DropGuard};

use super::Stats;
use super::builder::{Make, Reset};
use super::cache::{CAPACITY, Cache, Mine};
use super::cap::{Cap, Grant, WIDTH};
use super::depot::{Depot, Magazine};
use super::directory::Directory;
use super::permits::Permit;
use super::tenant::{self, Tenant};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicUsize, CachePadded, prefetch, reached, tuned};

/// Shelves in a pool without limits. More keep threads apart; each costs a miss one more load.
const SHELVES: usize = tuned(8, 2);

/// The objects that a thread's empty magazines have room for. More spare it a CAS on longer runs
/// of returns, and keep magazines from other threads.
const SPARE_ROOM: usize = tuned(128, 1);

/// Prefilled objects that get a magazine each, so that the first thread does not take them all.
const SINGLES: usize = tuned(64, 1);

pub(super) struct Store<T> {
    caches: Directory<T>,
    depot: Depot<T>,
    make: Make<T>,
    reset: Option<Reset<T>>,
    cap: Option<Box<Cap<T>>>,
    /// The most objects in one cache, in one magazine, and on one shelf.
    cache_limit: usize,
    batch: usize,
    shelf_limit: usize,
    /// The most empty magazines in one cache.
    spare_limit: usize,
    counts: CachePadded<Counts>,
}

/// All three wrap.
struct Counts {
    created: AtomicUsize,
    /// Objects dropped or detached.
    gone: AtomicUsize,
    /// `tenant::departures`, as it was before the last salvage.
    salvaged_at: AtomicUsize,
}

// SAFETY: objects move between threads but are never shared, and the closures are `Send + Sync`.
unsafe impl<T: Send> Send for Store<T> {}
// SAFETY: as above.
unsafe impl<T: Send> Sync for Store<T> {}

impl<T> Store<T> {
    pub(super) fn new(
        make: Make<T>,
        reset: Option<Reset<T>>,
        max_live: Option<usize>,
        max_idle: Option<usize>,
    ) -> Self {
        // A cache gets at most half of `max_idle`, so that a thread which only returns objects has
        // room to pass them on.
        let near = max_idle.map_or(usize::MAX, |max_idle| max_idle / 2);
        let near = near.min(if max_live.is_some() { WIDTH } else { CAPACITY });
        let cache_limit = if max_live.is_some() { 0 } else { near };
        let batch = (cache_limit / 2).max(1);
        Self {
            caches: Directory::new(),
            depot: Depot::new(if max_live.or(max_idle).is_some() { 1 } else { SHELVES }),
            make,
            reset,
            cap: max_live.map(|most| Box::new(Cap::new(most, near))),
            cache_limit,
            batch,
            spare_limit: SPARE_ROOM / batch,
            shelf_limit: max_idle.map_or(usize::MAX, |max_idle| max_idle - near),
            counts: CachePadded::new(Counts {
                created: AtomicUsize::new(0),
                gone: AtomicUsize::new(0),
                salvaged_at: AtomicUsize::new(tenant::departures()),
            }),
        }
    }

    /// This may pass `shelf_limit`, by no more than the one cache that is empty now can hold.
    #[track_caller]
    pub(super) fn prefill(&self, count: usize) {
        let mut objects = Vec::new();
        assert!(objects.try_reserve_exact(count).is_ok(), "prefill({count}) cannot fit in memory");
        objects.extend((0..count).map(|_| self.make()));
        while !objects.is_empty() {
            let size = objects.len().saturating_sub(SINGLES).clamp(1, self.batch);
            let mut magazine = self.with_room(self.depot.take_empty(0));
            magazine.with(|loaded| loaded.extend(objects.drain(objects.len() - size..)));
            let refused = self.depot.put_loaded(0, magazine, usize::MAX).is_err();
            debug_assert!(!refused);
        }
    }

    #[inline(always)]
    pub(super) fn cap(&self) -> Option<&Cap<T>> {
        self.cap.as_deref()
    }

    /// The permit that an object which is out has, if the pool is capped.
    fn permit(&self) -> Permit<'_> {
        Permit(self.cap().map(Cap::permits))
    }

    /// The caller's cache, if it is quick to find.
    #[inline(always)]
    fn mine(&self) -> Option<Mine<'_, T>> {
        self.caches.guess(tenant::my_name() as usize)?.if_mine()
    }

    /// Takes an idle object or makes one. `wait` runs only if `max_live` objects are out.
    #[inline(always)]
    pub(super) fn take(
        &self,
        wait: impl FnOnce(&Cap<T>) -> Option<Grant<'_, T>>,
    ) -> Option<Box<T>> {
        self.mine().and_then(|mine| mine.pop()).or_else(|| self.take_uncached(wait))
    }

    #[cold]
    #[inline(never)]
    fn take_uncached(&self, wait: impl FnOnce(&Cap<T>) -> Option<Grant<'_, T>>) -> Option<Box<T>> {
        Some(match self.cap() {
            Some(cap) => {
                let grant = cap.try_take(tenant::my_seat(), || self.depot.looks_empty(0));
                self.redeem(grant.or_else(|| wait(cap))?)
            }
            None => self.fetch(),
        })
    }

    /// Finds an object for a permit. The permit then stays with the object.
    #[inline(always)]
    pub(super) fn redeem(&self, (object, permit): Grant<'_, T>) -> Box<T> {
        let object = object.unwrap_or_else(|| self.fetch());
        mem::forget(permit);
        object
    }

    #[inline(never)]
    fn fetch(&self) -> Box<T> {
        self.with_mine(|mine| {
            mine.pop().or_else(|| self.reload(mine)).or_else(|| self.salvage(mine))
        })
        .unwrap_or_else(|| self.make())
    }

    fn make(&self) -> Box<T> {
        let object = Box::new((self.make)());
        self.counts.created.fetch_add(1, Relaxed);
        object
    }

    #[inline]
    fn with_mine<'a, R>(&'a self, f: impl FnOnce(&Mine<'a, T>) -> R) -> R {
        Tenant::with(|tenant| {
            let make = || Cache::new(tenant, self.cache_limit);
            let cache = self.caches.get_or_make(tenant::seat_of(tenant.name()), make);
            // SAFETY: the caller has this seat until `with` returns.
            f(&unsafe { cache.claim() })
        })
    }

    /// Fills the empty cache from the depot, and keeps one object back.
    fn reload(&self, mine: &Mine<'_, T>) -> Option<Box<T>> {
        let mut magazine = self.depot.take_loaded(mine.home())?;
        let object = magazine.with(|objects| {
            // They were last used on another core, or long ago.
            objects.iter().rev().for_each(|object| prefetch(&raw const **object));
            let object = objects.pop();
            mine.load(objects);
            debug_assert!(objects.is_empty());
            object
        });
        self.put_empty(mine, magazine);
        object
    }

    /// Puts what ended threads had cached back into use, and keeps one object back.
    fn salvage(&self, mine: &Mine<'_, T>) -> Option<Box<T>> {
        let departures = tenant::departures();
        if self.cache_limit == 0 || departures == self.counts.salvaged_at.load(Relaxed) {
            return None;
        }
        let mut objects = Vec::new();
        self.caches.iter().for_each(|cache| cache.salvage(&mut objects));
        self.counts.salvaged_at.store(departures, Relaxed);
        let mut surplus: Vec<_> =
            objects.into_iter().filter_map(|object| self.stow(mine, object).err()).collect();
        // One is kept back only now, so that none is in hand if a drop panics.
        self.discard(&mut surplus);
        mine.pop().or_else(|| self.reload(mine))
    }

    /// Resets an object and makes it idle.
    #[inline(always)]
    pub(super) fn give_back(&self, mut object: Box<T>) {
        if let Some(reset) = &self.reset {
            let on_panic = DropGuard::new(self, Self::write_off);
            // Declared second, so that a panic drops it while it still has its permit.
            let mut resetting = object;
            reset(&mut resetting);
            object = resetting;
            DropGuard::dismiss(on_panic);
        }
        let refused = match self.mine() {
            Some(mine) => mine.push(object),
            None => Err(object),
        };
        if let Err(object) = refused {
            self.put_uncached(object);
        }
    }

    #[cold]
    #[inline(never)]
    fn put_uncached(&self, object: Box<T>) {
        let refused = match self.cap() {
            Some(cap) => cap.park(tenant::my_seat(), object),
            None => Err(object),
        };
        if let Err(object) = refused {
            self.put(object);
        }
    }

    #[inline(never)]
    fn put(&self, object: Box<T>) {
        let _permit = self.permit();
        if let Err(surplus) = self.with_mine(|mine| self.stow(mine, object)) {
            self.counts.gone.fetch_add(1, Relaxed);
            // Before the permit, so that `max_live` also caps what the objects hold open.
            drop(surplus);
        }
    }

    /// Makes an object idle, unless `max_idle` forbids it.
    #[inline]
    fn stow(&self, mine: &Mine<'_, T>, object: Box<T>) -> Result<(), Box<T>> {
        mine.push(object).or_else(|object| self.shelve(mine, object))
    }

    /// Moves `object` to the depot, with as much of a magazine from the cache as there is room for.
    fn shelve(&self, mine: &Mine<'_, T>, mut object: Box<T>) -> Result<(), Box<T>> {
        let home = mine.home();
        loop {
            let size = match self.shelf_limit {
                usize::MAX => self.batch,
                limit => limit.saturating_sub(self.depot.depth(home)).min(self.batch),
            };
            if size == 0 {
                return Err(object);
            }
            let empty = mine.take_spare().unwrap_or_else(|| self.depot.take_empty(home));
            let mut magazine = self.with_room(empty);
            magazine.with(|objects| {
                mine.unload(objects, size - 1);
                objects.push(object);
            });
            let Err(mut magazine) = self.depot.put_loaded(home, magazine, self.shelf_limit) else {
                return Ok(());
            };
            reached("shelf filled meanwhile");
            object = magazine.with(|objects| {
                let object = objects.pop().expect("it was pushed last");
                mine.load(objects);
                object
            });
            self.put_empty(mine, magazine);
        }
    }

    fn with_room(&self, mut magazine: Magazine<T>) -> Magazine<T> {
        magazine.with(|objects| objects.reserve_exact(self.batch));
        magazine
    }

    fn put_empty(&self, mine: &Mine<'_, T>, magazine: Magazine<T>) {
        if let Some(magazine) = mine.keep_spare(magazine, self.spare_limit) {
            self.depot.put_empty(mine.home(), magazine);
        }
    }

    /// Counts an object that is out as gone, and frees its place under the cap.
    pub(super) fn write_off(&self) {
        self.counts.gone.fetch_add(1, Relaxed);
        drop(self.permit());
    }

    /// Drops objects that were idle. A `Vec` drops the rest even if one panics.
    fn discard(&self, objects: &mut Vec<Box<T>>) {
        self.counts.gone.fetch_add(objects.len(), Relaxed);
        objects.clear();
    }

    /// Moves a cache's objects to `out`, and its magazines to the depot.
    fn clear(&self, mine: &Mine<'_, T>, out: &mut Vec<Box<T>>) {
        out.extend(iter::from_fn(|| mine.pop()));
        iter::from_fn(|| mine.take_spare()).for_each(|spare| self.depot.put_empty(0, spare));
    }

    pub(super) fn shrink(&self) {
        let mut objects = Vec::new();
        self.with_mine(|mine| self.clear(mine, &mut objects));
        self.caches.iter().for_each(|cache| cache.salvage(&mut objects));
        self.clear_shared(&mut objects);
        self.discard(&mut objects);
    }

    fn clear_shared(&self, out: &mut Vec<Box<T>>) {
        self.depot.clear(out);
        if let Some(cap) = self.cap() {
            cap.clear(out);
        }
    }

    pub(super) fn stats(&self) -> Stats {
        let gone = self.counts.gone.load(Relaxed);
        let cached: usize = self.caches.iter().map(Cache::len).sum();
        let idle = cached + self.depot.len() + self.cap().map_or(0, Cap::idle);
        let created = self.counts.created.load(Relaxed);
        // While others are at work an object may be seen in two places, or go before it is made.
        let existing = usize::try_from(created.wrapping_sub(gone) as isize).unwrap_or(0);
        let idle = idle.min(existing);
        let live = (existing - idle).min(self.cap().map_or(usize::MAX, |cap| cap.permits().most));
        Stats { created, live, idle }
    }
}

impl<T> Drop for Store<T> {
    fn drop(&mut self) {
        let mut objects = Vec::new();
        for mut cache in self.caches.drain().collect::<Vec<_>>() {
            self.clear(&cache.exclusive(), &mut objects);
        }
        self.clear_shared(&mut objects);
    }
}
