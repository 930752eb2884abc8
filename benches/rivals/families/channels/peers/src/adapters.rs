//! The rival channels, as the workloads see them. Each is its crate's multi-consumer kind, but for
//! tokio, which has none.

use crate::async_ends;
use crate::tasks::Ends;
use crossfire::mpmc::{self, Array, List};
use crossfire::{MAsyncRx, MAsyncTx, MRx, MTx};
use harness::channel_queue;
use harness::workloads::item::Item;
use std::marker::PhantomData;
use tokio::sync::mpsc;

channel_queue! {
    Crossbeam(crossbeam_channel::Sender<T>, crossbeam_channel::Receiver<T>),
    new: |capacity| capacity.map_or_else(crossbeam_channel::unbounded, crossbeam_channel::bounded),
}

channel_queue! {
    Flume(flume::Sender<T>, flume::Receiver<T>),
    new: |capacity| capacity.map_or_else(flume::unbounded, flume::bounded),
}

channel_queue! {
    Kanal(kanal::Sender<T>, kanal::Receiver<T>),
    new: |capacity| capacity.map_or_else(kanal::unbounded, kanal::bounded),
    try_send: |sender, item| sender.try_send(item) == Ok(true),
    try_recv: |receiver| receiver.try_recv().ok().flatten(),
}

channel_queue! {
    CrossfireList(MTx<List<T>>, MRx<List<T>>),
    new: |_| mpmc::unbounded_blocking(),
}

channel_queue! {
    CrossfireArray(MTx<Array<T>>, MRx<Array<T>>),
    new: |capacity| mpmc::bounded_blocking(capacity.expect("a bounded workload")),
}

async_ends! {
    AsyncChannel(async_channel::Sender<T>, async_channel::Receiver<T>),
    new: |capacity| capacity.map_or_else(async_channel::unbounded, async_channel::bounded),
    send: |sender, item| sender.send(item),
    recv: |receiver| receiver.recv(),
}

async_ends! {
    FlumeTasks(flume::Sender<T>, flume::Receiver<T>),
    new: |capacity| capacity.map_or_else(flume::unbounded, flume::bounded),
    send: |sender, item| sender.send_async(item),
    recv: |receiver| receiver.recv_async(),
}

async_ends! {
    KanalTasks(kanal::AsyncSender<T>, kanal::AsyncReceiver<T>),
    new: |capacity| capacity.map_or_else(kanal::unbounded_async, kanal::bounded_async),
    send: |sender, item| sender.send(item),
    recv: |receiver| receiver.recv(),
}

async_ends! {
    CrossfireListTasks(MTx<List<T>>, MAsyncRx<List<T>>),
    new: |_| mpmc::unbounded_async(),
    send: |sender, item| std::future::ready(sender.send(item)),
    recv: |receiver| receiver.recv(),
}

async_ends! {
    CrossfireArrayTasks(MAsyncTx<Array<T>>, MAsyncRx<Array<T>>),
    new: |capacity| mpmc::bounded_async(capacity.expect("a bounded workload")),
    send: |sender, item| sender.send(item),
    recv: |receiver| receiver.recv(),
}

pub struct Tokio<T>(PhantomData<T>);

#[derive(Clone)]
pub enum Either<B, U> {
    Bounded(B),
    Unbounded(U),
}

impl<T: Item> Ends for Tokio<T> {
    type Item = T;
    type Sender = Either<mpsc::Sender<T>, mpsc::UnboundedSender<T>>;
    type Receiver = Either<mpsc::Receiver<T>, mpsc::UnboundedReceiver<T>>;

    fn new(capacity: Option<usize>, receivers: usize) -> (Self::Sender, Vec<Self::Receiver>) {
        assert_eq!(receivers, 1, "it has one consumer");
        match capacity.map(mpsc::channel).ok_or_else(mpsc::unbounded_channel) {
            Ok((sender, receiver)) => (Either::Bounded(sender), vec![Either::Bounded(receiver)]),
            Err((sender, receiver)) => {
                (Either::Unbounded(sender), vec![Either::Unbounded(receiver)])
            }
        }
    }

    #[inline(always)]
    async fn send(sender: &mut Self::Sender, value: u64) {
        let sent = match sender {
            Either::Bounded(sender) => sender.send(T::new(value)).await,
            Either::Unbounded(sender) => sender.send(T::new(value)),
        };
        assert!(sent.is_ok(), "the channel closed");
    }

    #[inline(always)]
    async fn recv(receiver: &mut Self::Receiver) -> u64 {
        let item = match receiver {
            Either::Bounded(receiver) => receiver.recv().await,
            Either::Unbounded(receiver) => receiver.recv().await,
        };
        item.expect("the channel is open").sum()
    }
}
