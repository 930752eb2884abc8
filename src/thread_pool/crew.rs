//! Starting, retiring and joining the pool's threads, which takes locks.
//!
//! Stations below `min` always have a thread. One at a higher station, whether it came as a spare
//! or by growth, retires after `idle_timeout`. A new thread takes the lowest vacant station.
//!
//! INV(joined): every thread is joined, by `join_all` or by a thread that `join_all` outlasts: each
//!   one that retires joins the one that retired before it.

use std::cell::Cell;
use std::{io, mem};

use super::error::BuildError;
use super::shared::Pool;
use super::station::{Deques, Station};
use super::unwind::catch;
use super::worker::Worker;
use crate::sync::Ordering::Relaxed;
use crate::sync::statistic::Statistic;
use crate::sync::thread::{self, JoinHandle};
use crate::sync::{AtomicBool, AtomicUsize, Mutex, MutexGuard, local, reached};
use crate::wait::Deadline;

local! {
    // The id of the pool that started this thread. It has no destructor, and so outlasts all others.
    static MEMBER_OF: Cell<u64> = Cell::new(0);
}

pub(super) struct Crew {
    roll: Mutex<Roll>,
    /// Held while joining, so that a second `shutdown` waits for the first.
    joining: Mutex<()>,
    /// This and the next two change only under the lock of `roll`.
    min: AtomicUsize,
    stopped: AtomicBool,
    pub(super) threads: Statistic,
    /// Workers that have given up their place for a wait.
    pub(super) blocked: AtomicUsize,
    /// Workers that wait in their place, because `blocked` was at its limit.
    pub(super) unrelieved: AtomicUsize,
}

#[derive(Default)]
pub(super) struct Roll {
    posts: Vec<Post>,
    last_retired: Option<JoinHandle>,
    pub(super) grower: Option<JoinHandle>,
}

/// A station's thread, or else the queues that await the next.
#[derive(Default)]
struct Post {
    thread: Option<JoinHandle>,
    deques: Option<Deques>,
}

impl Crew {
    pub(super) fn new() -> Self {
        Self {
            roll: Mutex::new(Roll::default()),
            joining: Mutex::new(()),
            min: AtomicUsize::new(0),
            stopped: AtomicBool::new(false),
            threads: Statistic::default(),
            blocked: AtomicUsize::new(0),
            unrelieved: AtomicUsize::new(0),
        }
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.stopped.load(Relaxed)
    }

    /// `None` once the pool has stopped.
    pub(super) fn open_roll(&self) -> Option<MutexGuard<'_, Roll>> {
        let roll = self.roll.lock();
        (!self.is_stopped()).then_some(roll)
    }
}

impl Pool {
    /// Whether this pool started the calling thread.
    pub(super) fn is_own_thread(&self) -> bool {
        MEMBER_OF.try_with(Cell::get).is_ok_and(|id| id == self.id)
    }

    /// Runs `f`, which must not unwind, as if this pool had started the calling thread.
    pub(super) fn as_own_thread(&self, f: impl FnOnce()) {
        let outer = MEMBER_OF.try_with(|id| id.replace(self.id)).unwrap_or(0);
        f();
        let _ = MEMBER_OF.try_with(|id| id.set(outer));
    }

    pub(super) fn idle_deadline(&self, station: &Station) -> Deadline {
        if self.is_permanent(station) {
            Deadline::NEVER
        } else {
            Deadline::after(self.settings.idle_timeout)
        }
    }

    fn is_permanent(&self, station: &Station) -> bool {
        station.index < self.crew.min.load(Relaxed)
    }

    /// Makes `threads` the pool's least size, and its present one. On an error it keeps the old.
    pub(super) fn resize(&self, threads: usize) -> Result<(), BuildError> {
        let roll = self.crew.open_roll().filter(|_| !self.is_closed());
        let mut roll = roll.ok_or(BuildError::ShutDown)?;
        let before = self.crew.min.swap(threads, Relaxed);
        let outcome = (0..threads).try_for_each(|index| {
            if roll.posts.get(index).is_some_and(|post| post.thread.is_some()) {
                self.stations.get(index).reinstate();
                return Ok(());
            }
            self.census.arrive();
            self.start(&mut roll, index).inspect_err(|_| self.census.withdraw())
        });
        let kept = if outcome.is_ok() { threads } else { before };
        self.crew.min.store(kept, Relaxed);
        self.census.set_places(kept);
        self.stations.iter().skip(kept).for_each(Station::dismiss);
        drop(roll);
        self.review();
        self.alert_grower();
        outcome.map_err(BuildError::Spawn)
    }

