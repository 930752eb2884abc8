//! A wait-free ring for one producer and one consumer.
//!
//! It allocates once, when it is made, and touches its pages then (the first 16 MiB of them). After
//! that every push and pop finishes in a fixed number of steps, with no read-modify-write, which
//! suits an audio callback or any other deadline.
//!
//! # Examples
//! ```
//! let (mut producer, mut consumer) = latchless::spsc::ring(16);
//! std::thread::spawn(move || (1..=3).for_each(|n| producer.push(n).unwrap()));
//!
//! let mut received = Vec::new();
//! loop {
//!     // Ask first: the producer may push its last items between a `None` and this call.
//!     let finished = consumer.is_abandoned();
//!     match consumer.pop() {
//!         Some(n) => received.push(n),
//!         None if finished => break,
//!         None => std::thread::yield_now(),
//!     }
//! }
//! assert_eq!(received, [1, 2, 3]);
//! ```

// Each side counts the items that it has moved, and publishes the count after moving them.
//
// INV(window): `head <= tail <= head + capacity`, in wrapping arithmetic.
// INV(owned): the slots from `head` up to `tail` hold items and are the consumer's. The others are
//   the producer's.
//
// Wait-free: no call loops, except over the items of a batch.

mod buffer;
mod consumer;
mod cursor;
mod producer;

pub use consumer::Consumer;
pub use producer::Producer;

use super::CapacityError;
use buffer::Buffer;

/// Makes a ring that holds exactly `capacity` items.
///
/// # Panics
/// If [`try_ring`] would give an error.
///
/// # Examples
/// ```
/// let (mut producer, mut consumer) = latchless::spsc::ring(1);
/// assert_eq!(producer.push('a'), Ok(()));
/// assert_eq!(producer.push('b'), Err('b'));
/// assert_eq!(consumer.pop(), Some('a'));
/// ```
#[must_use]
#[track_caller]
pub fn ring<T>(capacity: usize) -> (Producer<T>, Consumer<T>) {
    match try_ring(capacity) {
        Ok(handles) => handles,
        Err(error) => panic!("{error}"),
    }
}

/// As [`ring`], for a capacity that may be wrong.
///
/// # Errors
/// If `capacity` is 0, is too large to address, or cannot be allocated.
///
/// # Examples
/// ```
/// use latchless::{CapacityError, spsc};
///
/// assert_eq!(spsc::try_ring::<u8>(0).unwrap_err(), CapacityError::Zero);
/// assert_eq!(spsc::try_ring::<u8>(usize::MAX).unwrap_err(), CapacityError::Overflow);
/// ```
pub fn try_ring<T>(capacity: usize) -> Result<(Producer<T>, Consumer<T>), CapacityError> {
    let (producer, consumer) = Buffer::pair(capacity)?;
    Ok((Producer::new(producer), Consumer::new(consumer)))
}
