//! The rivals of the channel families, compiled apart from `latchless`.
//!
//! Each function is `#[inline(never)]`, or its subjects could be compiled again in every caller.

mod adapters;
pub mod calls;
pub mod tasks;

use adapters::*;
use harness::workloads::channel::CondvarQueue;
use harness::workloads::spec::{Shape, Spec};
use harness::{Subject, queue_subject};

/// crossfire's bounded and unbounded channels have different types, and it has no rendezvous.
macro_rules! crossfire {
    ($list:ident, $array:ident, $run:path) => {
        Subject::new("crossfire", |spec: &Spec, items| {
            use $run as run;
            crossfire::detect_backoff_cfg();
            match (spec.capacity, spec.bytes) {
                (None, 8) => run::<$list<u64>>(spec, items),
                (None, 48) => run::<$list<[u64; 6]>>(spec, items),
                (None, _) => run::<$list<[u64; 64]>>(spec, items),
                (_, 8) => run::<$array<u64>>(spec, items),
                (_, 48) => run::<$array<[u64; 6]>>(spec, items),
                (_, _) => run::<$array<[u64; 64]>>(spec, items),
            }
        })
        .only(has_room)
    };
}

fn has_room(spec: &Spec) -> bool {
    spec.capacity != Some(0)
}

/// The rivals between threads.
#[inline(never)]
pub fn blocking() -> Vec<Subject<Spec>> {
    vec![
        queue_subject!("crossbeam", Crossbeam),
        queue_subject!("kanal", Kanal),
        crossfire!(CrossfireList, CrossfireArray, harness::workloads::shapes::run),
        queue_subject!("flume", Flume),
        queue_subject!("std mutex", CondvarQueue).only(has_room),
    ]
}

/// The rivals between tasks.
#[inline(never)]
pub fn asynchronous() -> Vec<Subject<Spec>> {
    let one_consumer = |spec: &Spec| has_room(spec) && !matches!(spec.shape, Shape::Stream(_, 2..));
    vec![
        queue_subject!("async-channel", AsyncChannel, tasks::run).only(has_room),
        queue_subject!("flume", FlumeTasks, tasks::run),
        queue_subject!("kanal", KanalTasks, tasks::run),
        queue_subject!("tokio", Tokio, tasks::run).only(one_consumer),
        crossfire!(CrossfireListTasks, CrossfireArrayTasks, tasks::run),
    ]
}

/// crossbeam's channel in the calls that have no target.
#[inline(never)]
pub fn other_calls() -> Subject<calls::Call> {
    crate::channel_calls!(
        "crossbeam",
        crossbeam_channel,
        send_batch: |sender, batch| batch.drain(..).for_each(|n| sender.send(n).unwrap()),
        recv_batch: |receiver, batch, max| {
            batch.push(receiver.recv().unwrap());
            batch.extend(receiver.try_iter().take(max - 1));
        },
    )
}
