//! Deciding when a node that other threads may still be reading can be reused.

pub(crate) mod line;
pub(crate) mod roster;
