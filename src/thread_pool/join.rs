//! `join`: two closures, the second of which may be stolen. It allocates nothing.
//!
//! INV(half): a [`Half`] stays in place until its job has been popped by its owner, or its thief
//!   has set `done`. Until then only the holder of the job touches `work` and `outcome`.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::panic::resume_unwind;
use std::ptr::NonNull;

use super::fork::key_of;
use super::job::{Job, Work};
use super::unwind::{Payload, catch, quietly, while_lending};
use super::waiting::{ring, wait_for};
use super::worker::Worker;
use crate::sync::Ordering::{Acquire, Release};
use crate::sync::{AtomicBool, UnsafeCell, reached};

/// Runs `a` and `b`, at the same time if a worker is free, and returns both results.
///
/// The caller runs `a`, and then `b` unless another worker has taken it. While it waits for that
/// one it helps with `b`'s own forks, and runs nothing else, so it may hold a lock. On a thread
/// that is not a worker this runs `a` and then `b`; [`install`](super::ThreadPool::install) gets
/// into a pool. Neither closure should wait for the other.
///
/// # Panics
/// If either closure does, once both have ended. If both do, it is with `a`'s payload.
///
/// # Examples
/// ```
/// use latchless::thread_pool::{ThreadPool, join};
///
/// fn sum(numbers: &[u64]) -> u64 {
///     if numbers.len() <= 100 {
///         return numbers.iter().sum();
///     }
///     let (left, right) = numbers.split_at(numbers.len() / 2);
///     let (a, b) = join(|| sum(left), || sum(right));
///     a + b
/// }
///
/// let numbers: Vec<u64> = (1..=1000).collect();
/// assert_eq!(ThreadPool::new(2).install(|| sum(&numbers)), 500_500);
/// ```
#[inline]
pub fn join<A, B, RA, RB>(a: A, b: B) -> (RA, RB)
where
    A: FnOnce() -> RA + Send,
    B: FnOnce() -> RB + Send,
    RA: Send,
    RB: Send,
{
    // `b` goes straight to its place. A second copy would stall on the stores that made the first.
    let mut half = Half {
        work: UnsafeCell::new(ManuallyDrop::new(b)),
        outcome: UnsafeCell::new(MaybeUninit::uninit()),
        done: AtomicBool::new(false),
        owner: 0,
    };
    Worker::current(|worker| {
        let Some(worker) = worker else {
            // SAFETY: there is no job, and nothing else takes the closure.
            return join_alone(a, || unsafe { half.take_work() }());
        };
        half.owner = worker.station.index;
        let (first, popped) = while_lending(|| {
            worker.outside_frames(|| {
                // SAFETY: the job is popped or waited for below, and nothing unwinds until then.
                worker.fork(unsafe { Job::borrowing(Stealable(NonNull::from(&half))) });
                let first = catch(a);
                // By INV(nested) of `fork.rs`, it is this call's job or nothing.
                let popped = worker.deques.forks.pop().map(Job::forget).is_some();
                if !popped {
                    await_thief(worker, key_of(&half), &half.done);
                }
                (first, popped)
            })
        });
        both(first, || {
            if popped {
                // SAFETY: this thread holds the job (INV(half)).
                return unsafe { half.take_work() }();
            }
            // SAFETY: the thief wrote it before it set `done`.
            let second = half.outcome.with(|outcome| unsafe { (*outcome).assume_init_read() });
            second.unwrap_or_else(|payload| resume_unwind(payload))
        })
    })
}

#[inline(never)]
fn join_alone<RA, RB>(a: impl FnOnce() -> RA, b: impl FnOnce() -> RB) -> (RA, RB) {
    both(catch(a), b)
}

/// Calls `second` whatever became of the first closure.
#[inline(always)]
fn both<RA, RB>(first: Result<RA, Payload>, second: impl FnOnce() -> RB) -> (RA, RB) {
    match first {
        Ok(first) => (first, second()),
        Err(payload) => {
            quietly(|| drop(second()));
            resume_unwind(payload)
        }
    }
}

#[cold]
fn await_thief(worker: &Worker<'_>, key: usize, done: &AtomicBool) {
    // ORDER(half): Acquire, from the Release in `Stealable::run`; carries the outcome.
    let next = || if done.load(Acquire) { Some(None) } else { worker.steal_for(key).map(Some) };
    while let Some(job) = wait_for(&worker.station.bell, next) {
        job.run(worker);
    }
}

/// The second closure, on its owner's stack.
struct Half<B, R> {
    work: UnsafeCell<ManuallyDrop<B>>,
    outcome: UnsafeCell<MaybeUninit<Result<R, Payload>>>,
    done: AtomicBool,
    /// The index of the owner's station.
    owner: usize,
}

impl<B, R> Half<B, R> {
    /// # Safety
    /// The caller holds the job, and calls this once.
    #[inline(always)]
    unsafe fn take_work(&self) -> B {
        // SAFETY: INV(half).
        self.work.with_mut(|work| unsafe { ManuallyDrop::take(&mut *work) })
    }
}

struct Stealable<B, R>(NonNull<Half<B, R>>);

// SAFETY: it gives its one holder a `B`, and takes an `R` back.
unsafe impl<B: Send, R: Send> Send for Stealable<B, R> {}

impl<B: FnOnce() -> R + Send, R: Send> Work for Stealable<B, R> {
    const IS_FORK: bool = true;

    fn run(self, worker: &Worker<'_>) {
        reached("half stolen");
        // SAFETY: INV(half). It is not used after the store to `done`.
        let half = unsafe { self.0.as_ref() };
        let bell = &worker.pool.stations.get(half.owner).bell;
        // SAFETY: this thread holds the job.
        let second = worker.serve(key_of(half), bell, || catch(unsafe { half.take_work() }));
        // SAFETY: INV(half).
        half.outcome.with_mut(|outcome| unsafe { outcome.write(MaybeUninit::new(second)) });
        // ORDER(half): Release, to the Acquire in `await_thief`.
        half.done.store(true, Release);
        ring(bell);
    }
}
