//! What a pool's threads and handles share, and the steps from open to stopped.

use std::ops::Deref;

use super::builder::Settings;
use super::census::Census;
use super::crew::Crew;
use super::job::Job;
use super::lanes::Lanes;
use super::ledger::{DOORS, Ledger, own_door};
use super::options::Priority;
use super::site::Site;
use super::station::Stations;
use super::unwind::{Payload, quietly};
use super::waiting::wait_for;
use crate::deque::{Steal, Stealer};
use crate::sync::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::statistic::unique_number;
use crate::sync::{AtomicBool, CachePadded, CheckedArc, fence};
use crate::wait::WaitList;

pub(super) struct Shared {
    pub(super) id: u64,
    pub(super) settings: Settings,
    pub(super) lanes: Lanes,
    pub(super) census: CachePadded<Census>,
    pub(super) stations: Stations,
    pub(super) ledger: Ledger,
    pub(super) crew: CachePadded<Crew>,
    /// Where the thread that grows the pool sleeps.
    pub(super) growth: WaitList,
    /// Set once every door is closed.
    closed: AtomicBool,
    discarding: AtomicBool,
    idle_waiters: WaitList,
}

#[derive(Clone)]
pub(super) struct Pool(CheckedArc<Shared>);

impl Deref for Pool {
    type Target = Shared;

    #[inline(always)]
    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Pool {
    /// A pool with no threads yet.
    pub(super) fn new(settings: Settings) -> Self {
        Self(CheckedArc::new(Shared {
            id: unique_number(),
            lanes: Lanes::new(settings.queue_capacity),
            settings,
            census: CachePadded::new(Census::new()),
            stations: Stations::new(),
            ledger: Ledger::new(),
            crew: CachePadded::new(Crew::new()),
            growth: WaitList::new(),
            closed: AtomicBool::new(false),
            discarding: AtomicBool::new(false),
            idle_waiters: WaitList::new(),
        }))
    }

    #[inline(always)]
    pub(super) fn is(&self, other: &Self) -> bool {
        CheckedArc::ptr_eq(&self.0, &other.0)
    }

    /// Hands a panic that no handle will see to `on_panic`.
    #[cold]
    pub(super) fn report(&self, payload: Payload) {
        quietly(|| match &self.settings.on_panic {
            Some(on_panic) => on_panic(payload),
            None => drop(payload),
        });
    }

    /// Whether any queue holds a job.
    pub(super) fn has_work(&self) -> bool {
        Priority::ALL.into_iter().any(|priority| !self.lanes.is_empty(priority))
            || (self.stations.iter())
                .any(|at| !(at.forks.is_empty() && at.tasks.is_empty() && at.inbox.is_empty()))
    }

    pub(super) fn is_closed(&self) -> bool {
        // ORDER(closed): Acquire, from the Release in `close`; carries the doors' final counts.
        self.closed.load(Acquire)
    }

    #[inline(always)]
    pub(super) fn is_discarding(&self) -> bool {
        self.discarding.load(Relaxed)
    }

    /// Refuses outside threads from now on. The workers stop once all work is done.
    pub(super) fn close(&self) {
        self.ledger.close();
        if let Some(room) = &self.lanes.room {
            room.close();
        }
        // ORDER(closed): Release, to the Acquire in `is_closed`.
        self.closed.store(true, Release);
        self.fence_and_notice_idle();
    }

    /// Closes the pool, and cancels every task that has not started. Workers cancel those that the
    /// caller misses because they are on their way into a queue.
    pub(super) fn discard_all(&self) {
        self.discarding.store(true, Relaxed);
        self.close();
        Site::of(self, |site| {
            let lanes = || Priority::ALL.into_iter().find_map(|priority| self.lanes.pop(priority));
            let deques = || {
                self.stations.iter().find_map(|at| steal(&at.inbox).or_else(|| steal(&at.tasks)))
            };
            while let Some(job) = lanes().or_else(deques) {
                // The drop of its closure must not wait for the pool, which waits for that.
                self.as_own_thread(|| site.discard(job));
            }
        });
        self.fence_and_notice_idle();
    }

    fn fence_and_notice_idle(&self) {
        // ORDER(idle): SeqCst, with the fence of every other caller of `notice_idle`.
        fence(SeqCst);
        self.notice_idle();
    }

    /// If no work is left, wakes whoever waits for that, and stops a closed pool's workers.
    ///
    /// Every thread that retires an entry or closes the pool later runs a `SeqCst` fence and calls
    /// this. Whichever fence is last, its thread sees all the counts.
    pub(super) fn notice_idle(&self) {
        let closed = self.is_closed();
        if (closed || self.idle_waiters.has_waiters()) && self.is_idle() {
            self.idle_waiters.notify_all();
            if closed {
                self.stop();
            }
        }
    }

    pub(super) fn wait_idle(&self) {
        wait_for(&self.idle_waiters, || self.is_idle().then_some(()));
    }
}

/// The oldest job of a deque, unless it is empty.
pub(super) fn steal(from: &Stealer<Job>) -> Option<Job> {
    persist(|| from.steal())
}

/// Repeats a steal for as long as it only loses races.
#[inline]
pub(super) fn persist(mut steal: impl FnMut() -> Steal<Job>) -> Option<Job> {
    loop {
        match steal() {
            Steal::Retry => {}
            outcome => return outcome.success(),
        }
    }
}

/// Keeps a pool's memory alive for a task's handle. There is one for each door, so that threads
/// which spawn at the same time do not share a reference count.
pub(super) type Anchor = CheckedArc<CachePadded<Pool>>;

pub(super) struct Anchors([Anchor; DOORS]);

impl Anchors {
    pub(super) fn new(pool: &Pool) -> Self {
        Self(std::array::from_fn(|_| Anchor::new(CachePadded::new(pool.clone()))))
    }

    #[inline]
    pub(super) fn own(&self) -> Anchor {
        Anchor::clone(&self.0[own_door()])
    }
}
