//! Our queues as the workloads see them. Each binary compiles only the ones that it runs.

#[path = "../../../../workloads/latchless_queues.rs"]
mod latchless_queues;

use harness::batch::Batches;
use harness::workloads::item::Item;
use harness::{ring_queue, shared_queue, workloads};
pub use latchless_queues::{Array, Epoch, Hazard, Ring, Seg, Tagged};

macro_rules! batches {
    ($($queue:ident),*) => {$(
        impl<T: Item> Batches for $queue<T> {
            #[inline(always)]
            fn push_batch(queue: &mut &Self, items: &mut Vec<T>) {
                queue.0.push_batch(items);
            }

            #[inline(always)]
            fn pop_batch(queue: &mut &Self, items: &mut Vec<T>, max: usize) {
                queue.0.pop_batch(items, max);
            }
        }
    )*};
}

batches!(Seg, Array);
