//! A channel with no room: a message passes straight from a sender to a receiver.
//!
//! Whoever comes first takes a *tray* and waits: a sender with its message on it, a receiving
//! thread with nothing. Whoever comes second claims that waiter, and empties or fills its tray. A
//! receiving future takes no tray, since it may be dropped with a message on it. It only hears that
//! a sender waits, and takes the message while it is being polled.
//!
//! INV(one side): senders and receiving threads never wait unclaimed at the same time.
//! INV(tray): a waiter is enlisted and claimed under the lock, and leaves its list before it takes
//!   the lock to close its tray. So what it then finds there is final.
//! INV(inert): no waker and no message's drop runs under the lock.
//!
//! Not lock-free: a thread that is stopped under the lock holds up the others.

use std::mem::DropGuard;
use std::task::{Poll, Waker};

use super::audience::Audience;
use super::error::{RecvTimeoutError, TryRecvError};
use super::trays::Trays;
use crate::sync::{Mutex, MutexGuard};
use crate::wait::{Check, Deadline, WaitList, Waiter, spin_briefly};

pub(super) struct Rendezvous<T> {
    desk: Mutex<Desk<T>>,
    senders: WaitList,
    threads: WaitList,
    pub(super) futures: Audience,
}

struct Desk<T> {
    trays: Trays<T>,
    closed: bool,
}

type Locked<'a, T> = MutexGuard<'a, Desk<T>>;

impl<T> Rendezvous<T> {
    pub(super) fn new() -> Self {
        Self {
            desk: Mutex::new(Desk { trays: Trays::new(), closed: false }),
            senders: WaitList::new(),
            threads: WaitList::new(),
            futures: Audience::default(),
        }
    }

