//! `max_live`: an object that is out has a *permit*, and there are only so many.
//!
//! A returned object is *parked* together with its permit, in a *bay* of the returning thread's
//! lane. Getting it back is then one CAS on a line that other threads leave alone until they run
//! short. When the lane is full, the object goes to the depot and the permit back to the count.
//!
//! INV(permit): a permit is in the count, or in one bay, or with one caller or guard. It passes
//!   between them only by way of a caller that is getting or returning an object.
//! INV(parked): a bay's tag is odd while it has a permit. Its pointer is null or owns an object, and
//!   it has an object only with a permit.
//! INV(tagged): every change to a bay raises its tag.
//!
//! Lock-free, but for sleeping: a step is repeated only because another thread changed a bay.

#![cfg_attr(loom, allow(missing_debug_implementations, reason = "public only to the models"))]

use std::{array, ptr};

use super::permits::{Permit, Permits};
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::{CachePadded, reached, tuned};
use crate::tagged::{AtomicTaggedPtr, TaggedPtr};
use crate::wait::{Check, Deadline};

/// More lanes keep threads apart, and make a refusal read more bays.
const LANES: usize = tuned(8, 2);

/// The most bays in a lane. More serve a thread that holds several objects, at the same price. The
/// public docs state this number.
pub(super) const WIDTH: usize = tuned(2, 1);

/// A permit, and the object that was parked with it, if any.
pub type Grant<'a, T> = (Option<Box<T>>, Permit<'a>);

struct Bay<T>(AtomicTaggedPtr<T>);

fn has_permit<T>(seen: TaggedPtr<T>) -> bool {
    seen.tag() & 1 == 1
}

impl<T> Bay<T> {
    #[inline(always)]
    fn look(&self) -> TaggedPtr<T> {
        // ORDER(snapshot): Acquire, from the Release in `change`; see `Cap::search`.
        self.0.load(Acquire)
    }

    #[inline(always)]
    fn change(&self, seen: TaggedPtr<T>, object: *mut T, permit: bool) -> bool {
        let new = TaggedPtr::new(object, (seen.tag() | 1).wrapping_add(1) | u64::from(permit));
        // ORDER(snapshot): Release, to the Acquire in `look`; also carries the object.
        // ORDER(asleep): Acquire, from the Release in `watch`; carries a waiter's enlisting.
        self.0.compare_exchange(seen, new, AcqRel, Relaxed).is_ok()
    }

    /// Takes the object, if the bay is still as `seen`. The permit is left only if `leave_permit`.
    #[inline(always)]
    fn take(&self, seen: TaggedPtr<T>, leave_permit: bool) -> Option<Option<Box<T>>> {
        // LINEARIZES: get, in a capped pool, with a parked permit.
        let taken = self.change(seen, ptr::null_mut(), leave_permit);
        // SAFETY: INV(parked), and the CAS made the object ours.
        taken.then(|| (!seen.is_null()).then(|| unsafe { Box::from_raw(seen.ptr()) }))
    }

    #[inline(always)]
    fn take_object(&self, leave_permit: bool) -> Option<Box<T>> {
        let seen = self.look();
        if seen.is_null() { None } else { self.take(seen, leave_permit).flatten() }
    }

    /// If the bay is still as `seen`, makes whoever parks in it next see the caller in the wait list.
    fn watch(&self, seen: TaggedPtr<T>) -> bool {
        // ORDER(asleep): Release, to the Acquire in `change`.
        self.0.compare_exchange(seen, seen, Release, Relaxed).is_ok()
    }
}

/// It must be cleared before it is dropped. A `home` is any number that a thread keeps to, which
/// picks its lane.
pub struct Cap<T> {
    lanes: [CachePadded<[Bay<T>; WIDTH]>; LANES],
    /// The bays of each lane that are in use.
    width: usize,
    permits: CachePadded<Permits>,
}

impl<T> Cap<T> {
    /// A cap of `most` permits, with up to `width` bays in a lane.
    pub fn new(most: usize, width: usize) -> Self {
        let lane = |_| CachePadded::new(array::from_fn(|_| Bay(AtomicTaggedPtr::default())));
        let permits = CachePadded::new(Permits::new(most));
        Self { lanes: array::from_fn(lane), width: width.min(most), permits }
    }

