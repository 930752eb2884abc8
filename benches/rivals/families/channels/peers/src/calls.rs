//! The channels' other calls, for any module with crossbeam-channel's names.

use harness::Workload;

/// Messages in a batch.
pub const BATCH: usize = 32;

/// What is timed, on a channel of this capacity. An item is one of what the name says.
#[derive(Clone, Copy, Debug)]
pub struct Call(pub Kind, pub Option<usize>);

/// The calls.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// A channel is made, carries one message, and is dropped.
    OneShot,
    /// A sender is cloned, and the clone dropped.
    CloneSender,
    /// `try_recv` finds nothing.
    TryRecvEmpty,
    /// One thread sends to another with `send_timeout` and `recv_timeout`.
    Timeouts,
    /// One thread sends to another in batches.
    Batches,
}

/// Each call, on each kind of channel that it suits.
pub fn workloads() -> Vec<Workload<Call>> {
    use Kind::*;
    let mut calls = vec![Call(CloneSender, None), Call(TryRecvEmpty, Some(0))];
    for kind in [OneShot, TryRecvEmpty, Timeouts, Batches] {
        let capacity = if matches!(kind, OneShot) { 1 } else { 1024 };
        calls.extend([Call(kind, None), Call(kind, Some(capacity))]);
    }
    let workload = |call @ Call(kind, capacity)| {
        let capacity = capacity.map_or(String::new(), |capacity| format!(" cap{capacity}"));
        let items = if matches!(kind, OneShot) { 20_000 } else { 500_000 };
        Workload::new(format!("{kind:?}{capacity}"), items, call)
    };
    calls.into_iter().map(workload).collect()
}

/// A [`Subject`](harness::Subject) that makes each [`Call`] on the channels of `$module`.
#[macro_export]
macro_rules! channel_calls {
    (
        $name:expr, $module:ident,
        send_batch: |$sender:ident, $sent:ident| $send_batch:expr,
        recv_batch: |$receiver:ident, $got:ident, $max:ident| $recv_batch:expr $(,)?
    ) => {
        harness::Subject::new($name, |&$crate::calls::Call(kind, capacity), items: u64| {
            use harness::workloads::{item::checksum, team::together};
            use std::hint::black_box;
            use $crate::calls::{BATCH, Kind::*};

            let make = || capacity.map_or_else($module::unbounded::<u64>, $module::bounded);
            let (($sender, $receiver), limit) = (make(), std::time::Duration::from_secs(60));
            let threads = if matches!(kind, Timeouts | Batches) { 2 } else { 1 };
            together(threads, checksum::<u64>(items), &|seat| {
                let (mut values, mut batch) = (1..items + 1, Vec::with_capacity(BATCH));
                seat.start();
                match (kind, seat.index) {
                    (OneShot, _) => values.fold(0, |sum, value| {
                        let (sender, receiver) = black_box(make());
                        sender.send(value).unwrap();
                        sum + receiver.recv().unwrap()
                    }),
                    (CloneSender, _) => values.inspect(|_| drop(black_box($sender.clone()))).sum(),
                    (TryRecvEmpty, _) => values.filter(|_| $receiver.try_recv().is_err()).sum(),
                    (Timeouts, 0) => {
                        values.for_each(|value| $sender.send_timeout(value, limit).unwrap());
                        0
                    }
                    (Timeouts, _) => values.map(|_| $receiver.recv_timeout(limit).unwrap()).sum(),
                    (Batches, 0) => {
                        while !values.is_empty() {
                            batch.extend(values.by_ref().take(BATCH));
                            let $sent = &mut batch;
                            $send_batch;
                        }
                        0
                    }
                    (Batches, _) => {
                        let (mut sum, mut left, $max) = (0, items, BATCH);
                        while left > 0 {
                            let $got = &mut batch;
                            $recv_batch;
                            left -= batch.len() as u64;
                            sum += batch.drain(..).sum::<u64>();
                        }
                        sum
                    }
                }
            })
        })
    };
}
