//! Counting work: for `metrics`, and to know when all of it is done.
//!
//! Every entry in a queue is counted once before it is pushed, and once after it has been run.
//! Workers count in their own [`Tally`], and outside threads at one of several *doors*, so no count
//! is shared on the usual path. Closing the doors is what makes shutdown exact: a task is either
//! counted, and then waited for, or refused.
//!
//! INV(entered first): an entry's first count happens before its second, and before the second
//!   count of the entry that submitted it. So if the second counts are read first and the sums are
//!   equal, no work was left.

use std::cell::Cell;
use std::iter;
use std::time::Duration;

use super::shared::Pool;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::statistic::{Statistic, unique_number};
use crate::sync::{AtomicU64, CachePadded, local, tuned};

/// More doors keep more submitting threads apart, and make a pool larger.
pub(super) const DOORS: usize = tuned(16, 1);

/// The top bit of a door's count.
const CLOSED: u64 = 1 << 63;

local! {
    static DOOR: Cell<usize> = Cell::new(DOORS);
}

/// The calling thread's door. Threads are given them in turn.
#[inline]
pub(super) fn own_door() -> usize {
    let assigned = |door: &Cell<usize>| {
        if door.get() >= DOORS {
            door.set(unique_number() as usize % DOORS);
        }
        door.get()
    };
    DOOR.try_with(assigned).unwrap_or(0)
}

/// One worker's counts, or those of all other threads together.
pub(super) struct Tally {
    pub(super) entered: AtomicU64,
    pub(super) retired: AtomicU64,
    pub(super) counts: Counts,
}

#[derive(Default)]
pub(super) struct Counts {
    pub(super) submitted: Statistic,
    pub(super) running: Statistic,
    pub(super) completed: Statistic,
    pub(super) panicked: Statistic,
    pub(super) cancelled: Statistic,
    pub(super) stolen: Statistic,
}

impl Tally {
    pub(super) fn new() -> Self {
        Self { entered: AtomicU64::new(0), retired: AtomicU64::new(0), counts: Counts::default() }
    }

    /// Counts an entry that the tally's own worker is about to push.
    #[inline(always)]
    pub(super) fn enter(&self) {
        self.entered.store(self.entered.load(Relaxed) + 1, Relaxed);
    }

    /// Counts an entry that the tally's own worker has finished with.
    #[inline(always)]
    pub(super) fn retire(&self) {
        // ORDER(retired): Release, to the Acquire in `is_idle`; carries what the task did, and the
        // first counts of INV(entered first).
        self.retired.store(self.retired.load(Relaxed) + 1, Release);
    }

    /// As `retire`, on the tally that other threads share.
    pub(super) fn retire_shared(&self) {
        // ORDER(retired): Release, as in `retire`.
        self.retired.fetch_add(1, Release);
    }
}

pub(super) struct Ledger {
    /// Each counts tasks, which are one entry each.
    doors: [CachePadded<AtomicU64>; DOORS],
    pub(super) outside: Tally,
    /// Tasks that `shutdown_now` has cancelled and not yet reported.
    pub(super) discarded: Statistic,
}

impl Ledger {
    pub(super) fn new() -> Self {
        let doors = std::array::from_fn(|_| CachePadded::new(AtomicU64::new(0)));
        Self { doors, outside: Tally::new(), discarded: Statistic::default() }
    }

    /// Counts a task from outside, unless the doors are closed.
    #[inline]
    pub(super) fn admit(&self) -> bool {
        let door = &self.doors[own_door()];
        let mut count = door.load(Relaxed);
        while count & CLOSED == 0 {
            // LINEARIZES: a submission from outside, against shutdown.
            match door.compare_exchange_weak(count, count + 1, Relaxed, Relaxed) {
                Ok(_) => return true,
                Err(newer) => count = newer,
            }
        }
        false
    }

    pub(super) fn close(&self) {
        for door in &self.doors {
            door.fetch_or(CLOSED, Relaxed);
        }
    }

    fn admitted(&self) -> u64 {
        self.doors.iter().map(|door| door.load(Relaxed) & !CLOSED).sum()
    }
}

/// What a pool is doing and has done, from [`ThreadPool::metrics`](super::ThreadPool::metrics).
///
/// A task is one `execute`, `spawn`, `then` or `install`, or one node of a graph that has become
/// ready. The halves of a `join` and the jobs of a `scope` are parts of a task. Each task is in one
/// of the first five counts. They are exact while the pool is at rest; otherwise they are read one
/// after another, and a task that is moving on may be in the earlier count, or in both.
///
/// # Examples
/// ```
/// let pool = latchless::thread_pool::ThreadPool::new(2);
/// (0..10).try_for_each(|_| pool.execute(|| ())).unwrap();
/// pool.wait_idle();
/// let metrics = pool.metrics();
/// assert_eq!((metrics.queued, metrics.completed, metrics.threads), (0, 10, 2));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metrics {
    /// Tasks that have been accepted and have not started.
    pub queued: u64,
    /// Tasks that have started and not ended, those that wait included.
    pub running: u64,
    /// Tasks that returned.
    pub completed: u64,
    /// Tasks that panicked.
    pub panicked: u64,
    /// Tasks that never ran: cancelled, discarded, or skipped after an error in their `then` chain.
    pub cancelled: u64,
    /// Tasks, and parts of tasks, that one worker took from another.
    pub stolen: u64,
    /// Worker threads, spare ones included.
    pub threads: u64,
    /// The time that each worker has spent in tasks, by its index. A worker that has retired keeps
    /// its figure, and the next with that index adds to it.
    pub busy: Vec<Duration>,
}

impl Pool {
    fn tallies(&self) -> impl Iterator<Item = &Tally> {
        iter::once(&self.ledger.outside).chain(self.stations.iter().map(|station| &*station.tally))
    }

    /// Whether, at some instant of the call, every entry had been run.
    pub(super) fn is_idle(&self) -> bool {
        // ORDER(retired): Acquire, from the Release in `retire`.
        let retired: u64 = self.tallies().map(|tally| tally.retired.load(Acquire)).sum();
        let entered: u64 = self.tallies().map(|tally| tally.entered.load(Relaxed)).sum();
        retired == entered + self.ledger.admitted()
    }

    pub(super) fn metrics(&self) -> Metrics {
        let sum = |count: fn(&Counts) -> &Statistic| -> u64 {
            self.tallies().map(|tally| count(&tally.counts).get()).sum()
        };
        let (completed, panicked) = (sum(|c| &c.completed), sum(|c| &c.panicked));
        let (cancelled, running) = (sum(|c| &c.cancelled), sum(|c| &c.running));
        let submitted = self.ledger.admitted() + sum(|c| &c.submitted);
        Metrics {
            queued: submitted.saturating_sub(completed + panicked + cancelled + running),
            running,
            completed,
            panicked,
            cancelled,
            stolen: sum(|c| &c.stolen),
            threads: self.crew.threads.get(),
            busy: self.stations.iter().map(|station| station.busy.total()).collect(),
        }
    }
}
