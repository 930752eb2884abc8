//! `SegQueue` and `ArrayQueue`, as the workloads see them.

use latchless::queue::{ArrayQueue, SegQueue};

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
