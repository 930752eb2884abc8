//! First-in, first-out queues.

mod array;
pub(crate) mod chain;
mod error;
mod iter;
mod seg;

pub use array::ArrayQueue;
pub use error::CapacityError;
pub use iter::IntoIter;
pub use seg::SegQueue;
