//! Forks: the parts of a task that it waits for, and how a waiting worker finds its own.
//!
//! A worker pushes the second half of a `join`, and the jobs of a `scope`, on a deque that holds
//! nothing else. A thief that takes one *serves* that `join` or `scope`, and says so at its station.
//! While the owner waits it steals only from workers that serve it, and so only work that it waits
//! for. A *key* names a `join` or `scope` by an address that is its own while it lasts.
//!
//! INV(nested): a fork is popped, or has been stolen, before the call that pushed it ends. The
//!   jobs of a scope count as pushed by the enclosing [`Worker::in_frame`].
//! INV(serving): while a station's `serving` is a key, all of its forks are work that the key's
//!   owner waits for. It is set only while the deque is empty, and by INV(nested) the deque is
//!   empty again when it is reset.

use std::cell::Cell;
use std::ptr::{self, NonNull};

use super::job::Job;
use super::shared::persist;
use super::worker::Worker;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::reached;
use crate::wait::WaitList;

/// A push is announced if it leaves at most this many forks in the deque. Beyond that, the thief of
/// an earlier one calls the next worker. Higher puts a fence in more calls of `join`.
const ANNOUNCED: usize = 2;

pub(super) struct Forking {
    /// The key of the scope whose jobs may go on the deque now, or 0.
    frame: Cell<usize>,
    /// How many jobs the innermost frame has pushed and not popped.
    unpopped: Cell<u64>,
    /// The bell of the owner that this worker serves.
    client: Cell<Option<NonNull<WaitList>>>,
}

impl Forking {
    pub(super) fn new() -> Self {
        Self { frame: Cell::new(0), unpopped: Cell::new(0), client: Cell::new(None) }
    }
}

pub(super) fn key_of<T>(owner: &T) -> usize {
    ptr::from_ref(owner).addr()
}

impl Worker<'_> {
    #[inline(always)]
    pub(super) fn fork(&self, job: Job) {
        self.deques.forks.push(job);
        if self.deques.forks.len() <= ANNOUNCED {
            self.announce_fork();
        }
    }

    #[cold]
    fn announce_fork(&self) {
        self.pool.signal();
        if let Some(bell) = self.forking.client.get() {
            // The fence in `signal` is also that of `ring`.
            // SAFETY: it is set only within the call of `serve` that borrows the bell.
            unsafe { bell.as_ref() }.notify_all();
        }
    }

    /// Runs `f`, which must not unwind, as stolen work for the owner of `key` and `bell`.
    pub(super) fn serve<R>(&self, key: usize, bell: &WaitList, f: impl FnOnce() -> R) -> R {
        // A worker with forks of its own is helping, and whoever it served waits for this too.
        if !self.deques.forks.is_empty() {
            return f();
        }
        let (serving, client) = (&self.station.serving, &self.forking.client);
        let outer = (serving.load(Relaxed), client.replace(Some(bell.into())));
        // ORDER(serving): Release, to the Acquire in `steal_for`; carries the emptying of the
        // deque, so that a steal which saw an earlier fork fails.
        // UNSEEN: that steal could succeed only by load buffering, and loom has none.
        let publish = |key| serving.store(key, Release);
        publish(key);
        let result = f();
        publish(outer.0);
        client.set(outer.1);
        result
    }

    /// Steals a fork that the owner of `key` waits for.
    pub(super) fn steal_for(&self, key: usize) -> Option<Job> {
        self.others().find_map(|other| {
            // ORDER(serving): Acquire, from the Release in `serve`.
            // UNSEEN: as there.
            let serves = || other.serving.load(Acquire) == key;
            let job = serves().then(|| persist(|| other.forks.steal_if(serves)))??;
            reached("helped a thief");
            self.count_stolen(1);
            Some(job)
        })
    }

    /// Runs `f`, which must not unwind, with no scope's jobs going on the deque.
    #[inline(always)]
    pub(super) fn outside_frames<R>(&self, f: impl FnOnce() -> R) -> R {
        let outer = self.forking.frame.replace(0);
        let result = f();
        self.forking.frame.set(outer);
        result
    }

    #[inline(always)]
    pub(super) fn is_in_frame(&self, key: usize) -> bool {
        self.forking.frame.get() == key
    }

    /// Pushes a job of the scope whose frame this worker is in.
    #[inline(always)]
    pub(super) fn fork_in_frame(&self, job: Job) {
        self.forking.unpopped.set(self.forking.unpopped.get() + 1);
        self.fork(job);
    }

    /// Runs `f`, which must not unwind, and then the jobs of scope `key` that are pushed meanwhile.
    /// Returns how many of those were stolen instead.
    pub(super) fn in_frame(&self, key: usize, f: impl FnOnce()) -> u64 {
        let Forking { frame, unpopped, .. } = &self.forking;
        let outer = (frame.replace(key), unpopped.replace(0));
        f();
        // Thieves take the oldest first, so a pop gives one of this frame's jobs or nothing.
        while unpopped.get() != 0 {
            let Some(job) = self.deques.forks.pop() else { break };
            unpopped.set(unpopped.get() - 1);
            job.run(self);
        }
        frame.set(outer.0);
        unpopped.replace(outer.1)
    }
}
