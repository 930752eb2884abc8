//! Multi-producer, multi-consumer channels, for threads and futures alike.
//!
//! [`unbounded`] and [`bounded`] give a [`Sender`] and a [`Receiver`], and both can be cloned.
//! They have the calls of crossbeam-channel's handles, and any of these can be mixed on one channel:
//!
//! | | send | receive |
//! |---|---|---|
//! | never waits | [`try_send`](Sender::try_send), [`force_send`](Sender::force_send) | [`try_recv`](Receiver::try_recv) |
//! | waits | [`send`](Sender::send), [`send_batch`](Sender::send_batch) | [`recv`](Receiver::recv), [`recv_batch`](Receiver::recv_batch) |
//! | waits for a time | [`send_timeout`](Sender::send_timeout), [`send_deadline`](Sender::send_deadline) | [`recv_timeout`](Receiver::recv_timeout), [`recv_deadline`](Receiver::recv_deadline) |
//! | future | [`send_async`](Sender::send_async) | [`recv_async`](Receiver::recv_async) |
//!
//! The calls that never wait are lock-free, except on `bounded(0)`. With the `futures-core`
//! feature, a `Receiver` is also a `Stream`.
//!
//! A channel is *closed* once its last sender or its last receiver has gone, or `close` has been
//! called. Sends then fail, and receivers get what is still queued before they fail too.
//!
//! # Examples
//! ```
//! use latchless::channel;
//! use std::thread;
//!
//! let (sender, receiver) = channel::bounded(16);
//! for id in 1..=4 {
//!     let sender = sender.clone();
//!     thread::spawn(move || sender.send(id).unwrap());
//! }
//! drop(sender);
//! assert_eq!(receiver.iter().sum::<u32>(), 10);
//! ```

#![forbid(unsafe_code)]

mod audience;
mod buffer;
mod error;
mod future;
mod iter;
mod receiver;
mod rendezvous;
mod sender;
mod shared;
#[cfg(feature = "futures-core")]
mod stream;
mod trays;

pub use error::{
    RecvError, RecvTimeoutError, SendError, SendTimeoutError, TryRecvError, TrySendError,
};
pub use future::{RecvFuture, SendFuture};
pub use iter::{IntoIter, Iter, TryIter};
pub use receiver::Receiver;
pub use sender::Sender;

use self::buffer::Buffer;
use self::rendezvous::Rendezvous;
use self::shared::{Flavor, Shared};
use crate::queue::CapacityError;
use crate::queue::chain::Chain;
use crate::sync::CheckedArc;

/// Makes a channel that holds any number of messages, so that a send never waits.
///
/// # Examples
/// ```
/// let (sender, receiver) = latchless::channel::unbounded();
/// (0..1000).for_each(|n| sender.send(n).unwrap());
/// assert_eq!(receiver.len(), 1000);
/// ```
#[must_use]
pub fn unbounded<T>() -> (Sender<T>, Receiver<T>) {
    connect(Flavor::Buffer(Buffer::new(Chain::unbounded())))
}

/// Makes a channel that holds at most `cap` messages, and allocates room for them now.
///
/// With a capacity of 0 it is a rendezvous: a send finishes only when a receiver has the message.
///
/// # Panics
/// If room for `cap` messages overflows an `isize`, or cannot be allocated.
///
/// # Examples
/// ```
/// use latchless::channel::{TrySendError, bounded};
///
/// let (sender, receiver) = bounded(1);
/// sender.send('a').unwrap();
/// assert_eq!(sender.try_send('b'), Err(TrySendError::Full('b')));
/// assert_eq!(receiver.recv(), Ok('a'));
/// ```
#[must_use]
#[track_caller]
pub fn bounded<T>(cap: usize) -> (Sender<T>, Receiver<T>) {
    connect(match Chain::bounded(cap) {
        Ok(queue) => Flavor::Buffer(Buffer::new(queue)),
        Err(CapacityError::Zero) => Flavor::Rendezvous(Rendezvous::new()),
        Err(CapacityError::Overflow) => panic!("bounded channel capacity is too large"),
        Err(CapacityError::OutOfMemory) => {
            panic!("bounded channel capacity is too large for the available memory")
        }
    })
}

fn connect<T>(flavor: Flavor<T>) -> (Sender<T>, Receiver<T>) {
    let shared = CheckedArc::new(Shared::new(flavor));
    (Sender::new(shared.clone()), Receiver::new(shared))
}
