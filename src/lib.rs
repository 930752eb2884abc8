//! Lock-free primitives, model-checked under loom.

mod sync;

pub mod reclaim;

pub mod queue;

pub use queue::{ArrayQueue, CapacityError, SegQueue};

#[cfg(loom)]
#[doc(hidden)]
pub use sync::take_reached;
