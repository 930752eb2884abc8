//! First-in, first-out queues.
