//! What a waiter does before it sleeps, when the other side is likely to come soon.
//!
//! It spins briefly, which pays if the other side is running on another core. Then it yields a few
//! times, which pays if that needs this core: a sleeper would preempt it for every message, where
//! a yield lets it fill or empty the whole queue. Each thread skips a step that keeps missing.
//!
//! A yield to a thread that never waits gives away a whole time slice. After two such, the waiter
//! is *shy* for a while: it only [`spin`]s and sleeps, since a sleeper is run as soon as it is woken.

use std::cell::Cell;
use std::iter;
use std::time::Duration;

use super::Deadline;
use crate::sync::{local, pause, yield_now};

/// Spin-loop hints between attempts. Fewer answer sooner; more leave the other side its cache line.
const PAUSE: u32 = 2;

/// Attempts in the brief spin, about a microsecond. More catch a slower answer from another core,
/// and keep this core longer from a thread that needs it.
const BRIEF_ATTEMPTS: u32 = 16;

/// Attempts that a full spin makes even where it has not been paying, and between two looks at the
/// clock.
const BURST: u32 = 4;

/// A full spin, and the least time spent yielding. It must outlast the other side's waking up, or
/// two threads that have both slept once would go on sleeping for every message.
const PATIENCE: Duration = Duration::from_micros(20);

/// The least number of yields. More let more threads take a turn on a crowded core.
const YIELDS: u32 = 32;

/// A sleep shorter than this shows that yielding would have paid.
const SHORT_SLEEP: Duration = Duration::from_micros(50);

/// A yield longer than this went to a thread that used up its time slice.
const SLOW_YIELD: Duration = Duration::from_millis(1);

/// Quick yields after which a slow one is taken for an accident.
const FORGIVEN_AFTER: u8 = 64;

/// Longer loses fewer time slices beside a busy thread; shorter notices sooner that it has gone.
const SHY_FOR: Duration = Duration::from_millis(250);

/// The most tries skipped in a row. More waste less where a step never pays; fewer notice a change
/// sooner.
const MOST_SKIPPED: u8 = 127;

/// How one step has gone. After two misses it is skipped once, after another three times, and so on.
struct Habit {
    skips: Cell<u8>,
    penalty: Cell<u8>,
}

impl Habit {
    const fn new() -> Self {
        Self { skips: Cell::new(0), penalty: Cell::new(0) }
    }

    fn restore(&self) {
        self.skips.set(0);
        self.penalty.set(0);
    }

    #[inline]
    fn run<R>(&self, step: impl FnOnce() -> Option<R>) -> Option<R> {
        if let Some(skips) = self.skips.get().checked_sub(1) {
            self.skips.set(skips);
            return None;
        }
        let penalty = self.penalty.replace(0);
        let outcome = step();
        if outcome.is_none() {
            self.skips.set(penalty);
            self.penalty.set((2 * penalty + 1).min(MOST_SKIPPED));
        }
        outcome
    }
}

struct Habits {
    brief: Habit,
    full: Habit,
    yields: Habit,
    /// Quick yields until the last slow one is forgiven.
    wary: Cell<u8>,
    shy_until: Cell<Option<Deadline>>,
}

local!(
    static HABITS: Habits = Habits {
        brief: Habit::new(),
        full: Habit::new(),
        yields: Habit::new(),
        wary: Cell::new(0),
        shy_until: Cell::new(None),
    };
);

/// More attempts give a model nothing but more schedules.
#[inline]
fn with_habits<R>(f: impl FnOnce(&Habits) -> Option<R>) -> Option<R> {
    if cfg!(loom) { None } else { HABITS.try_with(f).ok().flatten() }
}

#[inline]
fn burst<R>(attempts: u32, mut attempt: impl FnMut() -> Option<R>) -> Option<R> {
    (0..attempts).find_map(|_| {
        pause(PAUSE);
        attempt()
    })
}

/// Repeats `attempt` for about a microsecond, on a thread where that has been paying. It never
/// yields, so a future may do it in a poll.
#[inline]
pub fn spin_briefly<R>(attempt: impl FnMut() -> Option<R>) -> Option<R> {
    with_habits(|habits| habits.brief.run(|| burst(BRIEF_ATTEMPTS, attempt)))
}

/// Repeats `attempt` for about 20 µs, and for far less on a thread where that has not been paying.
/// It never yields.
pub fn spin<R>(mut attempt: impl FnMut() -> Option<R>) -> Option<R> {
    with_habits(|habits| {
        burst(BURST, &mut attempt).or_else(|| {
            habits.full.run(|| {
                let end = Deadline::after(PATIENCE);
                iter::from_fn(|| (!end.has_passed()).then(|| burst(BURST, &mut attempt)))
                    .find_map(|outcome| outcome)
            })
        })
    })
}

/// Repeats `attempt` for some tens of microseconds of this thread's time at most.
pub fn linger<R>(deadline: Deadline, mut attempt: impl FnMut() -> Option<R>) -> Option<R> {
    let mut quickly = || with_habits(|_| burst(BURST, &mut attempt));
    quickly().or_else(|| spin_briefly(&mut attempt)).or_else(|| {
        with_habits(|habits| match habits.shy_until.get() {
            Some(end) if !end.has_passed() => spin(attempt),
            _ => habits.yields.run(|| habits.give_way(deadline, attempt)),
        })
    })
}

impl Habits {
    fn give_way<R>(&self, deadline: Deadline, mut attempt: impl FnMut() -> Option<R>) -> Option<R> {
        let (enough, mut yields) = (Deadline::after(PATIENCE), 0);
        while (yields < YIELDS || !enough.has_passed()) && !deadline.has_passed() {
            let slow = Deadline::after(SLOW_YIELD);
            yield_now();
            if slow.has_passed() {
                let again = self.wary.replace(FORGIVEN_AFTER) > 0;
                self.shy_until.set(again.then(|| Deadline::after(SHY_FOR)));
                return attempt();
            }
            self.wary.set(self.wary.get().saturating_sub(1));
            if let Some(done) = attempt() {
                return Some(done);
            }
            yields += 1;
        }
        None
    }
}

/// Runs `sleep`, which says whether it ended in a call, and learns from how long that took.
pub(super) fn time_sleep(sleep: impl FnOnce() -> bool) -> bool {
    let short = Deadline::after(SHORT_SLEEP);
    let called = sleep();
    with_habits(|habits| (called && !short.has_passed()).then(|| habits.yields.restore()));
    called
}

/// Another thread got there first, so this one's absence from the core holds nothing up.
pub(super) fn woken_in_vain() {
    with_habits(|habits| habits.shy_until.take());
}
