//! The thread pool's workloads and rivals, compiled apart from `latchless`.

pub mod forks;
pub mod graphs;
#[path = "../../../../../thread_pool/jobs.rs"]
pub mod jobs;
pub mod light;
#[path = "../../../../../thread_pool/mutex.rs"]
mod mutex;

pub use harness::workloads;

use forks::Forks;
use harness::Subject;
use jobs::{Job, Pool, Shape, fibonacci, timed};
use mutex::MutexPool;
use std::thread;

struct Rayon(rayon::ThreadPool);

impl Pool for Rayon {
    fn new(threads: usize) -> Self {
        Self(rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap())
    }

    #[inline]
    fn execute(&self, task: impl FnOnce() + Send + 'static) {
        self.0.spawn(task);
    }
}

forks!(Rayon, rayon);

struct Threadpool(threadpool::ThreadPool);

impl Pool for Threadpool {
    fn new(threads: usize) -> Self {
        Self(threadpool::ThreadPool::new(threads))
    }

    #[inline]
    fn execute(&self, task: impl FnOnce() + Send + 'static) {
        self.0.execute(task);
    }
}

/// The rivals of `execute` and `spawn`.
#[inline(never)]
pub fn pools() -> Vec<Subject<Job>> {
    vec![
        Subject::new("rayon", jobs::run::<Rayon>),
        Subject::new("threadpool", jobs::run::<Threadpool>),
        Subject::new("mutex pool", jobs::run::<MutexPool>),
    ]
}

/// The two ways to run the Fibonacci tasks with no pool.
#[inline(never)]
pub fn no_pool() -> Vec<Subject<Job>> {
    /// Threads alive at once, which keeps within a system's limits.
    const WAVE: u64 = 256;

    let size = |job: &Job| match job.shape {
        Shape::Fibonacci(n) => n,
        other => panic!("{other:?} needs a pool"),
    };
    let sequence = move |job: &Job, items: u64| {
        timed(items * fibonacci(size(job)), || (0..items).map(|_| fibonacci(size(job))).sum())
    };
    let thread_each = move |job: &Job, items: u64| {
        let n = size(job);
        let wave = |first: u64| -> u64 {
            let tasks = first..items.min(first + WAVE);
            let threads: Vec<_> = tasks.map(|_| thread::spawn(move || fibonacci(n))).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).sum()
        };
        timed(items * fibonacci(n), || (0..items).step_by(WAVE as usize).map(wave).sum())
    };
    vec![Subject::new("in sequence", sequence), Subject::new("thread each", thread_each)]
}

/// The rival of `join` and `scope`.
#[inline(never)]
pub fn forking() -> Subject<forks::Job> {
    Subject::new("rayon", forks::run::<Rayon>)
}

/// The rival of `Graph`.
#[inline(never)]
pub fn graphs() -> Subject<graphs::Job> {
    Subject::new("rayon", graphs::with_rayon)
}

/// The rivals under a light load, and behind a backlog.
#[inline(never)]
pub fn lightly_loaded() -> Vec<Subject<light::Job>> {
    fn run<P: Pool>(job: &light::Job, items: u64) -> harness::Sample {
        light::run(job, items, |pool: &P, _urgent, task| pool.execute(task))
    }
    vec![Subject::new("rayon", run::<Rayon>), Subject::new("mutex pool", run::<MutexPool>)]
}
