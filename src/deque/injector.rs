//! The queue through which tasks enter a scheduler.

use std::fmt;

use super::buffer::Buffer;
use super::{BATCH, Flavor, Steal, Worker};
use crate::queue::SegQueue;
use crate::sync::Ordering::SeqCst;
use crate::sync::fence;

/// A FIFO queue that any thread may push to and steal from: a [`SegQueue`] that can also move a
/// batch straight into a [`Worker`].
///
/// A batch is half of the queue, rounded up, or the limit if that is less. The destination pops a
/// batch oldest first. No call returns [`Steal::Retry`].
///
/// # Examples
/// ```
/// use latchless::deque::{Injector, Steal, Worker};
///
/// let (injector, worker) = (Injector::new(), Worker::new_lifo());
/// (1..=6).for_each(|task| injector.push(task));
///
/// assert_eq!(injector.steal_batch_and_pop(&worker), Steal::Success(1));
/// assert_eq!(worker.pop(), Some(2));
/// assert_eq!(injector.steal(), Steal::Success(4));
/// ```
pub struct Injector<T> {
    queue: SegQueue<T>,
}

impl<T> Injector<T> {
    crate::sync::const_fn! {
        /// Makes an empty queue, without allocating.
        ///
        /// ```
        /// static JOBS: latchless::deque::Injector<fn()> = latchless::deque::Injector::new();
        /// assert!(JOBS.is_empty());
        /// ```
        pub fn new() -> Self {
            Self { queue: SegQueue::new() }
        }
    }

    /// Adds a task at the back.
    ///
    /// ```
    /// let injector = latchless::deque::Injector::new();
    /// injector.push("parse");
    /// assert_eq!(injector.len(), 1);
    /// ```
    #[inline]
    pub fn push(&self, task: T) {
        self.queue.push(task);
    }

    /// Takes the oldest task.
    ///
    /// ```
    /// use latchless::deque::{Injector, Steal};
    ///
    /// let injector = Injector::new();
    /// injector.push(1);
    /// assert_eq!(injector.steal(), Steal::Success(1));
    /// assert_eq!(injector.steal(), Steal::Empty);
    /// ```
    #[inline]
    pub fn steal(&self) -> Steal<T> {
        loop {
            if let Some(task) = self.queue.pop() {
                return Steal::Success(task);
            }
            if self.stays_empty() {
                return Steal::Empty;
            }
        }
    }

    /// The second look that a steal takes before it answers `Empty`.
    #[inline]
    fn stays_empty(&self) -> bool {
        // ORDER(idle): SeqCst, with the caller's fence after a push, as in `Shared::len_from`.
        fence(SeqCst);
        self.is_empty()
    }

    /// Moves a batch of at most 32 tasks into `dest`.
    ///
    /// ```
    /// use latchless::deque::{Injector, Worker};
    ///
    /// let (injector, dest) = (Injector::new(), Worker::new_fifo());
    /// (1..=4).for_each(|task| injector.push(task));
    /// assert!(injector.steal_batch(&dest).is_success());
    /// assert_eq!([dest.pop(), dest.pop(), dest.pop()], [Some(1), Some(2), None]);
    /// ```
    #[inline]
    pub fn steal_batch(&self, dest: &Worker<T>) -> Steal<()> {
        self.steal_batch_with_limit(dest, BATCH)
    }

    /// As [`steal_batch`](Self::steal_batch), with at most `limit` tasks.
    ///
    /// # Panics
    /// If `limit` is 0, or `dest` and the batch could come to more than 2<sup>30</sup> tasks.
    ///
    /// # Examples
    /// ```
    /// use latchless::deque::{Injector, Worker};
    ///
    /// let (injector, dest) = (Injector::new(), Worker::new_fifo());
    /// (0..1000).for_each(|task| injector.push(task));
    /// assert!(injector.steal_batch_with_limit(&dest, 100).is_success());
    /// assert_eq!(dest.len(), 100);
    /// ```
    pub fn steal_batch_with_limit(&self, dest: &Worker<T>, limit: usize) -> Steal<()> {
        self.fill(dest, limit).map(|(buffer, back, count)| {
            // SAFETY: `fill` has reserved and filled these slots.
            unsafe {
                if dest.owner.flavor == Flavor::Lifo {
                    buffer.reverse(back, count);
                }
                dest.owner.publish(count);
            }
        })
    }

