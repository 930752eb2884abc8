//! `ObjectPool` against a `Mutex<Vec>`, on 2 KiB buffers, with and without `max_live`.
//!
//! `scripts/compare object_pool` runs the same loops over more workloads, beside the rival crates.

// The comparison uses the parts of these modules that this file does not.
#![allow(dead_code)]

mod jobs;
mod mutex;
mod ours;
#[path = "../runner/mod.rs"]
mod runner;
#[path = "../workloads/mod.rs"]
mod workloads;

use jobs::{Job, Kind};
use runner::{Subject, compare};

const SUBJECTS: [Subject<Job>; 2] =
    [("ObjectPool", ours::run), ("mutex", jobs::run::<mutex::MutexPool>)];

fn main() {
    let mut criterion = runner::criterion();
    for job in Job::all().into_iter().filter(|job| job.bytes == 2048 && job.kind != Kind::Owned) {
        compare(&mut criterion, &job, job.items(), &SUBJECTS);
    }
    criterion.final_summary();
}
