//! `ObjectPool` against a `Mutex<Vec>`, on 2 KiB buffers, with and without `max_live`.
//!
//! `scripts/compare object_pool` runs the same loops over more workloads, beside the rival crates.

// The comparison uses the parts of these modules that this file does not.
#![allow(dead_code)]

mod jobs;
mod mutex;
mod ours;
#[path = "../workloads/mod.rs"]
mod workloads;

use criterion::{Criterion, SamplingMode, Throughput};
use jobs::{Job, Kind};
use std::time::Duration;

type Subject = (&'static str, fn(&Job, u64) -> Duration);

const SUBJECTS: [Subject; 2] =
    [("ObjectPool", ours::run), ("mutex", jobs::run::<mutex::MutexPool>)];

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    for job in Job::all().into_iter().filter(|job| job.bytes == 2048 && job.kind != Kind::Owned) {
        let mut group = criterion.benchmark_group(job.to_string());
        group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(job.items()));
        for (name, run) in SUBJECTS {
            group.bench_function(name, |bencher| {
                bencher.iter_custom(|runs| (0..runs).map(|_| run(&job, job.items())).sum());
            });
        }
        group.finish();
    }
    criterion.final_summary();
}
