//! The reading end of a ring.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};

use super::buffer::Buffer;
use super::cursor::Cursor;
use crate::sync::Ordering::{Acquire, Relaxed, Release};

/// The end of a [`ring`](super::ring) that pops.
///
/// # Examples
/// ```
/// let (mut producer, mut consumer) = latchless::spsc::ring(2);
/// producer.push('a').unwrap();
/// drop(producer);
/// assert!(consumer.is_abandoned());
/// assert_eq!(consumer.pop(), Some('a'));
/// ```
pub struct Consumer<T> {
    cursor: Cursor,
    buffer: Buffer<T>,
}

// SAFETY: items move from the producer's thread, and no slot is shared (INV(owned)).
unsafe impl<T: Send> Send for Consumer<T> {}
// SAFETY: `&self` reaches the counts and, through `peek`, a `&T`.
unsafe impl<T: Send + Sync> Sync for Consumer<T> {}

impl<T> Consumer<T> {
    pub(super) fn new(buffer: Buffer<T>) -> Self {
        Self { cursor: Cursor::new(), buffer }
    }

    /// Takes the item at the front, or gives `None` if the ring is empty.
    ///
    /// # Examples
    /// ```
    /// let (mut producer, mut consumer) = latchless::spsc::ring(4);
    /// producer.push(1).unwrap();
    /// assert_eq!([consumer.pop(), consumer.pop()], [Some(1), None]);
    /// ```
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        if self.cursor.run() == 0 {
            let len = self.len();
            if len == 0 {
                return None;
            }
            self.cursor.renew(len, self.buffer.slots);
        }
        let index = self.cursor.index;
        // SAFETY: the slot is ours and holds an item (INV(run)), which the cursor now leaves behind.
        let value = unsafe { self.buffer.slot(index).with_mut(|slot| slot.cast::<T>().read()) };
        self.cursor.index = index + 1;
        self.publish();
        Some(value)
    }

    /// Appends up to `max` items to `items`, and returns how many.
    ///
    /// It allocates only if `items` lacks the spare capacity for them.
    ///
    /// # Examples
    /// ```
    /// let (mut producer, mut consumer) = latchless::spsc::ring(4);
    /// producer.push_batch(&mut vec![1, 2, 3]);
    /// let mut items = vec![0];
    /// assert_eq!(consumer.pop_batch(&mut items, 2), 2);
    /// assert_eq!(items, [0, 1, 2]);
    /// ```
    #[inline]
    pub fn pop_batch(&mut self, items: &mut Vec<T>, max: usize) -> usize {
        let known = self.cursor.run();
        let ready = if known >= max { known } else { self.len() };
        let count = ready.min(max);
        if count == 0 {
            return 0;
        }
        items.reserve(count);
        let target = items.spare_capacity_mut().as_mut_ptr().cast::<T>();
        self.cursor.sweep(count, ready, self.buffer.slots, |index, done, len| {
            // SAFETY: the slots are ours and hold items (INV(run)), and `items` has room for them.
            unsafe {
                self.buffer.run(index, len, |slots, at, len| {
                    slots.copy_to_nonoverlapping(target.add(done + at), len)
                })
            };
        });
        self.publish();
        // SAFETY: the sweep wrote that many more.
        unsafe { items.set_len(items.len() + count) };
        count
    }

    #[inline(always)]
    fn publish(&self) {
        // LINEARIZES: a `pop` or `pop_batch` that finds items.
        // ORDER(head): Release, to the Acquire in `Producer::len`; carries the emptied slots.
        self.buffer.counts().head.store(self.cursor.count(), Release);
    }

    /// The item that `pop` would take.
    ///
    /// # Examples
    /// ```
    /// let (mut producer, mut consumer) = latchless::spsc::ring(4);
    /// assert_eq!(consumer.peek(), None);
    /// producer.push(1).unwrap();
    /// assert_eq!(consumer.peek(), Some(&1));
    /// assert_eq!(consumer.pop(), Some(1));
    /// ```
    #[inline]
    pub fn peek(&self) -> Option<&T> {
        if self.is_empty() {
            return None;
        }
        let index = if self.cursor.index == self.buffer.slots { 0 } else { self.cursor.index };
        // SAFETY: the slot holds an item (INV(owned)), and stays ours while `self` is borrowed.
        Some(unsafe { self.buffer.slot(index).with(|slot| &*slot.cast::<T>()) })
    }

    /// The number of items in the ring. The producer may raise it at any time.
    #[inline]
    pub fn len(&self) -> usize {
        // LINEARIZES: `len`, and a pop that finds the ring empty.
        // ORDER(tail): Acquire, from the Release in `Producer::publish`; carries the items.
        self.buffer.counts().tail.load(Acquire).wrapping_sub(self.cursor.count())
    }

    /// Whether the ring is empty. If it is not, the next pop succeeds.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.cursor.run() == 0 && self.len() == 0
    }

    /// Whether the producer has no room left.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.len() == self.capacity()
    }

    /// The most items that the ring holds.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.buffer.capacity
    }

    /// Whether the producer has been dropped. Once this is true, every item that it pushed can be
    /// popped, and the next `None` is final.
    #[inline]
    pub fn is_abandoned(&self) -> bool {
        self.buffer.is_abandoned()
    }
}

impl<T> Drop for Consumer<T> {
    fn drop(&mut self) {
        self.buffer.counts().front.store(self.cursor.index, Relaxed);
    }
}

impl<T> UnwindSafe for Consumer<T> {}
impl<T> RefUnwindSafe for Consumer<T> {}
impl<T> Unpin for Consumer<T> {}

impl<T> fmt::Debug for Consumer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("Consumer { .. }")
    }
}
