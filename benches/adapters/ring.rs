//! `spsc::ring`, as the workloads see it.

use latchless::queue::spsc;

crate::ring_queue! {
    /// Our single-producer, single-consumer ring.
    Ring(spsc::Producer<T>, spsc::Consumer<T>),
    new: spsc::ring,
    pop: |consumer| consumer.pop(),
}
