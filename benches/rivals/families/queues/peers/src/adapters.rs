//! Each rival queue, used in the fastest way that its documentation offers.

use harness::batch::Batches;
use harness::workloads::item::Item;
use harness::{ring_queue, shared_queue};
use std::collections::VecDeque;

shared_queue! {
    CrossbeamSeg(crossbeam_queue::SegQueue<T>),
    new: |_| crossbeam_queue::SegQueue::new(),
    push: |queue, item| {
        queue.push(item);
        true
    },
    pop: |queue| queue.pop(),
}

shared_queue! {
    CrossbeamArray(crossbeam_queue::ArrayQueue<T>),
    new: |capacity| crossbeam_queue::ArrayQueue::new(capacity.expect("a bounded workload")),
    push: |queue, item| queue.push(item).is_ok(),
    pop: |queue| queue.pop(),
}

shared_queue! {
    Rapidfire((rapidfire::Sender<T>, rapidfire::Receiver<T>)),
    new: |_| rapidfire::unbounded(),
    push: |ends, item| ends.0.try_send(item).is_ok(),
    pop: |ends| ends.1.try_recv().ok(),
}

shared_queue! {
    Ubq(ubq::UBQ<T>),
    new: |_| ubq::UBQ::new(),
    push: |queue, item| {
        queue.push(item);
        true
    },
    pop: |queue| queue.pop(),
}

impl<T: Item> Batches for Ubq<T> {
    #[inline(always)]
    fn push_batch(queue: &mut &Self, items: &mut Vec<T>) {
        queue.0.push_batch(items.drain(..));
    }

    #[inline(always)]
    fn pop_batch(queue: &mut &Self, items: &mut Vec<T>, max: usize) {
        items.extend(queue.0.pop_batch(max));
    }
}

shared_queue! {
    Concurrent(concurrent_queue::ConcurrentQueue<T>),
    new: |_| concurrent_queue::ConcurrentQueue::unbounded(),
    push: |queue, item| queue.push(item).is_ok(),
    pop: |queue| queue.pop().ok(),
}

shared_queue! {
    Kovan(kovan_queue::seg_queue::SegQueue<T>),
    new: |_| kovan_queue::seg_queue::SegQueue::new(),
    push: |queue, item| {
        queue.push(item);
        true
    },
    pop: |queue| queue.pop(),
}

shared_queue! {
    ParkingLot(parking_lot::Mutex<VecDeque<T>>),
    new: |_| parking_lot::Mutex::default(),
    push: |queue, item| {
        queue.lock().push_back(item);
        true
    },
    pop: |queue| queue.lock().pop_front(),
}

shared_queue! {
    /// Its `pop` lends the item, so the item is copied out.
    Sdd(sdd::Queue<T>),
    new: |_| sdd::Queue::new(),
    push: |queue, item| {
        queue.push(item);
        true
    },
    pop: |queue| queue.pop().map(|entry| **entry),
}

ring_queue! {
    Rtrb(rtrb::Producer<T>, rtrb::Consumer<T>),
    new: rtrb::RingBuffer::new,
    pop: |consumer| consumer.pop().ok(),
}