    /// Gives the message to a waiting thread. Failing that, the lock is still held.
    fn give(&self, unsent: &mut Option<T>) -> Result<(), Locked<'_, T>> {
        let mut desk = self.desk.lock();
        let Some(receiver) = (!desk.closed).then(|| self.threads.claim()).flatten() else {
            return Err(desk);
        };
        // LINEARIZES: a send and its receive, when the receiver came first.
        *desk.trays.content(receiver.key()) = unsent.take();
        drop(desk);
        drop(receiver);
        Ok(())
    }

    /// Takes a waiting sender's message. Failing that, the lock is still held.
    fn take(&self) -> Result<T, Locked<'_, T>> {
        let mut desk = self.desk.lock();
        let Some(sender) = (!desk.closed).then(|| self.senders.claim()).flatten() else {
            return Err(desk);
        };
        // LINEARIZES: a send and its receive, when the sender came first.
        let message = desk.trays.content(sender.key()).take();
        drop(desk);
        drop(sender);
        Ok(message.expect("a sender is claimed once"))
    }

    fn line_up<'a>(
        &'a self,
        mut desk: Locked<'_, T>,
        list: &'a WaitList,
        content: Option<T>,
    ) -> Ticket<'a, T> {
        let (key, waiter) = (desk.trays.open(content), list.enlist());
        waiter.set_key(key);
        Ticket { desk: &self.desk, waiter: Some(waiter), key }
    }

    /// Sends the message, or takes it along to wait. It stays in `unsent` if the channel is closed.
    fn offer(&self, unsent: &mut Option<T>) -> Option<Ticket<'_, T>> {
        let desk = self.give(unsent).err().filter(|desk| !desk.closed)?;
        let ticket = self.line_up(desk, &self.senders, unsent.take());
        // A future enlists before it takes the lock to look, so it saw the offer or is seen here.
        self.futures.notify(1);
        Some(ticket)
    }

    /// If the message stays unsent, true means closed.
    pub(super) fn try_send(&self, unsent: &mut Option<T>) -> bool {
        self.give(unsent).is_err_and(|desk| desk.closed)
    }

    pub(super) fn try_recv(&self) -> Result<T, TryRecvError> {
        self.take().map_err(|desk| {
            if desk.closed { TryRecvError::Disconnected } else { TryRecvError::Empty }
        })
    }

    /// One look by a future. Only the final check takes the lock when no sender waits.
    pub(super) fn attempt_recv(&self, received: &mut Option<T>, check: Check) -> Option<()> {
        if check == Check::Casual && !self.senders.has_waiters() {
            return None;
        }
        match self.take() {
            Ok(message) => *received = Some(message),
            Err(desk) => return desk.closed.then_some(()),
        }
        Some(())
    }

    /// As `try_send`, but it waits.
    pub(super) fn send(&self, unsent: &mut Option<T>, deadline: Deadline) -> bool {
        self.offer(unsent).is_none_or(|ticket| ticket.wait(unsent, deadline))
    }

    /// Ready once the message has been taken, or is back in `unsent` for good.
    pub(super) fn poll_send<'a>(
        &'a self,
        unsent: &mut Option<T>,
        ticket: &mut Option<Ticket<'a, T>>,
        waker: &Waker,
    ) -> Poll<()> {
        if ticket.is_none() {
            *ticket = self.offer(unsent);
            if let Some(waiter) = ticket.as_mut().map(Ticket::waiter) {
                spin_briefly(|| waiter.is_called().then_some(()));
            }
        }
        if ticket.as_mut().is_some_and(|ticket| ticket.waiter().poll(waker).is_pending()) {
            return Poll::Pending;
        }
        if let Some(mut ticket) = ticket.take() {
            ticket.redeem(unsent);
        }
        Poll::Ready(())
    }

    pub(super) fn recv(&self, deadline: Deadline) -> Result<T, RecvTimeoutError> {
        let ticket = match self.take() {
            Ok(message) => return Ok(message),
            Err(desk) if desk.closed => return Err(RecvTimeoutError::Disconnected),
            Err(desk) => self.line_up(desk, &self.threads, None),
        };
        let mut given = None;
        let closed = ticket.wait(&mut given, deadline);
        given.ok_or(if closed { RecvTimeoutError::Disconnected } else { RecvTimeoutError::Timeout })
    }

    /// True for the call that closed the channel.
    pub(super) fn close(&self) -> bool {
        // LINEARIZES: close. Nobody is claimed or lines up after it.
        let first = !std::mem::replace(&mut self.desk.lock().closed, true);
        let _senders = DropGuard::new((), |()| _ = self.senders.notify_all());
        let _threads = DropGuard::new((), |()| _ = self.threads.notify_all());
        self.futures.notify_all();
        first
    }

    pub(super) fn is_closed(&self) -> bool {
        self.desk.lock().closed
    }
}

/// A tray and a place in line. Dropping it gives up both, and drops what is on the tray.
pub(super) struct Ticket<'a, T> {
    desk: &'a Mutex<Desk<T>>,
    /// `None` once redeemed.
    waiter: Option<Waiter<&'a WaitList>>,
    key: usize,
}

impl<'a, T> Ticket<'a, T> {
    fn waiter(&mut self) -> &mut Waiter<&'a WaitList> {
        self.waiter.as_mut().expect("a ticket is redeemed last")
    }

    /// Waits to be called, or for the deadline, and then redeems the ticket.
    fn wait(mut self, content: &mut Option<T>, deadline: Deadline) -> bool {
        self.waiter().wait(deadline);
        self.redeem(content)
    }

    /// Moves what is on the tray to the empty `content`, and says whether the channel is closed.
    fn redeem(&mut self, content: &mut Option<T>) -> bool {
        let mut closed = false;
        let close_tray = DropGuard::new((), |()| {
            let mut desk = self.desk.lock();
            *content = desk.trays.close(self.key);
            closed = desk.closed;
        });
        // This drops a waker, so it comes before the lock (INV(tray), INV(inert)).
        self.waiter.take().map(Waiter::leave);
        drop(close_tray);
        closed
    }
}

impl<T> Drop for Ticket<'_, T> {
    fn drop(&mut self) {
        if self.waiter.is_some() {
            self.redeem(&mut None);
        }
    }
}
