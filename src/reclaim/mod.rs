//! Deciding when a node that other threads may still be reading can be reused.
//!
//! [`MsQueue`](crate::MsQueue) takes one of three schemes as its second type parameter. They differ
//! only in speed and in memory: under each, a popped item is moved out at once, and the items left
//! in a queue are dropped with it.
//!
//! | scheme | memory after a burst | while a thread is stopped inside a call |
//! |---|---|---|
//! | [`Epoch`] | given back | grows |
//! | [`Hazard`] | given back | bounded |
//! | [`Tagged`] | kept until the queue is dropped | bounded |

mod block;
mod epoch;
mod hazard;
pub(crate) mod line;
pub(crate) mod nodes;
pub(crate) mod roster;
pub(crate) mod scheme;
mod spare;
mod tagged;

pub use epoch::Epoch;
pub use hazard::Hazard;
pub use scheme::Reclaim;
pub use tagged::Tagged;
