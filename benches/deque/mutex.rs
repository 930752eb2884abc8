//! The baseline: a `VecDeque` behind the standard mutex, held for one call at a time.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::injector::Inject;
use crate::jobs::Deque;
use crate::workloads::item::Item;

/// A mutex deque whose owner pops the newest task.
pub type MutexLifo<T> = MutexDeque<T, true>;
/// A mutex deque whose owner pops the oldest task.
pub type MutexFifo<T> = MutexDeque<T, false>;

/// Both flavours.
pub struct MutexDeque<T, const LIFO: bool>(Arc<Mutex<VecDeque<T>>>);

impl<T: Item, const LIFO: bool> Deque for MutexDeque<T, LIFO> {
    type Item = T;
    type Stealer = Arc<Mutex<VecDeque<T>>>;

    fn new(_capacity: usize) -> Self {
        Self(Arc::default())
    }

    fn stealer(&self) -> Self::Stealer {
        Arc::clone(&self.0)
    }

    #[inline(always)]
    fn push(&self, task: T) -> bool {
        self.0.lock().unwrap().push_back(task);
        true
    }

    #[inline(always)]
    fn pop(&self) -> Option<T> {
        let mut tasks = self.0.lock().unwrap();
        if LIFO { tasks.pop_back() } else { tasks.pop_front() }
    }

    #[inline(always)]
    fn steal(&self, from: &Self::Stealer) -> Option<T> {
        from.lock().unwrap().pop_front()
    }

    /// It holds both locks, which is safe because nobody steals from a thief here.
    #[inline(always)]
    fn steal_batch(&self, from: &Self::Stealer) -> Option<T> {
        let mut theirs = from.lock().unwrap();
        let count = theirs.len().div_ceil(2).min(32);
        let mut batch = theirs.drain(..count);
        let first = batch.next()?;
        self.0.lock().unwrap().extend(batch);
        Some(first)
    }
}

/// A mutex queue that everybody pushes to and steals from.
#[derive(Default)]
pub struct MutexInjector(Arc<Mutex<VecDeque<u64>>>);

impl Inject for MutexInjector {
    type Worker = MutexLifo<u64>;

    #[inline(always)]
    fn push(&self, task: u64) {
        self.0.lock().unwrap().push_back(task);
    }

    #[inline(always)]
    fn steal(&self) -> Option<u64> {
        self.0.lock().unwrap().pop_front()
    }

    #[inline(always)]
    fn steal_batch(&self, dest: &Self::Worker) -> Option<u64> {
        dest.steal_batch(&self.0)
    }
}
