//! Measures subjects beside each other and prints their ratios against targets.
//!
//! A family is a binary, `families/<group>/src/bin/<family>.rs`, whose `main` fills in a [`Family`]
//! and calls [`Family::main`]. Its rivals' [`Subject`]s come from non-generic functions in
//! `families/<group>/peers`, a crate that does not depend on `latchless` and so is built once.
//!
//! ```no_run
//! use harness::workloads::team::together;
//! use harness::{Family, Subject, Target, Workload};
//!
//! fn time(threads: &usize, items: u64) -> std::time::Duration {
//!     together(*threads, 0, &|seat| {
//!         seat.start();
//!         (0..items).for_each(|item| drop(std::hint::black_box(Box::new(item))));
//!         0
//!     })
//! }
//!
//! Family {
//!     title: "Boxes",
//!     workloads: vec![Workload::new("2 threads", 100_000, 2)],
//!     subjects: vec![Subject::new("latchless", time), Subject::new("rival", time)],
//!     targets: vec![Target::new("latchless", &["rival"]).mean(2.0).floor(1.0)],
//! }
//! .main();
//! ```

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

pub mod batch;
pub mod burst;
pub mod delay;
mod family;
mod hop;
mod options;
mod report;
mod rounds;
mod stats;
mod worker;
#[path = "../../../workloads/mod.rs"]
pub mod workloads;

pub use family::{Family, Sample, Subject, Target, Workload};
