//! Numbers that order nothing and that no protocol rests on, so that loom need not see them.

use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use super::Ordering::Relaxed;

/// A wrapping count that any thread may read.
#[derive(Default)]
pub(crate) struct Statistic(AtomicU64);

impl Statistic {
    #[inline(always)]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// Adds with no read-modify-write, for a count that has one writer at a time.
    #[inline(always)]
    pub(crate) fn add_alone(&self, amount: i64) {
        self.0.store(self.get().wrapping_add_signed(amount), Relaxed);
    }

    pub(crate) fn increment(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    pub(crate) fn take(&self) -> u64 {
        self.0.swap(0, Relaxed)
    }
}

/// A number that no other call in the process has returned, and that is not 0.
pub(crate) fn unique_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

/// Adds up stretches of time. One thread at a time starts and stops it, and any may read it.
pub(crate) struct Stopwatch {
    origin: Instant,
    /// Twice the total in nanoseconds. While running it is odd, and lower by the time of the start.
    word: Statistic,
}

impl Stopwatch {
    pub(crate) fn new() -> Self {
        Self { origin: Instant::now(), word: Statistic::default() }
    }

    /// What turns a running word into a stopped one.
    fn now(&self) -> i64 {
        2 * self.origin.elapsed().as_nanos() as i64 + 1
    }

    pub(crate) fn start(&self) {
        self.word.add_alone(-self.now());
    }

    pub(crate) fn stop(&self) {
        self.word.add_alone(self.now());
    }

    pub(crate) fn total(&self) -> Duration {
        let word = self.word.get() as i64;
        let stopped = if word % 2 == 0 { word } else { word + self.now() };
        Duration::from_nanos(stopped.max(0) as u64 / 2)
    }
}
