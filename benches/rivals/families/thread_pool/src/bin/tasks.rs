//! `execute` and `spawn` of empty tasks, beside rayon, threadpool and a mutex pool.

use harness::{Family, Subject, Target, Workload};
use thread_pool::Ours;
use thread_pool_peers::jobs::{Job, run};

fn main() {
    let mut subjects = vec![Subject::new("latchless", run::<Ours>)];
    subjects.extend(thread_pool_peers::pools());
    let workload = |job: Job| Workload::new(job.to_string(), job.items(), job);
    let rayon = Target::new("latchless", &["rayon"]).mean(3.0).floor(1.2);
    let mut targets = rayon.and_parts(&["execute", "spawn", "nested", "roundtrip"]);
    for rival in ["threadpool", "mutex pool"] {
        targets.push(Target::new("latchless", &[rival]).mean(5.0).floor(2.0));
    }
    let workloads = Job::empty().into_iter().map(workload).collect();
    Family { title: "Thread pool: empty tasks", workloads, subjects, targets }.main();
}
