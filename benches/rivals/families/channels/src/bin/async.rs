//! The channel between tokio tasks, beside the other async channels.

use channel_peers::{async_ends, tasks};
use harness::workloads::spec::{Shape, Spec};
use harness::{Family, Target, Workload, queue_subject};
use latchless::channel::{Receiver, Sender, bounded, unbounded};

async_ends! {
    Channel(Sender<T>, Receiver<T>),
    new: |capacity| capacity.map_or_else(unbounded, bounded),
    send: |sender, item| sender.send_async(item),
    recv: |receiver| receiver.recv_async(),
}

fn main() {
    let named = |set| move |spec: Spec| Workload::new(format!("{set} {spec}"), spec.items(), spec);
    let edges = [Shape::Stream(1, 1), Shape::Stream(3, 3)]
        .map(|shape| [0, 1].map(|capacity| Spec::plain(shape, Some(capacity))));
    let main = tasks::workloads().into_iter().map(named("main"));
    let mut subjects = vec![queue_subject!("latchless", Channel, tasks::run)];
    subjects.extend(channel_peers::asynchronous());
    let beside = |rivals, rows| Target::new("latchless", rivals).within(rows);
    let usual = &["async-channel", "flume", "kanal", "tokio"][..];
    Family {
        title: "Async channels",
        workloads: main.chain(edges.concat().into_iter().map(named("edge"))).collect(),
        subjects,
        targets: vec![
            beside(usual, "main").mean(1.2),
            beside(&["kanal", "crossfire", "flume"], "main").mean(1.2),
            beside(usual, "edge"),
        ],
    }
    .main();
}
