//! The work-stealing deque beside crossbeam's, st3's and a mutex.

use deque_peers::jobs::Job;
use deque_peers::{crossbeam_like, deque_subject};
use harness::{Family, Target, Workload};

crossbeam_like!(Lifo, latchless, new_lifo);
crossbeam_like!(Fifo, latchless, new_fifo);

fn main() {
    let mut subjects = vec![deque_subject!("latchless", Lifo, Fifo)];
    subjects.extend(deque_peers::rivals());
    let workload = |job: Job| Workload::new(job.to_string(), job.items(), job);
    Family {
        title: "Deque",
        workloads: Job::all().into_iter().map(workload).collect(),
        subjects,
        targets: vec![
            Target::new("latchless", &["crossbeam"]).mean(2.0).floor(1.0),
            Target::new("latchless", &["crossbeam"]).within("alone"),
            Target::new("latchless", &["crossbeam"]).within("steal"),
            Target::new("latchless", &["st3"]).mean(1.0),
            Target::new("latchless", &["std mutex"]),
        ],
    }
    .main();
}
