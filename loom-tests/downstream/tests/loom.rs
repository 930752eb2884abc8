#![cfg(loom)]

use std::sync::Arc;

use latchless::{SegQueue, channel};
use loom::sync::atomic::AtomicBool;
use loom::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};
use loom::thread;

fn model(test: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(2);
    builder.max_branches = 50_000;
    builder.check(move || {
        latchless::allow_stale_loads(1);
        test();
    });
}

/// A producer raises a flag after its last push. Whoever sees the flag must find the item.
fn push_then_raise_a_flag(order: Ordering) {
    let shared = Arc::new((SegQueue::new(), AtomicBool::new(false)));
    let theirs = Arc::clone(&shared);
    let producer = thread::spawn(move || {
        theirs.0.push(1);
        theirs.1.store(true, order);
    });
    let found = !shared.1.load(Acquire) || shared.0.pop().is_some();
    producer.join().unwrap();
    assert!(found, "the last item was missed");
}

#[test]
fn a_released_flag_follows_the_item() {
    model(|| push_then_raise_a_flag(Release));
}

#[test]
#[should_panic = "the last item was missed"]
fn a_relaxed_flag_can_overtake_the_item() {
    model(|| push_then_raise_a_flag(Relaxed));
}

#[test]
fn a_sleeping_receiver_gets_the_message_and_then_the_disconnection() {
    model(|| {
        let (sender, receiver) = channel::bounded(1);
        let producer = thread::spawn(move || sender.send(7).unwrap());
        assert_eq!(Vec::from_iter(&receiver), [7]);
        producer.join().unwrap();
    });
}
