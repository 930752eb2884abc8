//! The object pool workloads, shared by the criterion bench and the comparison in `benches/rivals`.

use std::fmt;
use std::hint::black_box;
use std::ops::DerefMut;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

use crate::workloads::item::checksum;
use crate::workloads::team::{Padded, Seat, share, together};

/// The most objects on their way from one thread to another.
const IN_FLIGHT: usize = 1024;

/// More objects than any job has out: the size of a pool that needs one.
pub const ROOM: usize = 2 * IN_FLIGHT;

/// The pooled object.
pub type Buffer = Vec<u64>;

/// An empty buffer of this many bytes.
#[inline]
pub fn buffer(bytes: usize) -> Buffer {
    Vec::with_capacity(bytes / size_of::<u64>())
}

/// A source of buffers.
pub trait Pool: Sync {
    /// Gives the buffer back when dropped.
    type Guard<'a>: DerefMut<Target = Buffer> + Send
    where
        Self: 'a;

    /// A pool that makes its objects with [`buffer`].
    fn new(bytes: usize) -> Self;
    /// An empty buffer. A pool without a reset hook clears it here.
    fn get(&self) -> Self::Guard<'_>;
}

/// Declares a wrapper that implements [`Pool`].
#[macro_export]
macro_rules! pool {
    ($vis:vis $name:ident($inner:ty) -> $guard:ty, $new:expr, $get:expr) => {
        $vis struct $name($inner);

        impl $crate::jobs::Pool for $name {
            type Guard<'a> = $guard;

            fn new(bytes: usize) -> Self {
                Self($new(bytes))
            }

            #[inline(always)]
            fn get<'a>(&'a self) -> $guard {
                let get: fn(&'a $inner) -> $guard = $get;
                get(&self.0)
            }
        }
    };
}

/// Which of a pool's calls a job uses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Guards that borrow a pool with no limit.
    Plain,
    /// Guards that keep the pool alive.
    Owned,
    /// A pool that lets at most [`ROOM`] objects out.
    Capped,
}

/// What the threads do.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// Each thread takes `objects`, then returns them.
    Hold {
        /// How many a thread holds at once.
        objects: u64,
        /// How many threads share the pool.
        threads: usize,
    },
    /// One thread takes objects and another returns them. They travel this many at a time.
    Pass(usize),
}

/// One workload.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    /// The calls.
    pub kind: Kind,
    /// The threads.
    pub shape: Shape,
    /// The size of a buffer.
    pub bytes: usize,
}

impl Job {
    /// Every workload.
    pub fn all() -> Vec<Self> {
        let hold = |objects| [1, 2, 6].map(|threads| Shape::Hold { objects, threads });
        let shapes = [&hold(1)[..], &hold(100), &[Shape::Pass(1), Shape::Pass(64)]].concat();
        [(Kind::Plain, 64), (Kind::Plain, 2048), (Kind::Owned, 2048), (Kind::Capped, 2048)]
            .into_iter()
            .flat_map(|(kind, bytes)| shapes.iter().map(move |&shape| Self { kind, shape, bytes }))
            .collect()
    }

    /// Enough objects for a few milliseconds.
    pub fn items(&self) -> u64 {
        match (self.kind, self.shape) {
            (Kind::Plain, Shape::Hold { .. }) => 1_200_000,
            _ => 240_000,
        }
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", format!("{:?}", self.kind).to_lowercase())?;
        match self.shape {
            Shape::Hold { objects, threads } => write!(f, "hold{objects:03} {threads}t"),
            Shape::Pass(batch) => write!(f, "pass{batch:02}"),
        }?;
        write!(f, " {:04}B", self.bytes)
    }
}

/// Times `items` uses of a new pool, and checks that no buffer was shared or came out dirty.
pub fn run<P: Pool>(job: &Job, items: u64) -> Duration {
    let (pool, expected) = (&Padded(P::new(job.bytes)), checksum::<u64>(items));
    match job.shape {
        Shape::Hold { objects, threads } => together(threads, expected, &|seat| {
            let values = share(items, seat.index, threads);
            seat.start();
            if objects == 1 { hold_one(&pool.0, values) } else { hold(&pool.0, values, objects) }
        }),
        Shape::Pass(batch) => {
            let tray = |_| Padded((AtomicBool::new(false), Mutex::new(Vec::with_capacity(batch))));
            let trays: Vec<_> = (0..IN_FLIGHT / batch).map(tray).collect();
            together(2, expected, &|seat| {
                seat.start();
                pass(&pool.0, &trays, items, batch, seat)
            })
        }
    }
}

#[inline(always)]
fn fill<P: Pool>(pool: &P, value: u64) -> P::Guard<'_> {
    let mut guard = pool.get();
    guard.push(value);
    // Without this the compiler could remove an allocation altogether.
    black_box(guard.as_ptr());
    guard
}

#[inline(never)]
fn hold_one<P: Pool>(pool: &P, values: std::ops::Range<u64>) -> u64 {
    values.fold(0, |sum, value| sum.wrapping_add(fill(pool, value)[0]))
}

#[inline(never)]
fn hold<P: Pool>(pool: &P, mut values: std::ops::Range<u64>, objects: u64) -> u64 {
    let (mut held, mut sum) = (Vec::with_capacity(objects as usize), 0u64);
    while !values.is_empty() {
        held.extend(values.by_ref().take(objects as usize).map(|value| fill(pool, value)));
        sum = held.drain(..).fold(sum, |sum, guard| sum.wrapping_add(guard[0]));
    }
    sum
}

/// Whether it is full, and the guards. The flag gives the turns, so the lock is never contended.
type Tray<G> = Padded<(AtomicBool, Mutex<Vec<G>>)>;

#[inline(never)]
fn pass<'a, P: Pool>(
    pool: &'a P,
    trays: &[Tray<P::Guard<'a>>],
    items: u64,
    batch: usize,
    seat: &Seat<'_>,
) -> u64 {
    let (taker, mut sum) = (seat.index == 0, 0u64);
    for (first, Padded((full, guards))) in (1..=items).step_by(batch).zip(trays.iter().cycle()) {
        let mut spent = 0;
        while full.load(Acquire) == taker {
            seat.retry.wait(&mut spent);
        }
        let mut guards = guards.lock().unwrap();
        if taker {
            guards.extend((first..items + 1).take(batch).map(|value| fill(pool, value)));
        } else {
            sum = guards.drain(..).fold(sum, |sum, guard| sum.wrapping_add(guard[0]));
        }
        drop(guards);
        full.store(taker, Release);
    }
    sum
}
