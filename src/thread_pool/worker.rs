//! A worker's own state, and its loop: search, run tasks for as long as there are any, rest.

use std::cell::Cell;
use std::mem::DropGuard;
use std::ptr;

use super::fork::Forking;
use super::job::Job;
use super::options::Priority;
use super::pick::Picking;
use super::shared::Pool;
use super::site::Site;
use super::station::{Deques, Station};
use super::unwind::{Payload, catch};
use crate::sync::local;
use crate::sync::thread::stack_position;
use crate::wait::{Deadline, linger};

/// What the standard library gives a thread, unless `RUST_MIN_STACK` says otherwise.
const DEFAULT_STACK: usize = 2 << 20;

local! {
    // Set only within `Worker::work`.
    static CURRENT: Cell<*const Worker<'static>> = Cell::new(ptr::null());
}

pub(super) struct Worker<'a> {
    pub(super) pool: &'a Pool,
    pub(super) station: &'a Station,
    pub(super) deques: Deques,
    pub(super) forking: Forking,
    pub(super) picking: Picking,
    /// It has given up its place for a wait.
    pub(super) away: Cell<bool>,
    stack_base: usize,
}

/// The calling worker's index, or `None` on a thread that is not running a pool's tasks.
///
/// It is the index that `on_start` was given. Spare threads have indices from `threads` up.
///
/// # Examples
/// ```
/// use latchless::thread_pool::{ThreadPool, current_thread_index};
///
/// assert_eq!(ThreadPool::new(1).install(current_thread_index), Some(0));
/// assert_eq!(current_thread_index(), None);
/// ```
pub fn current_thread_index() -> Option<usize> {
    Worker::current(|worker| worker.map(|worker| worker.station.index))
}

impl<'a> Worker<'a> {
    pub(super) fn new(pool: &'a Pool, station: &'a Station, deques: Deques) -> Self {
        let (forking, picking) = (Forking::new(), Picking::new(station.index));
        let (away, stack_base) = (Cell::new(false), stack_position());
        Self { pool, station, deques, forking, picking, away, stack_base }
    }

    pub(super) fn into_deques(self) -> Deques {
        self.deques
    }

    /// Runs `f` with the calling thread's worker, of whichever pool.
    #[inline(always)]
    pub(super) fn current<R>(f: impl FnOnce(Option<&Worker<'_>>) -> R) -> R {
        // SAFETY: a pointer that is set belongs to a call of `work` further up this stack.
        f(unsafe { CURRENT.try_with(Cell::get).unwrap_or(ptr::null()).as_ref() })
    }

    #[inline(always)]
    pub(super) fn site(&self) -> Site<'_> {
        Site { pool: self.pool, worker: Some(self) }
    }

    /// Whether half of the stack is in use.
    pub(super) fn is_deep(&self) -> bool {
        let used = self.stack_base.abs_diff(stack_position());
        used > self.pool.settings.stack_size.unwrap_or(DEFAULT_STACK) / 2
    }

    /// Works until it is time to leave. It begins as a searcher, and ends not counted at all.
    pub(super) fn work(&self) {
        let set = |worker| _ = CURRENT.try_with(|current| current.set(worker));
        let _unset = DropGuard::new(ptr::null(), set);
        set(ptr::from_ref(self).cast());
        loop {
            while let Some(job) = self.search() {
                self.pool.end_search();
                self.run_from(job);
                self.pool.census.begin_search();
            }
            if !self.pool.rest(self.station) {
                return;
            }
        }
    }

    /// False if this worker has been dismissed, or more are awake than should be.
    #[inline(always)]
    fn is_wanted(&self) -> bool {
        let count = self.pool.census.count();
        count.awake() <= count.places() && !self.station.is_dismissed()
    }

    fn search(&self) -> Option<Job> {
        if !self.is_wanted() {
            return None;
        }
        self.pick().or_else(|| {
            self.pool.notice_idle();
            // More searchers than this would only take cache lines from each other.
            let count = self.pool.census.count();
            (2 * count.searching() <= count.places() + 1)
                .then(|| linger(Deadline::NEVER, || self.pick()))
                .flatten()
        })
    }

    /// Runs `job`, and more until none is left.
    fn run_from(&self, job: Job) {
        self.station.busy.start();
        self.run(job);
        while self.is_wanted() {
            let Some(job) = self.pick() else { break };
            self.run(job);
        }
        self.station.busy.stop();
    }

    #[inline(always)]
    fn run(&self, job: Job) {
        if job.is_fork() {
            job.run(self);
        } else if self.pool.is_discarding() {
            self.site().discard(job);
        } else {
            job.run(self);
            self.station.tally.retire();
        }
    }

    /// Runs the closure of a task, and counts it as running meanwhile.
    #[inline(always)]
    pub(super) fn attempt<R>(&self, closure: impl FnOnce() -> R) -> Result<R, Payload> {
        let counts = &self.station.tally.counts;
        counts.running.add_alone(1);
        let outcome = catch(closure);
        counts.running.add_alone(-1);
        if outcome.is_ok() { &counts.completed } else { &counts.panicked }.add_alone(1);
        outcome
    }

    /// Counts a task and its entry.
    #[inline(always)]
    pub(super) fn accept(&self) {
        self.station.tally.enter();
        self.station.tally.counts.submitted.add_alone(1);
    }

    /// Queues an entry that has been counted. Only a normal one stays with this worker, since
    /// every worker must see a high one at once, and none may take a low one early.
    #[inline(always)]
    pub(super) fn enqueue(&self, priority: Priority, job: Job) {
        if priority == Priority::Normal {
            self.deques.tasks.push(job);
            self.pool.signal();
        } else {
            self.pool.push_overdrawn(priority, job);
        }
    }

    /// Retires the newest entries for as long as their work has been done by a waiter, so that a
    /// task which spawns and joins in a loop leaves nothing behind.
    pub(super) fn shed_spent(&self) {
        while let Some(job) = self.deques.tasks.pop() {
            if !job.is_spent() {
                return self.enqueue(Priority::Normal, job);
            }
            self.run(job);
        }
    }
}
