//! The bounded queue.

use std::fmt;

use super::chain::Chain;
use super::{CapacityError, IntoIter};

/// A bounded queue for any number of producers and consumers.
///
/// Every call is lock-free: it finishes even if other threads are stopped in the middle of theirs.
/// It has every method of `crossbeam_queue::ArrayQueue`.
///
/// Its memory is allocated when it is made. It allocates again only while idle threads keep spare
/// segments pinned, by a few segments for each thread, and never in steady use. A segment is
/// about 16 KiB at most, or a quarter of the capacity if that is more.
///
/// # Examples
/// ```
/// use latchless::ArrayQueue;
///
/// let queue = ArrayQueue::new(2);
/// assert_eq!(queue.push('a'), Ok(()));
/// assert_eq!(queue.push('b'), Ok(()));
/// assert_eq!(queue.push('c'), Err('c'));
/// assert_eq!(queue.pop(), Some('a'));
/// ```
pub struct ArrayQueue<T>(Chain<T>);

impl<T> ArrayQueue<T> {
    /// Makes an empty queue that holds exactly `cap` items.
    ///
    /// # Panics
    /// If `cap` is zero, or more than can be allocated. [`try_new`](Self::try_new) does not panic.
    #[track_caller]
    pub fn new(cap: usize) -> Self {
        match Self::try_new(cap) {
            Ok(queue) => queue,
            Err(error) => panic!("{error}"),
        }
    }

    /// Makes an empty queue that holds exactly `cap` items.
    ///
    /// # Errors
    /// If `cap` is zero, or more than can be allocated.
    ///
    /// # Examples
    /// ```
    /// use latchless::{ArrayQueue, CapacityError};
    ///
    /// assert_eq!(ArrayQueue::<u8>::try_new(3).unwrap().capacity(), 3);
    /// assert_eq!(ArrayQueue::<u8>::try_new(0).unwrap_err(), CapacityError::Zero);
    /// ```
    pub fn try_new(cap: usize) -> Result<Self, CapacityError> {
        Chain::bounded(cap).map(Self)
    }

    /// Adds an item at the back.
    ///
    /// # Errors
    /// Hands the item back if the queue was full at some instant of the call.
    ///
    /// # Examples
    /// ```
    /// let queue = latchless::ArrayQueue::new(1);
    /// assert_eq!(queue.push(1), Ok(()));
    /// assert_eq!(queue.push(2), Err(2));
    /// ```
    #[inline]
    pub fn push(&self, value: T) -> Result<(), T> {
        self.0.push(value)
    }

    /// Adds an item at the back. If the queue is full, it also removes the oldest item and returns
    /// it, in the same step.
    ///
    /// # Examples
    /// ```
    /// let latest = latchless::ArrayQueue::new(1);
    /// assert_eq!(latest.force_push(1), None);
    /// assert_eq!(latest.force_push(2), Some(1));
    /// assert_eq!(latest.pop(), Some(2));
    /// ```
    #[inline]
    pub fn force_push(&self, value: T) -> Option<T> {
        self.0.force_push(value).unwrap_or_else(Some)
    }

    /// Removes the oldest item. `None` means that the queue was empty at some instant of the call.
    ///
    /// # Examples
    /// ```
    /// let queue = latchless::ArrayQueue::new(1);
    /// queue.push('a').unwrap();
    /// assert_eq!(queue.pop(), Some('a'));
    /// assert_eq!(queue.pop(), None);
    /// ```
    #[inline]
    pub fn pop(&self) -> Option<T> {
        self.0.pop()
    }

    /// Moves items from the front of `items`, in order, until the queue is full. It returns how
    /// many, and leaves the rest.
    ///
    /// A batch usually costs one atomic operation. Other threads' items may fall between its items.
    ///
    /// # Examples
    /// ```
    /// let queue = latchless::ArrayQueue::new(2);
    /// let mut items = vec![1, 2, 3];
    /// assert_eq!(queue.push_batch(&mut items), 2);
    /// assert_eq!(items, [3]);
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
    /// let queue = latchless::ArrayQueue::new(8);
    /// queue.push_batch(&mut vec![1, 2, 3]);
    /// let mut out = Vec::new();
    /// assert_eq!(queue.pop_batch(&mut out, usize::MAX), 3);
    /// assert_eq!(out, [1, 2, 3]);
    /// ```
    #[inline]
    pub fn pop_batch(&self, out: &mut Vec<T>, max: usize) -> usize {
        self.0.pop_batch(out, max)
    }

    /// As [`push`](Self::push), and cheaper, since the queue is not shared.
    ///
    /// # Errors
    /// Hands the item back if the queue is full.
    #[inline]
    pub fn push_mut(&mut self, value: T) -> Result<(), T> {
        self.0.push_mut(value)
    }

    /// As [`pop`](Self::pop), and cheaper, since the queue is not shared.
    #[inline]
    pub fn pop_mut(&mut self) -> Option<T> {
        self.0.pop_mut()
    }

    /// The most items that the queue holds.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.0.capacity().unwrap_or(usize::MAX)
    }

    /// Whether the queue was empty, at some instant of the call.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the queue was full, at some instant of the call.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.len() == self.capacity()
    }

    /// How many items the queue held, at some instant of the call.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }
}

impl<T> fmt::Debug for ArrayQueue<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("ArrayQueue { .. }")
    }
}

impl<T> IntoIterator for ArrayQueue<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    fn into_iter(self) -> IntoIter<T> {
        IntoIter(self.0)
    }
}
