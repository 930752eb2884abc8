//! `ArrayQueue` beside the bounded queues.

use harness::workloads::spec::Spec;
use harness::{Family, Target, queue_subject};
use queues::Array;

fn main() {
    let mut subjects = vec![queue_subject!("latchless", Array)];
    subjects.extend(queue_peers::bounded());
    Family {
        title: "ArrayQueue",
        workloads: Spec::bounded().into_iter().map(Into::into).collect(),
        subjects,
        targets: [
            Target::new("latchless", &["crossbeam"]).mean(1.4).floor(0.8),
            Target::new("latchless", &["std mutex"]).mean(4.0).floor(1.5),
        ]
        .map(|target| target.and_parts(&["bare", "work"]))
        .concat(),
    }
    .main();
}
