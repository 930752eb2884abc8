//! Real threads, more of them than cores, so that some are preempted in the middle of a steal.

use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;

use latchless::deque::{Injector, Steal, Stealer, Worker};

use crate::common::ledger::{Ledger, Tracked};
use crate::common::threads::{more_than_cores, together};
use crate::{drain, steal_somehow, workers};

/// Runs `owner` beside `thieves` threads that make every steal call. Returns how many they took.
fn with_thieves<T: Send>(worker: &Worker<T>, thieves: usize, owner: impl FnOnce()) -> usize {
    struct SetOnDrop<'a>(&'a AtomicBool);
    impl Drop for SetOnDrop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Release);
        }
    }
    let (stealer, done, stolen) =
        (&worker.stealer(), &AtomicBool::new(false), &AtomicUsize::new(0));
    thread::scope(|scope| {
        for dest in (0..thieves).map(|i| workers().into_iter().nth(i % 2).unwrap()) {
            scope.spawn(move || {
                for turn in (0..).take_while(|_| !done.load(Acquire)) {
                    match steal_somehow(stealer, &dest, turn) {
                        Steal::Success(task) => {
                            stolen.fetch_add(task.into_iter().chain(drain(&dest)).count(), Relaxed);
                        }
                        _ => thread::yield_now(),
                    }
                }
            });
        }
        let _done = SetOnDrop(done);
        owner();
    });
    stolen.load(Relaxed)
}

/// Bursts of 1,000 boxes, with `PAD` more words each. Each burst waits for a first theft.
fn bursts_come_out_once<const PAD: usize>() {
    const TASKS: usize = 100_000;
    let ledger = Ledger::new(TASKS);
    for worker in workers() {
        let mut popped = 0;
        let stolen = with_thieves(&worker, 3, || {
            for burst in (0..TASKS).step_by(1000) {
                (burst..burst + 1000)
                    .for_each(|id| worker.push((Box::new(ledger.item(id)), [id; PAD])));
                while worker.len() == 1000 {
                    thread::yield_now();
                }
                popped +=
                    drain(&worker).inspect(|(task, pad)| assert_eq!(*pad, [task.id; PAD])).count();
            }
        });
        assert!(stolen > 0);
        assert_eq!(popped + stolen, TASKS);
        ledger.assert_settled();
    }
}

#[test]
fn bursts_of_boxes_come_out_once_among_three_thieves() {
    bursts_come_out_once::<0>();
}

#[test]
fn bursts_that_grow_and_shrink_the_buffer_come_out_once() {
    bursts_come_out_once::<63>();
}

#[test]
fn a_last_task_is_never_shared() {
    const TASKS: usize = 300_000;
    let ledger = Ledger::new(TASKS);
    for worker in workers() {
        let mut popped = 0;
        let stolen = with_thieves(&worker, 2, || {
            for id in 0..TASKS {
                worker.push(ledger.item(id));
                popped += usize::from(worker.pop().is_some());
            }
        });
        assert_eq!(popped + stolen, TASKS);
        ledger.assert_settled();
    }
}

#[test]
fn a_deque_that_is_never_empty_never_seems_so() {
    for worker in workers() {
        let (stealer, done) = (worker.stealer(), AtomicBool::new(false));
        // The thief puts off its next steal until the owner has replaced its last.
        let owed = AtomicBool::new(false);
        (0..2).for_each(|_| worker.push(0));
        thread::scope(|scope| {
            let thief = scope.spawn(|| {
                while !done.load(Acquire) {
                    assert!((1..=3).contains(&stealer.len()));
                    if !owed.load(Acquire) {
                        let outcome = stealer.steal();
                        assert!(!outcome.is_empty());
                        owed.store(outcome.is_success(), Release);
                    }
                }
            });
            for task in (0..500_000).take_while(|_| !thief.is_finished()) {
                worker.push(task);
                if owed.load(Acquire) {
                    owed.store(false, Release);
                } else {
                    worker.pop();
                }
            }
            done.store(true, Release);
        });
    }
}

#[test]
fn workers_that_fill_up_from_each_other_lose_nothing() {
    const TASKS: usize = 60_000;
    let (ledger, threads) = (Ledger::new(TASKS), more_than_cores());
    let owners: Vec<Worker<Tracked>> = (0..threads).flat_map(|_| workers()).take(threads).collect();
    let stealers: Vec<Stealer<_>> = owners.iter().map(Worker::stealer).collect();
    (0..TASKS).for_each(|id| owners[0].push(ledger.item(id)));
    let (owners, finished) = (Mutex::new(owners), AtomicUsize::new(0));
    together(threads, |index| {
        let own = owners.lock().unwrap().pop().unwrap();
        // Tasks mostly circulate: each turn moves a batch, and ends two tasks at most.
        for turn in (index..).take_while(|_| finished.load(Relaxed) < TASKS) {
            let stolen = steal_somehow(&stealers[turn / 5 % threads], &own, turn).success();
            finished.fetch_add(stolen.flatten().into_iter().chain(own.pop()).count(), Relaxed);
        }
    });
    assert_eq!(finished.load(Relaxed), TASKS);
}

#[test]
fn injected_tasks_come_out_once_and_in_each_producers_order() {
    const EACH: usize = 30_000;
    let (ledger, injector, taken) = (Ledger::new(3 * EACH), Injector::new(), AtomicUsize::new(0));
    together(6, |index| {
        if index < 3 {
            return (index * EACH..(index + 1) * EACH)
                .for_each(|id| injector.push(ledger.item(id)));
        }
        let (dest, mut last) = (&workers()[index % 2], [None; 3]);
        for turn in (0..).take_while(|_| taken.load(Relaxed) < 3 * EACH) {
            let first = match turn % 3 {
                0 => injector.steal().success(),
                1 => injector.steal_batch_and_pop(dest).success(),
                _ => injector.steal_batch_with_limit(dest, 1 + turn % 100).success().and(None),
            };
            for task in first.into_iter().chain(drain(dest)) {
                assert!(last[task.id / EACH].replace(task.id) < Some(task.id));
                taken.fetch_add(1, Relaxed);
            }
        }
    });
    assert!(injector.is_empty());
}
