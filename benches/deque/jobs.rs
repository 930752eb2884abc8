//! The deque workloads, shared by the criterion bench and the comparison in `benches/rivals`.

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use crate::workloads::item::{Item, Work, checksum};
use crate::workloads::team::{Padded, Seat, cores, together};

/// The most tasks that a job queues at once, and so the capacity of a deque that cannot grow.
pub const DEEPEST: u64 = 1 << 16;

/// The owner's handle of one flavour of one deque.
pub trait Deque: Send {
    /// The tasks.
    type Item: Item;
    /// The thieves' handle.
    type Stealer: Send + Sync;

    /// An empty deque, which may refuse more than `capacity` tasks.
    fn new(capacity: usize) -> Self;
    /// A handle for thieves.
    fn stealer(&self) -> Self::Stealer;
    /// False if the task was refused.
    fn push(&self, task: Self::Item) -> bool;
    /// The owner's next task.
    fn pop(&self) -> Option<Self::Item>;
    /// One attempt on the oldest task of `from`.
    fn steal(&self, from: &Self::Stealer) -> Option<Self::Item>;
    /// One attempt on half of `from`, up to 32 tasks. One is returned, and the rest come here.
    fn steal_batch(&self, from: &Self::Stealer) -> Option<Self::Item>;
}

/// Implements [`Deque`] for a wrapper of a `Worker` with crossbeam's calls.
#[macro_export]
macro_rules! crossbeam_like {
    ($name:ident, $krate:ident, $new:ident) => {
        struct $name<T>($krate::Worker<T>);

        impl<T: $crate::workloads::item::Item> $crate::jobs::Deque for $name<T> {
            type Item = T;
            type Stealer = $krate::Stealer<T>;

            fn new(_capacity: usize) -> Self {
                Self($krate::Worker::$new())
            }

            fn stealer(&self) -> Self::Stealer {
                self.0.stealer()
            }

            #[inline(always)]
            fn push(&self, task: T) -> bool {
                self.0.push(task);
                true
            }

            #[inline(always)]
            fn pop(&self) -> Option<T> {
                self.0.pop()
            }

            #[inline(always)]
            fn steal(&self, from: &Self::Stealer) -> Option<T> {
                from.steal().success()
            }

            #[inline(always)]
            fn steal_batch(&self, from: &Self::Stealer) -> Option<T> {
                from.steal_batch_and_pop(&self.0).success()
            }
        }
    };
}

/// What the other cores do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Thieves {
    /// Nothing, though a stealer exists.
    Absent,
    /// Steal a task at a time.
    One,
    /// Steal a batch, and pop it all.
    Batch,
}

/// One workload.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    /// Whether the owner pops the newest task.
    pub lifo: bool,
    /// There is one on each core but the owner's.
    pub thieves: Thieves,
    /// The owner pushes this many and pops until empty. With `None`, it only pushes.
    pub burst: Option<u64>,
    /// Whether a task takes some tens of ns to run, and to make if the owner only pushes.
    pub work: bool,
    /// The size of a task.
    pub bytes: usize,
}

impl Job {
    /// Every workload.
    pub fn all() -> Vec<Self> {
        let mut jobs = Vec::new();
        for thieves in [Thieves::Absent, Thieves::One, Thieves::Batch] {
            let sizes = [(4, 8), (64, 8), (1024, 8), (256, 48)].map(|(n, bytes)| (Some(n), bytes));
            let alone = [(Some(1), 8), (Some(DEEPEST), 8)];
            let more = if thieves == Thieves::Absent { &alone[..] } else { &[(None, 8)] };
            for &(burst, bytes) in sizes.iter().chain(more) {
                for (work, lifo) in [(false, true), (false, false), (true, true), (true, false)] {
                    jobs.push(Self { lifo, thieves, burst, work, bytes });
                }
            }
        }
        jobs
    }

    /// Enough tasks for a few milliseconds.
    pub fn items(&self) -> u64 {
        if self.work { DEEPEST } else { 4 * DEEPEST }
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let thieves = match self.thieves {
            Thieves::Absent => "alone",
            Thieves::One => "steal one",
            Thieves::Batch => "steal batch",
        };
        let owner = self.burst.map_or("feeding".into(), |burst| format!("burst {burst}"));
        let (flavor, work) =
            (if self.lifo { "lifo" } else { "fifo" }, self.work.then_some(" work"));
        write!(f, "{thieves} {owner} {flavor} {:03}B{}", self.bytes, work.unwrap_or_default())
    }
}

/// Times `items` tasks through one deque, and checks that each came out once.
pub fn run<D: Deque>(job: &Job, items: u64) -> Duration {
    let threads = if job.thieves == Thieves::Absent { 1 } else { cores().max(2) };
    let (stealer, done) = (Padded(OnceLock::new()), Padded(AtomicBool::new(false)));
    // Deques are dropped after the clock has stopped, and after the thieves have.
    let used = Mutex::new(Vec::new());
    together(threads, checksum::<D::Item>(items), &|seat| {
        let own = Padded(D::new(job.burst.map_or(4096, |burst| 256.max(2 * burst as usize))));
        if seat.index == 0 {
            stealer.0.get_or_init(|| own.0.stealer());
        }
        seat.start();
        let sum = if seat.index == 0 {
            let sum = own_tasks(&own.0, job, items, seat);
            done.0.store(true, Release);
            sum
        } else {
            steal_tasks(&own.0, stealer.0.get().expect("set before the start"), job, &done.0, seat)
        };
        seat.stop();
        used.lock().unwrap().push(own.0);
        sum
    })
}

#[inline(never)]
fn own_tasks<D: Deque>(own: &D, job: &Job, items: u64, seat: &Seat<'_>) -> u64 {
    let (mut work, mut sum) = (Work::new(job.work), 0u64);
    let push = |value| {
        let mut spent = 0;
        while !own.push(D::Item::new(value)) {
            seat.retry.wait(&mut spent);
        }
    };
    let mut next = 1;
    while next <= items {
        let end = (next + job.burst.unwrap_or(items)).min(items + 1);
        match job.burst {
            Some(_) => (next..end).for_each(push),
            None => (next..end).for_each(|value| (work.run(), push(value)).1),
        }
        next = end;
        // A feeding owner gets here once, and helps with what is left.
        while let Some(task) = own.pop() {
            sum = sum.wrapping_add(task.sum());
            work.run();
        }
    }
    sum
}

#[inline(never)]
fn steal_tasks<D: Deque>(
    own: &D,
    from: &D::Stealer,
    job: &Job,
    done: &AtomicBool,
    seat: &Seat<'_>,
) -> u64 {
    let (mut work, mut sum, mut spent) = (Work::new(job.work), 0u64, 0);
    let batches = job.thieves == Thieves::Batch;
    while !done.load(Acquire) {
        let mut next = if batches { own.steal_batch(from) } else { own.steal(from) };
        match next {
            Some(_) => spent = 0,
            None => seat.retry.wait(&mut spent),
        }
        while let Some(task) = next {
            sum = sum.wrapping_add(task.sum());
            work.run();
            next = if batches { own.pop() } else { None };
        }
    }
    sum
}
