//! The timed loops. Each sends the values `1..=items` and checks the sum of what came out.

use super::item::{Item, Work, checksum};
use super::queue::Queue;
use super::spec::{Shape, Spec};
use super::team::{Padded, share, together_on};
use std::time::Duration;

/// Times `items` items through a new `Q`. Making and dropping the queue are not timed.
pub fn run<Q: Queue>(spec: &Spec, items: u64) -> Duration {
    let fits = |burst: u64| spec.capacity.map_or(burst, |capacity| burst.min(capacity as u64));
    match spec.shape {
        Shape::Burst => bursts::<Q>(spec, items, fits(1000), false),
        Shape::Drain => bursts::<Q>(spec, items, fits(4), true),
        Shape::Round(queues) => round::<Q>(spec, items, queues),
        Shape::Stream(producers, consumers) => stream::<Q>(spec, items, producers, consumers),
        Shape::Pairs(threads) => pairs::<Q>(spec, items, threads),
        Shape::PingPong => ping_pong::<Q>(spec, items),
    }
}

fn bursts<Q: Queue>(spec: &Spec, items: u64, burst: u64, until_empty: bool) -> Duration {
    assert!(burst > 0, "one thread needs room for an item");
    let queue = Padded(Q::new(spec.capacity));
    together_on(1, 1, checksum::<Q::Item>(items), &|seat| {
        let (mut sender, mut receiver) = (queue.0.sender(), queue.0.receiver());
        let (mut work, mut sum, mut sent) = (Work::new(spec.work), 0u64, 0);
        let retry = seat.retry;
        seat.start();
        while sent < items {
            let count = burst.min(items - sent);
            for _ in 0..count {
                sent += 1;
                Q::send(&mut sender, sent, retry);
                work.run();
            }
            for _ in 0..count + u64::from(until_empty) {
                let Some(item) = Q::try_recv(&mut receiver) else { break };
                sum = sum.wrapping_add(item.sum());
                work.run();
            }
        }
        seat.stop();
        sum
    })
}

fn round<Q: Queue>(spec: &Spec, items: u64, queues: usize) -> Duration {
    let queues: Vec<Q> = (0..queues).map(|_| Q::new(spec.capacity)).collect();
    together_on(1, 1, checksum::<Q::Item>(items), &|seat| {
        let mut ends: Vec<_> = queues.iter().map(|q| (q.sender(), q.receiver())).collect();
        let (mut work, mut sum, mut sent) = (Work::new(spec.work), 0u64, 0);
        let retry = seat.retry;
        seat.start();
        while sent < items {
            let count = (items - sent).min(ends.len() as u64) as usize;
            for (sender, _) in &mut ends[..count] {
                sent += 1;
                Q::send(sender, sent, retry);
                work.run();
            }
            for (_, receiver) in &mut ends[..count] {
                sum = sum.wrapping_add(Q::recv(receiver, retry));
                work.run();
            }
        }
        seat.stop();
        sum
    })
}

/// Each consumer takes a fixed share, so that the threads share nothing but the queue.
fn stream<Q: Queue>(spec: &Spec, items: u64, producers: usize, consumers: usize) -> Duration {
    let queue = Padded(Q::new(spec.capacity));
    together_on(spec.cores(), producers + consumers, checksum::<Q::Item>(items), &|seat| {
        let (mut work, mut sum, retry) = (Work::new(spec.work), 0u64, seat.retry);
        if seat.index < producers {
            let mut sender = queue.0.sender();
            seat.start();
            for value in share(items, seat.index, producers) {
                Q::send(&mut sender, value, retry);
                work.run();
            }
            seat.stop();
        } else {
            let mut receiver = queue.0.receiver();
            seat.start();
            for _ in share(items, seat.index - producers, consumers) {
                sum = sum.wrapping_add(Q::recv(&mut receiver, retry));
                work.run();
            }
            seat.stop();
        }
        sum
    })
}

fn pairs<Q: Queue>(spec: &Spec, items: u64, threads: usize) -> Duration {
    let queue = Padded(Q::new(spec.capacity));
    together_on(spec.cores(), threads, checksum::<Q::Item>(items), &|seat| {
        let (mut sender, mut receiver) = (queue.0.sender(), queue.0.receiver());
        let (mut work, mut sum, retry) = (Work::new(spec.work), 0u64, seat.retry);
        seat.start();
        for value in share(items, seat.index, threads) {
            Q::send(&mut sender, value, retry);
            work.run();
            sum = sum.wrapping_add(Q::recv(&mut receiver, retry));
            work.run();
        }
        seat.stop();
        sum
    })
}

/// An item is one leg of the trip: thread 0 sends the odd values and thread 1 the even ones.
fn ping_pong<Q: Queue>(spec: &Spec, items: u64) -> Duration {
    let queues = [Padded(Q::new(spec.capacity)), Padded(Q::new(spec.capacity))];
    together_on(spec.cores(), 2, checksum::<Q::Item>(items), &|seat| {
        let side = seat.index;
        let (mut sender, mut receiver) = (queues[side].0.sender(), queues[1 - side].0.receiver());
        let (mut work, mut sum, retry) = (Work::new(spec.work), 0u64, seat.retry);
        seat.start();
        for leg in 0..items {
            if leg % 2 == side as u64 {
                Q::send(&mut sender, leg + 1, retry);
            } else {
                sum = sum.wrapping_add(Q::recv(&mut receiver, retry));
            }
            work.run();
        }
        seat.stop();
        sum
    })
}
