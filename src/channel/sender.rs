//! The sending end.

use std::mem::DropGuard;
use std::time::{Duration, Instant};

use super::buffer::Buffer;
use super::error::{SendError, SendTimeoutError, TrySendError};
use super::future::SendFuture;
use super::shared::{Flavor, Shared, common_calls};
use crate::sync::{CheckedArc, tuned};
use crate::wait::Deadline;

/// How many messages of a batch that has to wait are sent from one vector. Each step moves the
/// vector's rest to its front, so more cost more copying, and fewer cost more steps.
const PIECE: usize = tuned(64, 2);

/// The sending end of a channel. Clone it, or share it, to send from several threads.
///
/// The channel closes when its last sender is dropped.
///
/// # Examples
/// ```
/// let (sender, receiver) = latchless::channel::unbounded();
/// let other = sender.clone();
/// std::thread::spawn(move || other.send(1).unwrap());
/// std::thread::spawn(move || sender.send(2).unwrap());
/// assert_eq!(receiver.iter().sum::<i32>(), 3);
/// ```
pub struct Sender<T> {
    shared: CheckedArc<Shared<T>>,
}

impl<T> Sender<T> {
    /// The handle has been counted already.
    pub(super) fn new(shared: CheckedArc<Shared<T>>) -> Self {
        Self { shared }
    }

    /// Sends a message if that needs no waiting.
    ///
    /// On `bounded(0)` it needs a thread that waits to receive. A future will not do, since it may
    /// be dropped.
    ///
    /// # Errors
    /// The message comes back if the channel is full or closed.
    ///
    /// # Examples
    /// ```
    /// use latchless::channel::{TrySendError, bounded};
    ///
    /// let (sender, receiver) = bounded(1);
    /// assert_eq!(sender.try_send(1), Ok(()));
    /// assert_eq!(sender.try_send(2), Err(TrySendError::Full(2)));
    /// drop(receiver);
    /// assert_eq!(sender.try_send(3), Err(TrySendError::Disconnected(3)));
    /// ```
    #[inline]
    pub fn try_send(&self, msg: T) -> Result<(), TrySendError<T>> {
        let refused = |unsent: &mut _| match &self.shared.flavor {
            Flavor::Buffer(buffer) => buffer.queue.is_sealed(),
            Flavor::Rendezvous(rendezvous) => rendezvous.try_send(unsent),
        };
        Buffer::put_or(self.shared.buffer(), msg, refused, TrySendError::new)
    }

    /// Sends a message, and waits for room if the channel is full.
    ///
    /// # Errors
    /// The message comes back if the channel is closed, or closes meanwhile.
    ///
    /// # Examples
    /// ```
    /// use latchless::channel::{SendError, bounded};
    ///
    /// let (sender, receiver) = bounded(0);
    /// std::thread::spawn(move || receiver.recv());
    /// assert_eq!(sender.send(1), Ok(()));
    /// assert_eq!(sender.send(2), Err(SendError(2)));
    /// ```
    #[inline]
    pub fn send(&self, msg: T) -> Result<(), SendError<T>> {
        let wait = |unsent: &mut _| self.wait(unsent, Deadline::NEVER);
        Buffer::put_or(self.shared.buffer(), msg, wait, |msg, _| SendError(msg))
    }

    /// As [`send`](Self::send), but waits no longer than `timeout`.
    ///
    /// # Errors
    /// The message comes back if the time runs out, or the channel is closed.
    ///
    /// # Examples
    /// ```
    /// use latchless::channel::{SendTimeoutError, bounded};
    /// use std::time::Duration;
    ///
    /// let (sender, _receiver) = bounded(1);
    /// let moment = Duration::from_millis(5);
    /// assert_eq!(sender.send_timeout(1, moment), Ok(()));
    /// assert_eq!(sender.send_timeout(2, moment), Err(SendTimeoutError::Timeout(2)));
    /// ```
    #[inline]
    pub fn send_timeout(&self, msg: T, timeout: Duration) -> Result<(), SendTimeoutError<T>> {
        let wait = |unsent: &mut _| self.wait(unsent, Deadline::after(timeout));
        Buffer::put_or(self.shared.buffer(), msg, wait, SendTimeoutError::new)
    }

    /// As [`send`](Self::send), but waits only until `deadline`. It tries even if that has passed.
    ///
    /// # Errors
    /// The message comes back if the time runs out, or the channel is closed.
    ///
    /// # Examples
    /// ```
    /// let (sender, _receiver) = latchless::channel::bounded(1);
    /// let now = std::time::Instant::now();
    /// assert!(sender.send_deadline(1, now).is_ok());
    /// assert!(sender.send_deadline(2, now).unwrap_err().is_timeout());
    /// ```
    #[inline]
    pub fn send_deadline(&self, msg: T, deadline: Instant) -> Result<(), SendTimeoutError<T>> {
        let wait = |unsent: &mut _| self.wait(unsent, Deadline::at(deadline));
        Buffer::put_or(self.shared.buffer(), msg, wait, SendTimeoutError::new)
    }

