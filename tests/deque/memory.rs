//! What a deque allocates, and when it gives it back.

use latchless::deque::{Injector, Worker};

use crate::common::heap::{Meter, alone};
use crate::common::threads::Puppet;
use crate::{drain, workers};

const KEPT: isize = 64 * 1024;
const BURST: u64 = 300_000;

#[test]
fn a_popped_burst_is_given_back() {
    alone(|| {
        for make in [Worker::new_lifo, Worker::new_fifo] {
            let meter = Meter::start();
            let worker = make();
            assert!(meter.bytes() < 2048, "{}", meter.bytes());
            (0..BURST).for_each(|task| worker.push(task));
            assert!(meter.bytes() <= 16 * BURST as isize, "{}", meter.bytes());
            (0..BURST).for_each(|_| assert!(worker.pop().is_some()));
            assert!(meter.bytes() <= KEPT, "{}", meter.bytes());
            assert!(meter.allocations() < 25, "{}", meter.allocations());
            drop(worker);
            // Less than any block of a deque's: the test runner's own thread may allocate too.
            assert!(meter.bytes() < 256, "{}", meter.bytes());
        }
    });
}

#[test]
fn a_stolen_burst_is_given_back_at_the_next_pop_though_the_thief_idles() {
    alone(|| {
        let thief = Puppet::new();
        for worker in workers() {
            let (stealer, meter) = (worker.stealer(), Meter::start());
            (0..BURST).for_each(|task| worker.push(task));
            thief.run(|| while stealer.steal().is_success() {});
            assert_eq!(worker.pop(), None);
            assert!(meter.bytes() <= KEPT, "{}", meter.bytes());
        }
    });
}

#[test]
fn an_owner_that_only_pushes_gives_a_burst_back_too() {
    alone(|| {
        let worker = Worker::new_fifo();
        let (stealer, meter) = (worker.stealer(), Meter::start());
        (0..BURST).for_each(|task| worker.push(task));
        while stealer.steal().is_success() {}
        for task in 0..BURST {
            worker.push(task);
            assert!(stealer.steal().is_success());
        }
        assert!(meter.bytes() <= KEPT, "{}", meter.bytes());
    });
}

#[test]
fn steady_traffic_allocates_nothing() {
    alone(|| {
        for (worker, dest) in workers().into_iter().zip(workers()) {
            let stealer = worker.stealer();
            let round = || {
                (0..1000u64).for_each(|task| worker.push(task));
                (0..7).for_each(|_| assert!(stealer.steal_batch(&dest).is_success()));
                assert_eq!(drain(&worker).chain(drain(&dest)).count(), 1000);
            };
            round();
            let meter = Meter::start();
            (0..200).for_each(|_| round());
            assert_eq!(meter.allocations(), 0);
        }
    });
}

#[test]
fn a_huge_limit_reserves_only_for_the_batch() {
    alone(|| {
        let ([source, dest], injector) = (workers(), Injector::new());
        (0..10u64).for_each(|task| (source.push(task), injector.push(task)).0);
        let (stealer, meter) = (source.stealer(), Meter::start());
        assert!(stealer.steal_batch_with_limit(&dest, usize::MAX).is_success());
        assert!(injector.steal_batch_with_limit(&dest, usize::MAX).is_success());
        assert_eq!(dest.len(), 10);
        assert!(meter.peak() < 4096, "{}", meter.peak());
    });
}
