//! Our deque and injector against a `Mutex<VecDeque>`, on 8-byte tasks with no work between calls.
//!
//! `scripts/compare deque injector` runs the same loops over more workloads, beside rival crates.

// The comparison uses the parts of these modules that this file does not.
#![allow(dead_code)]

mod injector;
mod jobs;
mod mutex;
#[path = "../runner/mod.rs"]
mod runner;
#[path = "../workloads/mod.rs"]
mod workloads;

use injector::Feed;
use jobs::{Job, run};
use mutex::{MutexFifo, MutexInjector, MutexLifo};
use runner::{Subject, compare};

crossbeam_like!(Lifo, latchless, new_lifo);
crossbeam_like!(Fifo, latchless, new_fifo);
injector_like!(Injector, latchless, Lifo);

fn main() {
    let mut criterion = runner::criterion();
    for job in Job::all().into_iter().filter(|job| job.bytes == 8 && !job.work) {
        let subjects: [Subject<Job>; 2] = match job.lifo {
            true => [("Worker", run::<Lifo<u64>>), ("mutex", run::<MutexLifo<u64>>)],
            false => [("Worker", run::<Fifo<u64>>), ("mutex", run::<MutexFifo<u64>>)],
        };
        compare(&mut criterion, &job, job.items(), &subjects);
    }
    for feed in Feed::all().into_iter().filter(|feed| !feed.work) {
        let subjects: [Subject<Feed>; 2] =
            [("Injector", injector::run::<Injector>), ("mutex", injector::run::<MutexInjector>)];
        compare(&mut criterion, &feed, feed.items(), &subjects);
    }
    criterion.final_summary();
}
