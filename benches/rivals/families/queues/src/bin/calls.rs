//! The queues' other calls, and unusual conditions, beside crossbeam's. None has a target.

use harness::{Family, Target};
use latchless::queue;
use queue_peers::{calls, calls_subject};
use queues::{Array, Seg};

fn main() {
    let beside_crossbeam = |queue| Target::new("latchless", &["crossbeam"]).within(queue);
    Family {
        title: "Other queue calls",
        workloads: calls::workloads(),
        subjects: vec![calls_subject!("latchless", queue, Seg, Array), queue_peers::other_calls()],
        targets: vec![beside_crossbeam("SegQueue"), beside_crossbeam("ArrayQueue")],
    }
    .main();
}
