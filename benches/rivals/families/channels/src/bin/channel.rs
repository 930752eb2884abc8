//! The channel between threads, beside the other blocking channels.

#[path = "../../../../../adapters/channel.rs"]
mod adapter;

use adapter::Channel;
use harness::workloads::spec::{Shape, Spec};
use harness::{Family, Target, Workload, channel_queue, queue_subject};

/// The rows that the targets cover are named `main`. These are the others.
fn edges() -> Vec<Spec> {
    use Shape::*;
    let mut specs = Vec::new();
    for shape in [Stream(1, 1), Stream(3, 1), Stream(3, 3), PingPong] {
        specs.extend([0, 1].map(|capacity| Spec::plain(shape, Some(capacity))));
        let capacities = [None, Some(0), Some(16)];
        specs.extend(capacities.map(|cap| Spec { one_core: true, ..Spec::plain(shape, cap) }));
    }
    specs
}

fn main() {
    let named = |set| move |spec: Spec| Workload::new(format!("{set} {spec}"), spec.items(), spec);
    let main = [Spec::unbounded(), Spec::bounded()].concat().into_iter().map(named("main"));
    let mut subjects = vec![queue_subject!("latchless", Channel)];
    subjects.extend(channel_peers::blocking());
    let beside = |rivals, rows| Target::new("latchless", rivals).within(rows);
    let (crossbeam, others) = (&["crossbeam"][..], &["kanal", "crossfire", "flume"][..]);
    Family {
        title: "Channels",
        workloads: main.chain(edges().into_iter().map(named("edge"))).collect(),
        subjects,
        targets: vec![
            beside(crossbeam, "main").mean(2.0).floor(1.0),
            beside(others, "main").mean(1.2),
            beside(&["std mutex"], "main"),
            beside(crossbeam, "edge"),
            beside(others, "edge"),
            beside(&["std mutex"], "edge"),
        ],
    }
    .main();
}
