//! One waiter's word of state, and its waker.
//!
//! A slot is *held* by its waiter, and by each notifier that is waking it. It stays *pending* from
//! the moment it is taken until a holder lets go: a notifier once it has run the waker, the waiter
//! when it leaves. A slot that is called but still pending may belong to a notifier that has been
//! stopped, so the next notifier to come by runs the waker again.
//!
//! INV(joining): a hold is added only while the slot is pending, and it is not pending again until
//!   every hold has gone.
//! INV(waker): while `ARMED`, holders may read the waker. The waiter writes it only while not
//!   `ARMED`, and disarms only before it is called, when it is the sole holder. The last holder
//!   takes the waker.
//!
//! Lock-free: a CAS fails only because the word changed.

use std::task::Waker;

use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::{AtomicU64, AtomicUsize, UnsafeCell, reached};

const PENDING: u64 = 1;
const CALLED: u64 = 1 << 1;
const ARMED: u64 = 1 << 2;
/// The slot's node is in a chain.
const LINKED: u64 = 1 << 3;
/// 24 bits count the holders, which is more threads than an operating system gives a process.
const HOLDER: u64 = 1 << 4;
/// The top 36 bits count: for a front slot the waiters behind it, and for a node its uses.
const COUNT: u64 = 1 << 28;

#[derive(Clone, Copy)]
pub(super) struct State(u64);

impl State {
    fn has(self, flag: u64) -> bool {
        self.0 & flag != 0
    }

    fn holders(self) -> u64 {
        self.0 % COUNT / HOLDER
    }

    pub(super) fn is_pending(self) -> bool {
        self.has(PENDING)
    }

    pub(super) fn is_called(self) -> bool {
        self.has(CALLED)
    }

    pub(super) fn is_armed(self) -> bool {
        self.has(ARMED)
    }

    /// Nobody holds the slot, and no chain has it.
    pub(super) fn is_free(self) -> bool {
        self.holders() == 0 && !self.has(LINKED)
    }

    /// For a front slot: the pending waiters behind it.
    pub(super) fn behind(self) -> u64 {
        self.0 / COUNT
    }
}

/// What letting go of a slot did.
pub(super) struct Released {
    /// The state just before. If that is pending, this holder was the one that ended it.
    pub(super) before: State,
    pub(super) freed: bool,
    /// Dropping it runs outside code, so that is left to the caller.
    pub(super) _waker: Option<Waker>,
}

pub(super) struct Slot {
    state: AtomicU64,
    waker: UnsafeCell<Option<Waker>>,
    /// Ordered by the lock of whoever uses keys.
    pub(super) key: AtomicUsize,
}

// SAFETY: INV(waker).
unsafe impl Sync for Slot {}

impl Slot {
    pub(super) fn new() -> Self {
        Self { state: AtomicU64::new(0), waker: UnsafeCell::new(None), key: AtomicUsize::new(0) }
    }

    pub(super) fn state(&self) -> State {
        // ORDER(slot): Acquire, from the Release in `call`, for a waiter; carries what it waited
        // for. From the Release in `take_node`, for a walker; carries the node's unlinking.
        State(self.state.load(Acquire))
    }

    /// For a front slot: whether it or any waiter behind it is pending.
    #[inline(always)]
    pub(super) fn has_waiters(&self) -> bool {
        self.state.load(Relaxed) & (PENDING | COUNT.wrapping_neg()) != 0
    }

    /// Takes a front slot, unless it is in use or others wait behind it.
    pub(super) fn take_front(&self) -> bool {
        let state = self.state.load(Relaxed);
        // LINEARIZES: enlist, at the front.
        // Each use of the waker cell follows an Acquire of its own, in `state` or `call`.
        state < HOLDER
            && self.state.compare_exchange(state, HOLDER | PENDING, Relaxed, Relaxed).is_ok()
    }

    pub(super) fn add_behind(&self) {
        self.state.fetch_add(COUNT, Relaxed);
    }

    pub(super) fn remove_behind(&self) {
        self.state.fetch_sub(COUNT, Relaxed);
    }

    /// Takes the slot of a free node. The new count fails a `call` that saw its last use.
    pub(super) fn take_node(&self) {
        let uses = (self.state.load(Relaxed) & COUNT.wrapping_neg()).wrapping_add(COUNT);
        // ORDER(slot): Release, to the Acquire in `state`.
        self.state.store(uses | LINKED | HOLDER | PENDING, Release);
    }

