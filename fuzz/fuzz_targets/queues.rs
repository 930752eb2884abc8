//! Call sequences over several threads, on every queue type, against the property tests' model.
//!
//! The first three bytes pick the queue type, the item type and the capacity. Each pair after them
//! is a step.

#![no_main]

#[path = "../../tests/common/mod.rs"]
mod common;
#[path = "../../tests/queues/model.rs"]
mod model;

use common::queues::{Array, MsEpoch, MsHazard, MsTagged, Ring, Seg};
use common::shapes::Shape;
use model::{Step, check, decode_capacity};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [kind, shape, capacity, steps @ ..] = input else { return };
    // The segment queues have the most paths, and so get the most inputs.
    let check = match kind % 12 {
        0..4 => check::<Seg>,
        4..8 => check::<Array>,
        8 => check::<Ring>,
        9 => check::<MsEpoch>,
        10 => check::<MsHazard>,
        _ => check::<MsTagged>,
    };
    let steps = steps.as_chunks::<2>().0.iter().map(|pair| Step::decode([pair[0], pair[1]]));
    check(Shape::decode(*shape), decode_capacity(*capacity), &Vec::from_iter(steps));
});
