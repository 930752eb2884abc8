//! The adapters that several families share. Each compiles only the loops that it runs.

#[path = "../../../../adapters/segmented.rs"]
mod segmented;

use harness::batch::Batches;
use harness::shared_queue;
use harness::workloads::item::Item;
pub use segmented::{Array, Seg};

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
