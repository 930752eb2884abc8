//! Our queues against a `Mutex<VecDeque>`, on 8-byte items with no work between calls.
//!
//! `scripts/compare` runs the same loops over more workloads, beside the rival crates.

// The comparison uses the parts of these modules that this file does not.
#![allow(dead_code)]

mod adapters {
    pub mod linked;
    pub mod ring;
    pub mod segmented;
}
mod workloads;

use adapters::linked::{Epoch, Hazard, Tagged};
use adapters::ring::Ring;
use adapters::segmented::{Array, Seg};
use criterion::{Criterion, SamplingMode, Throughput};
use std::time::Duration;
use workloads::mutex::{CappedMutexQueue, MutexQueue};
use workloads::shapes::run;
use workloads::spec::{CAPACITIES, Shape, Spec};

type Subject = (&'static str, fn(&Spec, u64) -> Duration);

/// An iteration is one whole run, so that an unbounded queue's backlog does not grow with their
/// number.
fn compare(criterion: &mut Criterion, spec: Spec, subjects: &[Subject]) {
    let mut group = criterion.benchmark_group(spec.to_string());
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(spec.items()));
    for (name, run) in subjects {
        group.bench_function(*name, |bencher| {
            bencher.iter_custom(|runs| (0..runs).map(|_| run(&spec, spec.items())).sum());
        });
    }
    group.finish();
}

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    for shape in Shape::all() {
        let unbounded: [Subject; 5] = [
            ("SegQueue", run::<Seg<u64>>),
            ("MsQueue Tagged", run::<Tagged<u64>>),
            ("MsQueue Epoch", run::<Epoch<u64>>),
            ("MsQueue Hazard", run::<Hazard<u64>>),
            ("mutex", run::<MutexQueue<u64>>),
        ];
        compare(&mut criterion, Spec::plain(shape, None), &unbounded);

        let mut bounded: Vec<Subject> =
            vec![("ArrayQueue", run::<Array<u64>>), ("mutex", run::<CappedMutexQueue<u64>>)];
        if shape.is_spsc() {
            bounded.push(("ring", run::<Ring<u64>>));
        }
        for capacity in CAPACITIES {
            compare(&mut criterion, Spec::plain(shape, Some(capacity)), &bounded);
        }
    }
    criterion.final_summary();
}
