//! What a channel's handles share, and the calls that both kinds of handle have.

use std::task::{Poll, Waker};

use super::audience::Audience;
use super::buffer::Buffer;
use super::rendezvous::Rendezvous;
use crate::sync::AtomicUsize;
use crate::sync::Ordering::{AcqRel, Relaxed};
use crate::wait::Waiter;

#[allow(clippy::large_enum_variant, reason = "a box would cost every call a load")]
pub(super) enum Flavor<T> {
    Buffer(Buffer<T>),
    Rendezvous(Rendezvous<T>),
}

pub(super) struct Shared<T> {
    pub(super) flavor: Flavor<T>,
    pub(super) senders: Handles,
    pub(super) receivers: Handles,
}

/// Counts the handles of one end. It cannot overflow, since the `Arc` would abort first.
pub(super) struct Handles(AtomicUsize);

impl Handles {
    pub(super) fn count(&self) -> usize {
        self.0.load(Relaxed)
    }

    #[inline]
    pub(super) fn add(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    /// True for the last handle.
    #[inline]
    pub(super) fn remove(&self) -> bool {
        // ORDER(handles): AcqRel, with itself; carries what each handle's thread did to the last,
        // and so through the closing to whoever finds the channel disconnected.
        self.0.fetch_sub(1, AcqRel) == 1
    }
}

impl<T> Shared<T> {
    /// Counts one handle at each end.
    pub(super) fn new(flavor: Flavor<T>) -> Self {
        let one = || Handles(AtomicUsize::new(1));
        Self { flavor, senders: one(), receivers: one() }
    }

    /// `None` for a rendezvous.
    #[inline(always)]
    pub(super) fn buffer(&self) -> Option<&Buffer<T>> {
        match &self.flavor {
            Flavor::Buffer(buffer) => Some(buffer),
            Flavor::Rendezvous(_) => None,
        }
    }

    /// Where receiving futures and streams wait.
    pub(super) fn audience(&self) -> &Audience {
        match &self.flavor {
            Flavor::Buffer(buffer) => &buffer.receivers,
            Flavor::Rendezvous(rendezvous) => &rendezvous.futures,
        }
    }

    /// One poll by a member of the audience, which `enlist` adds to it. `None` means closed.
    #[inline]
    pub(super) fn poll_recv<O>(
        &self,
        place: &mut Option<Waiter<O>>,
        waker: &Waker,
        enlist: impl FnMut() -> Waiter<O>,
    ) -> Poll<Option<T>> {
        let mut received = None;
        let poll = Waiter::poll_until(place, waker, enlist, |check| match &self.flavor {
            Flavor::Buffer(buffer) => buffer.attempt_recv(&mut received, check),
            Flavor::Rendezvous(rendezvous) => rendezvous.attempt_recv(&mut received, check),
        });
        poll.map(|()| received)
    }

    pub(super) fn close(&self) -> bool {
        match &self.flavor {
            Flavor::Buffer(buffer) => buffer.close(),
            Flavor::Rendezvous(rendezvous) => rendezvous.close(),
        }
    }

    pub(super) fn is_closed(&self) -> bool {
        match &self.flavor {
            Flavor::Buffer(buffer) => buffer.queue.is_sealed(),
            Flavor::Rendezvous(rendezvous) => rendezvous.is_closed(),
        }
    }
}

/// The methods and traits of `$handle`, which has a `shared` field, that ask about its channel.
macro_rules! common_calls {
    ($handle:ident) => {
        impl<T> $handle<T> {
            /// Whether no message is queued. That is always so for `bounded(0)`.
            #[inline]
            pub fn is_empty(&self) -> bool {
                self.shared.buffer().is_none_or(|buffer| buffer.queue.is_empty())
            }

            /// Whether as many messages are queued as fit. That is always so for `bounded(0)`.
            #[inline]
            pub fn is_full(&self) -> bool {
                self.capacity().is_some_and(|capacity| self.len() == capacity)
            }

            /// How many messages are queued.
            #[inline]
            pub fn len(&self) -> usize {
                self.shared.buffer().map_or(0, |buffer| buffer.queue.len())
            }

            /// How many messages fit, or `None` if the channel is unbounded.
            #[inline]
            pub fn capacity(&self) -> Option<usize> {
                self.shared.buffer().map_or(Some(0), |buffer| buffer.queue.capacity())
            }

            /// Whether `other` belongs to the same channel.
            pub fn same_channel(&self, other: &Self) -> bool {
                $crate::sync::CheckedArc::ptr_eq(&self.shared, &other.shared)
            }

            /// Closes the channel for every handle, and returns whether it was open until now.
            ///
            /// Sends fail from now on, those that are waiting included. Receivers still get the
            /// messages that are queued.
            ///
            /// # Examples
            /// ```
            /// let (sender, receiver) = latchless::channel::unbounded();
            /// sender.send(1).unwrap();
            /// assert!(receiver.close());
            /// assert!(!sender.close());
            /// assert!(sender.send(2).is_err());
            /// assert_eq!(receiver.iter().collect::<Vec<_>>(), [1]);
            /// ```
            pub fn close(&self) -> bool {
                self.shared.close()
            }

            /// Whether [`close`](Self::close) was called, or either end has lost its last handle.
            /// Messages may still be queued.
            pub fn is_closed(&self) -> bool {
                self.shared.is_closed()
            }

            /// How many [`Sender`](super::Sender)s the channel has.
            pub fn sender_count(&self) -> usize {
                self.shared.senders.count()
            }

            /// How many [`Receiver`](super::Receiver)s the channel has.
            pub fn receiver_count(&self) -> usize {
                self.shared.receivers.count()
            }
        }

        impl<T> std::fmt::Debug for $handle<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(concat!(stringify!($handle), " { .. }"))
            }
        }

        // No code of the user's runs part-way through a change to the channel.
        impl<T> std::panic::UnwindSafe for $handle<T> {}
        impl<T> std::panic::RefUnwindSafe for $handle<T> {}
    };
}

pub(super) use common_calls;
