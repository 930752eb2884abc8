//! Helpers that the test crates share. Each crate uses only some of them.

#![allow(dead_code)]

pub mod caller;
pub mod heap;
pub mod history;
pub mod ledger;
pub mod queues;
pub mod shapes;
pub mod tasks;
pub mod threads;
