//! The calls and conditions that have no target, written once for both crates' queues.

use harness::Workload;
use harness::workloads::spec::{Shape, Spec};
use harness::workloads::team::together;
use std::hint::black_box;
use std::time::Duration;

/// How many items the whole-queue workloads hold, and the capacity of their `ArrayQueue`s.
pub const FILL: u64 = 1000;

/// One workload. A capacity of `None` means `SegQueue`.
#[derive(Clone, Copy, Debug)]
pub enum Call {
    /// A call on one thread, on a queue of this capacity.
    Alone(Op, Option<usize>),
    /// Pushes and pops in unusual conditions.
    Traffic(Spec),
    /// `force_push` on a full queue, from this many threads.
    ForcePush(usize),
}

/// What both kinds of queue can do on one thread.
#[derive(Clone, Copy, Debug)]
pub enum Op {
    NewDrop,
    NewPushDrop,
    Len,
    IsEmpty,
    PopEmpty,
    IntoIter,
    FillDrop,
    PushPopMut,
}

/// The whole set.
pub fn workloads() -> Vec<Workload<Call>> {
    let mut all = Vec::new();
    for (queue, capacity) in [("SegQueue", None), ("ArrayQueue", Some(FILL as usize))] {
        let mut add = |name: &str, items, call| {
            all.push(Workload::new(format!("{queue} {name}"), items, call));
        };
        for (name, items, op) in [
            ("new, drop", 50_000, Op::NewDrop),
            ("new, push, drop", 50_000, Op::NewPushDrop),
            ("len", 1_000_000, Op::Len),
            ("is_empty", 1_000_000, Op::IsEmpty),
            ("pop on empty", 1_000_000, Op::PopEmpty),
            ("fill, into_iter", 300_000, Op::IntoIter),
            ("fill, drop", 300_000, Op::FillDrop),
            ("push_mut, pop_mut", 500_000, Op::PushPopMut),
        ] {
            add(name, items, Call::Alone(op, capacity));
        }
        let plain = |shape| Spec::plain(shape, capacity);
        let mut specs = vec![
            Spec::plain(Shape::Round(10_000), capacity.map(|_| 4)),
            plain(Shape::Stream(32, 32)),
            plain(Shape::Pairs(64)),
            Spec { one_core: true, ..plain(Shape::Stream(1, 1)) },
            Spec { one_core: true, ..plain(Shape::Stream(3, 3)) },
        ];
        if capacity.is_some() {
            let shapes = [Shape::Burst, Shape::Stream(1, 1), Shape::Stream(3, 3)];
            specs.extend(shapes.map(|shape| Spec::plain(shape, Some(1))));
            add("new, drop cap4", 50_000, Call::Alone(Op::NewDrop, Some(4)));
            add("force_push, 1 thread", 300_000, Call::ForcePush(1));
            add("force_push, 2 threads", 300_000, Call::ForcePush(2));
        }
        specs
            .into_iter()
            .for_each(|spec| add(&spec.to_string(), spec.items(), Call::Traffic(spec)));
    }
    all
}

/// Times `times` calls, whose results must add up to `expected` each.
#[inline(always)]
pub fn repeat<S>(
    times: u64,
    expected: u64,
    set_up: impl Fn() -> S + Sync,
    call: impl Fn(&mut S) -> u64 + Sync,
) -> Duration {
    together(1, times * expected, &|seat| {
        let mut state = set_up();
        seat.start();
        let sum = (0..times).map(|_| call(black_box(&mut state))).sum();
        seat.stop();
        sum
    })
}

/// Times an [`Op`] on the queues that `$new` makes.
#[macro_export]
macro_rules! time_op {
    ($op:expr, $items:expr, $new:expr) => {{
        use std::hint::black_box;
        use $crate::calls::{FILL, Op, repeat};
        let (items, new): (u64, _) = ($items, $new);
        let holding = |count: u64| {
            let queue = new();
            (0..count).for_each(|value| {
                let _ = black_box(&queue).push(value);
            });
            queue
        };
        let drained = || {
            let queue = holding(1);
            queue.pop();
            queue
        };
        let dropping = |count| {
            drop(black_box(holding(count)));
            0
        };
        // These handle `FILL` items a call, so their time is scaled to the number asked for.
        let (fills, fill_sum) = (items.div_ceil(FILL), (0..FILL).sum());
        let by_item =
            |time: std::time::Duration| time.mul_f64(items as f64 / (fills * FILL) as f64);
        match $op {
            Op::NewDrop => repeat(items, 0, || (), |()| dropping(0)),
            Op::NewPushDrop => repeat(items, 0, || (), |()| dropping(1)),
            Op::Len => repeat(items, FILL, || holding(FILL), |queue| queue.len() as u64),
            Op::IsEmpty => repeat(items, 0, || holding(FILL), |queue| queue.is_empty().into()),
            Op::PopEmpty => repeat(items, 0, drained, |queue| queue.pop().is_some().into()),
            Op::IntoIter => {
                by_item(repeat(fills, fill_sum, || (), |()| holding(FILL).into_iter().sum()))
            }
            Op::FillDrop => by_item(repeat(fills, 0, || (), |()| dropping(FILL))),
            Op::PushPopMut => by_item(repeat(fills, fill_sum, new, |queue| {
                (0..FILL).for_each(|value| {
                    let _ = queue.push_mut(value);
                });
                std::iter::from_fn(|| black_box(&mut *queue).pop_mut()).sum()
            })),
        }
    }};
}

/// The subject for the queues in `$module`, whose adapters are `$seg` and `$array`.
#[macro_export]
macro_rules! calls_subject {
    ($name:expr, $module:ident, $seg:ident, $array:ident) => {
        harness::Subject::new($name, |call: &$crate::calls::Call, items| {
            use harness::workloads::item::checksum;
            use harness::workloads::shapes::run;
            use harness::workloads::team::{share, together};
            use $crate::calls::{Call, FILL};
            use $module::{ArrayQueue, SegQueue};
            match *call {
                Call::Alone(op, None) => $crate::time_op!(op, items, SegQueue::<u64>::new),
                Call::Alone(op, Some(capacity)) => {
                    $crate::time_op!(op, items, || ArrayQueue::<u64>::new(capacity))
                }
                Call::Traffic(spec) if spec.capacity.is_none() => run::<$seg<u64>>(&spec, items),
                Call::Traffic(spec) => run::<$array<u64>>(&spec, items),
                Call::ForcePush(threads) => {
                    let queue = ArrayQueue::new(FILL as usize);
                    while queue.push(0u64).is_ok() {}
                    let finished = std::sync::Barrier::new(threads);
                    together(threads, checksum::<u64>(items), &|seat| {
                        seat.start();
                        let values = share(items, seat.index, threads);
                        let displaced: u64 = values.filter_map(|v| queue.force_push(v)).sum();
                        seat.stop();
                        finished.wait();
                        displaced + std::iter::from_fn(|| queue.pop()).sum::<u64>()
                    })
                }
            }
        })
    };
}
