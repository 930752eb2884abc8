//! Call sequences over several threads, on buffered channels, against the queues' model.
//!
//! The first three bytes pick bounded or not, the item type and the capacity. Each pair after them
//! is a step.

#![no_main]

#[path = "../../tests/common/mod.rs"]
mod common;
#[path = "../../tests/queues/model.rs"]
mod model;

use std::mem;
use std::task::Poll;
use std::time::Duration;

use common::queues::{Kind, Queue};
use common::shapes::Shape;
use common::tasks::Task;
use latchless::channel::{self, Receiver, Sender};
use model::{Step, check, decode_capacity};

struct Channel<const BOUNDED: bool>;

struct Ends<T>(Sender<T>, Receiver<T>);

impl<const BOUNDED: bool> Kind for Channel<BOUNDED> {
    const BOUNDED: bool = BOUNDED;
    type Of<T: Send> = Ends<T>;

    fn make<T: Send>(capacity: usize) -> Ends<T> {
        let ends = if BOUNDED { channel::bounded(capacity) } else { channel::unbounded() };
        Ends(ends.0, ends.1)
    }
}

impl<T: Send> Queue<T> for Ends<T> {
    fn push(&self, item: T) -> Result<(), T> {
        self.0.try_send(item).map_err(|error| error.into_inner())
    }

    fn pop(&self) -> Option<T> {
        self.1.try_recv().ok()
    }

    fn is_empty(&self) -> bool {
        self.1.is_empty()
    }

    fn into_items(self) -> impl Iterator<Item = T> {
        self.1.into_iter()
    }

    fn len(&self) -> Option<usize> {
        Some(self.1.len())
    }

    fn is_full(&self) -> Option<bool> {
        Some(self.0.is_full())
    }

    fn force_push(&self, item: T) -> Result<Option<T>, T> {
        self.0.force_send(item).map_err(|error| error.0)
    }

    /// A timed send, from a new handle.
    fn push_mut(&mut self, item: T) -> Result<(), T> {
        self.0 = self.0.clone();
        self.0.send_timeout(item, Duration::ZERO).map_err(|error| error.into_inner())
    }

    /// A future that is dropped if it has to wait, from a new handle.
    fn pop_mut(&mut self) -> Option<T> {
        self.1 = self.1.clone();
        match Task::new(self.1.recv_async()).poll() {
            Poll::Ready(result) => result.ok(),
            Poll::Pending => None,
        }
    }

    /// It offers only what fits, since the call would wait for more room.
    fn push_batch(&self, items: &mut Vec<T>) -> usize {
        let room = self.0.capacity().unwrap_or(usize::MAX) - self.0.len();
        let rest = items.split_off(room.min(items.len()));
        let (count, mut batch) = (items.len(), mem::replace(items, rest));
        assert!(self.0.send_batch(&mut batch).is_ok() && batch.is_empty());
        count
    }

    fn pop_batch(&self, items: &mut Vec<T>, max: usize) -> usize {
        if self.1.is_empty() { 0 } else { self.1.recv_batch(items, max).unwrap() }
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [bounded, shape, capacity, steps @ ..] = input else { return };
    let check = if bounded % 2 == 0 { check::<Channel<true>> } else { check::<Channel<false>> };
    let steps = steps.as_chunks::<2>().0.iter().map(|pair| Step::decode([pair[0], pair[1]]));
    check(Shape::decode(*shape), decode_capacity(*capacity), &Vec::from_iter(steps));
});
