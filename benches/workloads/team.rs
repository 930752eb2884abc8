//! Pinned threads that start together, and the one retry loop that every subject gets.

use core_affinity::CoreId;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Barrier, LazyLock};
use std::time::{Duration, Instant};
use std::{hint, panic, thread};

/// Read before any thread is pinned, since a pinned thread sees only its own core.
static CORES: LazyLock<Vec<CoreId>> =
    LazyLock::new(|| core_affinity::get_core_ids().unwrap_or_default());

static BACK_OFF: AtomicBool = AtomicBool::new(false);

/// The number of cores that this process may use.
pub fn cores() -> usize {
    CORES.len().max(1)
}

/// Pins the calling thread to the `index`-th core, counting round.
pub fn pin(index: usize) {
    if let Some(&core) = CORES.get(index % cores()) {
        core_affinity::set_for_current(core);
    }
}

/// Makes every later [`Retry`] double its pause after each failure, up to 64 spin hints.
pub fn back_off() {
    BACK_OFF.store(true, Relaxed);
}

/// What a thread does after it finds a queue empty or full: spin, and in the end yield.
#[derive(Clone, Copy, Debug)]
pub struct Retry {
    /// Spin hints to spend on one call before yielding instead.
    patience: u32,
    longest_pause: u32,
}

impl Retry {
    /// The policy for `threads` threads on `cores` cores.
    ///
    /// With a core each, a yield only adds a system call to the delay. With fewer, the thread
    /// waited for may need this very core, and spinning would time the scheduler's slice.
    pub fn new(threads: usize, cores: usize) -> Self {
        Self {
            patience: if threads <= cores { 1 << 14 } else { 32 },
            longest_pause: if BACK_OFF.load(Relaxed) { 64 } else { 1 },
        }
    }

    /// Waits after a failure. `spent` starts at 0 for each call that is retried.
    #[inline(never)]
    pub fn wait(self, spent: &mut u32) {
        if *spent >= self.patience {
            return thread::yield_now();
        }
        let pause = (*spent).clamp(1, self.longest_pause);
        (0..pause).for_each(|_| hint::spin_loop());
        *spent += pause;
    }
}

/// One thread's place in a run of [`together`].
#[derive(Debug)]
pub struct Seat<'a> {
    /// The thread's number, from 0.
    pub index: usize,
    /// The retry policy for this run.
    pub retry: Retry,
    ready: &'a Barrier,
    missing: &'a AtomicUsize,
    started: Option<Instant>,
    stopped: Option<Instant>,
}

impl Seat<'_> {
    /// Waits for the other threads, then starts the clock. Each thread calls it once.
    pub fn start(&mut self) {
        // The barrier sleeps through the others' set-up; the count waits out their waking.
        self.ready.wait();
        self.missing.fetch_sub(1, Relaxed);
        let mut spent = 0;
        while self.missing.load(Relaxed) > 0 {
            self.retry.wait(&mut spent);
        }
        self.started = Some(Instant::now());
    }

    /// Stops the clock, so that dropping the thread's handles is not timed.
    pub fn stop(&mut self) {
        self.stopped = Some(Instant::now());
    }
}

/// What each thread runs. It returns its share of the checksum.
pub type Body<'a> = &'a (dyn Fn(&mut Seat<'_>) -> u64 + Sync);

/// Runs `body` on `threads` threads, pinned round all the cores.
///
/// Returns the time from the first [`Seat::start`] to the last [`Seat::stop`].
///
/// # Panics
/// If the wrapping sum of the bodies' results is not `checksum`.
pub fn together(threads: usize, checksum: u64, body: Body<'_>) -> Duration {
    together_on(cores(), threads, checksum, body)
}

/// As [`together`], on no more than the first `limit` cores.
pub fn together_on(limit: usize, threads: usize, checksum: u64, body: Body<'_>) -> Duration {
    let cores = limit.min(cores());
    let retry = Retry::new(threads, cores);
    let (ready, missing) = (&Barrier::new(threads), &AtomicUsize::new(threads));
    let run = |index| {
        pin(index % cores);
        let mut seat = Seat { index, retry, ready, missing, started: None, stopped: None };
        let sum = body(&mut seat);
        let stopped = seat.stopped.unwrap_or_else(Instant::now);
        (seat.started.expect("the body calls `start`"), stopped, sum)
    };
    let (started, stopped, sum) = thread::scope(|scope| {
        let team: Vec<_> = (0..threads).map(|index| scope.spawn(move || run(index))).collect();
        team.into_iter()
            .map(|thread| thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1), a.2.wrapping_add(b.2)))
            .expect("at least one thread")
    });
    assert!(sum == checksum, "wrong checksum: an item was lost, doubled or torn");
    stopped - started
}

/// The `index`-th of `parts` nearly equal shares of the values `1..=items`.
pub fn share(items: u64, index: usize, parts: usize) -> std::ops::Range<u64> {
    let edge = |index: usize| 1 + items * index as u64 / parts as u64;
    edge(index)..edge(index + 1)
}

/// Keeps a value off its neighbours' cache lines.
#[derive(Debug, Default)]
#[repr(align(128))]
pub struct Padded<T>(pub T);
