//! A subject that hangs, crashes or alters items is reported, and the others are still measured.

use harness::workloads::mutex::MutexQueue;
use harness::workloads::shapes;
use harness::workloads::spec::{Shape, Spec};
use harness::{Family, Subject, Target, Workload, shared_queue};
use std::collections::VecDeque;
use std::process::{self, Command};
use std::sync::Mutex;
use std::time::Duration;

shared_queue! {
    Lossy(Mutex<VecDeque<T>>),
    new: |_| Mutex::default(),
    push: |queue, item| {
        queue.lock().unwrap().extend((item.sum() != 7).then_some(item));
        true
    },
    pop: |queue| queue.lock().unwrap().pop_front(),
}

shared_queue! {
    Doubling(Mutex<VecDeque<T>>),
    new: |_| Mutex::default(),
    push: |queue, item| {
        queue.lock().unwrap().extend([item, item]);
        true
    },
    pop: |queue| queue.lock().unwrap().pop_front(),
}

fn family() -> Family<Spec> {
    let taking = |nanos| move |_: &Spec, items| Duration::from_nanos(nanos * items);
    Family {
        title: "Faults",
        workloads: vec![Workload::new("pair", 1000, Spec::plain(Shape::Stream(1, 1), None))],
        subjects: vec![
            Subject::new("latchless", taking(10)),
            Subject::new("slow", taking(50)),
            Subject::new("slower", taking(70)),
            Subject::new("sound", shapes::run::<MutexQueue<u64>>),
            Subject::new("lossy", shapes::run::<Lossy<u64>>),
            Subject::new("doubling", shapes::run::<Doubling<u64>>),
            Subject::new("exiting", |_, _| -> Duration { process::exit(9) }),
        ],
        targets: vec![
            Target::new("latchless", &["slower", "slow", "lossy"]).mean(4.0),
            Target::new("latchless", &["slower"]).floor(8.0),
        ],
    }
}

fn main() {
    if std::env::var_os("AS_FAMILY").is_some() {
        return family().main();
    }
    let program = std::env::current_exe().unwrap();
    let output = Command::new(program).env("AS_FAMILY", "1").arg("--quick").output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "a rival's fault is not ours:\n{report}");
    for parts in [
        &["- lossy on `pair`", "lost item"][..],
        &["- doubling on `pair`", "wrong checksum"],
        &["- exiting on `pair`", "crashed"],
        &["| pair", " 10.0 |", " 50.0 |", "failed"],
        &["fastest of", "5.00x", "pair (slow)", " met |"],
        &["7.00x", "8x", "missed"],
    ] {
        let found = report.lines().any(|line| parts.iter().all(|part| line.contains(part)));
        assert!(found, "no line has {parts:?}:\n{report}");
    }
    assert!(!report.contains("- sound"), "{report}");
}
