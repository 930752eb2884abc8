//! A count of the permits that are in use, and the line of those who wait for one: a semaphore.
//!
//! INV(permit first): a taker gets its permit before it looks in the depot, and a returner shelves
//!   the object before it gives the permit up. So there are never more objects than permits.
//!
//! Lock-free, but for sleeping: a CAS fails only because another permit was taken or given up.

use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::{AtomicUsize, pause};
use crate::wait::{Check, WaitList};

/// Spin-loop hints after a lost race, up to a microsecond in which the winner has the count and the
/// depot to itself. More give more throughput, and more delay to the one call.
const STAND_ASIDE: u32 = 24;

pub(super) struct Permits {
    pub(super) most: usize,
    out: AtomicUsize,
    pub(super) waiters: WaitList,
}

/// Gives its place under the cap back when dropped. A pool without a cap has `Permit(None)`.
#[cfg_attr(loom, allow(missing_debug_implementations, reason = "public only to the models"))]
pub struct Permit<'a>(pub(super) Option<&'a Permits>);

impl Permits {
    pub(super) fn new(most: usize) -> Self {
        Self { most, out: AtomicUsize::new(0), waiters: WaitList::new() }
    }

    #[inline]
    pub(super) fn try_take(&self, check: Check) -> Option<Permit<'_>> {
        let mut out = match check {
            // ORDER(snapshot): Acquire, from the Release below; see `Cap::search`.
            Check::Casual => self.out.load(Acquire),
            // ORDER(asleep): Release, to the Acquire in `Permit::drop`. Either this sees the permit
            // that is given up there, or that thread sees the caller in the wait list. A wrong
            // refusal here only starts a sleep, which a parked permit's notify ends.
            Check::Final => self.out.fetch_add(0, Release),
        };
        while out < self.most {
            // LINEARIZES: get, in a capped pool, with a permit from the count.
            // ORDER(permit): Acquire, from the Release in `Permit::drop`; carries the shelving.
            // ORDER(snapshot): Release, to the Acquires in this function.
            match self.out.compare_exchange(out, out + 1, AcqRel, Relaxed) {
                Ok(_) => return Some(Permit(Some(self))),
                Err(_) => pause(STAND_ASIDE),
            }
            // ORDER(snapshot): as above.
            out = self.out.load(Acquire);
        }
        None
    }
}

impl Drop for Permit<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(permits) = self.0 {
            // LINEARIZES: a detach, or a return that parks no permit.
            // ORDER(permit): Release, to the Acquire in `try_take`.
            // ORDER(asleep): Acquire, from the Release there; carries the waiter's enlisting.
            permits.out.fetch_sub(1, AcqRel);
            permits.waiters.notify_one();
        }
    }
}
