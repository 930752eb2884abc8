//! What the criterion benches share.

use criterion::{Criterion, SamplingMode, Throughput};
use std::fmt::Display;
use std::time::Duration;

/// A name, and the function that times this many items of a job.
pub type Subject<J> = (&'static str, fn(&J, u64) -> Duration);

pub fn criterion() -> Criterion {
    Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args()
}

/// An iteration is one whole run, so that an unbounded queue's backlog does not grow with their
/// number.
pub fn compare<J: Display>(
    criterion: &mut Criterion,
    job: &J,
    items: u64,
    subjects: &[Subject<J>],
) {
    let mut group = criterion.benchmark_group(job.to_string());
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(items));
    for (name, run) in subjects {
        group.bench_function(*name, |bencher| {
            bencher.iter_custom(|runs| (0..runs).map(|_| run(job, items)).sum());
        });
    }
    group.finish();
}
