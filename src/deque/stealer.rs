//! The thieves' handle.

use std::fmt;

use super::owner::Owner;
use super::shared::{Claim, Shared};
use super::{BATCH, Flavor, Steal, Worker};
use crate::sync::CheckedArc;

/// Takes the oldest tasks from a [`Worker`]'s queue. It can be cloned and shared between threads.
///
/// A batch is half of the queue, rounded up, or the limit if that is less. The destination pops a
/// batch in the order that the source's owner would have.
///
/// # Examples
/// ```
/// use latchless::deque::{Steal, Worker};
///
/// let (busy, idle) = (Worker::new_fifo(), Worker::new_fifo());
/// (1..=6).for_each(|task| busy.push(task));
///
/// assert_eq!(busy.stealer().steal_batch_and_pop(&idle), Steal::Success(1));
/// assert_eq!((busy.len(), idle.len()), (3, 2));
/// ```
pub struct Stealer<T> {
    shared: CheckedArc<Shared<T>>,
    flavor: Flavor,
}

impl<T> Stealer<T> {
    pub(super) fn of(owner: &Owner<T>) -> Self {
        Self { shared: CheckedArc::clone(&owner.shared), flavor: owner.flavor }
    }

    /// Returns `true` if the queue held no task at some instant during the call.
    ///
    /// ```
    /// let worker = latchless::deque::Worker::<u8>::new_lifo();
    /// assert!(worker.stealer().is_empty());
    /// ```
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns the number of tasks in the queue at some instant during the call.
    ///
    /// ```
    /// let worker = latchless::deque::Worker::new_lifo();
    /// worker.push(());
    /// assert_eq!(worker.stealer().len(), 1);
    /// ```
    #[inline]
    pub fn len(&self) -> usize {
        self.shared.len()
    }

    /// Takes the oldest task.
    ///
    /// ```
    /// use latchless::deque::{Steal, Worker};
    ///
    /// let worker = Worker::new_lifo();
    /// let stealer = worker.stealer();
    /// worker.push(1);
    /// assert_eq!(stealer.steal(), Steal::Success(1));
    /// assert_eq!(stealer.steal(), Steal::Empty);
    /// ```
    #[inline]
    pub fn steal(&self) -> Steal<T> {
        self.steal_if(|| true)
    }

    /// Takes the oldest task if `wanted` returns `true`, and gives [`Steal::Empty`] if not.
    ///
    /// `wanted` is called between seeing a task and claiming it, once for each of up to three
    /// attempts. A task that is returned was already the oldest during the last call, and that call
    /// saw all that the owner did before pushing it. So the owner can label what its queue holds,
    /// and a thief can go by the label without taking a task pushed under a later one.
    ///
    /// ```
    /// use latchless::deque::{Steal, Worker};
    ///
    /// let worker = Worker::new_lifo();
    /// worker.push(1);
    /// assert_eq!(worker.stealer().steal_if(|| false), Steal::Empty);
    /// assert_eq!(worker.stealer().steal_if(|| true), Steal::Success(1));
    /// ```
    #[inline]
    pub fn steal_if(&self, mut wanted: impl FnMut() -> bool) -> Steal<T> {
        let claim = self.shared.claim(|_| usize::from(wanted()));
        // SAFETY: INV(claim) and INV(kept).
        claim.map(|claim| unsafe { claim.buffer.read(claim.start) })
    }

    /// Moves a batch of at most 32 tasks into `dest`.
    ///
    /// If `dest` is this very queue, nothing moves, and the result says whether it holds a task.
    ///
    /// ```
    /// use latchless::deque::Worker;
    ///
    /// let (source, dest) = (Worker::new_fifo(), Worker::new_fifo());
    /// (1..=4).for_each(|task| source.push(task));
    /// assert!(source.stealer().steal_batch(&dest).is_success());
    /// assert_eq!([dest.pop(), dest.pop(), dest.pop()], [Some(1), Some(2), None]);
    /// ```
    #[inline]
    pub fn steal_batch(&self, dest: &Worker<T>) -> Steal<()> {
        self.steal_batch_with_limit(dest, BATCH)
    }

