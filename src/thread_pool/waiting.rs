//! Waiting on any thread, in such a way that a worker which waits does not idle its pool.

use std::mem::DropGuard;
use std::time::Duration;

use super::worker::Worker;
use crate::sync::Ordering::{Relaxed, SeqCst};
use crate::sync::{between_polls, fence, reached};
use crate::wait::{Check, Deadline, WaitList};

/// How long a waiting worker keeps its place. Longer starts fewer spare threads for waits that soon
/// end; shorter leaves a core idle for less time.
const GRACE: Duration = Duration::from_millis(1);

/// How often a worker that has left a task to spare threads checks that those have not run out.
const LOOK_IN: Duration = Duration::from_millis(20);

/// Runs `wait`, which blocks, and lets another thread take the calling worker's place meanwhile.
///
/// The pool does this by itself for its own waits, such as [`TaskHandle::join`]. Use it round a
/// wait that the pool cannot see: on a channel, a lock or a socket. A spare thread is started only
/// if there is work for it, and for no more than [`max_spare_threads`] waits at once. On a thread
/// that is not a worker this just calls `wait`.
///
/// [`TaskHandle::join`]: super::TaskHandle::join
/// [`max_spare_threads`]: super::Builder::max_spare_threads
///
/// # Examples
/// ```
/// use latchless::thread_pool::{ThreadPool, blocking};
///
/// let pool = ThreadPool::new(1);
/// let (sender, receiver) = std::sync::mpsc::channel();
/// let first = pool.spawn(move || blocking(|| receiver.recv().unwrap()));
/// pool.spawn(move || sender.send("from the second task"));
/// assert_eq!(first.join().unwrap(), "from the second task");
/// ```
pub fn blocking<R>(wait: impl FnOnce() -> R) -> R {
    Worker::current(|worker| {
        let Some(worker) = worker.filter(|worker| !worker.away.get()) else { return wait() };
        let _absence = Absence::begin(worker).ok_or_else(|| {
            let unrelieved = &worker.pool.crew.unrelieved;
            unrelieved.fetch_add(1, Relaxed);
            DropGuard::new(unrelieved, |count| _ = count.fetch_sub(1, Relaxed))
        });
        wait()
    })
}

/// If the caller is a worker with little stack left, repeats `wait` until that says true, while a
/// spare thread stands in. It gives up when spare threads run out, since nobody else may be left to
/// run what it waits for.
pub(super) fn away_if_deep(mut wait: impl FnMut(Deadline) -> bool) {
    Worker::current(|worker| {
        if let Some(worker) = worker.filter(|worker| worker.is_deep() && !worker.away.get())
            && let Some(_absence) = Absence::begin(worker)
        {
            // Relaxed: the count carries no data, and a stale one only delays this until a later look.
            while worker.pool.crew.unrelieved.load(Relaxed) == 0 {
                if wait(Deadline::after(LOOK_IN)) {
                    return;
                }
                between_polls();
            }
            reached("deep worker came back");
        }
    });
}

/// A worker's time away from its place.
struct Absence<'a>(&'a Worker<'a>);

impl<'a> Absence<'a> {
    /// `None` if as many workers are away as may be. This one must not be.
    fn begin(worker: &'a Worker<'a>) -> Option<Self> {
        let (blocked, most) = (&worker.pool.crew.blocked, worker.pool.settings.max_spare_threads);
        let mut seen = blocked.load(Relaxed);
        loop {
            if seen >= most {
                return None;
            }
            match blocked.compare_exchange_weak(seen, seen + 1, Relaxed, Relaxed) {
                Ok(_) => break,
                Err(newer) => seen = newer,
            }
        }
        reached("stepped aside");
        worker.away.set(true);
        worker.pool.step_aside();
        Some(Self(worker))
    }
}

impl Drop for Absence<'_> {
    fn drop(&mut self) {
        self.0.pool.census.resume();
        self.0.pool.crew.blocked.fetch_sub(1, Relaxed);
        self.0.away.set(false);
    }
}

/// Calls `wait`, which gives `None` only at the deadline that it is passed, until it gives more.
pub(super) fn patiently<R>(mut wait: impl FnMut(Deadline) -> Option<R>) -> R {
    let has_stand_ins = |worker: &Worker<'_>| worker.pool.settings.max_spare_threads != 0;
    Worker::current(|worker| worker.is_some_and(has_stand_ins))
        .then(|| wait(Deadline::after(GRACE)))
        .flatten()
        .or_else(|| blocking(|| wait(Deadline::NEVER)))
        .expect("a wait with no deadline does not time out")
}

/// Repeats `attempt` until it succeeds. Whoever may make it succeed calls [`ring`] afterwards.
pub(super) fn wait_for<R>(bell: &WaitList, mut attempt: impl FnMut() -> Option<R>) -> R {
    attempt().unwrap_or_else(|| {
        patiently(|deadline| {
            bell.wait(deadline, |check| {
                if check == Check::Final {
                    // ORDER(bell): SeqCst, with the fence in `ring`.
                    fence(SeqCst);
                }
                attempt()
            })
        })
    })
}

pub(super) fn ring(bell: &WaitList) {
    // ORDER(bell): SeqCst, with the fence in `wait_for`.
    fence(SeqCst);
    bell.notify_all();
}
