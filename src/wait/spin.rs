//! The short spin before a sleep.
//!
//! Spinning pays when the other side is running on another core, and is pure loss when it needs
//! this one. So each thread remembers how its spins went: after two misses it skips a spin, after
//! another three, and so on, and one hit restores it. It never yields, because on a busy core a
//! yield gives away a whole time slice, where a sleeper is run as soon as it is woken.

use std::cell::Cell;
use std::time::Duration;

use super::Deadline;
use crate::sync::{local, pause, tuned};

/// Attempts that are always made, a few hundred nanoseconds in all.
const QUICK_ATTEMPTS: u32 = tuned(4, 0) as u32;

/// A full spin. It must outlast the other side's waking up, or two threads that have both slept
/// once would go on sleeping for every message.
const FULL_SPIN: Duration = Duration::from_micros(20);

/// Spin-loop hints between attempts. Fewer answer sooner; more leave the other side its cache line.
const PAUSE: u32 = 2;

/// Attempts between two looks at the clock.
const ATTEMPTS_PER_LOOK: u32 = 8;

/// The most spins skipped in a row. More waste less on one core; fewer notice a second one sooner.
const MOST_SKIPPED: u8 = 127;

local!(
    // Full spins still to skip, and how many to skip after the next miss.
    static HISTORY: Cell<(u8, u8)> = Cell::new((0, 0));
);

/// Repeats `attempt` for at most about 20 µs, and for far less on a thread where that has not paid.
pub fn spin<R>(mut attempt: impl FnMut() -> Option<R>) -> Option<R> {
    let mut burst = |attempts| {
        (0..attempts).find_map(|_| {
            pause(PAUSE);
            attempt()
        })
    };
    let mut outcome = burst(QUICK_ATTEMPTS);
    // More attempts give a model nothing but more schedules.
    if outcome.is_some() || cfg!(loom) {
        return outcome;
    }
    let history = match HISTORY.try_with(Cell::get).unwrap_or_default() {
        (0, penalty) => {
            let end = Deadline::after(FULL_SPIN);
            while outcome.is_none() && !end.has_passed() {
                outcome = burst(ATTEMPTS_PER_LOOK);
            }
            if outcome.is_some() { (0, 0) } else { (penalty, (2 * penalty + 1).min(MOST_SKIPPED)) }
        }
        (skips, penalty) => (skips - 1, penalty),
    };
    let _ = HISTORY.try_with(|cell| cell.set(history));
    outcome
}
