//! `Graph` beside counters in a rayon scope.

use harness::{Family, Subject, Target, Workload};
use latchless::thread_pool::Graph;
use std::time::Duration;
use thread_pool::Ours;
use thread_pool_peers::graphs::{Job, time};
use thread_pool_peers::jobs::{shared, tally};

fn run(job: &Job, items: u64) -> Duration {
    let mut graph = Graph::new();
    let nodes: Vec<_> = (0..items).map(|_| graph.add(|| tally::add(1))).collect();
    job.edges(nodes.len()).for_each(|(before, after)| graph.precede(nodes[before], nodes[after]));
    let pool = shared::<Ours>(job.threads);
    time(items, || pool.0.run(&mut graph).unwrap())
}

fn main() {
    let workload = |job: Job| Workload::new(job.to_string(), 100_000, job);
    Family {
        title: "Thread pool: graphs",
        workloads: Job::all().into_iter().map(workload).collect(),
        subjects: vec![Subject::new("latchless", run), thread_pool_peers::graphs()],
        targets: vec![Target::new("latchless", &["rayon"])],
    }
    .main();
}
