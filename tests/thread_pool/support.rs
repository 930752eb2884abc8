//! Ways to hold a pool still, and to record what it does.

use std::panic::resume_unwind;
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use latchless::thread_pool::{Builder, ThreadPool};

/// Only a test that has failed waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub const MOMENT: Duration = Duration::from_millis(20);

pub fn pool(threads: usize) -> Arc<ThreadPool> {
    Arc::new(ThreadPool::new(threads))
}

/// Settings for a pool that must get by without spare threads.
pub fn no_spares(threads: usize) -> Builder {
    ThreadPool::builder().threads(threads).max_spare_threads(0)
}

/// Keeps workers busy until it is dropped.
pub struct Gate(#[allow(dead_code, reason = "dropping them opens the gate")] Vec<mpsc::Sender<()>>);

/// Returns once `workers` workers are held.
pub fn hold(pool: &ThreadPool, workers: usize) -> Gate {
    let arrived = Arc::new(Barrier::new(workers + 1));
    let hold_one = |_| {
        let ((sender, opened), arrived) = (mpsc::channel(), Arc::clone(&arrived));
        pool.execute(move || {
            arrived.wait();
            opened.recv().unwrap_err();
        })
        .unwrap();
        sender
    };
    let gate = Gate((0..workers).map(hold_one).collect());
    arrived.wait();
    gate
}

#[track_caller]
pub fn eventually(what: &str, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < PATIENCE, "never happened: {what}");
        thread::sleep(Duration::from_micros(200));
    }
}

/// A panic that the hook does not print.
pub fn fail<R>(message: &'static str) -> R {
    resume_unwind(Box::new(message))
}

/// Values in the order that tasks noted them.
pub struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T: Send + 'static> Log<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn push(&self, value: T) {
        self.0.lock().unwrap().push(value);
    }

    /// A task that notes `value`.
    pub fn task(&self, value: T) -> impl FnOnce() + Send + 'static {
        let log = self.clone();
        move || log.push(value)
    }

    pub fn len(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

impl<T> Clone for Log<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

/// A pool that notes the messages which reach `on_panic`.
pub fn reporting(builder: Builder) -> (ThreadPool, Log<&'static str>) {
    let log = Log::new();
    let seen = log.clone();
    let hook = move |payload: Box<dyn std::any::Any + Send>| {
        seen.push(payload.downcast_ref().copied().unwrap_or("not a string"));
    };
    (builder.on_panic(hook).build().unwrap(), log)
}

/// Queued, running, completed, panicked and cancelled.
pub fn counts(pool: &ThreadPool) -> [u64; 5] {
    let metrics = pool.metrics();
    [metrics.queued, metrics.running, metrics.completed, metrics.panicked, metrics.cancelled]
}
