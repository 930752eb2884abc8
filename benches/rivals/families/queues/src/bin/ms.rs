//! `MsQueue` under each reclamation scheme, beside sdd's linked queue.

#[path = "../../../../../adapters/linked.rs"]
mod linked;

use harness::workloads::spec::Spec;
use harness::{Family, Target, queue_subject, shared_queue};
use linked::{Epoch, Hazard, Tagged};

fn main() {
    Family {
        title: "MsQueue",
        workloads: Spec::unbounded().into_iter().map(Into::into).collect(),
        subjects: vec![
            queue_subject!("latchless Tagged", Tagged),
            queue_subject!("latchless Epoch", Epoch),
            queue_subject!("latchless Hazard", Hazard),
            queue_peers::linked(),
        ],
        targets: [
            Target::new("latchless Tagged", &["sdd"]).mean(3.0).floor(1.5),
            Target::new("latchless Epoch", &["sdd"]).mean(2.0).floor(1.0),
            Target::new("latchless Hazard", &["sdd"]).mean(2.0).floor(1.0),
        ]
        .map(|target| target.and_parts(&["bare", "work"]))
        .concat(),
    }
    .main();
}
