//! When to stay off a cache line that another thread is using.
//!
//! Every pause here is bounded and waits for nobody. Two threads that take turns on a
//! line pay a trip between cores for each item; if one stands aside for a microsecond, the other
//! handles hundreds at full speed.

use std::cell::Cell;

use crate::sync::pause;

/// A spin is 10 to 40 ns on current processors. The loser of a race first waits this many.
const GLANCE: u32 = 12;

/// If this many items went by meanwhile, the race was no accident.
const CONTENDED: u32 = 3;

/// The loser then waits this long. More gives more throughput, and more delay to that one call.
const STAND_ASIDE: u32 = 128;

/// Tries that follow a pause at once. A failed CAS leaves the line with the loser, so that the
/// next is likely to win; pausing after each would starve it.
const TRIES: u32 = 4;

/// Counts the races that one call has lost.
#[derive(Clone, Copy)]
pub(crate) struct Backoff(u32);

impl Backoff {
    pub(crate) const NEW: Self = Self(0);

    /// `progress` counts the items that have passed the contended word.
    #[inline]
    pub(super) fn lost(self, progress: impl Fn() -> u32) -> Self {
        if self.0 == 0 {
            let before = progress();
            pause(GLANCE);
            if progress().saturating_sub(before) >= CONTENDED {
                pause(STAND_ASIDE);
            }
        }
        Self((self.0 + 1) % TRIES)
    }
}

/// The longest pause behind a stream, in spins. It adds to the delay of the items in it.
const STAND_BACK: u32 = 64;

/// Items that must pass between two pauses for the first to have been worth its delay.
const WORTHWHILE: u32 = 16;

/// Items between a pause that was not worth it and the next try. The gap grows fourfold each time,
/// so traffic that is slow or comes in short bursts is almost never delayed.
const FIRST_GAP: u32 = 128;
const LAST_GAP: u32 = 1 << 20;

/// A stream that lasted this many items is likely to start again.
const LONG_STREAM: u32 = 2048;

/// Keeps a thread from treading on the heels of a fast stream.
///
/// A consumer that has caught up polls the very line that the producer writes next, and a producer
/// at a full queue does the same to the head. That slows the other side to one item a trip.
pub(super) struct Pacer {
    /// The low bits of the position at which it last paused, or last gave up pausing.
    mark: Cell<u32>,
    gap: Cell<u32>,
    /// One more than the items since it began pausing, or zero if it is not.
    stream: Cell<u32>,
}

/// How items move, as the capacity that allows one spin: the other side must not run out of room
/// during the pause.
#[derive(Clone, Copy)]
pub(super) enum Step {
    Single = 6,
    Batch = 48,
}

impl Pacer {
    pub(super) const fn new() -> Self {
        Self { mark: Cell::new(0), gap: Cell::new(FIRST_GAP), stream: Cell::new(0) }
    }

    pub(super) fn forget(&self) {
        self.mark.set(0);
        self.gap.set(FIRST_GAP);
        self.stream.set(0);
    }

    /// Whether a thread that has to stop at `position` should call `caught_up`.
    #[inline(always)]
    pub(super) fn is_due(&self, position: u64) -> bool {
        self.stream.get() != 0 || self.passed(position) >= self.gap.get()
    }

    #[inline(always)]
    fn passed(&self, position: u64) -> u32 {
        (position as u32).wrapping_sub(self.mark.get())
    }

    /// Pauses if that has been paying, or is due another try, and says whether it did. A thread
    /// that is on `both_sides` of the queue would be waiting for itself.
    pub(super) fn caught_up(&self, position: u64, room: u32, step: Step, both_sides: bool) -> bool {
        let (passed, stream) = (self.passed(position), self.stream.get());
        let spins = (room / step as u32).min(STAND_BACK);
        self.mark.set(position as u32);
        if both_sides || spins == 0 || (stream != 0 && passed < WORTHWHILE.min(room / 2)) {
            let longer = (self.gap.get() * 4).min(LAST_GAP);
            self.gap.set(if stream > LONG_STREAM { FIRST_GAP } else { longer });
            self.stream.set(0);
            return false;
        }
        self.stream.set(if stream == 0 { 1 } else { stream.saturating_add(passed) });
        pause(spins);
        true
    }
}
