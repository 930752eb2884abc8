//! Who is awake, and the protocol by which workers sleep and are called.
//!
//! One word counts the workers that are *awake*, those of them that are *searching* for work, and
//! the *places*: how many should be awake while there is work. A worker that sleeps, leaves, or
//! blocks in a wait is not awake.
//!
//! Whoever queues a job runs a fence and reads the word. If nobody is searching and a place is
//! free, it *calls* a worker: a sleeping one if there is any, or else a new thread. Whoever lowers
//! a count runs a fence, looks into every queue, and calls in the same way if it sees a job.
//!
//! INV(covered): while a job is queued, a worker is searching, every place is taken, or a thread is
//!   between one of those two fences and its call. Of the two fences one comes last, so either the
//!   submitter sees the lower count or the worker sees the job.
//! INV(flagged): a worker sets `ASLEEP` before it stops being counted as awake, and whoever else
//!   clears it has counted the worker as awake and searching.

use super::shared::Pool;
use super::station::Station;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use crate::sync::{AtomicU64, fence, reached};

const FIELD: u64 = (1 << 20) - 1;
const SEARCHING: u64 = 1;
const AWAKE: u64 = 1 << 20;
const PLACE: u64 = 1 << 40;
/// The thread that grows the pool wants to hear of a job that finds every place taken.
const WATCHED: u64 = 1 << 60;

/// In [`Station::bed`]: the worker may be called.
const ASLEEP: u32 = 1;
/// In [`Station::bed`]: the worker is to leave once it has finished its task.
const DISMISSED: u32 = 2;

#[derive(Clone, Copy)]
pub(super) struct Count(u64);

impl Count {
    #[inline(always)]
    pub(super) fn searching(self) -> usize {
        (self.0 & FIELD) as usize
    }

    #[inline(always)]
    pub(super) fn awake(self) -> usize {
        ((self.0 / AWAKE) & FIELD) as usize
    }

    #[inline(always)]
    pub(super) fn places(self) -> usize {
        ((self.0 / PLACE) & FIELD) as usize
    }

    /// Whether a new job needs more than to be queued.
    #[inline(always)]
    fn needs_call(self) -> bool {
        self.searching() == 0 && (self.awake() < self.places() || self.is_watched())
    }

    #[inline(always)]
    pub(super) fn is_watched(self) -> bool {
        self.0 & WATCHED != 0
    }
}

pub(super) struct Census(AtomicU64);

impl Census {
    pub(super) fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    #[inline(always)]
    pub(super) fn count(&self) -> Count {
        Count(self.0.load(Relaxed))
    }

    /// Counts a worker that was not called as awake and searching.
    pub(super) fn arrive(&self) {
        self.0.fetch_add(AWAKE + SEARCHING, Relaxed);
    }

    /// Takes back `arrive`, or a call, for a thread that could not be started.
    pub(super) fn withdraw(&self) {
        self.0.fetch_sub(AWAKE + SEARCHING, Relaxed);
    }

    /// Counts a worker as awake again after a wait, even if its place has been taken.
    pub(super) fn resume(&self) {
        self.0.fetch_add(AWAKE, Relaxed);
    }

    pub(super) fn begin_search(&self) {
        self.0.fetch_add(SEARCHING, Relaxed);
    }

    /// Only the holder of the crew's lock calls it. After a rise it must call [`Pool::review`].
    pub(super) fn set_places(&self, places: usize) {
        let change = (places as u64).wrapping_sub(self.count().places() as u64);
        self.0.fetch_add(change.wrapping_mul(PLACE), Relaxed);
    }

    /// Asks for one notify of [`Shared::growth`](super::shared::Shared::growth). It may come before
    /// the caller has enlisted, and then [`Count::is_watched`] is false.
    pub(super) fn watch(&self) {
        self.0.fetch_or(WATCHED, Relaxed);
    }
}

impl Pool {
    /// Follows every push of a task.
    #[inline(always)]
    pub(super) fn signal(&self) {
        // ORDER(covered): SeqCst, with the fence in `review_from`.
        fence(SeqCst);
        if self.census.count().needs_call() {
            self.call(None);
        }
    }

    /// Follows every change to the census that may leave a job uncovered.
    pub(super) fn review(&self) {
        self.review_from(None);
    }

