//! The queue workloads with tokio tasks in place of threads.

use harness::workloads::item::{Item, Work, checksum};
use harness::workloads::spec::{CAPACITIES, Shape, Spec};
use harness::workloads::team::{cores, pin, share};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinSet;

/// A channel that tasks await.
pub trait Ends: 'static {
    /// What it carries.
    type Item: Item;
    /// A task's handle for sending.
    type Sender: Clone + Send + 'static;
    /// A task's handle for receiving.
    type Receiver: Send + 'static;

    /// An empty channel with this many receivers; `None` asks for an unbounded one.
    fn new(capacity: Option<usize>, receivers: usize) -> (Self::Sender, Vec<Self::Receiver>);

    /// Sends `Item::new(value)`.
    fn send(sender: &mut Self::Sender, value: u64) -> impl Future<Output = ()> + Send;

    /// Receives an item, and returns its [`Item::sum`].
    fn recv(receiver: &mut Self::Receiver) -> impl Future<Output = u64> + Send;
}

/// Declares `$name<T>`, the [`Ends`] of a channel whose receiver can be cloned.
#[macro_export]
macro_rules! async_ends {
    (
        $name:ident($sender:ty, $receiver:ty),
        new: |$capacity:pat_param| $new:expr,
        send: |$sending:ident, $item:ident| $send:expr,
        recv: |$receiving:ident| $recv:expr $(,)?
    ) => {
        pub struct $name<T>(std::marker::PhantomData<T>);

        impl<T: harness::workloads::item::Item> $crate::tasks::Ends for $name<T> {
            type Item = T;
            type Sender = $sender;
            type Receiver = $receiver;

            fn new($capacity: Option<usize>, receivers: usize) -> ($sender, Vec<$receiver>) {
                let (sender, receiver) = $new;
                (sender, vec![receiver; receivers])
            }

            #[inline(always)]
            async fn send($sending: &mut $sender, value: u64) {
                let $item = T::new(value);
                assert!($send.await.is_ok(), "the channel closed");
            }

            #[inline(always)]
            async fn recv($receiving: &mut $receiver) -> u64 {
                $recv.await.expect("the channel is open").sum()
            }
        }
    };
}

/// Each shape at each capacity, on a worker for each core and on a runtime of one thread.
pub fn workloads() -> Vec<Spec> {
    use Shape::*;
    let many = cores().max(8);
    let shapes = [Burst, Stream(1, 1), Stream(3, 1), Stream(1, 3), Stream(many, many), PingPong];
    let capacities = [None, Some(CAPACITIES[0]), Some(CAPACITIES[1])];
    let mut specs = Vec::new();
    for (turn, shape) in shapes.into_iter().enumerate() {
        for (side, capacity) in capacities.into_iter().enumerate() {
            let plain = Spec::plain(shape, capacity);
            specs.push(Spec { one_core: true, ..plain });
            specs.extend((shape != Burst).then_some(plain));
            // Work and the larger sizes take turns, so that each meets every capacity.
            let (bytes, work) = [(8, true), (48, true), (512, false)][(turn + side) % 3];
            specs.push(Spec { bytes, work, ..plain });
        }
    }
    specs
}

/// Its threads are pinned. The one that calls `block_on` only spawns and joins.
fn runtime(spec: &Spec) -> Runtime {
    if spec.one_core {
        return Builder::new_current_thread().build().expect("a runtime");
    }
    let started = AtomicUsize::new(0);
    Builder::new_multi_thread()
        .worker_threads(cores())
        .on_thread_start(move || pin(started.fetch_add(1, Relaxed)))
        .build()
        .expect("a runtime")
}

/// Times `items` items through a new `C`, from the first task's spawning to the last one's end.
pub fn run<C: Ends>(spec: &Spec, items: u64) -> Duration {
    let (runtime, mut tasks, work) = (runtime(spec), JoinSet::new(), Work::new(spec.work));
    let consumers = if let Shape::Stream(_, consumers) = spec.shape { consumers } else { 1 };
    let (sender, mut receivers) = C::new(spec.capacity, consumers);
    let (back, mut returns) = C::new(spec.capacity, 1);
    let _inside = runtime.enter();
    let start = Instant::now();
    match spec.shape {
        Shape::Burst => {
            let burst = spec.capacity.map_or(1000, |capacity| capacity.min(1000)) as u64;
            tasks.spawn(bursts::<C>(sender.clone(), receivers.remove(0), items, burst, work));
        }
        Shape::Stream(producers, _) => {
            for (index, receiver) in receivers.into_iter().enumerate() {
                tasks.spawn(consume::<C>(receiver, share(items, index, consumers).count(), work));
            }
            for index in 0..producers {
                tasks.spawn(produce::<C>(sender.clone(), share(items, index, producers), work));
            }
        }
        Shape::PingPong => {
            tasks.spawn(volley::<C>(sender.clone(), returns.remove(0), 0, items, work));
            tasks.spawn(volley::<C>(back.clone(), receivers.remove(0), 1, items, work));
        }
        other => panic!("{other:?} is no shape for tasks"),
    }
    let ended = runtime.block_on(tasks.join_all());
    let elapsed = start.elapsed();
    let sum = ended.iter().fold(0u64, |sum, ended| sum.wrapping_add(ended.0));
    assert!(sum == checksum::<C::Item>(items), "wrong checksum: an item was lost, doubled or torn");
    elapsed
}

/// A task's share of the checksum, and its receiver, so that dropping a channel is not timed.
type Ended<C> = (u64, Option<<C as Ends>::Receiver>);

async fn bursts<C: Ends>(
    mut sender: C::Sender,
    mut receiver: C::Receiver,
    items: u64,
    burst: u64,
    mut work: Work,
) -> Ended<C> {
    let mut sum = 0u64;
    for first in (1..=items).step_by(burst as usize) {
        let values = first..(first + burst).min(items + 1);
        for value in values.clone() {
            C::send(&mut sender, value).await;
            work.run();
        }
        for _ in values {
            sum = sum.wrapping_add(C::recv(&mut receiver).await);
            work.run();
        }
    }
    (sum, Some(receiver))
}

async fn produce<C: Ends>(
    mut sender: C::Sender,
    values: std::ops::Range<u64>,
    mut work: Work,
) -> Ended<C> {
    for value in values {
        C::send(&mut sender, value).await;
        work.run();
    }
    (0, None)
}

async fn consume<C: Ends>(mut receiver: C::Receiver, count: usize, mut work: Work) -> Ended<C> {
    let mut sum = 0u64;
    for _ in 0..count {
        sum = sum.wrapping_add(C::recv(&mut receiver).await);
        work.run();
    }
    (sum, Some(receiver))
}

/// An item is one leg of the trip: side 0 sends the odd values and side 1 the even ones.
async fn volley<C: Ends>(
    mut sender: C::Sender,
    mut receiver: C::Receiver,
    side: u64,
    items: u64,
    mut work: Work,
) -> Ended<C> {
    let mut sum = 0u64;
    for leg in 0..items {
        if leg % 2 == side {
            C::send(&mut sender, leg + 1).await;
        } else {
            sum = sum.wrapping_add(C::recv(&mut receiver).await);
        }
        work.run();
    }
    (sum, Some(receiver))
}
