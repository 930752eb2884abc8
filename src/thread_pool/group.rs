//! What a scope and a run of a graph have in common: one thread waits for many pieces of work.
//!
//! The waiter must be able to run any piece that has not started, since every other worker may be
//! blocked on a lock that it holds. So a piece that is *offered* stays in the group's own queue,
//! and the pool gets only a *ticket* for it, which does nothing if the waiter was quicker.

use super::fork::key_of;
use super::job::{Job, Work};
use super::options::Priority;
use super::site::Site;
use super::unwind::quietly;
use super::waiting::{ring, wait_for};
use super::worker::Worker;
use crate::queue::SegQueue;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU64, CheckedArc, Mutex, reached};
use crate::wait::WaitList;

pub(super) trait Piece: Send + 'static {
    /// Why the group as a whole failed.
    type Failure: Send;

    /// The caller is a worker of the group's pool, or else the waiter. It must not unwind.
    fn run_on(self, worker: Option<&Worker<'_>>);
}

/// `LANES` is 3 if pieces have priorities, and otherwise 1.
pub(super) struct Group<P: Piece, const LANES: usize> {
    /// The wait ends when this is 0. It starts at 1.
    pending: AtomicU64,
    pub(super) bell: WaitList,
    offered: [SegQueue<P>; LANES],
    failure: Mutex<Option<P::Failure>>,
}

enum Next<P> {
    Piece(P),
    Fork(Job),
    Done,
}

impl<P: Piece, const LANES: usize> Group<P, LANES> {
    pub(super) fn new() -> CheckedArc<Self> {
        CheckedArc::new(Self {
            pending: AtomicU64::new(1),
            bell: WaitList::new(),
            offered: std::array::from_fn(|_| SegQueue::new()),
            failure: Mutex::new(None),
        })
    }

    /// The caller is part of what is pending.
    pub(super) fn count_up(&self, amount: u64) {
        self.pending.fetch_add(amount, Relaxed);
    }

    /// `amount` wraps, so that it may be negative.
    pub(super) fn count_down(&self, amount: u64) {
        // ORDER(pending): Release, to the Acquire in `is_done`; carries what the pieces did.
        if self.pending.fetch_sub(amount, Release) == amount {
            ring(&self.bell);
        }
    }

    fn is_done(&self) -> bool {
        // ORDER(pending): Acquire, from the Release in `count_down`.
        self.pending.load(Acquire) == 0
    }

    /// Keeps the first failure.
    #[cold]
    pub(super) fn fail(&self, failure: P::Failure) {
        let mut failure = Some(failure);
        self.failure.lock().get_or_insert_with(|| failure.take().expect("it is taken once"));
        quietly(|| drop(failure));
    }

    fn lane(&self, priority: Priority) -> &SegQueue<P> {
        &self.offered[priority.lane() % LANES]
    }

    /// Lets the waiter or any worker of `site` run a piece that has been counted as pending.
    pub(super) fn offer(
        group: &CheckedArc<Self>,
        site: Option<Site<'_>>,
        priority: Priority,
        piece: P,
    ) {
        group.lane(priority).push(piece);
        ring(&group.bell);
        if let Some(site) = site {
            site.enqueue_part(priority, Job::new(Ticket(CheckedArc::clone(group), priority)));
        }
    }

    /// Runs pieces until none is pending, and gives the first failure. `worker` is the caller, if it
    /// belongs to the group's pool.
    pub(super) fn wait(&self, worker: Option<&Worker<'_>>) -> Option<P::Failure> {
        let next = || {
            if self.is_done() {
                return Some(Next::Done);
            }
            let offered = self.offered.iter().find_map(SegQueue::pop).map(Next::Piece);
            offered.or_else(|| worker?.steal_for(key_of(self)).map(Next::Fork))
        };
        let mut helped = false;
        loop {
            match wait_for(&self.bell, next) {
                Next::Piece(piece) => {
                    reached("waiter ran a piece");
                    helped = true;
                    piece.run_on(worker);
                }
                Next::Fork(job) => job.run(worker.expect("only a worker steals")),
                Next::Done => break,
            }
        }
        if let Some(worker) = worker.filter(|_| helped) {
            worker.shed_spent();
        }
        self.failure.lock().take()
    }
}

struct Ticket<P: Piece, const LANES: usize>(CheckedArc<Group<P, LANES>>, Priority);

impl<P: Piece, const LANES: usize> Work for Ticket<P, LANES> {
    fn run(self, worker: &Worker<'_>) {
        if let Some(piece) = self.0.lane(self.1).pop() {
            reached("ticket redeemed");
            piece.run_on(Some(worker));
        }
    }

    fn is_spent(&self) -> bool {
        self.0.is_done()
    }
}
