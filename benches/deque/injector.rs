//! The injector workloads, shared by the criterion bench and the comparison in `benches/rivals`.

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

use crate::jobs::Deque;
use crate::workloads::item::{Work, checksum};
use crate::workloads::team::{Padded, cores, together};

/// A shared FIFO queue of 8-byte tasks that can move a batch into a deque.
pub trait Inject: Default + Sync {
    /// Where batches go.
    type Worker: Deque<Item = u64>;

    /// Adds a task.
    fn push(&self, task: u64);
    /// The oldest task, or `None` if the queue is empty.
    fn steal(&self) -> Option<u64>;
    /// The same for a batch. One task is returned, and the rest go to `dest`.
    fn steal_batch(&self, dest: &Self::Worker) -> Option<u64>;
}

/// Implements [`Inject`] for a wrapper of an `Injector`. `$worker` comes from `crossbeam_like!`.
#[macro_export]
macro_rules! injector_like {
    ($name:ident, $krate:ident, $worker:ident) => {
        #[derive(Default)]
        struct $name($krate::Injector<u64>);

        impl $crate::injector::Inject for $name {
            type Worker = $worker<u64>;

            #[inline(always)]
            fn push(&self, task: u64) {
                self.0.push(task);
            }

            #[inline(always)]
            fn steal(&self) -> Option<u64> {
                std::iter::repeat_with(|| self.0.steal())
                    .find(|outcome| !outcome.is_retry())?
                    .success()
            }

            #[inline(always)]
            fn steal_batch(&self, dest: &Self::Worker) -> Option<u64> {
                std::iter::repeat_with(|| self.0.steal_batch_and_pop(&dest.0))
                    .find(|outcome| !outcome.is_retry())?
                    .success()
            }
        }
    };
}

/// One workload.
#[derive(Clone, Copy, Debug)]
pub struct Feed {
    /// One thread pushes this many and steals until empty. With `None`, one thread pushes and each
    /// other core steals.
    pub burst: Option<u64>,
    /// Whether thieves take a batch into a LIFO deque and pop it all, or a task at a time.
    pub batches: bool,
    /// Whether a task takes some tens of ns to run, and to make if another thread runs it.
    pub work: bool,
}

impl Feed {
    /// Every workload.
    pub fn all() -> Vec<Self> {
        let ways = [(false, false), (false, true), (true, false), (true, true)];
        let feeds = |burst| ways.map(|(batches, work)| Self { burst, batches, work });
        [Some(4), Some(64), Some(1024), None].into_iter().flat_map(feeds).collect()
    }

    /// Enough tasks for a few milliseconds.
    pub fn items(&self) -> u64 {
        if self.work { 1 << 16 } else { 1 << 18 }
    }
}

impl fmt::Display for Feed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pusher = self.burst.map_or("feeding".into(), |burst| format!("burst {burst}"));
        let (take, work) =
            (if self.batches { "batch" } else { "one" }, if self.work { " work" } else { "" });
        write!(f, "injector {pusher} steal {take}{work}")
    }
}

/// Times `items` tasks through one injector, and checks that each came out once.
pub fn run<I: Inject>(feed: &Feed, items: u64) -> Duration {
    let threads = if feed.burst.is_some() { 1 } else { cores().max(2) };
    let (queue, done) = (Padded(I::default()), Padded(AtomicBool::new(false)));
    together(threads, checksum::<u64>(items), &|seat| {
        let (own, mut work, mut sum) = (I::Worker::new(256), Work::new(feed.work), 0u64);
        seat.start();
        if let Some(burst) = feed.burst {
            for first in (1..=items).step_by(burst as usize) {
                (first..(first + burst).min(items + 1)).for_each(|task| queue.0.push(task));
                drain(&queue.0, &own, feed, &mut work, &mut sum);
            }
        } else if seat.index == 0 {
            (1..items + 1).for_each(|task| (work.run(), queue.0.push(task)).1);
            done.0.store(true, Release);
        } else {
            let mut spent = 0;
            while !done.0.load(Acquire) {
                let before = sum;
                drain(&queue.0, &own, feed, &mut work, &mut sum);
                if sum != before {
                    spent = 0;
                }
                seat.retry.wait(&mut spent);
            }
        }
        drain(&queue.0, &own, feed, &mut work, &mut sum);
        seat.stop();
        sum
    })
}

/// Runs tasks until the injector is empty.
#[inline(never)]
fn drain<I: Inject>(queue: &I, own: &I::Worker, feed: &Feed, work: &mut Work, sum: &mut u64) {
    let next = || match feed.batches {
        true => own.pop().or_else(|| queue.steal_batch(own)),
        false => queue.steal(),
    };
    while let Some(task) = next() {
        *sum = sum.wrapping_add(task);
        work.run();
    }
}
