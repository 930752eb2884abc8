//! Workloads that move 32 items at a time, by batch calls or by single ones.
//!
//! Work, where there is any, follows each 32 items on both sides, so that both do the same amount.

use crate::workloads::item::{Item, Work, checksum};
use crate::workloads::queue::Queue;
use crate::workloads::spec::{Shape, Spec};
use crate::workloads::team::{Padded, Retry, share, together};
use std::ops::Range;
use std::time::Duration;

const BATCH: u64 = 32;

/// A queue with calls that move many items.
pub trait Batches: Queue {
    /// Moves as many items as fit from the front of `items`.
    fn push_batch(sender: &mut Self::Sender<'_>, items: &mut Vec<Self::Item>);

    /// Appends up to `max` items.
    fn pop_batch(receiver: &mut Self::Receiver<'_>, items: &mut Vec<Self::Item>, max: usize);
}

/// The batch workloads for a queue of this capacity.
pub fn specs(capacity: Option<usize>) -> Vec<Spec> {
    use Shape::*;
    let shapes = [Burst, Stream(1, 1), Stream(1, 3), Stream(3, 1), Stream(3, 3), Pairs(2)];
    let mut specs = Vec::from(shapes.map(|shape| Spec::plain(shape, capacity)));
    for shape in [Burst, Stream(1, 1)] {
        let plain = Spec::plain(shape, capacity);
        specs.push(Spec { work: true, ..plain });
        specs.extend([48, 512].map(|bytes| Spec { bytes, ..plain }));
    }
    specs
}

/// Times `items` items through batch calls. Filling and reading the `Vec`s is part of the time.
pub fn in_batches<Q: Batches>(spec: &Spec, items: u64) -> Duration {
    let put = |sender: &mut Q::Sender<'_>, batch: &mut Vec<_>, values: Range<u64>, retry: Retry| {
        batch.extend(
            (0..(values.end - values.start) as usize)
                .map(|offset| <Q::Item as Item>::new(values.start + offset as u64)),
        );
        let mut spent = 0;
        loop {
            let before = batch.len();
            Q::push_batch(sender, batch);
            match batch.len() {
                0 => return,
                left if left == before => retry.wait(&mut spent),
                _ => spent = 0,
            }
        }
    };
    let take = |receiver: &mut Q::Receiver<'_>, batch: &mut Vec<_>, count: u64, retry: Retry| {
        let mut spent = 0;
        while batch.len() < count as usize {
            let before = batch.len();
            Q::pop_batch(receiver, batch, count as usize - before);
            if batch.len() == before { retry.wait(&mut spent) } else { spent = 0 }
        }
        let sum = batch.iter().map(Item::sum).fold(0, u64::wrapping_add);
        batch.clear();
        sum
    };
    run::<Q>(spec, items, put, take)
}

/// Times the same traffic an item at a time, with no `Vec` in between.
pub fn singly<Q: Queue>(spec: &Spec, items: u64) -> Duration {
    run::<Q>(
        spec,
        items,
        |sender, _, values, retry| values.for_each(|value| Q::send(sender, value, retry)),
        |receiver, _, count, retry| {
            (0..count).fold(0, |sum: u64, _| sum.wrapping_add(Q::recv(receiver, retry)))
        },
    )
}

fn run<Q: Queue>(
    spec: &Spec,
    items: u64,
    put: impl Fn(&mut Q::Sender<'_>, &mut Vec<Q::Item>, Range<u64>, Retry) + Sync,
    take: impl Fn(&mut Q::Receiver<'_>, &mut Vec<Q::Item>, u64, Retry) -> u64 + Sync,
) -> Duration {
    // The first `producers` threads push and the last `consumers` pop, `turn` items at a go.
    let (threads, producers, consumers, turn) = match spec.shape {
        Shape::Burst => (1, 1, 1, spec.capacity.unwrap_or(1024) as u64),
        Shape::Pairs(threads) => (threads, threads, threads, BATCH),
        Shape::Stream(producers, consumers) => (producers + consumers, producers, consumers, items),
        other => panic!("{other:?} has no batch form"),
    };
    let queue = Padded(Q::new(spec.capacity));
    together(threads, checksum::<Q::Item>(items), &|seat| {
        let as_consumer = seat.index.checked_sub(threads - consumers);
        let mut pushing = (seat.index < producers)
            .then(|| (queue.0.sender(), share(items, seat.index, producers)));
        let mut popping = as_consumer.map(|at| (queue.0.receiver(), share(items, at, consumers)));
        let mut batch = Vec::with_capacity(BATCH as usize);
        let (mut work, mut sum, retry) = (Work::new(spec.work), 0u64, seat.retry);
        seat.start();
        for _ in 0..items.div_ceil(producers.min(consumers) as u64).div_ceil(turn) {
            if let Some((sender, left)) = &mut pushing {
                for values in batches(left, turn) {
                    put(sender, &mut batch, values, retry);
                    work.run();
                }
            }
            if let Some((receiver, left)) = &mut popping {
                for values in batches(left, turn) {
                    let count = values.end - values.start;
                    sum = sum.wrapping_add(take(receiver, &mut batch, count, retry));
                    work.run();
                }
            }
        }
        seat.stop();
        sum
    })
}

/// Takes up to `turn` values off the front of `left`, in batches.
#[inline]
fn batches(left: &mut Range<u64>, turn: u64) -> impl Iterator<Item = Range<u64>> + use<> {
    let (start, end) = (left.start, left.end.min(left.start + turn));
    left.start = end;
    (start..end).step_by(BATCH as usize).map(move |first| first..end.min(first + BATCH))
}
