//! One interface over every queue type, so that each test is written once.

use std::marker::PhantomData;
use std::sync::Mutex;
use std::{iter, mem};

use latchless::queue::spsc::{self, Consumer, Producer};
use latchless::queue::{ArrayQueue, MsQueue, SegQueue};
use latchless::reclaim::{self, Reclaim};

/// A queue type, whatever its items.
pub trait Kind: 'static {
    const BOUNDED: bool;
    type Of<T: Send>: Queue<T>;

    /// An unbounded kind ignores the capacity.
    fn make<T: Send>(capacity: usize) -> Self::Of<T>;

    /// How many items `make(capacity)` can hold.
    fn limit(capacity: usize) -> usize {
        if Self::BOUNDED { capacity } else { usize::MAX }
    }
}

/// A type that lacks a call gets it an item at a time, or else answers `None`.
pub trait Queue<T>: Send + Sync + Sized {
    fn push(&self, item: T) -> Result<(), T>;
    fn pop(&self) -> Option<T>;
    fn is_empty(&self) -> bool;
    fn into_items(self) -> impl Iterator<Item = T>;

    fn len(&self) -> Option<usize> {
        None
    }

    fn is_full(&self) -> Option<bool> {
        None
    }

    /// `Ok` holds the displaced item. A type that cannot displace does a plain push.
    fn force_push(&self, item: T) -> Result<Option<T>, T> {
        self.push(item).map(|()| None)
    }

    fn push_mut(&mut self, item: T) -> Result<(), T> {
        self.push(item)
    }

    fn pop_mut(&mut self) -> Option<T> {
        self.pop()
    }

    fn push_batch(&self, items: &mut Vec<T>) -> usize {
        let offered = items.len();
        let mut rest = mem::take(items).into_iter();
        items.extend(rest.find_map(|item| self.push(item).err()));
        items.extend(rest);
        offered - items.len()
    }

    fn pop_batch(&self, items: &mut Vec<T>, max: usize) -> usize {
        let before = items.len();
        items.extend(self.drain().take(max));
        items.len() - before
    }

    /// Pushes an item that must fit.
    #[track_caller]
    fn put(&self, item: T) {
        assert!(self.push(item).is_ok(), "a queue with room refused an item");
    }

    /// Pops until the first `None`.
    fn drain(&self) -> impl Iterator<Item = T> {
        iter::from_fn(|| self.pop())
    }
}

/// The calls that `SegQueue` and `ArrayQueue` spell alike.
macro_rules! segment_queue_calls {
    ($queue:ident) => {
        fn pop(&self) -> Option<T> {
            $queue::pop(self)
        }

        fn is_empty(&self) -> bool {
            $queue::is_empty(self)
        }

        fn into_items(self) -> impl Iterator<Item = T> {
            self.into_iter()
        }

        fn len(&self) -> Option<usize> {
            Some($queue::len(self))
        }

        fn pop_mut(&mut self) -> Option<T> {
            $queue::pop_mut(self)
        }

        fn push_batch(&self, items: &mut Vec<T>) -> usize {
            $queue::push_batch(self, items)
        }

        fn pop_batch(&self, items: &mut Vec<T>, max: usize) -> usize {
            $queue::pop_batch(self, items, max)
        }
    };
}

pub struct Seg;

impl Kind for Seg {
    const BOUNDED: bool = false;
    type Of<T: Send> = SegQueue<T>;

    fn make<T: Send>(_: usize) -> SegQueue<T> {
        SegQueue::new()
    }
}

impl<T: Send> Queue<T> for SegQueue<T> {
    segment_queue_calls!(SegQueue);

    fn push(&self, item: T) -> Result<(), T> {
        SegQueue::push(self, item);
        Ok(())
    }

    fn push_mut(&mut self, item: T) -> Result<(), T> {
        SegQueue::push_mut(self, item);
        Ok(())
    }
}

pub struct Array;

impl Kind for Array {
    const BOUNDED: bool = true;
    type Of<T: Send> = ArrayQueue<T>;

    fn make<T: Send>(capacity: usize) -> ArrayQueue<T> {
        ArrayQueue::new(capacity)
    }
}

impl<T: Send> Queue<T> for ArrayQueue<T> {
    segment_queue_calls!(ArrayQueue);

    fn push(&self, item: T) -> Result<(), T> {
        ArrayQueue::push(self, item)
    }

    fn push_mut(&mut self, item: T) -> Result<(), T> {
        ArrayQueue::push_mut(self, item)
    }

    fn is_full(&self) -> Option<bool> {
        Some(ArrayQueue::is_full(self))
    }

    fn force_push(&self, item: T) -> Result<Option<T>, T> {
        Ok(ArrayQueue::force_push(self, item))
    }
}

pub struct Ms<R>(PhantomData<R>);
pub type MsEpoch = Ms<reclaim::Epoch>;
pub type MsHazard = Ms<reclaim::Hazard>;
pub type MsTagged = Ms<reclaim::Tagged>;

impl<R: Reclaim + 'static> Kind for Ms<R> {
    const BOUNDED: bool = false;
    type Of<T: Send> = MsQueue<T, R>;

    fn make<T: Send>(_: usize) -> MsQueue<T, R> {
        MsQueue::default()
    }
}

impl<T: Send, R: Reclaim> Queue<T> for MsQueue<T, R> {
    fn push(&self, item: T) -> Result<(), T> {
        MsQueue::push(self, item);
        Ok(())
    }

    fn pop(&self) -> Option<T> {
        MsQueue::pop(self)
    }

    fn is_empty(&self) -> bool {
        MsQueue::is_empty(self)
    }

    fn into_items(self) -> impl Iterator<Item = T> {
        self.into_iter()
    }
}

pub struct Ring;

/// A ring with a lock on each end. The locks order nothing between a producer and a consumer.
pub struct RingEnds<T>(Mutex<Producer<T>>, Mutex<Consumer<T>>);

impl Kind for Ring {
    const BOUNDED: bool = true;
    type Of<T: Send> = RingEnds<T>;

    fn make<T: Send>(capacity: usize) -> RingEnds<T> {
        let (producer, consumer) = spsc::ring(capacity);
        RingEnds(producer.into(), consumer.into())
    }
}

impl<T: Send> Queue<T> for RingEnds<T> {
    fn push(&self, item: T) -> Result<(), T> {
        self.0.lock().unwrap().push(item)
    }

    fn pop(&self) -> Option<T> {
        self.1.lock().unwrap().pop()
    }

    fn is_empty(&self) -> bool {
        self.1.lock().unwrap().peek().is_none()
    }

    fn into_items(self) -> impl Iterator<Item = T> {
        let mut consumer = self.1.into_inner().unwrap();
        iter::from_fn(move || consumer.pop())
    }

    fn len(&self) -> Option<usize> {
        Some(self.1.lock().unwrap().len())
    }

    fn is_full(&self) -> Option<bool> {
        let producer = self.0.lock().unwrap();
        Some(producer.len() == producer.capacity())
    }

    fn push_batch(&self, items: &mut Vec<T>) -> usize {
        self.0.lock().unwrap().push_batch(items)
    }

    fn pop_batch(&self, items: &mut Vec<T>, max: usize) -> usize {
        self.1.lock().unwrap().pop_batch(items, max)
    }
}