    /// Waits to send a message that was refused. If it stays unsent, true means closed.
    #[inline(never)]
    fn wait(&self, unsent: &mut Option<T>, deadline: Deadline) -> bool {
        match &self.shared.flavor {
            Flavor::Buffer(buffer) => buffer.send(unsent, deadline),
            Flavor::Rendezvous(rendezvous) => rendezvous.send(unsent, deadline),
        }
    }

    /// As [`send`](Self::send), as a future for any executor.
    ///
    /// Nothing is sent until it is polled. Dropping it unfinished drops the message, unless a
    /// receiver on `bounded(0)` has taken that already.
    ///
    /// # Examples
    /// ```
    /// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
    /// let (sender, receiver) = latchless::channel::bounded(0);
    /// let thread = std::thread::spawn(move || receiver.recv());
    /// sender.send_async("to a thread").await.unwrap();
    /// assert_eq!(thread.join().unwrap(), Ok("to a thread"));
    /// # });
    /// ```
    #[inline]
    pub fn send_async(&self, msg: T) -> SendFuture<'_, T> {
        SendFuture::new(&self.shared, msg)
    }

    /// Sends a message without waiting, and returns the oldest one if it had to make way.
    ///
    /// On `bounded(0)` with no thread waiting to receive, the oldest is `msg` itself.
    ///
    /// # Errors
    /// The message comes back if the channel is closed.
    ///
    /// # Examples
    /// ```
    /// let (sender, receiver) = latchless::channel::bounded(1);
    /// assert_eq!(sender.force_send("stale"), Ok(None));
    /// assert_eq!(sender.force_send("fresh"), Ok(Some("stale")));
    /// assert_eq!(receiver.recv(), Ok("fresh"));
    /// ```
    #[inline]
    pub fn force_send(&self, msg: T) -> Result<Option<T>, SendError<T>> {
        match self.shared.buffer().filter(|_| self.capacity().is_some()) {
            Some(buffer) => buffer.force_send(msg).map_err(SendError),
            None => self.force_with_no_oldest(msg),
        }
    }

    /// For an unbounded channel, or a rendezvous.
    #[inline]
    fn force_with_no_oldest(&self, msg: T) -> Result<Option<T>, SendError<T>> {
        match self.try_send(msg) {
            Ok(()) => Ok(None),
            Err(TrySendError::Full(message)) => Ok(Some(message)),
            Err(TrySendError::Disconnected(message)) => Err(SendError(message)),
        }
    }

    /// Sends all of `msgs` in order, and waits for room as often as it must.
    ///
    /// Other senders' messages may come between them. Sending none always succeeds.
    ///
    /// # Errors
    /// If the channel is closed, or closes meanwhile. The unsent messages are then still in `msgs`.
    ///
    /// # Examples
    /// ```
    /// let (sender, receiver) = latchless::channel::bounded(2);
    /// let thread = std::thread::spawn(move || sender.send_batch(&mut vec![1, 2, 3, 4, 5]));
    /// assert_eq!(receiver.iter().collect::<Vec<_>>(), [1, 2, 3, 4, 5]);
    /// assert!(thread.join().unwrap().is_ok());
    /// ```
    #[inline]
    pub fn send_batch(&self, msgs: &mut Vec<T>) -> Result<(), SendError<()>> {
        if let Some(buffer) = self.shared.buffer() {
            buffer.put_batch(msgs);
        }
        if msgs.is_empty() { Ok(()) } else { self.send_in_pieces(msgs) }
    }

    #[cold]
    fn send_in_pieces(&self, messages: &mut Vec<T>) -> Result<(), SendError<()>> {
        let rest = messages.split_off(PIECE.min(messages.len())).into_iter();
        // Puts the batch together again, however the call ends.
        let mut unsent = DropGuard::new((messages, rest), |(piece, rest)| piece.extend(rest));
        let (piece, rest) = &mut *unsent;
        while !piece.is_empty() {
            if let Some(buffer) = self.shared.buffer() {
                buffer.send_some(piece)?;
            } else {
                let mut unsent = Some(piece.remove(0));
                self.wait(&mut unsent, Deadline::NEVER);
                if let Some(message) = unsent {
                    piece.insert(0, message);
                    return Err(SendError(()));
                }
            }
            if piece.is_empty() {
                piece.extend(rest.take(PIECE));
            }
        }
        Ok(())
    }
}

common_calls!(Sender);

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        self.shared.senders.add();
        Self::new(self.shared.clone())
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        if self.shared.senders.remove() {
            self.shared.close();
        }
    }
}
