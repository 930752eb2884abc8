//! The object pool beside three pool crates, the allocator and a mutex.

#[path = "../../../../../object_pool/ours.rs"]
mod ours;

use harness::{Family, Subject, Target, Workload};
use object_pool_peers::jobs::{self, Job};
use object_pool_peers::pool;

fn main() {
    let mut subjects = vec![Subject::new("latchless", ours::run)];
    subjects.extend(object_pool_peers::rivals());
    let workload = |job: Job| Workload::new(job.to_string(), job.items(), job);
    let pools = ["lockfree linear", "lockfree spin", "opool", "object-pool"];
    let all = [&pools[..], &["malloc"]].concat();
    Family {
        title: "Object pool",
        workloads: Job::all().into_iter().map(workload).collect(),
        subjects,
        targets: vec![
            Target::new("latchless", &all).within("plain").mean(2.0).floor(1.0),
            Target::new("latchless", &all).within("owned"),
            Target::new("latchless", &pools).within("owned"),
            Target::new("latchless", &["std mutex"]).within("plain"),
            Target::new("latchless", &["std mutex"]).within("capped"),
        ],
    }
    .main();
}
