//! The waiting side: a place in line, and the loops that threads and futures run round it.

use std::ptr::NonNull;
use std::task::{Poll, Waker};

use super::linger::{linger, spin_briefly, time_sleep, woken_in_vain};
use super::slot::Released;
use super::{Deadline, Hold, WaitList};
use crate::sync::Ordering::Relaxed;
use crate::sync::park::Parker;
use crate::sync::reached;

/// Which look at the condition an attempt is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    /// Nobody sleeps on the strength of this one, so it needs no ordering.
    Casual,
    /// The caller has enlisted, and sleeps if this fails. It must be ordered against the notifying
    /// side, as the module's header says.
    Final,
}

/// A place in a [`WaitList`], which `O` keeps alive.
///
/// Dropping it gives the place up, and passes on any wake-up that it was given. Forgetting it is
/// safe, and costs the one wake-up that reaches it.
#[must_use = "dropping a waiter gives up its place"]
pub struct Waiter<O> {
    list: NonNull<WaitList>,
    /// `None` only on the way to being dropped.
    hold: Option<Hold>,
    _owner: O,
}

// SAFETY: a list is `Sync`, and any thread may use a hold.
unsafe impl<O: Send> Send for Waiter<O> {}
// SAFETY: `&self` reaches only atomics.
unsafe impl<O: Sync> Sync for Waiter<O> {}

impl WaitList {
    /// Takes the last place in line. The caller must then check its condition again.
    pub fn enlist(&self) -> Waiter<&Self> {
        Waiter { list: self.into(), hold: Some(self.join()), _owner: self }
    }

    /// Repeats `attempt` until it succeeds, sleeping in between. `None` means that the deadline
    /// has passed. The caller has usually made one attempt already, on its inlined path.
    pub fn wait<R>(
        &self,
        deadline: Deadline,
        mut attempt: impl FnMut(Check) -> Option<R>,
    ) -> Option<R> {
        loop {
            if deadline.has_passed() {
                return attempt(Check::Casual);
            }
            if let Some(done) = linger(deadline, || attempt(Check::Casual)) {
                return Some(done);
            }
            let mut waiter = self.enlist();
            if let Some(done) = attempt(Check::Final) {
                return Some(done);
            }
            let called = time_sleep(|| waiter.sleep(deadline));
            let outcome = attempt(Check::Casual);
            if !called {
                return outcome;
            }
            // Only now is the wake-up used: had `attempt` panicked, it would have been passed on.
            waiter.leave();
            if outcome.is_some() {
                return outcome;
            }
            woken_in_vain();
        }
    }
}

#[cfg(any(feature = "futures-core", test, loom))]
impl<S> Waiter<crate::sync::CheckedArc<S>> {
    /// As [`WaitList::enlist`], for a future or stream that cannot borrow the list.
    pub fn enlist_in(
        shared: crate::sync::CheckedArc<S>,
        list: impl FnOnce(&S) -> &WaitList,
    ) -> Self {
        let list = list(&shared);
        Self { list: list.into(), hold: Some(list.join()), _owner: shared }
    }
}

impl<O> Waiter<O> {
    /// One poll of a future that repeats `attempt` until it succeeds. `place` starts as `None`, is
    /// kept between polls, and is `None` again once this is ready. The caller has usually made one
    /// attempt already.
    #[inline]
    pub fn poll_until<R>(
        place: &mut Option<Self>,
        waker: &Waker,
        mut enlist: impl FnMut() -> Self,
        mut attempt: impl FnMut(Check) -> Option<R>,
    ) -> Poll<R> {
        if place.is_none()
            && let Some(done) = spin_briefly(|| attempt(Check::Casual))
        {
            return Poll::Ready(done);
        }
        loop {
            let waited = place.is_some();
            let called = place.take_if(|waiter| waiter.is_called());
            let mut outcome = waited.then(|| attempt(Check::Casual)).flatten();
            // The attempt came after the call, so the wake-up has been used (INV(passed on)).
            called.map(Self::leave);
            if outcome.is_none() && place.is_none() {
                *place = Some(enlist());
                outcome = attempt(Check::Final);
            }
            if let Some(done) = outcome {
                *place = None;
                return Poll::Ready(done);
            }
            if place.as_mut().is_some_and(|waiter| waiter.poll(waker).is_pending()) {
                return Poll::Pending;
            }
        }
    }

    fn list(&self) -> &WaitList {
        // SAFETY: `_owner` keeps it alive and in place.
        unsafe { self.list.as_ref() }
    }

    fn slot(&self) -> &super::Slot {
        self.list().slot(self.hold.as_ref().expect("a waiter holds its slot"))
    }

    /// Whether a notify or a claim has picked this waiter.
    pub fn is_called(&self) -> bool {
        self.slot().state().is_called()
    }

    /// Names this waiter to whoever [claims](WaitList::claim) it.
    pub fn set_key(&self, key: usize) {
        self.slot().key.store(key, Relaxed);
    }

    /// Ready once called. Until then, the call will wake the latest `waker`.
    pub fn poll(&mut self, waker: &Waker) -> Poll<()> {
        // SAFETY: this is the slot's waiter, borrowed exclusively.
        if unsafe { self.slot().arm(waker) } { Poll::Ready(()) } else { Poll::Pending }
    }

    /// Lingers and then sleeps, until the waiter is called or the deadline passes.
    pub fn wait(&mut self, deadline: Deadline) {
        if !deadline.has_passed() && linger(deadline, || self.is_called().then_some(())).is_none() {
            time_sleep(|| self.sleep(deadline));
        }
    }

    /// Sleeps until called, or returns false at the deadline. It does not spin.
    pub fn sleep(&mut self, deadline: Deadline) -> bool {
        Parker::with(|parker, waker| {
            while self.poll(waker).is_pending() {
                if !parker.park(deadline) {
                    return false;
                }
            }
            true
        })
    }

    /// Gives up the place, and says whether it was called. That wake-up is the caller's to use or
    /// to pass on.
    pub fn leave(mut self) -> bool {
        self.release().is_some_and(|released| released.before.is_called())
    }

    fn release(&mut self) -> Option<Released> {
        // SAFETY: the hold came from this list, and has been taken out of `self`.
        self.hold.take().map(|hold| unsafe { self.list().release(&hold) })
    }
}

impl<O> Drop for Waiter<O> {
    fn drop(&mut self) {
        // The old waker is dropped last, since that may panic.
        let released = self.release();
        if released.as_ref().is_some_and(|released| released.before.is_called()) {
            reached("wake-up passed on");
            self.list().notify_one();
        }
    }
}
