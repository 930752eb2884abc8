//! Any item type works, and every item is dropped once, promptly, even past a panic.

use std::cell::Cell;
use std::rc::Rc;

use latchless::queue::{ArrayQueue, MsQueue, SegQueue, spsc};

use crate::common::ledger::{Ledger, went_bang};
use crate::common::queues::{Kind, Queue};

every_queue!(
    a_popped_item_is_moved_out_and_the_rest_go_with_the_queue,
    a_dropped_iterator_drops_the_rest,
    a_panicking_drop_spares_no_other_item,
    a_panicking_drop_leaves_the_queue_usable,
    zero_sized_items_are_counted_and_dropped,
    items_of_awkward_sizes_arrive_whole,
    over_aligned_items_are_dropped_at_aligned_addresses,
    huge_items_arrive_whole,
    items_may_borrow_and_need_not_be_sync,
);

fn a_popped_item_is_moved_out_and_the_rest_go_with_the_queue<K: Kind>() {
    let sizes = (0..20).chain([127, 128, 129, 2500]);
    for (pushed, popped) in sizes.flat_map(|n| [(n, 0), (n, n / 2), (n, n)]) {
        let ledger = Ledger::new(pushed);
        let queue = K::make(pushed.max(1));
        (0..pushed).for_each(|id| queue.put(ledger.item(id)));
        for id in 0..popped {
            assert_eq!(queue.pop().unwrap().into_id(), id);
            assert_eq!(ledger.live(), pushed - id - 1);
        }
        drop(queue);
        ledger.assert_settled();
    }
}

fn a_dropped_iterator_drops_the_rest<K: Kind>() {
    for taken in [0, 1, 150, 300] {
        let ledger = Ledger::new(300);
        let queue = K::make(300);
        (0..300).for_each(|id| queue.put(ledger.item(id)));
        let mut items = queue.into_items();
        assert_eq!(items.by_ref().take(taken).count(), taken);
        assert_eq!(ledger.live(), 300 - taken);
        drop(items);
        ledger.assert_settled();
    }
}

fn a_panicking_drop_spares_no_other_item<K: Kind>() {
    for (bomb, as_iterator) in (0..20).chain([150, 298, 299]).flat_map(|n| [(n, false), (n, true)])
    {
        let ledger = Ledger::new(300);
        let queue = K::make(300);
        // Start part of the way round, so that a ring's items are in two pieces.
        (0..200).for_each(|id| drop((queue.push(ledger.item(id)), queue.pop())));
        (0..300)
            .for_each(|id| queue.put(if id == bomb { ledger.bomb(id) } else { ledger.item(id) }));
        assert!(went_bang(|| if as_iterator { drop(queue.into_items()) } else { drop(queue) }));
        ledger.assert_settled();
    }
}

fn a_panicking_drop_leaves_the_queue_usable<K: Kind>() {
    let ledger = Ledger::new(600);
    let queue = K::make(2);
    for id in (0..600).step_by(2) {
        queue.put(ledger.bomb(id));
        queue.put(ledger.item(id + 1));
        assert!(went_bang(|| drop(queue.pop())));
        assert_eq!(queue.pop().unwrap().into_id(), id + 1);
    }
}

fn zero_sized_items_are_counted_and_dropped<K: Kind>() {
    thread_local!(static DROPS: Cell<usize> = const { Cell::new(0) });
    #[repr(align(512))]
    struct Nothing;
    impl Drop for Nothing {
        fn drop(&mut self) {
            assert!(std::ptr::from_mut(std::hint::black_box(self)).is_aligned());
            DROPS.set(DROPS.get() + 1);
        }
    }

    let queue = K::make(3000);
    (0..2000).for_each(|_| queue.put(Nothing));
    let mut batch = Vec::from_iter((0..1000).map(|_| Nothing));
    assert_eq!((queue.push_batch(&mut batch), queue.len().unwrap_or(3000)), (1000, 3000));
    assert_eq!((queue.pop_batch(&mut batch, 1100), batch.len(), DROPS.get()), (1100, 1100, 0));
    assert_eq!((queue.drain().take(400).count(), DROPS.get()), (400, 400));
    drop((queue, batch));
    assert_eq!(DROPS.get(), 3000);
}

