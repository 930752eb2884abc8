//! Order, counts and batches, on one thread.

use std::iter;

use latchless::queue::{ArrayQueue, MsQueue, SegQueue, spsc};

use crate::common::queues::{Kind, Queue};

/// Enough to pass through every segment size, and several of the largest.
const MANY: usize = 5000;

every_queue!(
    a_new_queue_is_empty,
    items_leave_in_order_and_len_counts_them,
    a_queue_that_keeps_emptying_keeps_working,
    batches_keep_order_at_every_size,
    empty_batches_change_nothing,
    pop_batch_appends_and_takes_any_max,
    exclusive_and_shared_calls_mix,
    into_iter_gives_what_is_left_in_order,
);

fn a_new_queue_is_empty<K: Kind>() {
    let mut queue = K::make::<u8>(1);
    assert!(queue.is_empty());
    assert_eq!((queue.pop(), queue.pop_mut()), (None, None));
    assert_eq!((queue.len().unwrap_or(0), queue.is_full().unwrap_or(false)), (0, false));
    assert_eq!(queue.into_items().count(), 0);
}

fn items_leave_in_order_and_len_counts_them<K: Kind>() {
    let queue = K::make(MANY);
    let assert_holds = |count| {
        assert_eq!((queue.len().unwrap_or(count), queue.is_empty()), (count, count == 0));
    };
    for _lap in 0..3 {
        for n in 0..MANY {
            assert_holds(n);
            queue.put(n);
        }
        for n in 0..MANY {
            assert_holds(MANY - n);
            assert_eq!(queue.pop(), Some(n));
        }
        assert_eq!(queue.pop(), None);
    }
}

fn a_queue_that_keeps_emptying_keeps_working<K: Kind>() {
    let queue = K::make(1);
    for n in 0..MANY {
        queue.put(n);
        assert_eq!((queue.pop(), queue.pop(), queue.is_empty()), (Some(n), None, true));
    }
}

fn batches_keep_order_at_every_size<K: Kind>() {
    let queue = K::make(MANY);
    let sizes = || (1..70).chain([127, 128, 129, 1023, 1024, 1025, MANY]);
    for (size, bite) in sizes().zip(sizes().skip(5).chain(sizes())) {
        let mut items = Vec::from_iter(0..size);
        assert_eq!((queue.push_batch(&mut items), items.len()), (size, 0));
        assert_eq!(queue.len().unwrap_or(size), size);
        while items.len() < size {
            let expected = bite.min(size - items.len());
            assert_eq!(queue.pop_batch(&mut items, bite), expected);
        }
        assert!(items.into_iter().eq(0..size) && queue.is_empty());
    }
}

fn empty_batches_change_nothing<K: Kind>() {
    let (queue, mut items) = (K::make(2), Vec::new());
    assert_eq!((queue.push_batch(&mut items), queue.pop_batch(&mut items, 9)), (0, 0));
    queue.put('a');
    assert_eq!((queue.push_batch(&mut items), queue.pop_batch(&mut items, 0)), (0, 0));
    assert_eq!((items.len(), queue.pop(), queue.pop()), (0, Some('a'), None));
}

fn pop_batch_appends_and_takes_any_max<K: Kind>() {
    let (queue, mut items) = (K::make(8), vec![0_u64]);
    (1..4).for_each(|n| queue.put(n));
    assert_eq!(queue.pop_batch(&mut items, usize::MAX), 3);
    assert_eq!(items, [0, 1, 2, 3]);
    assert_eq!(queue.pop_batch(&mut items, usize::MAX), 0);
    assert!(items.capacity() <= 2048, "room for {} items was reserved", items.capacity());
}

fn exclusive_and_shared_calls_mix<K: Kind>() {
    let mut queue = K::make(MANY);
    for n in 0..MANY {
        assert_eq!(if n % 7 < 3 { queue.push_mut(n) } else { queue.push(n) }, Ok(()));
    }
    for n in 0..MANY {
        assert_eq!(if n % 5 < 2 { queue.pop_mut() } else { queue.pop() }, Some(n));
    }
    assert_eq!(queue.pop_mut(), None);
}

fn into_iter_gives_what_is_left_in_order<K: Kind>() {
    for (pushed, popped) in [(1, 0), (1, 1), (9, 4), (MANY, 0), (MANY, 1500)] {
        let queue = K::make(MANY);
        (0..pushed).for_each(|n| queue.put(n));
        assert_eq!(queue.drain().take(popped).count(), popped);
        let mut rest = queue.into_items();
        assert!(rest.by_ref().eq(popped..pushed));
        assert_eq!(rest.next(), None);
    }
}

#[test]
fn unbounded_queues_collect_and_extend() {
    let mut seg: SegQueue<_> = (0..3).collect();
    let mut ms: MsQueue<_> = (0..3).collect();
    seg.extend(3..MANY);
    ms.extend(3..MANY);
    assert!(seg.into_iter().eq(0..MANY) && ms.into_iter().eq(0..MANY));
}

#[test]
fn a_seg_queue_can_be_a_static() {
    static QUEUE: SegQueue<&str> = SegQueue::new();
    crate::common::threads::elsewhere(|| QUEUE.push("hello"));
    assert_eq!((QUEUE.pop(), QUEUE.pop()), (Some("hello"), None));
}

#[test]
fn debug_output_is_crossbeams_whatever_the_items() {
    struct Opaque;
    assert_eq!(format!("{:?}", SegQueue::<Opaque>::new()), "SegQueue { .. }");
    assert_eq!(format!("{:?}", ArrayQueue::<Opaque>::new(1)), "ArrayQueue { .. }");
}

#[test]
fn peek_shows_the_next_item_and_leaves_it() {
    let (mut producer, mut consumer) = spsc::ring(3);
    for n in 0..10 {
        assert!(consumer.peek().is_none());
        assert_eq!((producer.push(n), producer.push(-n)), (Ok(()), Ok(())));
        assert_eq!(consumer.peek().map(|item| *item + 1), Some(n + 1));
        assert_eq!((producer.len(), consumer.len()), (2, 2));
        assert!(iter::from_fn(|| consumer.pop()).eq([n, -n]));
    }
}
