//! When to stay off a cache line that another thread is using.
//!
//! Every pause here has a fixed length and waits for nobody. Two threads that take turns on a
//! line pay a trip between cores for each item; if one stands aside for a microsecond, the other
//! handles hundreds at full speed.

use crate::sync::pause;

/// About a microsecond and a half. Longer gives more throughput under contention, and more delay
/// to the call that lost.
const STAND_ASIDE: u32 = 64;

/// Tries that follow a pause at once. A failed CAS leaves the line with the loser, so that the
/// next is likely to win; pausing after each would starve it.
const TRIES: u32 = 4;

/// Counts the races that one call has lost.
pub(super) struct Backoff(u32);

impl Backoff {
    #[inline]
    pub(super) fn new(lost_already: bool) -> Self {
        let mut backoff = Self(0);
        if lost_already {
            backoff.lost();
        }
        backoff
    }

    #[inline]
    pub(super) fn lost(&mut self) {
        if self.0 == 0 {
            pause(STAND_ASIDE);
        }
        self.0 = (self.0 + 1) % TRIES;
    }
}