/// Sends `count` items, singly and in batches, through a queue that holds half of them.
fn round_trip<K: Kind, T: Send + PartialEq>(count: usize, make: impl Fn(usize) -> T) {
    let half = count / 2;
    let queue = K::make(half);
    (0..half).for_each(|n| queue.put(make(n)));
    let mut items = Vec::new();
    assert_eq!(queue.pop_batch(&mut items, half), half);
    assert_eq!(queue.push_batch(&mut (half..2 * half).map(&make).collect()), half);
    items.extend(queue.drain());
    assert_eq!(items.len(), 2 * half);
    assert!(items.iter().enumerate().all(|(n, item)| *item == make(n)));
}

fn items_of_awkward_sizes_arrive_whole<K: Kind>() {
    round_trip::<K, _>(3000, |n| n as u8);
    round_trip::<K, _>(3000, |n| [n as u8, (n >> 8) as u8, 7]);
    round_trip::<K, _>(3000, |n| !(n as u128));
    round_trip::<K, _>(1000, |n| [n as u8; 65]);
    round_trip::<K, _>(1000, |n| n.to_string());
}

fn over_aligned_items_are_dropped_at_aligned_addresses<K: Kind>() {
    #[derive(PartialEq)]
    #[repr(align(4096))]
    struct Page(usize);
    impl Drop for Page {
        fn drop(&mut self) {
            assert!(std::ptr::from_mut(std::hint::black_box(self)).is_aligned());
        }
    }

    round_trip::<K, _>(40, Page);
    let queue = K::make(20);
    (0..20).for_each(|n| queue.put(Page(n)));
}

fn huge_items_arrive_whole<K: Kind>() {
    // A debug build copies an item at each call that it passes through, here and in the test.
    let thread = std::thread::Builder::new().stack_size(64 << 20);
    thread.spawn(|| round_trip::<K, _>(10, |n| [n as u8; 1 << 20])).unwrap().join().unwrap();
}

fn items_may_borrow_and_need_not_be_sync<K: Kind>() {
    let mut counts = [Cell::new(0), Cell::new(1)];
    let queue = K::make(2);
    counts.iter_mut().for_each(|count| queue.put(count));
    crate::common::threads::elsewhere(|| queue.drain().for_each(|count| *count.get_mut() += 10));
    drop(queue);
    assert_eq!(counts.map(Cell::into_inner), [10, 11]);
}

#[test]
fn items_that_stay_on_one_thread_need_not_be_send() {
    let item = Rc::new(());
    let (seg, array, ms) = (SegQueue::new(), ArrayQueue::new(1), MsQueue::<_>::new());
    let (mut producer, consumer) = spsc::ring(1);
    seg.push(item.clone());
    ms.push(item.clone());
    assert_eq!((array.push(item.clone()), producer.push(item.clone())), (Ok(()), Ok(())));
    assert_eq!(Rc::strong_count(&item), 5);
    drop((seg, array, ms, producer, consumer));
    assert_eq!(Rc::strong_count(&item), 1);
}

#[test]
fn a_panicking_iterator_loses_no_item_that_it_gave() {
    fn check<'a, Q>(ledger: &'a Ledger)
    where
        Q: Queue<Tracked<'a>> + Default + Extend<Tracked<'a>> + FromIterator<Tracked<'a>>,
    {
        let items = || {
            (0..).map(|id| {
                drop((id == 100).then(|| ledger.bomb(id)));
                ledger.item(id)
            })
        };
        assert!(went_bang(|| drop(Q::from_iter(items()))));
        ledger.assert_settled();

        let mut queue = Q::default();
        assert!(went_bang(|| queue.extend(items())));
        queue.put(ledger.item(100));
        assert!(queue.drain().map(Tracked::into_id).eq(0..=100));
    }

    use crate::common::ledger::Tracked;
    use latchless::reclaim::{Hazard, Tagged};
    let ledger = Ledger::new(101);
    check::<SegQueue<_>>(&ledger);
    check::<MsQueue<_>>(&ledger);
    check::<MsQueue<_, Hazard>>(&ledger);
    check::<MsQueue<_, Tagged>>(&ledger);
}

#[test]
fn a_rings_items_go_with_whichever_end_goes_last() {
    for producer_first in [false, true] {
        let ledger = Ledger::new(3);
        let (mut producer, consumer) = spsc::ring(3);
        (0..3).for_each(|id| producer.push(ledger.item(id)).unwrap());
        assert!(!producer.is_abandoned() && !consumer.is_abandoned());
        if producer_first {
            drop(producer);
            assert!(consumer.is_abandoned() && ledger.live() == 3);
            drop(consumer);
        } else {
            drop(consumer);
            assert!(producer.is_abandoned());
            drop(producer);
        }
        ledger.assert_settled();
    }
}
