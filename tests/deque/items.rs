//! Any type can be a task, and each is dropped once.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{iter, thread};

use latchless::deque::{Injector, Steal, Worker};

use crate::common::ledger::{Ledger, went_bang};
use crate::common::threads::{at_thread_exit, elsewhere};
use crate::{drain, steal_somehow, workers};

/// Sends `count` tasks through the injector, a worker and every kind of steal, and returns them.
fn through_every_call<T>(count: usize, make: impl Fn(usize) -> T, mut take: impl FnMut(T)) {
    for (source, dest) in iter::zip(workers(), [Worker::new_fifo(), Worker::new_lifo()]) {
        let injector = Injector::new();
        (0..count / 2).for_each(|id| source.push(make(id)));
        (count / 2..count).for_each(|id| injector.push(make(id)));
        take(injector.steal().success().unwrap());
        take(injector.steal_batch_and_pop(&source).success().unwrap());
        while injector.steal_batch(&source).is_success() {}
        let stealer = source.stealer();
        for turn in 0..5 {
            steal_somehow(&stealer, &dest, turn).success().unwrap().map(&mut take);
        }
        drain(&source).for_each(&mut take);
        drain(&dest).for_each(&mut take);
    }
}

#[test]
fn tasks_of_no_size_are_counted_and_dropped() {
    static DROPS: AtomicUsize = AtomicUsize::new(0);
    struct Nothing;
    impl Drop for Nothing {
        fn drop(&mut self) {
            DROPS.fetch_add(1, Relaxed);
        }
    }
    let mut taken = 0;
    through_every_call(100_000, |_| Nothing, |_| taken += 1);
    assert_eq!((taken, DROPS.swap(0, Relaxed)), (200_000, 200_000));

    let worker = Worker::new_lifo();
    (0..5000).for_each(|_| worker.push(Nothing));
    drop(worker);
    assert_eq!(DROPS.load(Relaxed), 5000);
}

#[test]
fn over_aligned_tasks_stay_aligned() {
    #[repr(align(1024))]
    struct Wide(usize);
    impl Drop for Wide {
        fn drop(&mut self) {
            assert!(std::ptr::from_mut(self).is_aligned());
        }
    }
    let mut sum = 0;
    through_every_call(300, Wide, |task| sum += task.0);
    assert_eq!(sum, 300 * 299);
    // These are dropped where they lie.
    workers().iter().for_each(|worker| (0..9).for_each(|id| worker.push(Wide(id))));
}

#[test]
fn huge_tasks_fit_a_small_stack() {
    let work = || {
        let injector = Injector::new();
        (0..100).for_each(|id| injector.push([id; 32768]));
        let [lifo, fifo] = workers::<[u8; 32768]>();
        assert_eq!(injector.steal().success().map(|task| task[32767]), Some(0));
        assert_eq!(injector.steal_batch_and_pop(&fifo).success().map(|task| task[9]), Some(1));
        assert!(fifo.stealer().steal_batch(&lifo).is_success());
        lifo.push([200; 32768]);
        assert!(drain(&lifo).map(|task| task[32767]).eq(iter::once(200).chain(2..18)));
    };
    thread::Builder::new().stack_size(1 << 20).spawn(work).unwrap().join().unwrap();
}

#[test]
fn borrowed_tasks_are_dropped_once_whichever_way_they_leave() {
    let ledger = Ledger::new(10_000);
    through_every_call(10_000, |id| ledger.item(id), drop);
    ledger.assert_settled();
}

#[test]
fn the_last_handle_drops_only_what_was_not_taken() {
    for worker in workers() {
        let ledger = Ledger::leaked(1000);
        (0..500).for_each(|id| worker.push(ledger.item(id)));
        let stealer = worker.stealer();
        (0..100).for_each(|_| drop((stealer.steal(), worker.pop())));
        (500..1000).for_each(|id| worker.push(ledger.item(id)));
        drop(worker);
        assert_eq!(ledger.live(), 800);
        drop(stealer);
        ledger.assert_settled();
    }
}

#[test]
fn a_panicking_drop_does_not_save_the_other_tasks() {
    for bomb in [0, 7, 199] {
        let ledger = Ledger::new(200);
        let task = |id| if id == bomb { ledger.bomb(id) } else { ledger.item(id) };
        for worker in workers() {
            (0..200).for_each(|id| worker.push(task(id)));
            assert!(went_bang(|| drop(worker)));
            ledger.assert_settled();
        }
        let injector = Injector::new();
        (0..200).for_each(|id| injector.push(task(id)));
        assert!(went_bang(|| drop(injector)));
    }
}

#[test]
fn calls_work_as_a_thread_ends() {
    static INJECTOR: Injector<u8> = Injector::new();
    let worker = Worker::new_lifo();
    let stealer = worker.stealer();
    elsewhere(|| {
        at_thread_exit(move || {
            (2..5).for_each(|task| INJECTOR.push(task));
            assert!(INJECTOR.steal_batch(&worker).is_success());
            assert_eq!(worker.pop(), Some(1));
        });
        INJECTOR.push(1);
    });
    assert_eq!([stealer.steal(), stealer.steal()], [Steal::Success(2), Steal::Empty]);
}
