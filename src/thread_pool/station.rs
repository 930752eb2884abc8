//! Each worker's place in the pool: what other threads see of it, and the list of all of them.
//!
//! A station outlives its thread, and passes to the next one that is started.

use super::job::Job;
use super::ledger::Tally;
use crate::deque::{self, Stealer};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::statistic::Stopwatch;
use crate::sync::{AtomicU32, AtomicUsize, CachePadded, OnceLock};
use crate::wait::WaitList;

/// The owner's ends of a station's three queues.
pub(super) struct Deques {
    /// Halves of a `join` and jobs of a `scope`, newest first.
    pub(super) forks: deque::Worker<Job>,
    /// Tasks that this worker has submitted, newest first.
    pub(super) tasks: deque::Worker<Job>,
    /// A batch of tasks from outside, oldest first.
    pub(super) inbox: deque::Worker<Job>,
}

pub(super) struct Station {
    pub(super) index: usize,
    pub(super) forks: Stealer<Job>,
    pub(super) tasks: Stealer<Job>,
    pub(super) inbox: Stealer<Job>,
    /// Names the `join` or `scope` that all of `forks` belongs to, or is 0. See `fork.rs`.
    pub(super) serving: AtomicUsize,
    /// Flags for sleeping and leaving. See `census.rs`.
    pub(super) bed: AtomicU32,
    /// Where the worker sleeps, whether it is idle or waits in a `join`.
    pub(super) bell: WaitList,
    pub(super) tally: CachePadded<Tally>,
    pub(super) busy: CachePadded<Stopwatch>,
}

/// A list that only grows, and whose items never move. Bucket `n` holds 2<sup>n</sup> of them.
pub(super) struct Stations {
    buckets: [OnceLock<Box<[OnceLock<Station>]>>; 20],
    len: AtomicUsize,
}

/// The bucket of the station at `index`, and its place there.
#[inline]
fn locate(index: usize) -> (usize, usize) {
    let bucket = (index + 1).ilog2() as usize;
    (bucket, index + 1 - (1 << bucket))
}

impl Stations {
    pub(super) fn new() -> Self {
        Self { buckets: Default::default(), len: AtomicUsize::new(0) }
    }

    /// Adds a station at the end. Only the holder of the crew's lock calls it.
    pub(super) fn add(&self) -> Deques {
        let index = self.len.load(Relaxed);
        let deques = Deques {
            forks: deque::Worker::new_lifo(),
            tasks: deque::Worker::new_lifo(),
            inbox: deque::Worker::new_fifo(),
        };
        let (bucket, place) = locate(index);
        let empty = || (0..1 << bucket).map(|_| OnceLock::new()).collect();
        self.buckets[bucket].get_or_init(empty)[place].get_or_init(|| Station {
            index,
            forks: deques.forks.stealer(),
            tasks: deques.tasks.stealer(),
            inbox: deques.inbox.stealer(),
            serving: AtomicUsize::new(0),
            bed: AtomicU32::new(0),
            bell: WaitList::new(),
            tally: CachePadded::new(Tally::new()),
            busy: CachePadded::new(Stopwatch::new()),
        });
        // ORDER(station): Release, to the Acquire in `len`; carries the station.
        self.len.store(index + 1, Release);
        deques
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        // ORDER(station): Acquire, from the Release in `add`.
        self.len.load(Acquire)
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> &Station {
        let (bucket, place) = locate(index);
        let station = self.buckets[bucket].get().and_then(|stations| stations[place].get());
        station.expect("the index is below `len`")
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Station> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// All stations, going round from one that `seed` picks.
    #[inline]
    pub(super) fn round_from(&self, seed: u32) -> impl Iterator<Item = &Station> {
        let len = self.len();
        let first = ((u64::from(seed) * len as u64) >> 32) as usize;
        (first..len).chain(0..first).map(|index| self.get(index))
    }
}
