//! Many threads and tasks at once. A lost wake-up shows as a hang.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{iter, thread};

use latchless::channel::*;

use crate::channel;
use crate::common::ledger::{Ledger, Tracked};
use crate::common::tasks::{Task, block_on};
use crate::common::threads::together;

const CAPACITIES: [Option<usize>; 4] = [None, Some(0), Some(1), Some(20)];
const BRIEF: Duration = Duration::from_micros(30);

/// Messages from each producer.
const EACH: usize = 1500;

/// Sends in the way that `turn` picks.
fn send_somehow<T>(sender: &Sender<T>, mut message: T, turn: usize) {
    match turn % 5 {
        0 => sender.send(message).unwrap(),
        1 => block_on(sender.send_async(message)).unwrap(),
        2 => sender.send_batch(&mut vec![message]).unwrap(),
        3 => sender.try_send(message).or_else(|full| sender.send(full.into_inner())).unwrap(),
        _ => {
            while let Err(late) = sender.send_timeout(message, BRIEF) {
                assert!(late.is_timeout());
                message = late.into_inner();
            }
        }
    }
}

/// Receives, or gives up, in the way that `turn` picks. False once the channel has run out.
fn receive_somehow<T>(receiver: &Receiver<T>, out: &mut Vec<T>, turn: usize) -> bool {
    match turn % 5 {
        0 => return receiver.recv().map(|message| out.push(message)).is_ok(),
        1 => out.extend(block_on(receiver.recv_async())),
        2 => _ = receiver.recv_batch(out, 3),
        3 => out.extend(receiver.recv_timeout(BRIEF)),
        _ => {
            let mut task = Task::new(receiver.recv_async());
            if task.poll().map(|polled| out.extend(polled)).is_pending() {
                thread::yield_now();
            }
        }
    }
    true
}

/// Every message came once, and each consumer got each producer's in order.
fn assert_complete(received: Vec<Vec<usize>>, producers: usize) {
    for (ids, producer) in received.iter().flat_map(|ids| iter::repeat(ids).zip(0..producers)) {
        assert!(ids.iter().filter(|&&id| id / EACH == producer).is_sorted());
    }
    let mut all = received.concat();
    all.sort_unstable();
    assert!(all.into_iter().eq(0..producers * EACH));
}

fn ids(producer: usize) -> std::ops::Range<usize> {
    producer * EACH..(producer + 1) * EACH
}

fn consume(receiver: &Receiver<usize>) -> Vec<usize> {
    let (mut out, mut turn) = (Vec::new(), 0);
    while receive_somehow(receiver, &mut out, turn) {
        turn += 1;
    }
    out
}

#[test]
fn every_kind_of_call_shares_one_channel() {
    for capacity in CAPACITIES {
        let (sender, receiver) = channel(capacity);
        let senders = Mutex::new(vec![sender; 4]);
        let received = together(8, |index| {
            if index >= 4 {
                return consume(&receiver);
            }
            let sender = senders.lock().unwrap().pop().unwrap();
            ids(index).for_each(|id| send_somehow(&sender, id, id + index));
            Vec::new()
        });
        assert_complete(received, 4);
    }
}

#[test]
fn tokio_tasks_and_threads_share_one_channel() {
    let runtimes = [
        tokio::runtime::Builder::new_current_thread(),
        tokio::runtime::Builder::new_multi_thread(),
    ];
    for runtime in runtimes.map(|mut builder| builder.enable_time().build().unwrap()) {
        for capacity in CAPACITIES {
            let (sender, receiver) = channel(capacity);
            for (producer, sender) in vec![sender.clone(); 3].into_iter().enumerate() {
                runtime.spawn(async move {
                    for id in ids(producer) {
                        sender.send_async(id).await.unwrap();
                    }
                });
            }
            // The time-outs cancel some of the receives.
            let consumers = [Duration::ZERO, BRIEF, Duration::MAX].map(|limit| {
                let (receiver, mut out) = (receiver.clone(), Vec::new());
                runtime.spawn(async move {
                    loop {
                        match tokio::time::timeout(limit, receiver.recv_async()).await {
                            Ok(Err(RecvError)) => return out,
                            other => out.extend(other.into_iter().flatten()),
                        }
                    }
                })
            });
            thread::spawn(move || ids(3).for_each(|id| send_somehow(&sender, id, id)));
            let thread = thread::spawn(move || consume(&receiver));
            let mut received = Vec::from(consumers.map(|task| runtime.block_on(task).unwrap()));
            received.push(thread.join().unwrap());
            assert_complete(received, 4);
        }
    }
}

#[test]
fn forced_messages_are_received_or_displaced_once() {
    for capacity in [0, 1, 7] {
        let ((sender, receiver), running) = (bounded(capacity), AtomicUsize::new(3));
        let received = together(6, |index| {
            if index >= 3 {
                return consume(&receiver);
            }
            let displaced =
                Vec::from_iter(ids(index).filter_map(|id| sender.force_send(id).unwrap()));
            if running.fetch_sub(1, Relaxed) == 1 {
                sender.close();
            }
            displaced
        });
        assert_complete(received, 3);
    }
}

#[test]
fn a_message_sent_beside_a_close_is_received_or_comes_back() {
    for (capacity, round) in CAPACITIES.into_iter().flat_map(|kind| iter::repeat(kind).zip(0..40)) {
        let (sender, receiver) = channel(capacity);
        let counts = together(4, |index| match index {
            0 | 1 => (0..).take_while(|&n| sender.send(n).is_ok()).count() as isize,
            2 => -(receiver.iter().count() as isize),
            _ => {
                let taken = receiver.iter().take(round).count();
                assert!(receiver.close());
                -(taken as isize)
            }
        });
        assert_eq!(counts.iter().sum::<isize>(), 0, "{counts:?}");
    }
}

/// The two threads go through the channels in step, so that their calls overlap.
#[test]
fn a_first_send_races_with_the_drop_of_the_only_receiver() {
    const AT_ONCE: usize = 1000;
    let ledger = Ledger::new(AT_ONCE);
    for _ in 0..100 {
        let (senders, receivers): (Vec<_>, Vec<_>) =
            iter::repeat_with(unbounded::<Tracked<'_>>).take(AT_ONCE).unzip();
        let reached = [AtomicUsize::new(0), AtomicUsize::new(0)];
        let in_step = |side: usize, id| {
            reached[side].store(id, Relaxed);
            // Not for long, since the other may have no core.
            let _ = (0..200).any(|_| reached[1 - side].load(Relaxed) >= id);
        };
        thread::scope(|scope| {
            scope.spawn(|| {
                for (id, receiver) in receivers.into_iter().enumerate() {
                    in_step(0, id);
                    drop(receiver);
                }
            });
            for (id, sender) in senders.iter().enumerate() {
                in_step(1, id);
                assert!(sender.send(ledger.item(id)).err().is_none_or(|error| error.0.id == id));
            }
        });
        // The senders are still alive, so a message that lingered would be too.
        ledger.assert_settled();
    }
}
