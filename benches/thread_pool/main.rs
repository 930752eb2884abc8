//! Our pool against a `Mutex` and `Condvar` pool, with one thread a core and with four.
//!
//! `scripts/compare tasks` runs the same loops beside the rival crates.

// The comparison uses the parts of these modules that this file does not.
#![allow(dead_code)]

mod jobs;
mod mutex;
mod ours;
#[path = "../workloads/mod.rs"]
mod workloads;

use criterion::{Criterion, SamplingMode, Throughput};
use jobs::{Job, Shape, run};
use std::time::Duration;

type Subject = (&'static str, fn(&Job, u64) -> Duration);

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    let subjects: [Subject; 2] =
        [("ThreadPool", run::<ours::Ours>), ("mutex", run::<mutex::MutexPool>)];
    let jobs = Job::empty().into_iter().chain(Job::at_each_size(&[Shape::Fibonacci(10)]));
    for job in jobs.filter(|job| job.threads > 1) {
        let mut group = criterion.benchmark_group(job.to_string());
        group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(job.items()));
        for (name, run) in subjects {
            group.bench_function(name, |bencher| {
                bencher.iter_custom(|runs| (0..runs).map(|_| run(&job, job.items())).sum());
            });
        }
        group.finish();
    }
    criterion.final_summary();
}
