//! How a workload sees a queue or a channel.
//!
//! Adapters mark their methods `#[inline(always)]`, so that the compiler sees the subject's own
//! calls in the workload's loop and inlines them as it would for a user.

use super::item::Item;
use super::team::Retry;

/// A queue that each thread reaches through handles of its own.
pub trait Queue: Sync + Sized {
    /// What it carries.
    type Item: Item;
    /// A thread's handle for pushing.
    type Sender<'a>
    where
        Self: 'a;
    /// A thread's handle for popping.
    type Receiver<'a>
    where
        Self: 'a;

    /// An empty queue; `None` asks for an unbounded one.
    fn new(capacity: Option<usize>) -> Self;

    /// Called on the thread that will push, before the clock starts.
    fn sender(&self) -> Self::Sender<'_>;

    /// Called on the thread that will pop, before the clock starts.
    fn receiver(&self) -> Self::Receiver<'_>;

    /// Pushes without waiting. Returns whether there was room.
    fn try_send(sender: &mut Self::Sender<'_>, item: Self::Item) -> bool;

    /// Pops without waiting.
    fn try_recv(receiver: &mut Self::Receiver<'_>) -> Option<Self::Item>;

    /// Pushes `Item::new(value)`, waiting for room. A channel puts its blocking call here.
    #[inline(always)]
    fn send(sender: &mut Self::Sender<'_>, value: u64, retry: Retry) {
        let mut spent = 0;
        while !Self::try_send(sender, Item::new(value)) {
            retry.wait(&mut spent);
        }
    }

    /// Waits for an item and returns its [`Item::sum`]. A channel puts its blocking call here.
    #[inline(always)]
    fn recv(receiver: &mut Self::Receiver<'_>, retry: Retry) -> u64 {
        let mut spent = 0;
        loop {
            match Self::try_recv(receiver) {
                Some(item) => return item.sum(),
                None => retry.wait(&mut spent),
            }
        }
    }
}

/// The short way to be a [`Queue`], for one that all threads use through `&self`.
pub trait Shared: Sync + Sized {
    /// What it carries.
    type Item: Item;

    /// An empty queue; `None` asks for an unbounded one.
    fn new(capacity: Option<usize>) -> Self;

    /// Pushes without waiting. Returns whether there was room.
    fn push(&self, item: Self::Item) -> bool;

    /// Pops without waiting.
    fn pop(&self) -> Option<Self::Item>;
}

impl<Q: Shared> Queue for Q {
    type Item = <Q as Shared>::Item;
    type Sender<'a>
        = &'a Q
    where
        Q: 'a;
    type Receiver<'a>
        = &'a Q
    where
        Q: 'a;

    fn new(capacity: Option<usize>) -> Self {
        <Q as Shared>::new(capacity)
    }

    fn sender(&self) -> &Q {
        self
    }

    fn receiver(&self) -> &Q {
        self
    }

    #[inline(always)]
    fn try_send(queue: &mut &Q, item: Self::Item) -> bool {
        queue.push(item)
    }

    #[inline(always)]
    fn try_recv(queue: &mut &Q) -> Option<Self::Item> {
        queue.pop()
    }
}

/// Declares `$name<T>`, a [`Shared`] wrapper round `$inner`, from its three calls.
#[macro_export]
macro_rules! shared_queue {
    (
        $(#[$doc:meta])*
        $name:ident($inner:ty),
        new: |$capacity:pat_param| $new:expr,
        push: |$pusher:ident, $item:ident| $push:expr,
        pop: |$popper:ident| $pop:expr $(,)?
    ) => {
        $(#[$doc])*
        pub struct $name<T: $crate::workloads::item::Item>(pub $inner);

        impl<T: $crate::workloads::item::Item> $crate::workloads::queue::Shared for $name<T> {
            type Item = T;

            fn new($capacity: Option<usize>) -> Self {
                Self($new)
            }

            #[inline(always)]
            fn push(&self, $item: T) -> bool {
                let $pusher = &self.0;
                $push
            }

            #[inline(always)]
            fn pop(&self) -> Option<T> {
                let $popper = &self.0;
                $pop
            }
        }
    };
}

/// Declares `$name<T>`, a [`Queue`] that gives each end away once.
#[macro_export]
macro_rules! ring_queue {
    (
        $(#[$doc:meta])*
        $name:ident($producer:ty, $consumer:ty),
        new: $new:expr,
        pop: |$popper:ident| $pop:expr $(,)?
    ) => {
        $(#[$doc])*
        pub struct $name<T>(
            std::sync::Mutex<Option<$producer>>,
            std::sync::Mutex<Option<$consumer>>,
        );

        impl<T: $crate::workloads::item::Item> $crate::workloads::queue::Queue for $name<T> {
            type Item = T;
            type Sender<'a> = $producer;
            type Receiver<'a> = $consumer;

            fn new(capacity: Option<usize>) -> Self {
                let (producer, consumer) = $new(capacity.expect("a bounded workload"));
                Self(Some(producer).into(), Some(consumer).into())
            }

            fn sender(&self) -> $producer {
                self.0.lock().unwrap().take().expect("one producer")
            }

            fn receiver(&self) -> $consumer {
                self.1.lock().unwrap().take().expect("one consumer")
            }

            #[inline(always)]
            fn try_send(producer: &mut $producer, item: T) -> bool {
                producer.push(item).is_ok()
            }

            #[inline(always)]
            fn try_recv($popper: &mut $consumer) -> Option<T> {
                $pop
            }
        }
    };
}
