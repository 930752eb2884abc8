//! 10,000 Fibonacci tasks in sequence, on a thread each and on each pool, over task and pool size.

use harness::{Family, Subject, Target, Workload};
use thread_pool::Ours;
use thread_pool_peers::jobs::{Job, Shape, run};

fn main() {
    let mut subjects = vec![Subject::new("latchless", run::<Ours>)];
    subjects.extend(thread_pool_peers::pools());
    subjects.extend(thread_pool_peers::no_pool());
    let jobs = Job::at_each_size(&[5, 10, 15, 20].map(Shape::Fibonacci));
    let workload = |job: Job| Workload::new(job.to_string(), job.items(), job);
    let rivals = ["rayon", "threadpool", "mutex pool", "in sequence", "thread each"];
    Family {
        title: "Thread pool: Fibonacci tasks",
        workloads: jobs.into_iter().map(workload).collect(),
        subjects,
        targets: rivals.map(|rival| Target::new("latchless", &[rival])).into(),
    }
    .main();
}
