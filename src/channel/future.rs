//! The futures of `send_async` and `recv_async`.
//!
//! Each holds its place in line between polls, and gives it up when dropped. The inlined part of a
//! poll is one try of the queue.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::buffer::Buffer;
use super::error::{RecvError, SendError};
use super::rendezvous::Ticket;
use super::shared::{Flavor, Shared};
use crate::wait::{WaitList, Waiter};

/// The future of [`Sender::send_async`](super::Sender::send_async).
///
/// # Panics
/// If it is polled again after it has finished.
///
/// # Examples
/// ```
/// use latchless::channel::{SendFuture, bounded};
///
/// let (sender, receiver) = bounded(1);
/// let never_polled: SendFuture<'_, u8> = sender.send_async(1);
/// drop(never_polled);
/// assert!(receiver.is_empty());
/// ```
#[must_use = "a future does nothing unless it is polled"]
pub struct SendFuture<'a, T> {
    shared: &'a Shared<T>,
    /// Its place at a full buffer.
    place: Option<Waiter<&'a WaitList>>,
    /// Its place at a rendezvous, which then has the message.
    ticket: Option<Ticket<'a, T>>,
    unsent: Option<T>,
}

impl<'a, T> SendFuture<'a, T> {
    #[inline]
    pub(super) fn new(shared: &'a Shared<T>, message: T) -> Self {
        Self { shared, place: None, ticket: None, unsent: Some(message) }
    }

    #[inline(never)]
    fn wait(&mut self, waker: &Waker) -> Poll<Result<(), SendError<T>>> {
        let Self { shared, place, ticket, unsent } = self;
        assert!(unsent.is_some() || ticket.is_some(), "`send_async` polled after it finished");
        let poll = match &shared.flavor {
            Flavor::Buffer(buffer) => buffer.poll_send(unsent, place, waker),
            Flavor::Rendezvous(rendezvous) => rendezvous.poll_send(unsent, ticket, waker),
        };
        poll.map(|()| unsent.take().map_or(Ok(()), |message| Err(SendError(message))))
    }
}

impl<T> Future for SendFuture<'_, T> {
    type Output = Result<(), SendError<T>>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        if let (Some(buffer), None) = (self.shared.buffer(), &self.place)
            && let Some(message) = self.unsent.take()
        {
            let keep = |message, ()| self.unsent = Some(message);
            if Buffer::put_or(Some(buffer), message, |_| (), keep).is_ok() {
                return Poll::Ready(Ok(()));
            }
        }
        self.wait(context.waker())
    }
}

// The message is never pinned.
impl<T> Unpin for SendFuture<'_, T> {}

impl<T> fmt::Debug for SendFuture<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("SendFuture { .. }")
    }
}

/// The future of [`Receiver::recv_async`](super::Receiver::recv_async).
///
/// Polling it again after it has finished receives another message.
///
/// # Examples
/// ```
/// use latchless::channel::{RecvFuture, unbounded};
/// use std::pin::Pin;
/// use std::task::{Context, Waker};
///
/// let (sender, receiver) = unbounded();
/// let mut future: RecvFuture<'_, u8> = receiver.recv_async();
/// assert!(Pin::new(&mut future).poll(&mut Context::from_waker(Waker::noop())).is_pending());
/// sender.send(7).unwrap();
/// drop(future);
/// assert_eq!(receiver.try_recv(), Ok(7));
/// ```
#[must_use = "a future does nothing unless it is polled"]
pub struct RecvFuture<'a, T> {
    shared: &'a Shared<T>,
    place: Option<Waiter<&'a WaitList>>,
}

impl<'a, T> RecvFuture<'a, T> {
    #[inline]
    pub(super) fn new(shared: &'a Shared<T>) -> Self {
        Self { shared, place: None }
    }

    #[inline(never)]
    fn wait(&mut self, waker: &Waker) -> Result<T, Poll<RecvError>> {
        let shared = self.shared;
        let enlist = || shared.audience().takers.enlist();
        match shared.poll_recv(&mut self.place, waker, enlist) {
            Poll::Ready(message) => message.ok_or(Poll::Ready(RecvError)),
            Poll::Pending => Err(Poll::Pending),
        }
    }
}

impl<T> Future for RecvFuture<'_, T> {
    type Output = Result<T, RecvError>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let buffer = self.shared.buffer().filter(|_| self.place.is_none());
        match Buffer::take_or(buffer, || self.wait(context.waker())) {
            Ok(message) => Poll::Ready(Ok(message)),
            Err(poll) => poll.map(Err),
        }
    }
}

impl<T> fmt::Debug for RecvFuture<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("RecvFuture { .. }")
    }
}
