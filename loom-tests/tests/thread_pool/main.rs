//! The real thread pool, with one or two workers. A lost wake-up shows as a deadlock.
//!
//! Under loom a timed sleep runs out at once, so spare threads retire as soon as they are idle, and
//! a pool grows without a pause.

mod forks;
mod handles;
mod sizing;
mod waking;

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use latchless::thread_pool::{
    Builder, CancelToken, Graph, Priority, TaskHandle, ThreadPool, blocking, current_thread_index,
    join, scope,
};
use latchless_loom_tests::{
    Item, Ledger, Plain, explore_briefly, explore_long, spawn_with, stale_loads,
};

/// loom takes this as words, and the pool as bytes. loom's default is too small for a task's frames.
const STACK: usize = 1 << 14;

fn builder(threads: usize) -> Builder {
    ThreadPool::builder().threads(threads).max_spare_threads(0).stack_size(STACK)
}

fn big_thread<R: Send + 'static>(
    body: impl FnOnce() -> R + Send + 'static,
) -> loom::thread::JoinHandle<R> {
    loom::thread::Builder::new().stack_size(STACK).spawn(body).unwrap()
}

thread_local! {
    /// All threads of a model share one real thread, and so this flag.
    static EXPLORING: Cell<bool> = const { Cell::new(true) };
}

/// Lets loom vary the schedule from here on, or not, on all threads. Gives the earlier setting.
///
/// A pool takes hundreds of steps to start and to stop, so each model explores only its own race.
fn exploring(on: bool) -> bool {
    let was = EXPLORING.replace(on);
    match (was, on) {
        (false, true) => loom::explore(),
        (true, false) => loom::stop_exploring(),
        _ => {}
    }
    was
}

/// Explores from here on, with a fresh allowance of stale loads, `times` as large as the usual one.
///
/// Unexplored steps take the oldest value that they may, and so have spent the usual allowance.
fn exploring_stale(times: usize) {
    exploring(true);
    latchless::allow_stale_loads(times * stale_loads());
}

fn unexplored<R>(steps: impl FnOnce() -> R) -> R {
    let was = exploring(false);
    let result = steps();
    exploring(was);
    result
}

/// Runs `body` on a pool whose workers have yet to take their first step.
fn with_new<R>(builder: Builder, body: impl FnOnce(&Arc<ThreadPool>) -> R) -> R {
    EXPLORING.set(true);
    let pool = unexplored(|| Arc::new(builder.build().unwrap()));
    let result = body(&pool);
    exploring(false);
    drop(pool);
    result
}

/// As `with_new`, once the workers have run a task and gone to sleep.
fn with_asleep<R>(builder: Builder, body: impl FnOnce(&Arc<ThreadPool>) -> R) -> R {
    with_new(builder, |pool| {
        unexplored(|| {
            pool.install(|| join(|| (), || ()));
            (0..4).for_each(|_| loom::thread::yield_now());
        });
        body(pool)
    })
}

/// A count that loom cannot see, so that it orders nothing.
#[derive(Clone, Default)]
struct Count(Arc<AtomicU32>);

impl Count {
    fn task(&self) -> impl FnOnce() + Send + 'static {
        let count = self.clone();
        move || _ = count.0.fetch_add(1, Relaxed)
    }

    fn get(&self) -> u32 {
        self.0.load(Relaxed)
    }
}

/// A wait that the pool knows nothing of.
#[derive(Clone)]
struct Event(Arc<(loom::sync::Mutex<bool>, loom::sync::Condvar)>);

impl Event {
    fn new() -> Self {
        Self(Arc::default())
    }

    fn setter(&self) -> impl FnOnce() + Send + 'static {
        let event = self.clone();
        move || {
            *event.0.0.lock().unwrap() = true;
            event.0.1.notify_all();
        }
    }

    fn wait(&self) {
        let mut set = self.0.0.lock().unwrap();
        while !*set {
            set = self.0.1.wait(set).unwrap();
        }
    }
}
