//! Our pool against a `Mutex` and `Condvar` pool, with one thread a core and with four.
//!
//! `scripts/compare tasks` runs the same loops beside the rival crates.

// The comparison uses the parts of these modules that this file does not.
#![allow(dead_code)]

mod jobs;
mod mutex;
mod ours;
#[path = "../runner/mod.rs"]
mod runner;
#[path = "../workloads/mod.rs"]
mod workloads;

use jobs::{Job, Shape, run};
use runner::{Subject, compare};

fn main() {
    let mut criterion = runner::criterion();
    let subjects: [Subject<Job>; 2] =
        [("ThreadPool", run::<ours::Ours>), ("mutex", run::<mutex::MutexPool>)];
    let jobs = Job::empty().into_iter().chain(Job::at_each_size(&[Shape::Fibonacci(10)]));
    for job in jobs.filter(|job| job.threads > 1) {
        compare(&mut criterion, &job, job.items(), &subjects);
    }
    criterion.final_summary();
}
