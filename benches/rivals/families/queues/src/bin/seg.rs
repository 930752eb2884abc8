//! `SegQueue` beside the unbounded queues.

use harness::workloads::spec::Spec;
use harness::{Family, Target, queue_subject};
use queues::Seg;

fn main() {
    let mut subjects = vec![queue_subject!("latchless", Seg)];
    subjects.extend(queue_peers::unbounded());
    let others = ["rapidfire", "ubq", "concurrent-queue", "kovan-queue", "parking_lot"];
    Family {
        title: "SegQueue",
        workloads: Spec::unbounded().into_iter().map(Into::into).collect(),
        subjects,
        targets: [
            Target::new("latchless", &["crossbeam"]).mean(2.5).floor(1.0),
            Target::new("latchless", &["std mutex"]).mean(4.0).floor(1.5),
            Target::new("latchless", &others).mean(1.2),
        ]
        .map(|target| target.and_parts(&["bare", "work"]))
        .concat(),
    }
    .main();
}
