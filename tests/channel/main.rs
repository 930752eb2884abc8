//! The channels, through their public API.

#[path = "../common/mod.rs"]
mod common;

mod api;
mod futures;
mod items;
mod memory;
mod model;
#[cfg(target_os = "linux")]
mod sleep;
#[cfg(feature = "futures-core")]
mod stream;
mod stress;

use std::time::Duration;

use latchless::channel::{Receiver, Sender, bounded, unbounded};

#[global_allocator]
static HEAP: common::heap::Counting = common::heap::Counting;

/// One capacity of each kind.
const KINDS: [Option<usize>; 3] = [None, Some(3), Some(0)];

/// Long enough that a thread which was started has usually gone to sleep.
const MOMENT: Duration = Duration::from_millis(10);

/// A time limit that only a lost wake-up reaches.
const PATIENCE: Duration = Duration::from_secs(120);

fn channel<T>(capacity: Option<usize>) -> (Sender<T>, Receiver<T>) {
    capacity.map_or_else(unbounded, bounded)
}

/// A channel with no room left, which holds `0..capacity`.
fn full(capacity: usize) -> (Sender<usize>, Receiver<usize>) {
    let (sender, receiver) = bounded(capacity);
    (0..capacity).for_each(|n| sender.try_send(n).unwrap());
    (sender, receiver)
}
