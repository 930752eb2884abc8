//! Our channel, as the workloads see it.

use latchless::channel::{Receiver, Sender, bounded, unbounded};

crate::channel_queue! {
    /// Our channel, of any capacity.
    Channel(Sender<T>, Receiver<T>),
    new: |capacity| capacity.map_or_else(unbounded, bounded),
}
