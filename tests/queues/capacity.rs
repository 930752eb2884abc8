//! Bounded queues hold exactly what was asked for, and refuse what they cannot be.

use latchless::CapacityError;
use latchless::queue::{ArrayQueue, spsc};

use crate::common::ledger::panic_message;
use crate::common::queues::{Kind, Queue};
use crate::common::threads::together;

const CAPACITIES: [usize; 14] = [1, 2, 3, 5, 8, 63, 64, 65, 127, 128, 129, 1000, 1024, 2049];

for_kinds!([array: Array, ring: Ring]
    capacity_is_exact_on_every_lap
    capacity_is_exact_for_zero_sized_items
    push_batch_takes_what_fits_and_leaves_the_rest
    racing_producers_fill_it_exactly
    a_bad_capacity_panics_with_the_cause
);

fn capacity_is_exact_on_every_lap<K: Kind>() {
    for capacity in CAPACITIES {
        let mut queue = K::make(capacity);
        (0..capacity).for_each(|n| queue.put(n));
        for n in 0..2 * capacity + 300 {
            assert_eq!((queue.is_full(), queue.len()), (Some(true), Some(capacity)));
            assert_eq!((queue.push(7), queue.push_mut(8)), (Err(7), Err(8)));
            assert_eq!((queue.pop(), queue.is_full()), (Some(n), Some(false)));
            queue.put(capacity + n);
        }
    }
}

fn capacity_is_exact_for_zero_sized_items<K: Kind>() {
    for capacity in CAPACITIES {
        let queue = K::make(capacity);
        assert_eq!((0..=capacity).filter(|_| queue.push(()).is_ok()).count(), capacity);
        assert_eq!(queue.drain().count(), capacity);
    }
}

fn push_batch_takes_what_fits_and_leaves_the_rest<K: Kind>() {
    for capacity in CAPACITIES {
        let queue = K::make(capacity);
        queue.put(0);
        let mut items = Vec::from_iter(1..capacity + 3);
        assert_eq!(queue.push_batch(&mut items), capacity - 1);
        assert_eq!(queue.push_batch(&mut items), 0);
        assert_eq!(items, [capacity, capacity + 1, capacity + 2]);
        assert_eq!((queue.pop(), queue.push_batch(&mut items)), (Some(0), 1));
        assert!(queue.drain().chain(items).eq(1..capacity + 3));
    }
}

fn racing_producers_fill_it_exactly<K: Kind>() {
    for capacity in CAPACITIES {
        let queue = K::make(capacity);
        let taken = together(6, |thread| match thread % 2 {
            0 => (0..).take_while(|_| queue.push(0).is_ok()).count(),
            _ => (0..).map(|_| queue.push_batch(&mut vec![0; 7])).take_while(|&n| n > 0).sum(),
        });
        assert_eq!((taken.iter().sum(), queue.drain().count()), (capacity, capacity));
    }
}

fn a_bad_capacity_panics_with_the_cause<K: Kind>() {
    assert_eq!(panic_message(|| K::make::<u8>(0)), "capacity must be non-zero");
    assert_eq!(panic_message(|| K::make::<()>(0)), "capacity must be non-zero");
    assert_eq!(panic_message(|| K::make::<u8>(usize::MAX)), "queue capacity is too large");
    assert_eq!(panic_message(|| K::make::<u64>(usize::MAX / 8)), "queue capacity is too large");
}

#[test]
fn try_new_names_the_cause() {
    assert_eq!(ArrayQueue::<u8>::try_new(0).unwrap_err(), CapacityError::Zero);
    for capacity in [usize::MAX, usize::MAX - 1, usize::MAX / 2 + 1, usize::MAX / 8] {
        assert_eq!(ArrayQueue::<u64>::try_new(capacity).unwrap_err(), CapacityError::Overflow);
    }
    let too_many_bytes = ArrayQueue::<[u8; 1 << 16]>::try_new(usize::MAX >> 16);
    assert_eq!(too_many_bytes.unwrap_err(), CapacityError::Overflow);
}

#[test]
fn capacity_is_reported_as_asked() {
    for capacity in CAPACITIES {
        let (producer, consumer) = spsc::ring::<u8>(capacity);
        assert_eq!([producer.capacity(), consumer.capacity()], [capacity; 2]);
        assert_eq!(ArrayQueue::<u8>::try_new(capacity).unwrap().capacity(), capacity);
    }
}

#[test]
fn force_push_displaces_the_oldest_item_only_when_full() {
    for capacity in CAPACITIES {
        let queue = ArrayQueue::new(capacity);
        let total = 3 * capacity + 300;
        for n in 0..total {
            assert_eq!(queue.force_push(n), n.checked_sub(capacity));
            assert_eq!(queue.len(), capacity.min(n + 1));
        }
        assert_eq!((queue.push(0), queue.pop()), (Err(0), Some(total - capacity)));
        assert_eq!(queue.force_push(total), None);
        assert!(queue.into_iter().eq(total - capacity + 1..=total));
    }
}
