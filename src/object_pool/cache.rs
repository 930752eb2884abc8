//! One thread's idle objects in one pool: a short stack that takes no atomic read-modify-write.
//!
//! The pool owns its caches, so that dropping it reaches them all. When a thread ends, its caches
//! stay as they are. The next occupant of its seat may *claim* one, or any thread may *salvage* its
//! objects; one CAS on the owner's name decides which.
//!
//! INV(owner): only the thread that `owner` names writes a cache. That is what `Mine` stands for.
//! INV(stocked): the first `len` entries own an object each, unless the owner is `NOBODY`.
//!
//! Wait-free: nothing here retries.

use std::{array, ptr};

use super::depot::{Magazine, Spares};
use super::tenant::{self, NOBODY, Tenant};
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::{AtomicPtr, AtomicU64, AtomicUsize, UnsafeCell, reached, tuned};

/// The most objects in a cache. More make trips to the depot rarer, and hide more from other
/// threads. The public docs state this number.
pub(super) const CAPACITY: usize = tuned(64, 2);

/// Aligned so that two threads' caches never share a cache line.
#[repr(C, align(128))]
pub(super) struct Cache<T> {
    owner: AtomicU64,
    /// Other threads read this for statistics, and the entries while salvaging.
    len: AtomicUsize,
    /// At most `CAPACITY`.
    limit: usize,
    objects: [AtomicPtr<T>; CAPACITY],
    spares: UnsafeCell<Spares<T>>,
    seat: &'static Tenant,
}

impl<T> Cache<T> {
    /// A cache for `seat`, which the caller occupies.
    pub(super) fn new(seat: &'static Tenant, limit: usize) -> Self {
        Self {
            owner: AtomicU64::new(seat.name()),
            len: AtomicUsize::new(0),
            limit: limit.min(CAPACITY),
            objects: array::from_fn(|_| AtomicPtr::new(ptr::null_mut())),
            spares: UnsafeCell::new(Spares::new()),
            seat,
        }
    }

    /// Succeeds if the calling thread owns this cache.
    #[inline(always)]
    pub(super) fn if_mine(&self) -> Option<Mine<'_, T>> {
        // Only this thread writes its name, and nobody replaces it while the thread stays.
        (self.owner.load(Relaxed) == tenant::my_name()).then_some(Mine(self))
    }

    /// Takes the cache over, with whatever an earlier thread left in it.
    ///
    /// # Safety
    /// The caller occupies the cache's seat, for as long as it keeps the result.
    #[inline]
    pub(super) unsafe fn claim(&self) -> Mine<'_, T> {
        let name = self.seat.name();
        // ORDER(claim): Release, to the Acquire in `salvage`; carries the seat's current name.
        // ORDER(salvage): Acquire, from the Release there; carries its reads of the entries.
        if self.owner.load(Relaxed) != name && self.owner.swap(name, AcqRel) == NOBODY {
            self.len.store(0, Relaxed);
        }
        Mine(self)
    }

    /// Takes the objects out, if their thread has ended and no other has claimed them.
    pub(super) fn salvage(&self, out: &mut Vec<Box<T>>) {
        // ORDER(claim): Acquire, from the Release in `claim`.
        let owner = self.owner.load(Acquire);
        if owner == NOBODY || !self.seat.has_left(owner) {
            return;
        }
        // Copied first, because a claimant may write the moment that the CAS is done.
        let len = self.len.load(Relaxed);
        if len == 0 {
            return;
        }
        let objects = self.objects.each_ref().map(|entry| entry.load(Relaxed));
        // ORDER(salvage): Release, to the Acquire in `claim`.
        // UNSEEN: without it the loads above could read a claimant's later stores, which is load
        // buffering, and loom has none.
        if self.owner.compare_exchange(owner, NOBODY, Release, Relaxed).is_ok() {
            reached("salvaged");
            // SAFETY: nobody has written since the owner left (INV(owner), INV(stocked)).
            out.extend(objects[..len].iter().map(|&object| unsafe { Box::from_raw(object) }));
        }
    }

    /// For any thread: how many objects it held a moment ago.
    pub(super) fn len(&self) -> usize {
        if self.owner.load(Relaxed) == NOBODY { 0 } else { self.len.load(Relaxed) }
    }

    /// Acts as the owner, whoever that is.
    pub(super) fn exclusive(&mut self) -> Mine<'_, T> {
        self.len.store(self.len(), Relaxed);
        Mine(self)
    }
}

/// A cache, in the hands of its owner. No method runs outside code half-way through a change, so
/// a thread may hold several of these for one cache.
pub(super) struct Mine<'a, T>(&'a Cache<T>);

impl<T> Mine<'_, T> {
    /// The number of the owner's seat.
    pub(super) fn home(&self) -> usize {
        tenant::seat_of(self.0.owner.load(Relaxed))
    }

    /// Takes the newest object.
    #[inline(always)]
    pub(super) fn pop(&self) -> Option<Box<T>> {
        let top = self.0.len.load(Relaxed).wrapping_sub(1);
        let object = self.0.objects.get(top)?.load(Relaxed);
        self.0.len.store(top, Relaxed);
        // SAFETY: INV(stocked).
        Some(unsafe { Box::from_raw(object) })
    }

    #[inline(always)]
    pub(super) fn push(&self, object: Box<T>) -> Result<(), Box<T>> {
        let len = self.0.len.load(Relaxed);
        if len >= self.0.limit {
            return Err(object);
        }
        // SAFETY: `limit` is at most the array's length.
        unsafe { self.0.objects.get_unchecked(len) }.store(Box::into_raw(object), Relaxed);
        self.0.len.store(len + 1, Relaxed);
        Ok(())
    }

    /// Moves objects in from the end of `from`, as many as fit.
    pub(super) fn load(&self, from: &mut Vec<Box<T>>) {
        let len = self.0.len.load(Relaxed);
        let count = from.len().min(self.0.limit - len);
        for (entry, object) in self.0.objects[len..].iter().zip(from.drain(from.len() - count..)) {
            entry.store(Box::into_raw(object), Relaxed);
        }
        self.0.len.store(len + count, Relaxed);
    }

    /// Moves the newest objects to `to`: up to `most`, and as many as it holds without growing.
    pub(super) fn unload(&self, to: &mut Vec<Box<T>>, most: usize) {
        let len = self.0.len.load(Relaxed);
        let kept = len - len.min(most).min(to.capacity() - to.len());
        self.0.len.store(kept, Relaxed);
        // SAFETY: INV(stocked).
        let take = |entry: &AtomicPtr<T>| unsafe { Box::from_raw(entry.load(Relaxed)) };
        to.extend(self.0.objects[kept..len].iter().map(take));
    }

    fn with_spares<R>(&self, f: impl FnOnce(&mut Spares<T>) -> R) -> R {
        // SAFETY: INV(owner).
        self.0.spares.with_mut(|spares| f(unsafe { &mut *spares }))
    }

    pub(super) fn take_spare(&self) -> Option<Magazine<T>> {
        self.with_spares(Spares::take)
    }

    /// Keeps an empty magazine, or gives it back if there are `limit` already.
    pub(super) fn keep_spare(&self, magazine: Magazine<T>, limit: usize) -> Option<Magazine<T>> {
        self.with_spares(|spares| spares.keep(magazine, limit))
    }
}
