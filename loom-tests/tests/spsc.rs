//! Models of `spsc::ring`. Its counts start just short of wrapping, so the models cross that too.

use latchless::spsc::{self, Consumer};
use latchless_loom_tests::{Item, Ledger, explore};
use loom::thread;

fn ids(items: Vec<Item>) -> Vec<u32> {
    items.into_iter().map(Item::id).collect()
}

fn drain(consumer: &mut Consumer<Item>) -> Vec<u32> {
    std::iter::from_fn(|| consumer.pop()).map(Item::id).collect()
}

#[test]
fn one_slot_passes_back_and_forth() {
    explore(|| {
        let ledger = Ledger::default();
        let (mut producer, mut consumer) = spsc::ring(1);
        let items = ledger.items(1..=3);
        let producer = thread::spawn(move || {
            ids(items.into_iter().filter_map(|item| producer.push(item).err()).collect())
        });
        let mut received = ids(Vec::from_iter(consumer.pop()));
        let refused = producer.join().unwrap();
        received.extend(drain(&mut consumer));
        (received, refused)
    })
    .saw_exactly([(vec![1], vec![2, 3]), (vec![1, 2], vec![3]), (vec![1, 3], vec![2])]);
}

#[test]
fn batches_keep_order_across_the_end_of_the_buffer() {
    explore(|| {
        let ledger = Ledger::default();
        let (mut producer, mut consumer) = spsc::ring(3);
        assert_eq!(producer.push_batch(&mut ledger.items(1..=2)), 2);
        let mut items = ledger.items(3..=6);
        let producer = thread::spawn(move || (producer.push_batch(&mut items), ids(items)));
        let mut received = Vec::new();
        let counts = [consumer.pop_batch(&mut received, 2), consumer.pop_batch(&mut received, 9)];
        let mut all = ids(received);
        let (pushed, left) = producer.join().unwrap();
        all.extend(drain(&mut consumer).into_iter().chain(left));
        assert_eq!(all, [1, 2, 3, 4, 5, 6]);
        (pushed, counts)
    })
    .saw_exactly([(1, [2, 0]), (1, [2, 1]), (3, [2, 0]), (3, [2, 3])]);
}

#[test]
fn what_the_consumer_sees_it_can_pop() {
    explore(|| {
        let ledger = Ledger::default();
        let (mut producer, mut consumer) = spsc::ring(1);
        let item = ledger.item(1);
        let producer = thread::spawn(move || assert!(producer.push(item).is_ok()));
        let seen = (consumer.len(), consumer.peek().is_some(), consumer.pop().map(Item::id));
        producer.join().unwrap();
        seen
    })
    .saw_exactly([
        (0, false, None),
        (0, false, Some(1)),
        (0, true, Some(1)),
        (1, true, Some(1)),
    ]);
}

#[test]
fn room_that_the_producer_sees_it_can_fill() {
    explore(|| {
        let ledger = Ledger::default();
        let (mut producer, mut consumer) = spsc::ring(1);
        assert!(producer.push(ledger.item(1)).is_ok());
        let consumer = thread::spawn(move || consumer.pop().map(Item::id));
        let seen = (producer.is_full(), producer.push(ledger.item(2)).is_ok());
        assert_eq!(consumer.join().unwrap(), Some(1));
        seen
    })
    .saw_exactly([(true, false), (true, true), (false, true)]);
}

#[test]
fn a_consumer_that_sees_it_is_abandoned_gets_every_item() {
    explore(|| {
        let ledger = Ledger::default();
        let (mut producer, mut consumer) = spsc::ring(3);
        let items = ledger.items(1..=3);
        let producer = thread::spawn(move || {
            items.into_iter().for_each(|item| assert!(producer.push(item).is_ok()));
        });
        let received = consumer.is_abandoned().then(|| drain(&mut consumer));
        producer.join().unwrap();
        received
    })
    .saw_exactly([None, Some(vec![1, 2, 3])]);
}

#[test]
fn whichever_handle_goes_last_drops_what_is_left() {
    explore(|| {
        let ledger = Ledger::default();
        let (mut producer, mut consumer) = spsc::ring(2);
        assert_eq!(producer.push_batch(&mut ledger.items(1..=2)), 2);
        let consumer = thread::spawn(move || consumer.pop().map(Item::id));
        let seen = (producer.is_abandoned(), producer.push(ledger.item(3)).is_ok());
        drop(producer);
        assert_eq!(consumer.join().unwrap(), Some(1));
        seen
    })
    .saw_exactly([(false, false), (false, true), (true, true)]);
}
