//! The unbounded queue.

use std::fmt;

use super::IntoIter;
use super::chain::Chain;
use crate::sync::const_fn;

/// An unbounded queue for any number of producers and consumers. It is the default choice.
///
/// Every call is lock-free: it finishes even if other threads are stopped in the middle of theirs.
/// Items are kept in segments of up to 16 KiB, or of two items if those are larger. Segments are
/// reused in steady traffic and freed after a burst. It has every method of `crossbeam_queue::SegQueue`.
///
/// # Examples
/// ```
/// use latchless::SegQueue;
///
/// static JOBS: SegQueue<u32> = SegQueue::new();
///
/// std::thread::scope(|s| {
///     s.spawn(|| JOBS.push(1));
///     s.spawn(|| JOBS.push(2));
/// });
/// assert_eq!(std::iter::from_fn(|| JOBS.pop()).sum::<u32>(), 3);
/// ```
pub struct SegQueue<T>(Chain<T>);

impl<T> SegQueue<T> {
    const_fn! {
        /// Makes an empty queue. It allocates nothing until the first push.
        pub fn new() -> Self {
            Self(Chain::unbounded())
        }
    }

    /// Adds an item at the back.
    ///
    /// # Examples
    /// ```
    /// let queue = latchless::SegQueue::new();
    /// queue.push('a');
    /// assert_eq!(queue.len(), 1);
    /// ```
    #[inline]
    pub fn push(&self, value: T) {
        accepted(self.0.push(value));
    }

    /// Removes the oldest item. `None` means that the queue was empty at some instant of the call.
    ///
    /// # Examples
    /// ```
    /// let queue = latchless::SegQueue::from_iter(['a']);
    /// assert_eq!(queue.pop(), Some('a'));
    /// assert_eq!(queue.pop(), None);
    /// ```
    #[inline]
    pub fn pop(&self) -> Option<T> {
        self.0.pop()
    }

    /// Moves all of `items` to the back, in order, and returns how many there were.
    ///
    /// A batch usually costs one atomic operation. Other threads' items may fall between its items.
    ///
    /// # Examples
    /// ```
    /// let queue = latchless::SegQueue::new();
    /// let mut items = vec![1, 2, 3];
    /// assert_eq!(queue.push_batch(&mut items), 3);
    /// assert!(items.is_empty());
    /// ```
    #[inline]
    pub fn push_batch(&self, items: &mut Vec<T>) -> usize {
        self.0.push_batch(items)
    }

    /// Appends up to `max` of the oldest items to `out`, in order, and returns how many.
    ///
    /// It stops early only if the queue is empty. `out` grows with what arrives, not with `max`.
    ///
    /// # Examples
    /// ```
    /// let queue = latchless::SegQueue::from_iter(1..=3);
    /// let mut out = vec![0];
    /// assert_eq!(queue.pop_batch(&mut out, 2), 2);
    /// assert_eq!(out, [0, 1, 2]);
    /// ```
    #[inline]
    pub fn pop_batch(&self, out: &mut Vec<T>, max: usize) -> usize {
        self.0.pop_batch(out, max)
    }

    /// Moves up to `max` items to `out` in one step, and returns how many. Zero means that the
    /// queue was empty. It may take fewer than are queued.
    ///
    /// # Safety
    /// `max` is not zero, and `out` is writable for that many.
    #[inline]
    pub(crate) unsafe fn pop_some(&self, max: usize, out: *mut T) -> usize {
        // SAFETY: the caller's promise.
        unsafe { self.0.take_some(max, out) }.0
    }

    /// As [`push`](Self::push), and cheaper, since the queue is not shared.
    #[inline]
    pub fn push_mut(&mut self, value: T) {
        accepted(self.0.push_mut(value));
    }

    /// As [`pop`](Self::pop), and cheaper, since the queue is not shared.
    #[inline]
    pub fn pop_mut(&mut self) -> Option<T> {
        self.0.pop_mut()
    }

    /// Whether the queue was empty, at some instant of the call.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many items the queue held, at some instant of the call.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }
}

#[inline(always)]
fn accepted<T>(pushed: Result<(), T>) {
    assert!(pushed.is_ok(), "an unbounded queue is never full");
}

impl<T> Default for SegQueue<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for SegQueue<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("SegQueue { .. }")
    }
}

impl<T> Extend<T> for SegQueue<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        items.into_iter().for_each(|item| self.push_mut(item));
    }
}

impl<T> FromIterator<T> for SegQueue<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut queue = Self::new();
        queue.extend(items);
        queue
    }
}

impl<T> IntoIterator for SegQueue<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    fn into_iter(self) -> IntoIter<T> {
        IntoIter(self.0)
    }
}
