//! The queues that all workers share, one for each priority, and the limit on their length.

use super::error::Rejected;
use super::job::Job;
use super::options::Priority;
use super::waiting::patiently;
use crate::deque::{self, Injector};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU32, AtomicU64, CachePadded, reached};
use crate::wait::{Check, WaitList};

pub(super) struct Lanes {
    queues: [CachePadded<Injector<Job>>; 3],
    /// A bit for each of the high and the low lane, set before its first push. Until then nobody
    /// spends time on looking into it.
    used: AtomicU32,
    pub(super) room: Option<CachePadded<Room>>,
}

impl Lanes {
    pub(super) fn new(capacity: Option<usize>) -> Self {
        Self {
            queues: Default::default(),
            used: AtomicU32::new(0),
            room: capacity.map(|capacity| CachePadded::new(Room::new(capacity))),
        }
    }

    /// Whether any task has had a priority other than normal.
    #[inline(always)]
    pub(super) fn is_ranked(&self) -> bool {
        self.used.load(Relaxed) != 0
    }

    #[inline(always)]
    fn is_used(&self, priority: Priority) -> bool {
        priority == Priority::Normal || self.used.load(Relaxed) & (1 << priority.lane()) != 0
    }

    /// The job has been counted in `room`, if there is one.
    #[inline(always)]
    pub(super) fn push(&self, priority: Priority, job: Job) {
        if !self.is_used(priority) {
            self.used.fetch_or(1 << priority.lane(), Relaxed);
        }
        self.queues[priority.lane()].push(job);
    }

    #[inline]
    pub(super) fn is_empty(&self, priority: Priority) -> bool {
        !self.is_used(priority) || self.queues[priority.lane()].is_empty()
    }

    pub(super) fn len(&self, priority: Priority) -> usize {
        if self.is_empty(priority) { 0 } else { self.queues[priority.lane()].len() }
    }

    #[inline]
    pub(super) fn pop(&self, priority: Priority) -> Option<Job> {
        let job = self.queues[priority.lane()].steal().success()?;
        if let Some(room) = &self.room {
            room.release();
        }
        Some(job)
    }

    /// Takes the oldest normal task, and moves some of the next into `inbox`. Only for a pool with
    /// no `room`, since those would escape its count.
    #[inline]
    pub(super) fn pop_batch(&self, inbox: &deque::Worker<Job>) -> Option<Job> {
        self.queues[Priority::Normal.lane()].steal_batch_and_pop(inbox).success()
    }
}

/// The top bit of [`Room::taken`].
const CLOSED: u64 = 1 << 63;

/// Counts the entries in the three lanes against `queue_capacity`.
pub(super) struct Room {
    capacity: u64,
    /// It passes `capacity` only by entries that must not wait.
    taken: AtomicU64,
    waiters: WaitList,
}

impl Room {
    fn new(capacity: usize) -> Self {
        let capacity = (capacity as u64).min(CLOSED - 1);
        Self { capacity, taken: AtomicU64::new(0), waiters: WaitList::new() }
    }

    /// Takes a place, if there is one.
    pub(super) fn try_take(&self) -> Result<(), Rejected<()>> {
        let mut taken = self.taken.load(Relaxed);
        while taken < self.capacity {
            match self.taken.compare_exchange_weak(taken, taken + 1, Relaxed, Relaxed) {
                Ok(_) => return Ok(()),
                Err(newer) => taken = newer,
            }
        }
        Err(if taken & CLOSED == 0 { Rejected::Full(()) } else { Rejected::ShutDown(()) })
    }

    /// Waits for a place, or for the pool to be shut down.
    #[cold]
    pub(super) fn wait(&self) -> Result<(), Rejected<()>> {
        patiently(|deadline| {
            self.waiters.wait(deadline, |check| {
                if check == Check::Final {
                    reached("waited for room");
                    // ORDER(room): Release, to the Acquire in `release` and `close`; carries the
                    // enlisting.
                    self.taken.fetch_add(0, Release);
                }
                Some(self.try_take()).filter(|outcome| outcome != &Err(Rejected::Full(())))
            })
        })
    }

    /// Takes a place whether or not there is one.
    pub(super) fn overdraw(&self) {
        self.taken.fetch_add(1, Relaxed);
    }

    pub(super) fn release(&self) {
        // ORDER(room): Acquire, from the Release in `wait`.
        if self.taken.fetch_sub(1, Acquire) <= self.capacity {
            self.waiters.notify_one();
        }
    }

    pub(super) fn close(&self) {
        // ORDER(room): Acquire, from the Release in `wait`.
        self.taken.fetch_or(CLOSED, Acquire);
        self.waiters.notify_all();
    }
}