    /// Starts a thread for a call that found no sleeper. If that cannot be done, it takes the call
    /// back and returns false.
    #[cold]
    pub(super) fn start_spare(&self) -> bool {
        let mut roll = self.crew.roll.lock();
        // A thread that is leaving counts until it has left, and then reviews the queues.
        let most = self.census.count().places() + self.settings.max_spare_threads;
        let started = !self.crew.is_stopped() && self.crew.threads.get() < most as u64 && {
            reached("spare started");
            let vacant = roll.posts.iter().take_while(|post| post.thread.is_some()).count();
            self.start(&mut roll, vacant).is_ok()
        };
        if !started {
            // Under the lock, so that the review does not take this call for a searcher.
            self.census.withdraw();
        }
        started
    }

    /// The new thread has been counted as awake and searching.
    fn start(&self, roll: &mut Roll, index: usize) -> io::Result<()> {
        if index == roll.posts.len() {
            roll.posts.push(Post { thread: None, deques: Some(self.stations.add()) });
        }
        self.stations.get(index).reinstate();
        let pool = self.clone();
        let name = format!("{}-{index}", self.settings.thread_name);
        let thread = thread::spawn(name, self.settings.stack_size, move || pool.live(index))?;
        roll.posts[index].thread = Some(thread);
        self.crew.threads.add_alone(1);
        Ok(())
    }

    /// The whole life of a worker's thread.
    fn live(&self, index: usize) {
        let _ = MEMBER_OF.try_with(|id| id.set(self.id));
        let station = self.stations.get(index);
        // Not an argument, so that a thread which fails to start does not take them with it.
        let deques = self.crew.roll.lock().posts[index].deques.take();
        let worker = Worker::new(self, station, deques.expect("the station was vacant"));
        let mut roll = loop {
            if let Some(on_start) = &self.settings.on_start {
                // While anybody searches, no sleeper is called.
                self.end_search();
                self.run_hook(|| on_start(index));
                self.census.begin_search();
            }
            worker.work();
            if let Some(on_stop) = &self.settings.on_stop {
                self.run_hook(|| on_stop(index));
            }
            match self.crew.open_roll() {
                // A `resize` has come since the worker began to leave.
                Some(_roll) if self.is_permanent(station) => {
                    station.reinstate();
                    self.census.arrive();
                }
                Some(roll) => break roll,
                None => {
                    let _roll = self.crew.roll.lock();
                    return self.crew.threads.add_alone(-1);
                }
            }
        };

        reached("worker retired");
        let vacant = Post { thread: None, deques: Some(worker.into_deques()) };
        let own = mem::replace(&mut roll.posts[index], vacant).thread;
        let earlier = mem::replace(&mut roll.last_retired, own);
        self.crew.threads.add_alone(-1);
        let left = self.crew.threads.get() as usize;
        self.census.set_places(self.census.count().places().min(left));
        drop(roll);
        self.review();
        self.alert_grower();
        earlier.into_iter().for_each(join);
    }

    fn run_hook(&self, hook: impl FnOnce()) {
        catch(hook).unwrap_or_else(|payload| self.report(payload));
    }

    /// Tells every thread to end. The pool is closed and idle.
    pub(super) fn stop(&self) {
        if let Some(roll) = self.crew.open_roll() {
            self.crew.stopped.store(true, Relaxed);
            drop(roll);
            self.stations.iter().for_each(Station::dismiss);
            self.alert_grower();
        }
    }

    /// Waits for a closed pool's work and threads to end, unless the caller is one of those threads.
    pub(super) fn join_all(&self) {
        if self.is_own_thread() {
            return;
        }
        self.wait_idle();
        self.stop();
        let _joining = self.crew.joining.lock();
        let mut roll = self.crew.roll.lock();
        let mut threads: Vec<_> = roll.posts.iter_mut().map(|post| post.thread.take()).collect();
        threads.extend([roll.last_retired.take(), roll.grower.take()]);
        drop(roll);
        threads.into_iter().flatten().for_each(join);
    }
}

fn join(thread: JoinHandle) {
    thread.join().expect("a pool's thread catches the panics of users' code");
}
