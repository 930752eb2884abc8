//! Helpers that the test crates share. Each crate uses only some of them.

#![allow(dead_code)]

pub mod heap;
pub mod ledger;
pub mod queues;
pub mod tasks;
pub mod threads;
