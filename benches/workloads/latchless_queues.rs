//! The adapters for our queues.
//!
//! Not part of `mod.rs`, which must build without `latchless`.

use latchless::queue::{ArrayQueue, MsQueue, SegQueue, spsc};
use latchless::reclaim;

crate::shared_queue! {
    /// Our unbounded queue.
    Seg(SegQueue<T>),
    new: |_| SegQueue::new(),
    push: |queue, item| {
        queue.push(item);
        true
    },
    pop: |queue| queue.pop(),
}

crate::shared_queue! {
    /// Our bounded queue.
    Array(ArrayQueue<T>),
    new: |capacity| ArrayQueue::new(capacity.expect("a bounded workload")),
    push: |queue, item| queue.push(item).is_ok(),
    pop: |queue| queue.pop(),
}

crate::ring_queue! {
    /// Our single-producer, single-consumer ring.
    Ring(spsc::Producer<T>, spsc::Consumer<T>),
    new: spsc::ring,
    pop: |consumer| consumer.pop(),
}

macro_rules! linked_queues {
    ($($scheme:ident),*) => {$(
        crate::shared_queue! {
            /// Our linked queue, under the reclamation scheme of the same name.
            $scheme(MsQueue<T, reclaim::$scheme>),
            new: |_| MsQueue::default(),
            push: |queue, item| {
                queue.push(item);
                true
            },
            pop: |queue| queue.pop(),
        }
    )*};
}

linked_queues!(Tagged, Epoch, Hazard);
