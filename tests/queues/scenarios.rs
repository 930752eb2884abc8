//! Things that have gone wrong for the users of similar libraries.
//!
//! Two more need a thread stopped at one instruction, and are in `tests/freeze/queues.rs`: a push
//! that stops half way, and a pop that overtakes a lagging tail.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{iter, thread};

use latchless::CapacityError;
use latchless::queue::{ArrayQueue, SegQueue, spsc};

use crate::common::ledger::{Ledger, panic_message};
use crate::common::queues::{Kind, Queue};
use crate::common::threads::{at_thread_exit, elsewhere, together};

/// A debug build is the hard case: it copies an item at every call that the item passes through.
#[test]
fn a_large_item_does_not_overflow_a_small_stack() {
    type Item = [u8; 32768];
    fn on_a_small_stack(work: fn()) {
        thread::Builder::new().stack_size(1 << 20).spawn(work).unwrap().join().unwrap();
    }

    on_a_small_stack(|| {
        let queue = SegQueue::<Item>::new();
        (0..9).for_each(|n| queue.push([n; 32768]));
        (0..5).for_each(|n| assert!(queue.pop().is_some_and(|item| item[32767] == n)));
    });
    on_a_small_stack(|| {
        let queue = ArrayQueue::<Item>::new(64);
        (0..9).for_each(|n| assert!(queue.push([n; 32768]).is_ok()));
        (0..5).for_each(|n| assert!(queue.pop().is_some_and(|item| item[32767] == n)));
    });
    on_a_small_stack(|| {
        let queue = ArrayQueue::<Item>::new(1);
        (0..9).for_each(|n| assert_eq!(queue.force_push([n; 32768]).is_some(), n > 0));
    });
}

#[test]
fn the_largest_capacity_is_an_error_and_not_a_wrapped_size() {
    assert_eq!(ArrayQueue::<u8>::try_new(usize::MAX).unwrap_err(), CapacityError::Overflow);
    assert!(panic_message(|| ArrayQueue::<u8>::new(usize::MAX)).contains("capacity"));
}

for_kinds!([seg: Seg, array: Array, ring: Ring] len_stays_in_range_under_traffic);

fn len_stays_in_range_under_traffic<K: Kind>() {
    let (queue, started, finished) = (K::make(100), AtomicUsize::new(0), AtomicUsize::new(0));
    together(5, |thread| {
        if thread == 4 {
            started.store(1, Relaxed);
            while finished.load(Relaxed) < 4 {
                let len = queue.len().unwrap();
                assert!(len <= 4, "len() gave {len}");
            }
        } else {
            while started.load(Relaxed) == 0 {
                thread::yield_now();
            }
            let all_well = (0..20_000).all(|n| queue.push(n).is_ok() && queue.pop().is_some());
            finished.fetch_add(1, Relaxed);
            assert!(all_well);
        }
    });
}

#[test]
fn threads_that_have_ended_keep_no_capacity() {
    let queue = ArrayQueue::new(3);
    for n in 0..1000 {
        assert_eq!((elsewhere(|| queue.push(n)), queue.pop()), (Ok(()), Some(n)));
    }
    assert_eq!([1, 2, 3, 4].map(|n| queue.push(n)), [Ok(()), Ok(()), Ok(()), Err(4)]);
}

#[test]
fn an_abandoned_ring_still_gives_its_last_items() {
    for _ in 0..300 {
        let (mut producer, mut consumer) = spsc::ring(4);
        let feeder = thread::spawn(move || (1..=3).for_each(|n| producer.push(n).unwrap()));
        assert!(consumer.len() <= 3);
        while !consumer.is_abandoned() {
            thread::yield_now();
        }
        assert!(iter::from_fn(|| consumer.pop()).eq(1..=3));
        feeder.join().unwrap();
    }
}

every_queue!(
    freeing_nodes_later_drops_no_item,
    a_thread_local_older_than_any_queue_may_use_one_as_it_ends,
);

fn freeing_nodes_later_drops_no_item<K: Kind>() {
    let ledger = Ledger::new(1000);
    let queue = K::make(1000);
    (0..1000).for_each(|id| queue.put(Box::new(ledger.item(id))));
    assert!(queue.drain().take(500).map(|item| item.id).eq(0..500));
    assert_eq!(ledger.live(), 500);
    drop(queue);
    ledger.assert_settled();

    let other = K::make(1);
    for n in 0..20_000 {
        other.put(Box::new(ledger.item(n % 1000)));
        assert_eq!(other.pop().map(|item| item.id), Some(n % 1000));
    }
    ledger.assert_settled();
}

fn a_thread_local_older_than_any_queue_may_use_one_as_it_ends<K: Kind>() {
    let sum = Arc::new(AtomicUsize::new(0));
    let theirs = sum.clone();
    elsewhere(|| {
        at_thread_exit(move || {
            let queue = K::make(3000);
            (1..=3000).for_each(|n| queue.put(n));
            theirs.store(queue.drain().sum(), Relaxed);
        });
        let queue = K::make(1);
        assert_eq!((queue.push(1), queue.pop()), (Ok(()), Some(1)));
    });
    assert_eq!(sum.load(Relaxed), 3000 * 3001 / 2);
}
