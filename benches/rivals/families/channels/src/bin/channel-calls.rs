//! The channel's other calls, beside crossbeam's. None has a target.

use channel_peers::{calls, channel_calls};
use harness::{Family, Target};
use latchless::channel;

fn main() {
    let ours = channel_calls!(
        "latchless",
        channel,
        send_batch: |sender, batch| sender.send_batch(batch).unwrap(),
        recv_batch: |receiver, batch, max| receiver.recv_batch(batch, max).unwrap(),
    );
    Family {
        title: "Other channel calls",
        workloads: calls::workloads(),
        subjects: vec![ours, channel_peers::other_calls()],
        targets: vec![Target::new("latchless", &["crossbeam"])],
    }
    .main();
}
