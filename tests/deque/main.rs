//! The work-stealing deque and the injector, through their public API.

#[path = "../common/mod.rs"]
mod common;

mod api;
mod items;
mod memory;
mod model;
mod stress;

use std::iter;

use latchless::deque::{Steal, Stealer, Worker};

#[global_allocator]
static HEAP: common::heap::Counting = common::heap::Counting;

/// A worker of each flavour.
fn workers<T>() -> [Worker<T>; 2] {
    [Worker::new_lifo(), Worker::new_fifo()]
}

fn drain<T>(worker: &Worker<T>) -> impl Iterator<Item = T> {
    iter::from_fn(|| worker.pop())
}

/// Makes one of the five steal calls, picked by `turn`.
fn steal_somehow<T>(stealer: &Stealer<T>, dest: &Worker<T>, turn: usize) -> Steal<Option<T>> {
    fn wrap<A, B>(outcome: Steal<A>, f: impl FnOnce(A) -> B) -> Steal<B> {
        match outcome {
            Steal::Success(stolen) => Steal::Success(f(stolen)),
            Steal::Empty => Steal::Empty,
            Steal::Retry => Steal::Retry,
        }
    }
    let limit = 1 + turn % 97;
    match turn % 5 {
        0 => wrap(stealer.steal(), Some),
        1 => wrap(stealer.steal_batch(dest), |()| None),
        2 => wrap(stealer.steal_batch_with_limit(dest, limit), |()| None),
        3 => wrap(stealer.steal_batch_and_pop(dest), Some),
        _ => wrap(stealer.steal_batch_with_limit_and_pop(dest, limit), Some),
    }
}
