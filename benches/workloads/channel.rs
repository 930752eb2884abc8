//! Channels as the queue workloads see them, and the baseline: a mutex and two condition variables.

use super::item::Item;
use super::queue::Queue;
use super::team::Retry;
use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard};

/// Declares `$name<T>`, a [`Queue`] that waits with the channel's own `send` and `recv`.
#[macro_export]
macro_rules! channel_queue {
    (
        $(#[$doc:meta])*
        $name:ident($sender:ty, $receiver:ty),
        new: |$capacity:pat_param| $new:expr $(,)?
    ) => {
        $crate::channel_queue! {
            $(#[$doc])*
            $name($sender, $receiver),
            new: |$capacity| $new,
            try_send: |sender, item| sender.try_send(item).is_ok(),
            try_recv: |receiver| receiver.try_recv().ok(),
        }
    };
    (
        $(#[$doc:meta])*
        $name:ident($sender:ty, $receiver:ty),
        new: |$capacity:pat_param| $new:expr,
        try_send: |$sending:ident, $item:ident| $try_send:expr,
        try_recv: |$receiving:ident| $try_recv:expr $(,)?
    ) => {
        $(#[$doc])*
        pub struct $name<T: $crate::workloads::item::Item>(pub $sender, pub $receiver);

        impl<T: $crate::workloads::item::Item> $crate::workloads::queue::Queue for $name<T> {
            type Item = T;
            type Sender<'a> = $sender;
            type Receiver<'a> = $receiver;

            fn new($capacity: Option<usize>) -> Self {
                let (sender, receiver) = $new;
                Self(sender, receiver)
            }

            fn sender(&self) -> $sender {
                self.0.clone()
            }

            fn receiver(&self) -> $receiver {
                self.1.clone()
            }

            #[inline(always)]
            fn try_send($sending: &mut $sender, $item: T) -> bool {
                $try_send
            }

            #[inline(always)]
            fn try_recv($receiving: &mut $receiver) -> Option<T> {
                $try_recv
            }

            #[inline(always)]
            fn send(sender: &mut $sender, value: u64, _: $crate::workloads::team::Retry) {
                assert!(sender.send(T::new(value)).is_ok(), "the channel closed");
            }

            #[inline(always)]
            fn recv(receiver: &mut $receiver, _: $crate::workloads::team::Retry) -> u64 {
                receiver.recv().expect("the channel is open").sum()
            }
        }
    };
}

/// A blocking queue. It counts its sleepers, so that a call with none makes no system call.
pub struct CondvarQueue<T> {
    state: Mutex<State<T>>,
    changed: [Condvar; 2],
    capacity: usize,
}

/// Indices of the two things to wait for.
const ROOM: usize = 0;
const ITEM: usize = 1;

struct State<T> {
    items: VecDeque<T>,
    asleep: [usize; 2],
}

impl<T> CondvarQueue<T> {
    #[inline(always)]
    fn has(&self, state: &State<T>, what: usize) -> bool {
        if what == ROOM { state.items.len() < self.capacity } else { !state.items.is_empty() }
    }

    /// Locks the queue once it has `what`, or gives up at once unless `wait`.
    #[inline(always)]
    fn lock_with(&self, what: usize, wait: bool) -> Option<MutexGuard<'_, State<T>>> {
        let mut state = self.state.lock().unwrap();
        while !self.has(&state, what) {
            if !wait {
                return None;
            }
            state.asleep[what] += 1;
            state = self.changed[what].wait(state).unwrap();
            state.asleep[what] -= 1;
        }
        Some(state)
    }

    #[inline(always)]
    fn announce(&self, state: MutexGuard<'_, State<T>>, what: usize) {
        let asleep = state.asleep[what];
        drop(state);
        if asleep > 0 {
            self.changed[what].notify_one();
        }
    }

    #[inline(always)]
    fn push(&self, item: T, wait: bool) -> bool {
        let Some(mut state) = self.lock_with(ROOM, wait) else { return false };
        state.items.push_back(item);
        self.announce(state, ITEM);
        true
    }

    #[inline(always)]
    fn pop(&self, wait: bool) -> Option<T> {
        let mut state = self.lock_with(ITEM, wait)?;
        let item = state.items.pop_front();
        self.announce(state, ROOM);
        item
    }
}

impl<T: Item> Queue for CondvarQueue<T> {
    type Item = T;
    type Sender<'a> = &'a Self;
    type Receiver<'a> = &'a Self;

    fn new(capacity: Option<usize>) -> Self {
        let items = VecDeque::with_capacity(capacity.unwrap_or(0));
        Self {
            state: Mutex::new(State { items, asleep: [0; 2] }),
            changed: Default::default(),
            capacity: capacity.unwrap_or(usize::MAX),
        }
    }

    fn sender(&self) -> &Self {
        self
    }

    fn receiver(&self) -> &Self {
        self
    }

    #[inline(always)]
    fn try_send(queue: &mut &Self, item: T) -> bool {
        queue.push(item, false)
    }

    #[inline(always)]
    fn try_recv(queue: &mut &Self) -> Option<T> {
        queue.pop(false)
    }

    #[inline(always)]
    fn send(queue: &mut &Self, value: u64, _: Retry) {
        queue.push(T::new(value), true);
    }

    #[inline(always)]
    fn recv(queue: &mut &Self, _: Retry) -> u64 {
        queue.pop(true).expect("it waited").sum()
    }
}
