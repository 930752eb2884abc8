//! More threads than cores, so that the scheduler stops them in the middle of calls.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread::yield_now;

use latchless::queue::{ArrayQueue, spsc};

use crate::common::ledger::{Ledger, Tracked};
use crate::common::queues::{Array, Kind, Queue};
use crate::common::threads::{more_than_cores, together};

/// Items in a run, over all its threads.
const ITEMS: usize = if cfg!(debug_assertions) { 40_000 } else { 1_000_000 };

every_queue!(
    each_producers_items_arrive_once_and_in_order,
    large_items_arrive_once_and_in_order,
    a_thread_that_has_pushed_never_finds_it_empty,
    an_item_pushed_after_another_was_seen_comes_after_it,
);

/// A tracked item, padded to pick the size of a segment.
struct Padded<'a, const N: usize>(Tracked<'a>, [u8; N]);

/// Checks that one thread sees each producer's items in order. An id is `n * producers + producer`.
struct InOrder(Vec<usize>);

impl InOrder {
    fn new(producers: usize) -> Self {
        Self(vec![0; producers])
    }

    fn see<const N: usize>(&mut self, item: Padded<N>) {
        let (id, producers) = (item.0.id, self.0.len());
        assert!(item.1 == [id as u8; N], "item {id} is torn");
        assert!(id >= self.0[id % producers], "item {id} came after a later one");
        self.0[id % producers] = id + 1;
    }
}

/// Odd-numbered threads use batches. With `force`, producers displace instead of waiting.
fn traffic<K: Kind, const N: usize>(
    (producers, consumers): (usize, usize),
    capacity: usize,
    items: usize,
    force: bool,
) {
    let ledger = Ledger::new(items);
    let queue = K::make::<Padded<N>>(capacity);
    let finished = AtomicUsize::new(0);

    /// Counts producers out, even on a panic, so that no thread waits for good.
    struct Finish<'a>(&'a AtomicUsize, usize);
    impl Drop for Finish<'_> {
        fn drop(&mut self) {
            self.0.fetch_add(self.1, Release);
        }
    }

    let produce = |thread: usize| {
        let _finish = Finish(&finished, 1);
        let (mut order, mut displaced) = (InOrder::new(producers), 0);
        let ids = (thread..items).step_by(producers);
        let mut source = ids.map(|id| Padded(ledger.item(id), [id as u8; N])).peekable();
        let mut batch = Vec::new();
        while source.peek().is_some() && finished.load(Acquire) < producers {
            let size = if thread % 2 == 1 { 1 + source.size_hint().0 % 37 } else { 1 };
            batch.extend(source.by_ref().take(size));
            while !batch.is_empty() && finished.load(Acquire) < producers {
                if thread % 2 == 1 {
                    queue.push_batch(&mut batch);
                } else if force {
                    let old = queue.force_push(batch.pop().unwrap()).ok().unwrap();
                    displaced += old.map(|old| order.see(old)).iter().count();
                } else {
                    let refused = queue.push(batch.pop().unwrap()).err();
                    batch.extend(refused);
                }
                if !batch.is_empty() {
                    yield_now();
                }
            }
        }
        displaced
    };
    let consume = |thread: usize| {
        // If a consumer panics, everybody stops.
        let _finish = Finish(&finished, producers);
        let (mut order, mut batch, mut taken) = (InOrder::new(producers), Vec::new(), 0);
        loop {
            let was_last_chance = finished.load(Acquire) >= producers;
            if thread % 2 == 1 {
                queue.pop_batch(&mut batch, 1 + taken % 41);
            } else {
                batch.extend(queue.pop());
            }
            assert!(taken % 16 != 0 || queue.len().unwrap_or(0) <= K::limit(capacity));
            match batch.len() {
                0 if was_last_chance => return taken,
                0 => yield_now(),
                count => taken += count,
            }
            batch.drain(..).for_each(|item| order.see(item));
        }
    };

    let role = |n: usize| if n < producers { produce(n) } else { consume(n - producers) };
    assert_eq!(together(producers + consumers, role).iter().sum::<usize>(), items);
    assert!(queue.is_empty());
    ledger.assert_settled();
}

fn each_producers_items_arrive_once_and_in_order<K: Kind>() {
    let many = more_than_cores();
    for (shape, capacity) in [((1, 1), 1000), ((many, 1), 64), ((1, many), 300), ((many, many), 7)]
    {
        traffic::<K, 0>(shape, capacity, ITEMS / 4, false);
    }
}

fn large_items_arrive_once_and_in_order<K: Kind>() {
    traffic::<K, 6000>((more_than_cores(), more_than_cores()), 16, ITEMS / 8, false);
}

#[test]
fn force_push_hands_each_item_to_exactly_one_thread() {
    for capacity in [1, 2, 100] {
        traffic::<Array, 0>((more_than_cores(), 2), capacity, ITEMS / 4, true);
        traffic::<Array, 6000>((more_than_cores(), 2), capacity, ITEMS / 16, true);
    }
}

#[test]
fn a_queue_that_is_only_forced_stays_exactly_full() {
    for capacity in [1, 3, 200] {
        let (threads, ledger) = (more_than_cores(), Ledger::new(ITEMS + capacity));
        let queue = ArrayQueue::new(capacity);
        (ITEMS..ITEMS + capacity).for_each(|id| queue.put(ledger.item(id)));
        together(threads, |thread| {
            for id in (thread..ITEMS / 2).step_by(threads) {
                assert!(queue.force_push(ledger.item(id)).is_some());
                assert!(queue.is_full() && !queue.is_empty());
                assert_eq!(queue.len(), capacity);
            }
        });
        assert_eq!(ledger.live(), capacity);
    }
}

/// Nor full: there is a place for each thread's one item.
fn a_thread_that_has_pushed_never_finds_it_empty<K: Kind>() {
    let threads = more_than_cores();
    let ledger = Ledger::new(ITEMS);
    let queue = K::make(threads);
    together(threads, |thread| {
        for id in (thread..ITEMS).step_by(threads) {
            queue.put(ledger.item(id));
            assert!(id % 5 != 0 || !queue.is_empty());
            assert!(queue.pop().is_some(), "a false `None`");
        }
    });
    assert!(queue.is_empty());
}

/// One order over all producers, which a set of per-thread queues would not give.
fn an_item_pushed_after_another_was_seen_comes_after_it<K: Kind>() {
    let (threads, items) = (3, ITEMS / 20);
    let (queue, next) = (K::make(items), AtomicUsize::new(0));
    together(threads, |thread| {
        for n in (thread..items).step_by(threads) {
            while next.load(Acquire) != n {
                yield_now();
            }
            let pushed = queue.push(n);
            next.store(n + 1, Release);
            assert_eq!(pushed, Ok(()));
        }
    });
    assert!(queue.drain().eq(0..items));
}

#[test]
fn a_rings_ends_work_on_two_threads_with_no_lock() {
    for capacity in [1, 7, 1024] {
        let items = ITEMS.min(capacity * ITEMS / 20);
        let (mut producer, mut consumer) = spsc::ring(capacity);
        let feeder = std::thread::spawn(move || {
            for n in 0..items {
                while producer.push(Box::new(n)).is_err() && !producer.is_abandoned() {
                    yield_now();
                }
            }
        });
        let mut next = 0;
        while !(consumer.is_abandoned() && consumer.peek().is_none()) {
            match consumer.pop() {
                Some(item) => assert_eq!(*item, std::mem::replace(&mut next, *item + 1)),
                None => yield_now(),
            }
        }
        feeder.join().unwrap();
        assert_eq!(next, items);
    }
}
