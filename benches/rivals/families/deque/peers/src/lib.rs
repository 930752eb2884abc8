//! The deque workloads and rivals, compiled apart from `latchless`.

#[path = "../../../../../deque/injector.rs"]
pub mod injector;
#[path = "../../../../../deque/jobs.rs"]
pub mod jobs;
#[path = "../../../../../deque/mutex.rs"]
mod mutex;

pub use harness::workloads;

use harness::Subject;
use injector::Feed;
use jobs::{Deque, Job};
use mutex::{MutexFifo, MutexInjector, MutexLifo};
use workloads::item::Item;

/// A [`Subject`] that runs the flavour and the task size that a [`Job`] asks for.
#[macro_export]
macro_rules! deque_subject {
    ($name:expr, $lifo:ident, $fifo:ident) => {
        harness::Subject::new($name, |job: &$crate::jobs::Job, items| {
            use $crate::jobs::run;
            match (job.lifo, job.bytes) {
                (true, 8) => run::<$lifo<u64>>(job, items),
                (false, 8) => run::<$fifo<u64>>(job, items),
                (true, 48) => run::<$lifo<[u64; 6]>>(job, items),
                (false, 48) => run::<$fifo<[u64; 6]>>(job, items),
                (_, other) => panic!("no task has {other} bytes"),
            }
        })
    };
}

crossbeam_like!(CrossbeamLifo, crossbeam_deque, new_lifo);
crossbeam_like!(CrossbeamFifo, crossbeam_deque, new_fifo);
injector_like!(CrossbeamInjector, crossbeam_deque, CrossbeamLifo);

macro_rules! st3 {
    ($name:ident, $flavor:ident) => {
        struct $name<T>(st3::$flavor::Worker<T>);

        impl<T: Item> Deque for $name<T> {
            type Item = T;
            type Stealer = st3::$flavor::Stealer<T>;

            fn new(capacity: usize) -> Self {
                Self(st3::$flavor::Worker::new(capacity))
            }

            fn stealer(&self) -> Self::Stealer {
                self.0.stealer()
            }

            #[inline(always)]
            fn push(&self, task: T) -> bool {
                self.0.push(task).is_ok()
            }

            #[inline(always)]
            fn pop(&self) -> Option<T> {
                self.0.pop()
            }

            #[inline(always)]
            fn steal(&self, from: &Self::Stealer) -> Option<T> {
                from.steal_and_pop(&self.0, |_| 1).ok().map(|(task, _)| task)
            }

            #[inline(always)]
            fn steal_batch(&self, from: &Self::Stealer) -> Option<T> {
                let half = |len: usize| len.div_ceil(2).min(32);
                from.steal_and_pop(&self.0, half).ok().map(|(task, _)| task)
            }
        }
    };
}

st3!(St3Lifo, lifo);
st3!(St3Fifo, fifo);

/// The rivals of `Worker` and `Stealer`.
#[inline(never)]
pub fn rivals() -> Vec<Subject<Job>> {
    vec![
        deque_subject!("crossbeam", CrossbeamLifo, CrossbeamFifo),
        deque_subject!("st3", St3Lifo, St3Fifo),
        deque_subject!("std mutex", MutexLifo, MutexFifo),
    ]
}

/// The rivals of `Injector`.
#[inline(never)]
pub fn injector_rivals() -> Vec<Subject<Feed>> {
    vec![
        Subject::new("crossbeam", injector::run::<CrossbeamInjector>),
        Subject::new("std mutex", injector::run::<MutexInjector>),
    ]
}
