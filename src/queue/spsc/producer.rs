//! The writing end of a ring.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::{fmt, ptr};

use super::buffer::Buffer;
use super::cursor::Cursor;
use crate::sync::Ordering::{Acquire, Release};

/// The end of a [`ring`](super::ring) that pushes.
///
/// # Examples
/// ```
/// let (mut producer, consumer) = latchless::spsc::ring(2);
/// producer.push('a').unwrap();
/// assert_eq!((producer.len(), producer.capacity()), (1, 2));
/// drop(consumer);
/// assert!(producer.is_abandoned());
/// ```
pub struct Producer<T> {
    cursor: Cursor,
    buffer: Buffer<T>,
}

// SAFETY: items move to the consumer's thread, and no slot is shared (INV(owned)).
unsafe impl<T: Send> Send for Producer<T> {}
// SAFETY: `&self` reaches only the counts.
unsafe impl<T: Send> Sync for Producer<T> {}

impl<T> Producer<T> {
    pub(super) fn new(buffer: Buffer<T>) -> Self {
        Self { cursor: Cursor::new(), buffer }
    }

    /// Adds `value` at the back.
    ///
    /// # Errors
    /// Hands `value` back if the ring is full.
    ///
    /// # Examples
    /// ```
    /// let (mut producer, _consumer) = latchless::spsc::ring(1);
    /// assert_eq!(producer.push(1), Ok(()));
    /// assert_eq!(producer.push(2), Err(2));
    /// ```
    #[inline]
    pub fn push(&mut self, value: T) -> Result<(), T> {
        if self.cursor.run() == 0 {
            let room = self.room();
            if room == 0 {
                return Err(value);
            }
            self.cursor.renew(room, self.buffer.slots);
        }
        let index = self.cursor.index;
        // SAFETY: the slot is ours (INV(run)).
        unsafe { self.buffer.slot(index).with_mut(|slot| slot.cast::<T>().write(value)) };
        self.buffer.look_ahead(index);
        self.cursor.index = index + 1;
        self.publish();
        Ok(())
    }

    /// Moves as many items as fit from the front of `items`, and returns how many.
    ///
    /// The consumer sees them all at once. The rest shift to the front of `items`.
    ///
    /// # Examples
    /// ```
    /// let (mut producer, _consumer) = latchless::spsc::ring(2);
    /// let mut items = vec![1, 2, 3];
    /// assert_eq!(producer.push_batch(&mut items), 2);
    /// assert_eq!(items, [3]);
    /// ```
    #[inline]
    pub fn push_batch(&mut self, items: &mut Vec<T>) -> usize {
        let known = self.cursor.run();
        let room = if known >= items.len() { known } else { self.room() };
        let count = room.min(items.len());
        if count == 0 {
            return 0;
        }
        let (source, left) = (items.as_mut_ptr(), items.len() - count);
        self.cursor.sweep(count, room, self.buffer.slots, |index, done, len| {
            // SAFETY: the slots are ours (INV(run)), and `items` forgets these ones below.
            unsafe {
                self.buffer.run(index, len, |slots, at, len| {
                    slots.copy_from_nonoverlapping(source.add(done + at), len)
                })
            };
        });
        self.publish();
        // SAFETY: the first `count` items have moved out, and `left` remain after them.
        unsafe {
            if left > 0 {
                ptr::copy(source.add(count), source, left);
            }
            items.set_len(left);
        }
        count
    }

    #[inline(always)]
    fn publish(&self) {
        // LINEARIZES: `push` and `push_batch`.
        // ORDER(tail): Release, to the Acquire in `Consumer::len`; carries the items.
        self.buffer.counts().tail.store(self.cursor.count(), Release);
    }

    #[inline(always)]
    fn room(&self) -> usize {
        self.capacity() - self.len()
    }

    /// The number of items in the ring. The consumer may lower it at any time.
    #[inline]
    pub fn len(&self) -> usize {
        // LINEARIZES: `len`, and a push that finds the ring full.
        // ORDER(head): Acquire, from the Release in `Consumer::publish`; carries the emptied slots.
        self.cursor.count().wrapping_sub(self.buffer.counts().head.load(Acquire))
    }

    /// Whether the consumer has taken every item.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the ring is full. If it is not, the next push succeeds.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.cursor.run() == 0 && self.room() == 0
    }

    /// The most items that the ring holds.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.buffer.capacity
    }

    /// Whether the consumer has been dropped. Pushes still succeed while there is room, and
    /// their items are dropped with the producer.
    #[inline]
    pub fn is_abandoned(&self) -> bool {
        self.buffer.is_abandoned()
    }
}

impl<T> UnwindSafe for Producer<T> {}
impl<T> RefUnwindSafe for Producer<T> {}
impl<T> Unpin for Producer<T> {}

impl<T> fmt::Debug for Producer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("Producer { .. }")
    }
}
