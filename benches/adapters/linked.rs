//! `MsQueue`, as the workloads see it.

use latchless::queue::MsQueue;
use latchless::reclaim;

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
