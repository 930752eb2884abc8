//! A channel with room for messages: a queue, and a list of waiters at each end.
//!
//! A call tries the queue, and if that works it notifies the other end. A waiter enlists and then
//! *watches* the queue, which is a releasing write to the word that the next push, or pop, must
//! acquire. So either the watch sees that call, or that call's notify sees the waiter, and a send
//! pays one load for the chance that somebody sleeps.
//!
//! INV(told): every push notifies one receiver for each message, and every pop one sender.
//! INV(sealed): closing seals the queue, so each send went in before it or gets its message back.
//!
//! Lock-free, as the queue and the lists are, but for sleeping itself.

use std::mem::DropGuard;
use std::task::{Poll, Waker};

use super::audience::Audience;
use super::error::{RecvTimeoutError, SendError, TryRecvError};
use crate::queue::chain::{Backoff, Chain};
use crate::sync::Ordering::SeqCst;
use crate::sync::{CachePadded, fence};
use crate::wait::{Check, Deadline, WaitList, Waiter};

pub(super) struct Buffer<T> {
    pub(super) queue: Chain<T>,
    /// Each end reads the other's list on every call, and writes its own only to wait.
    pub(super) receivers: CachePadded<Audience>,
    senders: CachePadded<WaitList>,
}

impl<T> Buffer<T> {
    pub(super) fn new(queue: Chain<T>) -> Self {
        Self { queue, receivers: CachePadded::default(), senders: CachePadded::default() }
    }

    /// Sends the message. If there is no buffer, or that is full or closed, `refused` may send it
    /// and gives `R`. If it is still unsent, `error` makes the answer from both.
    ///
    /// Both flavours begin here, so that the compiler can build a large message in the queue. From
    /// then on it goes by reference, since each move takes stack in a debug build.
    #[inline(always)]
    pub(super) fn put_or<R, E>(
        buffer: Option<&Self>,
        message: T,
        refused: impl FnOnce(&mut Option<T>) -> R,
        error: impl FnOnce(T, R) -> E,
    ) -> Result<(), E> {
        let done = || {
            buffer.inspect(|buffer| buffer.receivers.notify(1));
            Ok(())
        };
        let slow = |message, backoff| {
            let mut unsent = Some(message);
            if buffer.is_some_and(|buffer| buffer.put(&mut unsent, backoff)) {
                return Ok(());
            }
            let reason = refused(&mut unsent);
            unsent.map_or(Ok(()), |message| Err(error(message, reason)))
        };
        // LINEARIZES: send.
        Chain::push_or(buffer.map(|buffer| &buffer.queue), message, slow, done)
    }

    /// Receives a message, or calls `empty` if there is no buffer or that has none.
    #[inline(always)]
    pub(super) fn take_or<E>(
        buffer: Option<&Self>,
        empty: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        // LINEARIZES: receive.
        Chain::pop_or(buffer.map(|buffer| (&buffer.queue, &*buffer.senders)), |message| {
            let Some(message) = message else { return empty() };
            buffer.inspect(|buffer| _ = buffer.senders.notify_one());
            Ok(message)
        })
    }

    /// False if the channel is full or closed.
    #[inline]
    fn put(&self, unsent: &mut Option<T>, backoff: Backoff) -> bool {
        let sent = self.queue.push_out_of(unsent, backoff);
        if sent {
            self.receivers.notify(1);
        }
        sent
    }

    /// The answer of a `try_recv` whose pop found nothing.
    #[inline(always)]
    pub(super) fn found_none(&self) -> Result<T, TryRecvError> {
        if !self.queue.is_sealed() {
            return Err(TryRecvError::Empty);
        }
        self.take_last().ok_or(TryRecvError::Disconnected)
    }

    /// A message may have gone in between an empty answer and the sealing.
    #[cold]
    fn take_last(&self) -> Option<T> {
        let mut received = None;
        self.take_into(&mut received);
        received
    }

    /// As `take_or`, for the slow paths, where a debug build has little stack left to copy it on.
    #[inline]
    fn take_into(&self, received: &mut Option<T>) {
        *received = self.queue.pop();
        if received.is_some() {
            self.senders.notify_one();
        }
    }

    #[inline]
    pub(super) fn force_send(&self, message: T) -> Result<Option<T>, T> {
        let outcome = self.queue.force_push(message);
        if outcome.is_ok() {
            self.receivers.notify(1);
        }
        outcome
    }