    /// Notes that the slot's node has left its chain. True if that frees it.
    pub(super) fn unlink(&self) -> bool {
        // ORDER(hold): AcqRel, with `release`; whoever frees the node has seen all uses of it.
        State(self.state.fetch_and(!LINKED, AcqRel) & !LINKED).is_free()
    }

    /// Calls the waiter and takes a hold, if the slot is still in the pending state `seen`.
    pub(super) fn call(&self, seen: State) -> bool {
        debug_assert!(seen.is_pending());
        // LINEARIZES: notify, for this waiter.
        // ORDER(slot): Release, to the Acquire in `state` and `arm`.
        // ORDER(waker): Acquire, from the Release in `arm`; carries the waker.
        self.state.compare_exchange(seen.0, (seen.0 | CALLED) + HOLDER, AcqRel, Relaxed).is_ok()
    }

    /// # Safety
    /// The caller holds the slot through a `call` that saw it armed.
    pub(super) unsafe fn wake(&self) {
        // SAFETY: INV(waker).
        self.waker.with(|waker| unsafe { &*waker }.as_ref().map(Waker::wake_by_ref));
    }

    /// Makes `waker` the one to run, or returns true if the waiter has been called.
    ///
    /// # Safety
    /// The caller is the slot's waiter, and makes one call at a time.
    pub(super) unsafe fn arm(&self, waker: &Waker) -> bool {
        let mut state = self.state();
        // SAFETY: only the caller writes the cell while it holds the slot.
        let same = self.waker.with(|old| unsafe { &*old }.as_ref().map(|old| old.will_wake(waker)));
        if state.is_called() || same == Some(true) {
            return state.is_called();
        }
        let waker = waker.clone();
        while state.is_armed() {
            if self.state.compare_exchange(state.0, state.0 & !ARMED, Relaxed, Relaxed).is_ok() {
                reached("waker replaced");
                break;
            }
            state = self.state();
            if state.is_called() {
                return true;
            }
        }
        // SAFETY: INV(waker).
        let _old = self.waker.with_mut(|cell| unsafe { (*cell).replace(waker) });
        // ORDER(waker): Release, to the Acquire in `call`.
        // ORDER(slot): Acquire, from the Release in `call`.
        State(self.state.fetch_or(ARMED, AcqRel)).is_called()
    }

    /// Ends the slot's being pending, and gives up one hold.
    ///
    /// # Safety
    /// The caller has that hold, and does not use it again.
    pub(super) unsafe fn release(&self) -> Released {
        let mut before = self.state();
        loop {
            // The last holder keeps its hold until it has taken the waker.
            let clean_up = before.holders() == 1 && before.is_armed();
            if clean_up && !before.is_pending() {
                break;
            }
            let after = State((before.0 & !PENDING) - if clean_up { 0 } else { HOLDER });
            // LINEARIZES: leave.
            // ORDER(hold): AcqRel; carries each holder's use of the waker to the last of them.
            if self.state.compare_exchange(before.0, after.0, AcqRel, Relaxed).is_ok() {
                if clean_up {
                    break;
                }
                return Released { before, freed: after.is_free(), _waker: None };
            }
            before = self.state();
        }
        // SAFETY: the slot is not pending, so the caller stays its only holder (INV(joining)).
        let waker = self.waker.with_mut(|cell| unsafe { (*cell).take() });
        // ORDER(hold): AcqRel, with `state` and `unlink`; carries the empty cell.
        let freed = State(self.state.fetch_sub(HOLDER, AcqRel) - HOLDER).is_free();
        Released { before, freed, _waker: waker }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_nodes_count_of_uses_wraps_and_still_refuses_a_stale_call() {
        let slot = Slot::new();
        slot.state.store(COUNT.wrapping_neg() - COUNT, Relaxed);
        slot.take_node();
        let stale = slot.state();
        // SAFETY: `take_node` gave the hold.
        assert!(!unsafe { slot.release() }.freed && slot.unlink());

        slot.take_node();
        assert_eq!(slot.state().0, LINKED | HOLDER | PENDING);
        assert!(!slot.call(stale) && slot.call(slot.state()));
    }
}
