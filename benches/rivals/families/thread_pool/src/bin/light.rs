//! CPU time at one task a millisecond, and an urgent task's delay behind a backlog.

use harness::{Family, Subject, Target, Workload};
use latchless::thread_pool::Priority;
use thread_pool::Ours;
use thread_pool_peers::light::{Job, Task, run};

fn submit(pool: &Ours, urgent: bool, task: Task) {
    let priority = if urgent { Priority::High } else { Priority::Low };
    pool.0.task().priority(priority).execute(task).unwrap();
}

fn main() {
    let mut subjects = vec![Subject::new("latchless", |job, items| run(job, items, submit))];
    subjects.extend(thread_pool_peers::lightly_loaded());
    let workload = |job: Job| Workload::new(job.to_string(), 100, job);
    let against = |rival, rows| Target::new("latchless", &[rival]).within(rows);
    Family {
        title: "Thread pool: light load and priorities",
        workloads: Job::all().into_iter().map(workload).collect(),
        subjects,
        targets: vec![
            against("rayon", "trickle").mean(2.0).floor(2.0),
            against("mutex pool", "trickle"),
            against("rayon", "urgent"),
        ],
    }
    .main();
}
