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
mod runner;
mod workloads;

use adapters::linked::{Epoch, Hazard, Tagged};
use adapters::ring::Ring;
use adapters::segmented::{Array, Seg};
use runner::{Subject, compare};
use workloads::mutex::{CappedMutexQueue, MutexQueue};
use workloads::shapes::run;
use workloads::spec::{CAPACITIES, Shape, Spec};

fn main() {
    let mut criterion = runner::criterion();
    for shape in Shape::all() {
        let unbounded: [Subject<Spec>; 5] = [
            ("SegQueue", run::<Seg<u64>>),
            ("MsQueue Tagged", run::<Tagged<u64>>),
            ("MsQueue Epoch", run::<Epoch<u64>>),
            ("MsQueue Hazard", run::<Hazard<u64>>),
            ("mutex", run::<MutexQueue<u64>>),
        ];
        let spec = Spec::plain(shape, None);
        compare(&mut criterion, &spec, spec.items(), &unbounded);

        let mut bounded: Vec<Subject<Spec>> =
            vec![("ArrayQueue", run::<Array<u64>>), ("mutex", run::<CappedMutexQueue<u64>>)];
        if shape.is_spsc() {
            bounded.push(("ring", run::<Ring<u64>>));
        }
        for capacity in CAPACITIES {
            let spec = Spec::plain(shape, Some(capacity));
            compare(&mut criterion, &spec, spec.items(), &bounded);
        }
    }
    criterion.final_summary();
}
