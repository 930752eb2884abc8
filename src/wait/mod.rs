//! How threads and futures sleep and wake. `docs/waiting.md` has the whole account.
//!
//! A [`WaitList`] stands beside some condition, such as "the queue has an item". A waiter
//! *enlists*, checks the condition again, and sleeps; whoever makes it true then *notifies*.
//! [`WaitList::wait`] is that loop for a thread, and [`Waiter::poll_until`] for a future.
//!
//! The list has no fence of its own. Its user must see to it that either the second check sees the
//! change, or the notify sees the enlisting. Either of these does:
//! - the change is an acquiring read-modify-write, and the waiter does a releasing one on the same
//!   word before or as its second check, which costs the notifying side nothing;
//! - both sides run a `SeqCst` fence between their two steps.
//!
//! A lone waiter stands in the *front* slot, inside the list. Others join a chain on the heap.
//!
//! INV(oldest): the front slot is taken only while no waiter in the chain is pending.
//! INV(counted): the front slot's word counts each pending waiter in the chain, from before it is
//!   linked. So one load tells whether anybody waits.
//! INV(passed on): a waiter that was called either checks the condition afterwards, or notifies
//!   in its turn.
//!
//! Lock-free, but for sleeping itself. A notifier that is stopped holds up only its own wake-up.

#![cfg_attr(loom, allow(missing_debug_implementations, reason = "public only to the models"))]

mod chain;
mod linger;
mod overflow;
mod slot;
#[cfg(all(test, not(loom)))]
mod tests;
mod waiter;

use std::mem::DropGuard;
use std::panic::{self, AssertUnwindSafe};
use std::ptr::NonNull;

use self::chain::{Chain, Node};
pub use self::linger::{linger, spin, spin_briefly};
use self::overflow::Overflow;
use self::slot::{Released, Slot, State};
pub use self::waiter::{Check, Waiter};
use crate::sync::Ordering::Relaxed;
pub use crate::sync::park::Deadline;
use crate::sync::reached;

/// Threads and futures that wait for one condition, in order of arrival.
pub struct WaitList {
    front: Slot,
    overflow: Overflow,
}

// SAFETY: the chain is shared only through atomics, and wakers are `Send + Sync`.
unsafe impl Send for WaitList {}
// SAFETY: as above.
unsafe impl Sync for WaitList {}

/// One hold on a slot: the front one, or a node's together with a visit to its chain.
struct Hold(Option<(NonNull<Chain>, NonNull<Node>)>);

impl WaitList {
    /// An empty list. It allocates only when two wait at once.
    pub fn new() -> Self {
        Self { front: Slot::new(), overflow: Overflow::new() }
    }

    /// Whether a notify would find anything to do. It is one relaxed load.
    #[inline(always)]
    pub fn has_waiters(&self) -> bool {
        self.front.has_waiters()
    }

    /// Wakes the longest waiter, if there is one.
    #[inline(always)]
    pub fn notify_one(&self) -> bool {
        self.notify(1) != 0
    }

    /// Wakes everyone who waits now.
    #[inline(always)]
    pub fn notify_all(&self) -> usize {
        self.notify(usize::MAX)
    }

    /// Wakes the `limit` longest waiters, and says how many there were.
    ///
    /// If a waker panics, the others are still woken before the panic goes on.
    #[inline(always)]
    pub fn notify(&self, limit: usize) -> usize {
        if self.has_waiters() { self.wake(limit) } else { 0 }
    }

    #[cold]
    fn wake(&self, limit: usize) -> usize {
        // Waiters that come back at once must not keep this going (INV(counted)).
        let front = self.front.state();
        let waiting = front.behind() + u64::from(front.is_pending());
        let limit = usize::try_from(waiting).map_or(limit, |waiting| waiting.min(limit));
        let (mut woken, mut panicked) = (0, None);
        while woken < limit {
            let Some(claim) = self.call(|_| true) else { break };
            if claim.seen.is_called() {
                reached("wake-up repeated");
            } else {
                woken += 1;
            }
            if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| drop(claim))) {
                panicked.get_or_insert(payload);
            }
        }
        panicked.map_or(woken, |payload| panic::resume_unwind(payload))
    }

    /// Picks the longest waiter for a hand-over. It is woken when the claim is dropped.
    ///
    /// This runs no waker, and is meant to be called under the lock that guards what is handed
    /// over. The waiter calls [`Waiter::set_key`] under the same lock, and takes the lock again after
    /// [`Waiter::leave`] to see what it was given. The claim is dropped after unlocking.
    pub fn claim(&self) -> Option<Claim<'_>> {
        self.call(|state| !state.is_called())
    }

    fn call(&self, wanted: impl Fn(State) -> bool) -> Option<Claim<'_>> {
        let mut seen = self.front.state();
        while seen.is_pending() && wanted(seen) {
            if self.front.call(seen) {
                return Some(Claim { list: self, hold: Hold(None), seen });
            }
            seen = self.front.state();
        }
        if seen.behind() == 0 {
            return None;
        }
        let (chain, _) = self.overflow.visit()?;
        // SAFETY: INV(visited).
        let Some((node, seen)) = unsafe { chain.as_ref() }.call(wanted) else {
            // SAFETY: the visit above ends here.
            unsafe { self.overflow.leave() };
            return None;
        };
        Some(Claim { list: self, hold: Hold(Some((chain, node.into()))), seen })
    }

    /// Takes the last place in line.
    fn join(&self) -> Hold {
        if self.front.take_front() {
            return Hold(None);
        }
        let (chain, visitors) = self.overflow.visit_or_make();
        // SAFETY: INV(visited).
        let visited = unsafe { chain.as_ref() };
        let node = visited.obtain(visitors);
        self.front.add_behind();
        visited.append(node);
        Hold(Some((chain, node.into())))
    }

    fn slot<'a>(&'a self, hold: &'a Hold) -> &'a Slot {
        // SAFETY: the hold is a visit (INV(visited)).
        hold.0.map_or(&self.front, |(_, node)| unsafe { &node.as_ref().slot })
    }

    /// # Safety
    /// `hold` came from this list, and is not used again.
    unsafe fn release(&self, hold: &Hold) -> Released {
        // SAFETY: the caller's promise.
        let released = unsafe { self.slot(hold).release() };
        if let Some((chain, node)) = hold.0 {
            if released.before.is_pending() {
                self.front.remove_behind();
            }
            if released.freed {
                // SAFETY: INV(visited).
                unsafe { chain.as_ref().recycle(node.as_ref()) };
            }
            // SAFETY: the hold was a visit.
            unsafe { self.overflow.leave() };
        }
        released
    }
}

impl Default for WaitList {
    fn default() -> Self {
        Self::new()
    }
}

/// A waiter that has been called. Dropping this wakes it.
#[must_use = "dropping a claim wakes its waiter"]
pub struct Claim<'a> {
    list: &'a WaitList,
    hold: Hold,
    /// The slot's state as it was called.
    seen: State,
}

impl Claim<'_> {
    /// What the waiter gave to [`Waiter::set_key`].
    pub fn key(&self) -> usize {
        self.list.slot(&self.hold).key.load(Relaxed)
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        // SAFETY: the claim that owns the hold is being dropped.
        let release = |hold| _ = unsafe { self.list.release(hold) };
        let _even_on_panic = DropGuard::new(&self.hold, release);
        // A waiter that was not armed sees the call as it arms.
        if self.seen.is_armed() {
            // SAFETY: `call` gave this hold, and saw `seen`.
            unsafe { self.list.slot(&self.hold).wake() };
        }
    }
}
