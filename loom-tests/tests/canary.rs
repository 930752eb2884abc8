//! Fails if loom is not looking at the library, in which case every model would pass.

use std::sync::Arc;

use latchless::SegQueue;
use latchless_loom_tests::{explore, spawn_with};

#[test]
fn loom_reorders_the_librarys_calls() {
    // With real atomics loom would see no conflict, and run one schedule.
    explore(|| {
        let queue = Arc::new(SegQueue::new());
        let producer = spawn_with(&queue, |queue| queue.push(1));
        let popped = queue.pop();
        producer.join().unwrap();
        popped
    })
    .saw_exactly([None, Some(1)]);
}

#[test]
#[should_panic(expected = "outside a Loom model")]
fn the_librarys_atomics_are_looms() {
    SegQueue::<u8>::new();
}
