//! Our channel against a queue made of a mutex and condition variables, on 8-byte messages with no
//! work between calls.
//!
//! `scripts/compare channel` runs the same loops over more workloads, beside the rival crates.

// The comparison uses the parts of these modules that this file does not.
#![allow(dead_code)]

mod adapters {
    pub mod channel;
}
mod runner;
mod workloads;

use adapters::channel::Channel;
use runner::{Subject, compare};
use workloads::channel::CondvarQueue;
use workloads::shapes::run;
use workloads::spec::{CAPACITIES, Shape, Spec};

fn main() {
    let mut criterion = runner::criterion();
    let subjects: [Subject<Spec>; 2] =
        [("channel", run::<Channel<u64>>), ("mutex", run::<CondvarQueue<u64>>)];
    for capacity in [None].into_iter().chain(CAPACITIES.map(Some)) {
        let plain = |shape| Spec::plain(shape, capacity);
        let one_core = [Shape::Stream(1, 1), Shape::PingPong]
            .map(|shape| Spec { one_core: true, ..plain(shape) });
        for spec in Shape::all().into_iter().map(plain).chain(one_core) {
            compare(&mut criterion, &spec, spec.items(), &subjects);
        }
    }
    criterion.final_summary();
}
