//! Our pool, as the workloads use it.

use super::jobs::Pool;
use latchless::thread_pool::ThreadPool;
use std::ops::Range;

pub struct Ours(pub ThreadPool);

impl Pool for Ours {
    fn new(threads: usize) -> Self {
        Self(ThreadPool::new(threads))
    }

    #[inline]
    fn execute(&self, task: impl FnOnce() + Send + 'static) {
        self.0.execute(task).unwrap();
    }

    fn sum(&self, values: Range<u64>, task: impl Fn(u64) -> u64 + Copy + Send + 'static) -> u64 {
        let handles: Vec<_> = values.map(|value| self.0.spawn(move || task(value))).collect();
        handles.into_iter().map(|handle| handle.join().unwrap()).sum()
    }

    fn round_trips(&self, values: Range<u64>) -> u64 {
        values.map(|value| self.0.spawn(move || value).join().unwrap()).sum()
    }
}