    #[inline(always)]
    pub(super) fn permits(&self) -> &Permits {
        &self.permits
    }

    #[inline(always)]
    fn lane(&self, home: usize) -> &[Bay<T>] {
        &self.lanes[home % LANES][..self.width]
    }

    fn bays(&self) -> impl Iterator<Item = &Bay<T>> {
        self.lanes.iter().flat_map(|lane| &lane[..self.width])
    }

    /// Parks an object that is out, unless the caller's lane is full.
    #[inline(always)]
    pub fn park(&self, home: usize, object: Box<T>) -> Result<(), Box<T>> {
        let object = Box::into_raw(object);
        for bay in self.lane(home) {
            let seen = bay.look();
            // LINEARIZES: a return that parks its permit.
            if seen.is_null() && bay.change(seen, object, true) {
                if has_permit(seen) {
                    reached("parked beside a permit");
                    drop(Permit(Some(&self.permits)));
                } else {
                    self.permits.waiters.notify_one();
                }
                return Ok(());
            }
        }
        // SAFETY: no bay took it.
        Err(unsafe { Box::from_raw(object) })
    }

    /// As [`search`](Self::search), but it looks first where that disturbs others least and saves
    /// making an object.
    #[inline(always)]
    pub fn try_take(
        &self,
        home: usize,
        depot_looks_empty: impl Fn() -> bool,
    ) -> Option<Grant<'_, T>> {
        for bay in self.lane(home) {
            if let Some(object) = bay.take_object(false) {
                return Some((Some(object), Permit(Some(&self.permits))));
            }
        }
        self.try_take_afar(depot_looks_empty())
    }

    #[inline(never)]
    fn try_take_afar(&self, steal: bool) -> Option<Grant<'_, T>> {
        match steal.then(|| self.bays().find_map(|bay| bay.take_object(false))).flatten() {
            Some(object) => Some((Some(object), Permit(Some(&self.permits)))),
            None => self.take_counted(Check::Casual).or_else(|| self.search(Check::Casual)),
        }
    }

    fn take_counted(&self, check: Check) -> Option<Grant<'_, T>> {
        self.permits.try_take(check).map(|permit| (None, permit))
    }

    pub(super) fn wait(&self, deadline: Deadline) -> Option<Grant<'_, T>> {
        self.permits.waiters.wait(deadline, |check| self.search(check))
    }

    /// Takes a permit from anywhere. `None` means that all were in use at one instant.
    ///
    /// It reads the bays, the count, and the bays again. If their tags are unchanged, all were empty
    /// as the count was read. ORDER(snapshot): each read acquires and each taking releases, so
    /// whoever sees one permit gone also sees any that was parked before it went.
    pub fn search(&self, check: Check) -> Option<Grant<'_, T>> {
        'again: loop {
            let mut tags = 0u64;
            for bay in self.bays() {
                let seen = bay.look();
                if has_permit(seen) {
                    let Some(object) = bay.take(seen, false) else { continue 'again };
                    return Some((object, Permit(Some(&self.permits))));
                }
                if check == Check::Final && !bay.watch(seen) {
                    continue 'again;
                }
                tags = tags.wrapping_add(seen.tag());
            }
            // LINEARIZES: a refused `try_get`.
            let grant = self.take_counted(check);
            // A waiter needs no snapshot: whoever has parked since `watch` notifies.
            if grant.is_some() || check == Check::Final || self.tags() == tags {
                return grant;
            }
            reached("bays changed meanwhile");
        }
    }

    fn tags(&self) -> u64 {
        self.bays().fold(0, |tags, bay| tags.wrapping_add(bay.look().tag()))
    }

    /// The objects that are parked.
    pub(super) fn idle(&self) -> usize {
        self.bays().filter(|bay| !bay.look().is_null()).count()
    }

    /// Moves the parked objects to `out`. Their permits stay parked, and so in everyone's reach.
    pub fn clear(&self, out: &mut Vec<Box<T>>) {
        out.extend(self.bays().filter_map(|bay| bay.take_object(true)));
    }
}
