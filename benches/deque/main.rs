//! Our deque and injector against a `Mutex<VecDeque>`, on 8-byte tasks with no work between calls.
//!
//! `scripts/compare deque injector` runs the same loops over more workloads, beside rival crates.

// The comparison uses the parts of these modules that this file does not.
#![allow(dead_code)]

mod injector;
mod jobs;
mod mutex;
#[path = "../workloads/mod.rs"]
mod workloads;

use criterion::{Criterion, SamplingMode, Throughput};
use injector::Feed;
use jobs::{Job, run};
use mutex::{MutexFifo, MutexInjector, MutexLifo};
use std::fmt::Display;
use std::time::Duration;

crossbeam_like!(Lifo, latchless, new_lifo);
crossbeam_like!(Fifo, latchless, new_fifo);
injector_like!(Injector, latchless, Lifo);

type Subject<J> = (&'static str, fn(&J, u64) -> Duration);

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    for job in Job::all().into_iter().filter(|job| job.bytes == 8 && !job.work) {
        let subjects: [Subject<Job>; 2] = match job.lifo {
            true => [("Worker", run::<Lifo<u64>>), ("mutex", run::<MutexLifo<u64>>)],
            false => [("Worker", run::<Fifo<u64>>), ("mutex", run::<MutexFifo<u64>>)],
        };
        compare(&mut criterion, &job, job.items(), subjects);
    }
    for feed in Feed::all().into_iter().filter(|feed| !feed.work) {
        let subjects: [Subject<Feed>; 2] =
            [("Injector", injector::run::<Injector>), ("mutex", injector::run::<MutexInjector>)];
        compare(&mut criterion, &feed, feed.items(), subjects);
    }
    criterion.final_summary();
}

fn compare<J: Display>(criterion: &mut Criterion, job: &J, items: u64, subjects: [Subject<J>; 2]) {
    let mut group = criterion.benchmark_group(job.to_string());
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(items));
    for (name, run) in subjects {
        group.bench_function(name, |bencher| {
            bencher.iter_custom(|runs| (0..runs).map(|_| run(job, items)).sum());
        });
    }
    group.finish();
}
