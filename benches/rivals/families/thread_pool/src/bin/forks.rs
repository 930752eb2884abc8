//! `join` and `scope` beside rayon's.

use harness::{Family, Subject, Target, Workload};
use thread_pool::Ours;
use thread_pool_peers::forks::{Job, run};

fn main() {
    let workload = |job: Job| Workload::new(job.to_string(), job.items(), job);
    Family {
        title: "Thread pool: join and scope",
        workloads: Job::all().into_iter().map(workload).collect(),
        subjects: vec![Subject::new("latchless", run::<Ours>), thread_pool_peers::forking()],
        targets: vec![
            Target::new("latchless", &["rayon"]).within("join").mean(1.4).floor(0.9),
            Target::new("latchless", &["rayon"]).within("scope"),
        ],
    }
    .main();
}
