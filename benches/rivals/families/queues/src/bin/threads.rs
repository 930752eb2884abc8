//! `SegQueue` as the number of threads grows, half of them producers.

use harness::workloads::spec::{Shape, Spec};
use harness::workloads::team::cores;
use harness::{Family, Target, Workload, queue_subject};
use queues::Seg;

fn main() {
    let counts = (1..).map(|power| 1 << power).take_while(|&count| count <= cores().max(64));
    let workloads = counts.map(|threads| {
        let spec = Spec::plain(Shape::Stream(threads / 2, threads / 2), None);
        Workload::new(format!("{threads} threads"), 4 * spec.items(), spec)
    });
    let mut subjects = vec![queue_subject!("latchless", Seg)];
    subjects.extend(queue_peers::unbounded().into_iter().take(2));
    Family {
        title: "SegQueue over threads",
        workloads: workloads.collect(),
        subjects,
        targets: ["crossbeam", "std mutex"].map(|rival| Target::new("latchless", &[rival])).into(),
    }
    .main();
}
