//! First-in, first-out queues.

mod array;
pub(crate) mod chain;
mod error;
mod iter;
mod ms;
mod seg;
pub mod spsc;

pub use array::ArrayQueue;
pub use error::CapacityError;
pub use iter::IntoIter;
pub use ms::{MsIntoIter, MsQueue};
pub use seg::SegQueue;
