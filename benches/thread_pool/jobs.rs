//! The workloads for `execute` and `spawn`. Nothing here names `latchless`.

use super::workloads::team::{Padded, cores, share, together};
use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::hint::black_box;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{fmt, thread};

/// A thread pool, as the workloads use it.
pub trait Pool: Send + Sync + 'static {
    fn new(threads: usize) -> Self;

    fn execute(&self, task: impl FnOnce() + Send + 'static);

    /// Runs `task` on each value as a task of its own, and sums the results. A pool without handles
    /// sends them all down one channel, which is cheaper than a channel each.
    fn sum(&self, values: Range<u64>, task: impl Fn(u64) -> u64 + Copy + Send + 'static) -> u64 {
        let (sender, results) = mpsc::channel();
        for value in values {
            let sender = sender.clone();
            self.execute(move || sender.send(task(value)).unwrap());
        }
        drop(sender);
        results.iter().sum()
    }

    /// Submits a task for each value and waits for its result before the next.
    fn round_trips(&self, values: Range<u64>) -> u64 {
        let (sender, results) = mpsc::channel();
        let round_trip = |value| {
            let sender = sender.clone();
            self.execute(move || sender.send(value).unwrap());
            results.recv().unwrap()
        };
        values.map(round_trip).sum()
    }
}

/// The process's one pool of this type and size, so that starting threads is never timed.
pub fn shared<P: Pool>(threads: usize) -> &'static P {
    type Pools = BTreeMap<(TypeId, usize), &'static (dyn Any + Send + Sync)>;
    static POOLS: Mutex<Pools> = Mutex::new(BTreeMap::new());

    let mut pools = POOLS.lock().unwrap();
    let pool = pools.entry((TypeId::of::<P>(), threads));
    pool.or_insert_with(|| Box::leak(Box::new(P::new(threads)))).downcast_ref().unwrap()
}

/// A sum that each thread adds to on a cache line of its own, so that a task is as good as empty.
pub mod tally {
    use super::*;

    static PARTS: Mutex<Vec<&Padded<AtomicU64>>> = Mutex::new(Vec::new());

    thread_local!(static OWN: &'static AtomicU64 = {
        let part = Box::leak(Box::default());
        PARTS.lock().unwrap().push(part);
        &part.0
    });

    #[inline]
    pub fn add(value: u64) {
        OWN.with(|own| own.store(own.load(Relaxed) + value, Relaxed));
    }

    pub fn total() -> u64 {
        PARTS.lock().unwrap().iter().map(|part| part.0.load(Relaxed)).sum()
    }

    /// Sleeps between looks, to leave the cores to the pool.
    pub fn wait_for(total: u64) {
        while self::total() != total {
            thread::sleep(Duration::from_micros(10));
        }
    }
}

#[inline(never)]
pub fn fibonacci(n: u64) -> u64 {
    if black_box(n) < 2 { n } else { fibonacci(n - 1) + fibonacci(n - 2) }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// This many outside threads submit tasks that have no result.
    Execute(usize),
    /// This many outside threads submit tasks, and then collect their results.
    Spawn(usize),
    /// Each task submits two more, down to the leaves of a tree.
    Nested,
    RoundTrip,
    /// As `Spawn(1)`, and each task computes this Fibonacci number.
    Fibonacci(u64),
}

#[derive(Clone, Copy, Debug)]
pub struct Job {
    pub shape: Shape,
    pub threads: usize,
}

/// One thread, one a core, and four.
pub fn sizes() -> Vec<usize> {
    let mut sizes = vec![1, cores(), 4];
    sizes.sort_unstable();
    sizes.dedup();
    sizes
}

impl Job {
    /// The workloads whose tasks are empty.
    pub fn empty() -> Vec<Self> {
        use Shape::*;
        Self::at_each_size(&[Execute(1), Execute(4), Spawn(1), Spawn(4), Nested, RoundTrip])
    }

    pub fn at_each_size(shapes: &[Shape]) -> Vec<Self> {
        let at_each = |&shape| sizes().into_iter().map(move |threads| Self { shape, threads });
        shapes.iter().flat_map(at_each).collect()
    }

    pub fn items(&self) -> u64 {
        match self.shape {
            Shape::RoundTrip | Shape::Fibonacci(_) => 10_000,
            _ => 1_000_000,
        }
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.shape {
            Shape::Execute(submitters) => write!(f, "execute from{submitters}"),
            Shape::Spawn(submitters) => write!(f, "spawn from{submitters}"),
            Shape::Nested => write!(f, "nested"),
            Shape::RoundTrip => write!(f, "roundtrip"),
            Shape::Fibonacci(n) => write!(f, "fib{n:02}"),
        }?;
        write!(f, " {}t", self.threads)
    }
}

/// Submits a tree of `tasks` tasks, each of which adds 1 to the tally.
fn nested<P: Pool>(pool: &'static P, tasks: u64) {
    if tasks > 0 {
        pool.execute(move || {
            nested(pool, tasks / 2);
            nested(pool, (tasks - 1) / 2);
            tally::add(1);
        });
    }
}

pub fn timed(expected: u64, work: impl FnOnce() -> u64) -> Duration {
    let start = Instant::now();
    assert!(work() == expected, "wrong checksum: a task was lost or doubled");
    start.elapsed()
}

/// The time that `items` tasks take, from the first submission to the last end.
pub fn run<P: Pool>(job: &Job, items: u64) -> Duration {
    let (pool, before) = (shared::<P>(job.threads), tally::total());
    let checksum = items * (items + 1) / 2;
    match job.shape {
        Shape::Execute(submitters) => together(submitters, 0, &|seat| {
            seat.start();
            for value in share(items, seat.index, submitters) {
                pool.execute(move || tally::add(value));
            }
            if seat.index == 0 {
                tally::wait_for(before + checksum);
            }
            0
        }),
        Shape::Spawn(submitters) => together(submitters, checksum, &|seat| {
            seat.start();
            pool.sum(share(items, seat.index, submitters), |value| value)
        }),
        Shape::Nested => timed(items, || {
            nested(pool, items);
            tally::wait_for(before + items);
            tally::total() - before
        }),
        Shape::RoundTrip => timed(checksum, || pool.round_trips(1..items + 1)),
        Shape::Fibonacci(n) => {
            timed(items * fibonacci(n), || pool.sum(0..items, move |_| fibonacci(n)))
        }
    }
}