    /// As [`steal_batch`](Self::steal_batch), with at most `limit` tasks.
    ///
    /// # Panics
    /// If `limit` is 0, or `dest` would hold more than 2<sup>30</sup> tasks.
    ///
    /// # Examples
    /// ```
    /// use latchless::deque::Worker;
    ///
    /// let (source, dest) = (Worker::new_lifo(), Worker::new_lifo());
    /// (0..1000).for_each(|task| source.push(task));
    /// assert!(source.stealer().steal_batch_with_limit(&dest, 100).is_success());
    /// assert_eq!(dest.len(), 100);
    /// ```
    pub fn steal_batch_with_limit(&self, dest: &Worker<T>, limit: usize) -> Steal<()> {
        assert!(limit > 0);
        if self.is_of(dest) {
            return if dest.is_empty() { Steal::Empty } else { Steal::Success(()) };
        }
        self.claim_batch(dest, limit).map(|claim| {
            // SAFETY: these are all of the claimed tasks.
            unsafe { self.transfer(&claim, claim.start, claim.count, &dest.owner) }
        })
    }

    /// Takes a batch of at most 32 tasks, returns the one that the source's owner would have popped
    /// first, and moves the rest into `dest`.
    ///
    /// If `dest` is this very queue, it pops a task.
    ///
    /// ```
    /// use latchless::deque::{Steal, Worker};
    ///
    /// let (source, dest) = (Worker::new_lifo(), Worker::new_lifo());
    /// (1..=4).for_each(|task| source.push(task));
    /// assert_eq!(source.stealer().steal_batch_and_pop(&dest), Steal::Success(2));
    /// assert_eq!([dest.pop(), dest.pop()], [Some(1), None]);
    /// ```
    #[inline]
    pub fn steal_batch_and_pop(&self, dest: &Worker<T>) -> Steal<T> {
        self.steal_batch_with_limit_and_pop(dest, BATCH)
    }

    /// As [`steal_batch_and_pop`](Self::steal_batch_and_pop), with at most `limit` tasks, the
    /// returned one included.
    ///
    /// # Panics
    /// If `limit` is 0, or `dest` and the batch come to more than 2<sup>30</sup> tasks.
    ///
    /// # Examples
    /// ```
    /// use latchless::deque::{Steal, Worker};
    ///
    /// let (source, dest) = (Worker::new_fifo(), Worker::new_fifo());
    /// (0..100).for_each(|task| source.push(task));
    /// assert_eq!(source.stealer().steal_batch_with_limit_and_pop(&dest, 5), Steal::Success(0));
    /// assert_eq!(dest.len(), 4);
    /// ```
    pub fn steal_batch_with_limit_and_pop(&self, dest: &Worker<T>, limit: usize) -> Steal<T> {
        assert!(limit > 0);
        if self.is_of(dest) {
            return dest.pop().map_or(Steal::Empty, Steal::Success);
        }
        self.claim_batch(dest, limit).map(|claim| {
            let (popped, rest) = match self.flavor {
                Flavor::Fifo => (claim.start, claim.start.wrapping_add(1)),
                Flavor::Lifo => (claim.start.wrapping_add(claim.count - 1), claim.start),
            };
            // SAFETY: between them, the two calls take each claimed task once.
            unsafe {
                self.transfer(&claim, rest, claim.count - 1, &dest.owner);
                claim.buffer.read(popped)
            }
        })
    }

    fn is_of(&self, worker: &Worker<T>) -> bool {
        CheckedArc::ptr_eq(&self.shared, &worker.owner.shared)
    }

    /// Room is made first, so that a claim is short and no panic can lose it.
    #[inline]
    fn claim_batch(&self, dest: &Worker<T>, limit: usize) -> Steal<Claim<T>> {
        self.shared.claim(|len| {
            let count = len.div_ceil(2).min(limit);
            dest.owner.reserve(count);
            count
        })
    }

    /// Moves `count` tasks from `start` on into `dest`.
    ///
    /// # Safety
    /// They are among those in `claim`, and the caller gives them up.
    #[inline]
    unsafe fn transfer(&self, claim: &Claim<T>, start: usize, count: usize, dest: &Owner<T>) {
        let (buffer, back) = dest.reserve(count);
        // SAFETY: INV(kept) for the source, and INV(room) for the destination.
        unsafe {
            claim.buffer.copy_to(start, buffer, back, count);
            if self.flavor != dest.flavor {
                buffer.reverse(back, count);
            }
            dest.publish(count);
        }
    }
}

impl<T> Clone for Stealer<T> {
    fn clone(&self) -> Self {
        Self { shared: CheckedArc::clone(&self.shared), flavor: self.flavor }
    }
}

impl<T> fmt::Debug for Stealer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("Stealer { .. }")
    }
}