    /// Waits to send a message that was refused. If it stays unsent, true means closed.
    #[cold]
    pub(super) fn send(&self, unsent: &mut Option<T>, deadline: Deadline) -> bool {
        self.senders.wait(deadline, |check| self.attempt_send(unsent, check)).is_some()
    }

    /// For a caller whose `take` found nothing.
    pub(super) fn recv(&self, deadline: Deadline) -> Result<T, RecvTimeoutError> {
        // Returned through the wait's layers, a large message would fill a debug build's stack.
        let mut received = None;
        let attempt = |check| self.attempt_recv(&mut received, check);
        let error = match self.receivers.takers.wait(deadline, attempt) {
            Some(()) => RecvTimeoutError::Disconnected,
            None => RecvTimeoutError::Timeout,
        };
        received.ok_or(error)
    }

    /// Ready once `unsent` has gone in, or never will.
    pub(super) fn poll_send<'a>(
        &'a self,
        unsent: &mut Option<T>,
        place: &mut Option<Waiter<&'a WaitList>>,
        waker: &Waker,
    ) -> Poll<()> {
        let enlist = || self.senders.enlist();
        Waiter::poll_until(place, waker, enlist, |check| self.attempt_send(unsent, check))
    }

    /// `None` means that the channel is full.
    fn attempt_send(&self, unsent: &mut Option<T>, check: Check) -> Option<()> {
        let watch = || self.queue.watch_room();
        attempt(check, watch, || {
            (self.put(unsent, Backoff::NEW) || self.queue.is_sealed()).then_some(())
        })
    }

    /// Fills the empty `received`, unless the channel is closed. `None` means that it is empty and
    /// open.
    pub(super) fn attempt_recv(&self, received: &mut Option<T>, check: Check) -> Option<()> {
        let watch = || self.queue.watch_items();
        attempt(check, watch, || {
            // Asked first, since a message may go in between an empty answer and the sealing.
            let sealed = self.queue.is_sealed();
            self.take_into(received);
            (received.is_some() || sealed).then_some(())
        })
    }

    /// Sends as many as fit now, and says whether that was any.
    #[inline]
    pub(super) fn put_batch(&self, messages: &mut Vec<T>) -> bool {
        let count = self.queue.push_batch(messages);
        if count > 0 {
            self.receivers.notify(count);
        }
        count > 0
    }

    /// Waits until at least one of `messages` has gone in.
    pub(super) fn send_some(&self, messages: &mut Vec<T>) -> Result<(), SendError<()>> {
        let mut once = || match self.put_batch(messages) {
            true => Some(Ok(())),
            false => self.queue.is_sealed().then_some(Err(SendError(()))),
        };
        let watch = || self.queue.watch_room();
        let attempt = |check| attempt(check, watch, &mut once);
        self.senders.wait(Deadline::NEVER, attempt).expect("it has no deadline")
    }

    /// Appends up to `max` of the messages that are there now, and returns how many.
    #[inline]
    pub(super) fn take_batch(&self, out: &mut Vec<T>, max: usize) -> usize {
        let count = self.queue.pop_batch(out, max);
        if count > 0 {
            self.senders.notify(count);
        }
        count
    }

    /// True for the call that closed the channel.
    pub(super) fn close(&self) -> bool {
        // LINEARIZES: close.
        let first = self.queue.seal();
        // Every caller wakes the waiters, since the first may have been stopped before it could.
        // ORDER(seal): SeqCst, with the fence in `watch_room`. Either that sees the seal, or the
        // notify below sees its sender.
        fence(SeqCst);
        let _senders = DropGuard::new((), |()| _ = self.senders.notify_all());
        self.receivers.notify_all();
        first
    }

    /// Drops every message of a closed channel (INV(sealed)), even if one of the drops panics.
    pub(super) fn discard(&self) {
        let drain = || while self.queue.pop().is_some() {};
        let _after_a_panic = DropGuard::new((), |()| drain());
        drain();
    }
}

/// Runs `once`, which gives `None` if the caller has to wait. A final check gives `None` only
/// when `watch` agrees.
#[inline(always)]
fn attempt<R>(
    check: Check,
    watch: impl Fn() -> bool,
    mut once: impl FnMut() -> Option<R>,
) -> Option<R> {
    loop {
        if check == Check::Final && watch() {
            return None;
        }
        let outcome = once();
        if outcome.is_some() || check == Check::Casual {
            return outcome;
        }
    }
}
