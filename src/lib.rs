//! Lock-free primitives, model-checked under loom.

mod sync;

pub mod tagged;

pub mod reclaim;

#[cfg(not(loom))]
mod wait;
#[cfg(loom)]
#[doc(hidden)]
pub mod wait;

pub mod queue;

pub mod deque;

pub mod channel;

pub mod object_pool;

pub mod thread_pool;

pub use deque::{Injector, Steal, Stealer, Worker};
pub use queue::{ArrayQueue, CapacityError, MsQueue, SegQueue, spsc};

#[cfg(loom)]
#[doc(hidden)]
pub use sync::{allow_stale_loads, pair::ignore_tags, take_reached, weaken_if};