    fn review_from(&self, sleeper: Option<&Station>) {
        // ORDER(covered): SeqCst, with the fence in `signal`.
        fence(SeqCst);
        if self.census.count().needs_call() && self.has_work() {
            self.call(sleeper);
        }
    }

    /// Calls a worker if one is needed: `first` if it is asleep, or else the lowest-numbered
    /// sleeper, so that those which may retire are left to time out.
    #[cold]
    fn call(&self, first: Option<&Station>) {
        let word = &self.census.0;
        let mut count = self.census.count();
        while count.needs_call() {
            if count.awake() >= count.places() {
                word.fetch_and(!WATCHED, Relaxed);
                return self.alert_grower();
            }
            // ORDER(flagged): Acquire, from the Release in `lower`; carries the `ASLEEP` flags.
            let called = count.0 + AWAKE + SEARCHING;
            if let Err(newer) = word.compare_exchange_weak(count.0, called, Acquire, Relaxed) {
                count = Count(newer);
                continue;
            }
            if first.into_iter().chain(self.stations.iter()).any(Station::rouse)
                || self.start_spare()
            {
                return;
            }
            // A worker that fell asleep meanwhile has left its jobs to the searcher that never came.
            // ORDER(covered): SeqCst, with that worker's fence in `review_from`.
            // UNSEEN: a thread that is leaving reviews for us, so it takes one that the system
            // refuses to start. loom refuses none.
            fence(SeqCst);
            if !self.stations.iter().any(Station::is_on_call) {
                return;
            }
            count = self.census.count();
        }
    }

    fn lower(&self, amount: u64, sleeper: Option<&Station>) {
        // ORDER(flagged): Release, to the Acquire in `call`.
        self.census.0.fetch_sub(amount, Release);
        self.review_from(sleeper);
    }

    /// A searcher has found a job. If it was the last, it calls the next for any other jobs.
    pub(super) fn end_search(&self) {
        self.lower(SEARCHING, None);
    }

    /// A worker is about to block inside a task, and frees its place.
    pub(super) fn step_aside(&self) {
        self.lower(AWAKE, None);
    }

    /// A searcher stops searching, and sleeps. True once it has been called, and so is searching
    /// again. False if it is to leave the pool.
    pub(super) fn rest(&self, station: &Station) -> bool {
        station.bed.fetch_or(ASLEEP, Relaxed);
        self.lower(AWAKE + SEARCHING, Some(station));
        self.notice_idle();

        // The bell may also ring, late, for a `join` that has ended.
        let deadline = self.idle_deadline(station);
        while station.is_on_call() {
            let mut waiter = station.bell.enlist();
            // ORDER(bed): Release, to the Acquire in `rouse` and `dismiss`; carries the enlisting.
            if station.bed.fetch_or(0, Release) != ASLEEP || !waiter.sleep(deadline) {
                break;
            }
            waiter.leave();
        }
        // ORDER(called): Acquire, from the Release in `rouse`; carries the caller's change to the
        // census, which must come before this worker lowers it again.
        // UNSEEN: the other order is load buffering, and loom has none.
        station.bed.fetch_and(!ASLEEP, Acquire) & ASLEEP == 0
    }
}

impl Station {
    fn is_on_call(&self) -> bool {
        self.bed.load(Relaxed) == ASLEEP
    }

    /// Wakes the worker if it is asleep and not dismissed. The caller has counted it (INV(flagged)).
    fn rouse(&self) -> bool {
        // ORDER(bed): Acquire, from the Release in `rest`.
        // ORDER(called): Release, to the Acquire in `rest`.
        let asleep =
            self.is_on_call() && self.bed.compare_exchange(ASLEEP, 0, AcqRel, Relaxed).is_ok();
        if asleep {
            reached("sleeper called");
            self.bell.notify_all();
        }
        asleep
    }

    pub(super) fn dismiss(&self) {
        // ORDER(bed): Acquire, from the Release in `rest`.
        self.bed.fetch_or(DISMISSED, Acquire);
        self.bell.notify_all();
    }

    pub(super) fn reinstate(&self) {
        self.bed.fetch_and(!DISMISSED, Relaxed);
    }

    #[inline(always)]
    pub(super) fn is_dismissed(&self) -> bool {
        self.bed.load(Relaxed) & DISMISSED != 0
    }
}
