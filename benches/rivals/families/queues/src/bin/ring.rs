//! `spsc::ring` beside rtrb.

#[path = "../../../../../adapters/ring.rs"]
mod ring;

use harness::workloads::spec::Spec;
use harness::{Family, Target, queue_subject, ring_queue};
use ring::Ring;

fn main() {
    let specs = Spec::bounded().into_iter().filter(|spec| spec.shape.is_spsc());
    Family {
        title: "spsc::ring",
        workloads: specs.map(Into::into).collect(),
        subjects: vec![queue_subject!("latchless", Ring), queue_peers::ring()],
        targets: vec![Target::new("latchless", &["rtrb"]).mean(1.1).floor(0.9)],
    }
    .main();
}
