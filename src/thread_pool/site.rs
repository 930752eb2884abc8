//! Submitting work, which goes one way on the pool's own workers and another on all other threads.

use super::error::Rejected;
use super::job::Job;
use super::ledger::Counts;
use super::options::Priority;
use super::shared::Pool;
use super::unwind::catch;
use super::worker::Worker;
use crate::sync::Ordering::Relaxed;
use crate::sync::statistic::Statistic;

/// What an outside thread does when the backlog is at its capacity.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WhenFull {
    Wait,
    Refuse,
}

/// A pool as the calling thread sees it.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub(super) pool: &'a Pool,
    /// The calling thread, if it is one of this pool's workers.
    pub(super) worker: Option<&'a Worker<'a>>,
}

impl Site<'_> {
    #[inline(always)]
    pub(super) fn of<R>(pool: &Pool, f: impl FnOnce(Site<'_>) -> R) -> R {
        Worker::current(|worker| f(Site { pool, worker: worker.filter(|w| w.pool.is(pool)) }))
    }

    /// Submits the job that `make` turns `task` into, or hands `task` back.
    #[inline(always)]
    pub(super) fn submit<T>(
        self,
        priority: Priority,
        when_full: WhenFull,
        task: T,
        make: impl FnOnce(T) -> Job,
    ) -> Result<(), Rejected<T>> {
        let Some(worker) = self.worker else {
            if let Err(refusal) = self.admit(when_full) {
                return Err(refusal.with(task));
            }
            self.pool.push_shared(priority, make(task));
            return Ok(());
        };
        if !self.accept() {
            return Err(Rejected::ShutDown(task));
        }
        worker.enqueue(priority, make(task));
        Ok(())
    }

    /// Accepts a task from outside, and takes its place in the backlog.
    #[inline(always)]
    fn admit(self, when_full: WhenFull) -> Result<(), Rejected<()>> {
        if let Some(room) = &self.pool.lanes.room {
            match room.try_take() {
                Err(Rejected::Full(())) if when_full == WhenFull::Wait => room.wait()?,
                outcome => outcome?,
            }
        }
        // The place is not given back, since a closed pool has no more use for it.
        if self.accept() { Ok(()) } else { Err(Rejected::ShutDown(())) }
    }

    /// Counts a task and its entry, which must be passed to `enqueue` sooner or later. False if the
    /// pool refuses it.
    #[inline(always)]
    pub(super) fn accept(self) -> bool {
        match self.worker {
            None => self.pool.ledger.admit(),
            Some(_) if self.pool.is_discarding() => false,
            Some(worker) => {
                worker.accept();
                true
            }
        }
    }

    /// Queues an entry that has been counted. It never waits for room.
    #[inline]
    pub(super) fn enqueue(self, priority: Priority, job: Job) {
        match self.worker {
            Some(worker) => worker.enqueue(priority, job),
            None => self.pool.push_overdrawn(priority, job),
        }
    }

    /// Queues an entry that is no task of its own, for a task that is still running.
    pub(super) fn enqueue_part(self, priority: Priority, job: Job) {
        match self.worker {
            Some(worker) => worker.station.tally.enter(),
            None => drop(self.pool.ledger.outside.entered.fetch_add(1, Relaxed)),
        }
        self.enqueue(priority, job);
    }

    #[inline(always)]
    pub(super) fn count(self, which: impl FnOnce(&Counts) -> &Statistic) {
        match self.worker {
            Some(worker) => which(&worker.station.tally.counts).add_alone(1),
            None => which(&self.pool.ledger.outside.counts).increment(),
        }
    }

    /// Counts a task as cancelled, and drops its closure.
    #[cold]
    pub(super) fn cancel<F>(self, closure: F) {
        self.count(|counts| &counts.cancelled);
        self.dispose(closure);
    }

    /// Drops a value of the user's that nobody wants.
    #[inline]
    pub(super) fn dispose<T>(self, value: T) {
        if let Err(payload) = catch(|| drop(value)) {
            self.pool.report(payload);
        }
    }

    /// Retires an entry without running it.
    #[cold]
    pub(super) fn discard(self, job: Job) {
        if job.discard(self) {
            self.pool.ledger.discarded.increment();
        }
        self.pool.ledger.outside.retire_shared();
    }
}

impl Pool {
    #[inline(always)]
    fn push_shared(&self, priority: Priority, job: Job) {
        self.lanes.push(priority, job);
        self.signal();
    }

    pub(super) fn push_overdrawn(&self, priority: Priority, job: Job) {
        if let Some(room) = &self.lanes.room {
            room.overdraw();
        }
        self.push_shared(priority, job);
    }
}
