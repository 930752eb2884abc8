//! The injector beside crossbeam's and a mutex.

use deque_peers::injector::{Feed, run};
use deque_peers::{crossbeam_like, injector_like};
use harness::{Family, Subject, Target, Workload};

crossbeam_like!(Lifo, latchless, new_lifo);
injector_like!(Injector, latchless, Lifo);

fn main() {
    let mut subjects = vec![Subject::new("latchless", run::<Injector>)];
    subjects.extend(deque_peers::injector_rivals());
    let workload = |feed: Feed| Workload::new(feed.to_string(), feed.items(), feed);
    Family {
        title: "Injector",
        workloads: Feed::all().into_iter().map(workload).collect(),
        subjects,
        targets: vec![
            Target::new("latchless", &["crossbeam"]),
            Target::new("latchless", &["std mutex"]),
        ],
    }
    .main();
}