    /// Takes a batch of at most 33 tasks, returns the oldest, and moves the rest into `dest`.
    ///
    /// ```
    /// use latchless::deque::{Injector, Steal, Worker};
    ///
    /// let (injector, dest) = (Injector::new(), Worker::new_fifo());
    /// (1..=4).for_each(|task| injector.push(task));
    /// assert_eq!(injector.steal_batch_and_pop(&dest), Steal::Success(1));
    /// assert_eq!([dest.pop(), dest.pop()], [Some(2), None]);
    /// ```
    #[inline]
    pub fn steal_batch_and_pop(&self, dest: &Worker<T>) -> Steal<T> {
        self.steal_batch_with_limit_and_pop(dest, BATCH + 1)
    }

    /// As [`steal_batch_and_pop`](Self::steal_batch_and_pop), with at most `limit` tasks, the
    /// returned one included.
    ///
    /// # Panics
    /// If `limit` is 0, or `dest` and the batch could come to more than 2<sup>30</sup> tasks.
    ///
    /// # Examples
    /// ```
    /// use latchless::deque::{Injector, Steal, Worker};
    ///
    /// let (injector, dest) = (Injector::new(), Worker::new_fifo());
    /// (0..100).for_each(|task| injector.push(task));
    /// assert_eq!(injector.steal_batch_with_limit_and_pop(&dest, 5), Steal::Success(0));
    /// assert_eq!(dest.len(), 4);
    /// ```
    pub fn steal_batch_with_limit_and_pop(&self, dest: &Worker<T>, limit: usize) -> Steal<T> {
        self.fill(dest, limit).map(|(buffer, back, count)| {
            let rest = count - 1;
            // SAFETY: `fill` has reserved and filled these slots. The oldest task ends up in the
            // last of them, which is not published.
            unsafe {
                buffer.reverse(back, count);
                if dest.owner.flavor == Flavor::Fifo {
                    buffer.reverse(back, rest);
                }
                dest.owner.publish(rest);
                buffer.read(back.wrapping_add(rest))
            }
        })
    }

    /// Moves a batch, oldest first, into reserved slots of `dest`. Gives their buffer, their first
    /// position and their number.
    #[inline]
    fn fill(&self, dest: &Worker<T>, limit: usize) -> Steal<(Buffer<T>, usize, usize)> {
        assert!(limit > 0);
        while !(self.is_empty() && self.stays_empty()) {
            let goal = self.len().div_ceil(2).clamp(1, limit);
            let (buffer, back) = dest.owner.reserve(goal);
            let mut count = 0;
            // One take stops at the end of the queue's segment, and at the end of the ring.
            while count < goal {
                let position = back.wrapping_add(count);
                let most = (goal - count).min(buffer.run_from(position));
                // SAFETY: INV(room), for `most` adjacent slots, and it sees no more than that.
                match unsafe { self.queue.pop_some(most, buffer.vacant(position, most)) } {
                    0 => break,
                    taken => count += taken,
                }
            }
            if count > 0 {
                return Steal::Success((buffer, back, count));
            }
        }
        Steal::Empty
    }

    /// Returns `true` if the queue held no task at some instant during the call.
    ///
    /// ```
    /// assert!(latchless::deque::Injector::<u8>::new().is_empty());
    /// ```
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// Returns the number of tasks in the queue.
    ///
    /// ```
    /// let injector = latchless::deque::Injector::new();
    /// (0..3).for_each(|task| injector.push(task));
    /// assert_eq!(injector.len(), 3);
    /// ```
    #[inline]
    pub fn len(&self) -> usize {
        self.queue.len()
    }
}

impl<T> Default for Injector<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Injector<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("Injector { .. }")
    }
}
