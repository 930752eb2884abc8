//! First-in, first-out queues.

mod error;

pub use error::CapacityError;
