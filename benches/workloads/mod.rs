//! The queue workloads, shared by the criterion benches and the comparison in `benches/rivals`.
//!
//! Nothing here names `latchless`, so the rivals' copies need no rebuild when it changes.

pub mod channel;
pub mod item;
pub mod mutex;
pub mod queue;
pub mod shapes;
pub mod spec;
pub mod team;
