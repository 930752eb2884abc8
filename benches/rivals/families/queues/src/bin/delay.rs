//! The delay from push to pop, beside crossbeam's.

use harness::delay::{self, Pace};
use harness::{Family, Subject, Target};
use queues::{Array, Seg};

fn main() {
    let ours = Subject::new("latchless", |pace: &Pace, items| match pace.capacity {
        None => delay::run::<Seg<u64>>(pace, items),
        Some(_) => delay::run::<Array<u64>>(pace, items),
    });
    let mut workloads = delay::workloads("SegQueue", None);
    workloads.extend(delay::workloads("ArrayQueue", Some(1024)));
    let target =
        |queue| Target::new("latchless", &["crossbeam"]).within(queue).mean(1.2).floor(0.7);
    Family {
        title: "Push-to-pop delay",
        workloads,
        subjects: vec![ours, queue_peers::delays()],
        targets: vec![target("SegQueue"), target("ArrayQueue")],
    }
    .main();
}
