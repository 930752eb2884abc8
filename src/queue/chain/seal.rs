//! Ending a chain for good, which is how a channel closes.
//!
//! A sealer closes the last segment as a producer would, and races the producers for its `next`.
//! So every push comes before the seal or is refused, and the usual push checks nothing for it.
//!
//! The seal takes effect when `sealed` is set, just after that race.
//!
//! INV(announced): whoever finds the seal in `next` sets `sealed` before acting on it.

use super::{Chain, WriterSeat};
use crate::reclaim::roster::Seat;
use crate::sync::Ordering::{Acquire, Release};

impl<T> Chain<T> {
    /// Refuses all later pushes. True for the one call that did so.
    pub(crate) fn seal(&self) -> bool {
        Seat::with(|seat: WriterSeat| {
            while !self.is_sealed() {
                let line = self.writers.visit(seat);
                let Some(back) = self.back(line) else {
                    self.start(line);
                    continue;
                };
                if back.close() {
                    let ours = back.segment.seal();
                    self.notice_seal(back.segment.is_sealed());
                    if ours {
                        return true;
                    }
                }
            }
            false
        })
    }

    /// Once this is true, a `pop` that finds nothing has seen the last item go.
    #[inline]
    pub(crate) fn is_sealed(&self) -> bool {
        // ORDER(seal): Acquire, from the Release in `notice_seal`; carries every entry.
        self.sealed.load(Acquire)
    }

    /// Keeps INV(announced). The caller has seen the last segment's closed entry, and must look its
    /// lines up again.
    pub(super) fn notice_seal(&self, found: bool) {
        if found {
            self.admit_pending();
            // LINEARIZES: seal, the first time.
            // ORDER(seal): Release, to the Acquire in `is_sealed`.
            self.sealed.store(true, Release);
        }
    }
}
