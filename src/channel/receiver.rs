//! The receiving end.

use std::mem::DropGuard;
use std::time::{Duration, Instant};

use super::buffer::Buffer;
use super::error::{RecvError, RecvTimeoutError, TryRecvError};
use super::future::RecvFuture;
use super::shared::{Flavor, Shared, common_calls};
use crate::sync::CheckedArc;
use crate::wait::Deadline;

/// The receiving end of a channel. Clone it, or share it, and each message goes to one receiver.
///
/// When the last receiver is dropped, the channel closes and its queued messages are dropped.
///
/// # Examples
/// ```
/// let (sender, receiver) = latchless::channel::unbounded();
/// let workers = [receiver.clone(), receiver]
///     .map(|jobs| std::thread::spawn(move || jobs.iter().sum::<u32>()));
/// (1..=100).for_each(|job| sender.send(job).unwrap());
/// drop(sender);
/// assert_eq!(workers.map(|worker| worker.join().unwrap()).iter().sum::<u32>(), 5050);
/// ```
pub struct Receiver<T> {
    pub(super) shared: CheckedArc<Shared<T>>,
    /// Its place among the waiting streams.
    #[cfg(feature = "futures-core")]
    pub(super) place: Option<crate::wait::Waiter<CheckedArc<Shared<T>>>>,
}

impl<T> Receiver<T> {
    /// The handle has been counted already.
    pub(super) fn new(shared: CheckedArc<Shared<T>>) -> Self {
        Self {
            shared,
            #[cfg(feature = "futures-core")]
            place: None,
        }
    }

    /// Takes the oldest message if there is one. On `bounded(0)`, that is a waiting sender's.
    ///
    /// # Errors
    /// `Empty` if there is none yet, and `Disconnected` if there never will be.
    ///
    /// # Examples
    /// ```
    /// use latchless::channel::{TryRecvError, unbounded};
    ///
    /// let (sender, receiver) = unbounded();
    /// assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
    /// sender.send(1).unwrap();
    /// drop(sender);
    /// assert_eq!(receiver.try_recv(), Ok(1));
    /// assert_eq!(receiver.try_recv(), Err(TryRecvError::Disconnected));
    /// ```
    #[inline]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        Buffer::take_or(self.shared.buffer(), || match &self.shared.flavor {
            Flavor::Buffer(buffer) => buffer.found_none(),
            Flavor::Rendezvous(rendezvous) => rendezvous.try_recv(),
        })
    }

    /// Takes the oldest message, and waits for one if there is none.
    ///
    /// # Errors
    /// If the channel is empty and closed.
    ///
    /// # Examples
    /// ```
    /// use latchless::channel::{RecvError, unbounded};
    ///
    /// let (sender, receiver) = unbounded();
    /// std::thread::spawn(move || sender.send(1));
    /// assert_eq!(receiver.recv(), Ok(1));
    /// assert_eq!(receiver.recv(), Err(RecvError));
    /// ```
    #[inline]
    pub fn recv(&self) -> Result<T, RecvError> {
        self.recv_by(|| Deadline::NEVER).map_err(|_| RecvError)
    }

    /// As [`recv`](Self::recv), but waits no longer than `timeout`.
    ///
    /// # Errors
    /// If the time runs out, or the channel is empty and closed.
    ///
    /// # Examples
    /// ```
    /// use latchless::channel::{RecvTimeoutError, unbounded};
    /// use std::time::Duration;
    ///
    /// let (_sender, receiver) = unbounded::<u8>();
    /// assert_eq!(receiver.recv_timeout(Duration::from_millis(5)), Err(RecvTimeoutError::Timeout));
    /// ```
    #[inline]
    pub fn recv_timeout(&self, timeout: Duration) -> Result<T, RecvTimeoutError> {
        self.recv_by(|| Deadline::after(timeout))
    }

    /// As [`recv`](Self::recv), but waits only until `deadline`. It tries even if that has passed.
    ///
    /// # Errors
    /// If the time runs out, or the channel is empty and closed.
    ///
    /// # Examples
    /// ```
    /// let (sender, receiver) = latchless::channel::unbounded();
    /// let now = std::time::Instant::now();
    /// sender.send(1).unwrap();
    /// assert_eq!(receiver.recv_deadline(now), Ok(1));
    /// assert!(receiver.recv_deadline(now).unwrap_err().is_timeout());
    /// ```
    #[inline]
    pub fn recv_deadline(&self, deadline: Instant) -> Result<T, RecvTimeoutError> {
        self.recv_by(|| Deadline::at(deadline))
    }

    /// It reads the clock only if it has to wait.
    #[inline(always)]
    fn recv_by(&self, deadline: impl FnOnce() -> Deadline) -> Result<T, RecvTimeoutError> {
        Buffer::take_or(self.shared.buffer(), || self.wait(deadline()))
    }

    #[inline(never)]
    fn wait(&self, deadline: Deadline) -> Result<T, RecvTimeoutError> {
        match &self.shared.flavor {
            Flavor::Buffer(buffer) => buffer.recv(deadline),
            Flavor::Rendezvous(rendezvous) => rendezvous.recv(deadline),
        }
    }

    /// As [`recv`](Self::recv), as a future for any executor.
    ///
    /// It takes a message only in the poll that returns it, so dropping it loses nothing. If it had
    /// been woken, the next waiter is woken in its stead.
    ///
    /// # Examples
    /// ```
    /// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
    /// let (sender, receiver) = latchless::channel::bounded(8);
    /// std::thread::spawn(move || sender.send("from a thread"));
    /// assert_eq!(receiver.recv_async().await, Ok("from a thread"));
    /// # });
    /// ```
    #[inline]
    pub fn recv_async(&self) -> RecvFuture<'_, T> {
        RecvFuture::new(&self.shared)
    }

    /// Appends up to `max` messages to `out`, and returns how many. It waits for the first only.
    ///
    /// With a `max` of 0 it returns `Ok(0)` at once.
    ///
    /// # Errors
    /// If the channel is empty and closed.
    ///
    /// # Examples
    /// ```
    /// let (sender, receiver) = latchless::channel::unbounded();
    /// sender.send_batch(&mut vec![1, 2, 3]).unwrap();
    /// let mut out = Vec::new();
    /// assert_eq!(receiver.recv_batch(&mut out, 2), Ok(2));
    /// assert_eq!(receiver.recv_batch(&mut out, 2), Ok(1));
    /// assert_eq!(out, [1, 2, 3]);
    /// ```
    #[inline]
    pub fn recv_batch(&self, out: &mut Vec<T>, max: usize) -> Result<usize, RecvError> {
        let count = self.try_recv_batch(out, max);
        if count > 0 || max == 0 {
            return Ok(count);
        }
        out.push(self.wait(Deadline::NEVER).map_err(|_| RecvError)?);
        Ok(1 + self.try_recv_batch(out, max - 1))
    }

    #[inline]
    fn try_recv_batch(&self, out: &mut Vec<T>, max: usize) -> usize {
        match self.shared.buffer() {
            Some(buffer) => buffer.take_batch(out, max),
            None => {
                let before = out.len();
                out.extend(self.try_iter().take(max));
                out.len() - before
            }
        }
    }
}

common_calls!(Receiver);

impl<T> Clone for Receiver<T> {
    fn clone(&self) -> Self {
        self.shared.receivers.add();
        Self::new(self.shared.clone())
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        if self.shared.receivers.remove() {
            let _discard = DropGuard::new((), |()| _ = self.shared.buffer().map(Buffer::discard));
            self.shared.close();
        }
    }
}
