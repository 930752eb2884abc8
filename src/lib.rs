//! Lock-free primitives, model-checked under loom.

mod sync;

pub mod reclaim;

pub mod queue;

pub use queue::CapacityError;

#[cfg(loom)]
#[doc(hidden)]
pub use sync::take_reached;
