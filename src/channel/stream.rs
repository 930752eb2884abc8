//! A receiver as a `Stream`.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::{FusedStream, Stream};

use super::Receiver;
use super::buffer::Buffer;
use crate::wait::Waiter;

/// Yields messages until the channel is empty and closed.
///
/// A stream may be left unpolled at any point, and no other receiver misses a wake-up for it. The
/// price is that a message wakes every stream that waits, so a large pool of tasks should use
/// [`recv_async`](Receiver::recv_async), which wakes one.
impl<T> Stream for Receiver<T> {
    type Item = T;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<T>> {
        let Self { shared, place } = self.get_mut();
        if place.is_none()
            && let Ok(message) = Buffer::take_or(shared.buffer(), || Err(()))
        {
            return Poll::Ready(Some(message));
        }
        let enlist = || Waiter::enlist_in(shared.clone(), |shared| &shared.audience().streams);
        shared.poll_recv(place, context.waker(), enlist)
    }
}

impl<T> FusedStream for Receiver<T> {
    fn is_terminated(&self) -> bool {
        self.is_closed() && self.is_empty()
    }
}
