//! `SegQueue`. Under loom its first segment has two cells and later ones three, a thread reserves
//! at most two at a time, one spare is kept, and a thread's table has one line.

use std::sync::Arc;

use latchless::SegQueue;
use latchless_loom_tests::script::Call::*;
use latchless_loom_tests::script::Race;
use latchless_loom_tests::{Item, Ledger, Plain, explore_long, spawn_with};

#[test]
fn racing_first_pushes_share_one_first_segment() {
    Race::unbounded(&[])
        .thread(&[Push, Pop])
        .thread(&[Push])
        .check()
        .reached("lost the first segment");
}

#[test]
fn the_first_segment_is_passed_on_by_a_thread_that_did_not_make_it() {
    Race::unbounded(&[]).thread(&[Push]).thread(&[Push]).thread(&[Len]).check_then(&[]);
}

#[test]
fn a_new_segment_is_passed_on_by_the_consumer_that_moves_the_head() {
    Race::unbounded(&[Push, Push, Pop, Pop])
        .thread(&[Push])
        .thread(&[IsEmpty])
        .thread(&[Pop])
        .check_then(&[]);
}

#[test]
fn len_happens_after_the_pushes_that_it_counts() {
    explore_long(|| {
        let shared = Arc::new((SegQueue::from_iter([()]), Plain::default()));
        let producer = spawn_with(&shared, |(queue, guarded)| {
            guarded.set(1);
            queue.push(());
        });
        let seen = (shared.0.len() == 2).then(|| shared.1.get());
        producer.join().unwrap();
        seen
    })
    .saw_exactly([None, Some(1)]);
}

/// A batch that falls short says that the queue was empty just after its last item.
#[test]
fn a_batch_stops_short_only_at_an_empty_queue() {
    explore_long(|| {
        // This rests on the `SeqCst` order, in which loom would let a load be stale.
        latchless::allow_stale_loads(0);
        let queue = Arc::new(SegQueue::from_iter([0, 0, 0]));
        let mut batch = Vec::with_capacity(4);
        (0..2).for_each(|_| _ = queue.pop());
        let producer = spawn_with(&queue, |queue| (queue.push(1), queue.len()).1);
        let popped = queue.pop_batch(&mut batch, 4);
        (producer.join().unwrap() == 2, popped)
    })
    .saw_exactly([(false, 1), (false, 2), (true, 2)]);
}

#[test]
fn pop_and_len_race_the_first_push() {
    Race::unbounded(&[]).thread(&[Len, Pop, IsEmpty]).thread(&[Push]).check();
}

#[test]
fn racing_pops_take_each_item_once() {
    Race::unbounded(&[Push, Push]).thread(&[Pop, Pop]).thread(&[Pop]).check();
}

#[test]
fn a_writer_whose_segment_is_closed_takes_its_item_along() {
    Race::unbounded(&[])
        .thread(&[Push, Push])
        .thread(&[Push])
        .check()
        .reached("closed early")
        .reached("closed under a writer");
}

#[test]
fn one_of_two_links_wins() {
    Race::unbounded(&[Push, Push])
        .thread(&[Push])
        .thread(&[Push, Pop])
        .check()
        .reached("lost the link");
}

#[test]
fn a_closed_segment_with_no_next_is_empty() {
    Race::unbounded(&[Push, Push, Pop, Pop])
        .thread(&[Push])
        .thread(&[Pop, Pop])
        .check()
        .reached("segment pinned");
}

#[test]
fn pop_sees_an_item_pushed_past_a_stalled_writer() {
    Race::unbounded(&[]).thread(&[Push]).thread(&[Push, Pop]).check();
}

#[test]
fn a_consumer_left_on_a_drained_segment_gives_no_false_none() {
    Race::unbounded(&[PushBatch(2), PushBatch(3), Pop])
        .thread(&[Pop, IsEmpty])
        .thread(&[Pop, Pop])
        .check()
        .reached("segment pinned")
        .reached("segment freed");
}

#[test]
fn the_tail_leaves_a_segment_before_it_is_retired() {
    Race::unbounded(&[Push, Push, Pop, Pop])
        .thread(&[Pop])
        .thread(&[Push])
        .thread(&[Push])
        .check_then(&[PopBatch(2)])
        .reached("lost the link")
        .reached("segment pinned");
}

#[test]
fn a_reserved_cell_does_not_survive_into_a_recycled_segment() {
    // The main thread is left with a cell in the second segment, which the other then uses up.
    Race::unbounded(&[PushBatch(2), Push, Push, PopBatch(4)])
        .thread(&[Push])
        .thread(&[PushBatch(3), PopBatch(3), Push])
        .check()
        .reached("spare taken");
}

#[test]
fn a_segment_is_recycled_between_a_producer_and_a_consumer() {
    Race::unbounded(&[PushBatch(2), PushBatch(3), PushBatch(3), PopBatch(4)])
        .thread(&[Pop, Pop])
        .thread(&[Push])
        .check()
        .reached("spare taken");
}

#[test]
fn racing_producers_do_not_take_one_spare() {
    Race::unbounded(&[PushBatch(2), PushBatch(3), PushBatch(3), PopBatch(7)])
        .thread(&[Push])
        .thread(&[Push])
        .check()
        .reached("spare taken")
        .reached("lost the link");
}

#[test]
fn racing_batches_keep_their_order() {
    Race::unbounded(&[Push])
        .thread(&[PushBatch(2)])
        .thread(&[PushBatch(2)])
        .check()
        .reached("closed early");
}

#[test]
fn pops_share_a_batch() {
    Race::unbounded(&[PushBatch(2), PushBatch(3), Pop])
        .thread(&[PopBatch(2)])
        .thread(&[Pop, Pop])
        .check();
}

#[test]
fn a_batch_is_popped_while_it_is_pushed() {
    Race::unbounded(&[Push]).thread(&[PopBatch(3)]).thread(&[PushBatch(3)]).check();
}

#[test]
fn len_is_exact_across_a_crossing() {
    Race::unbounded(&[Push, Push, Pop]).thread(&[Len]).thread(&[Push, Pop, Pop]).check();
    Race::unbounded(&[Push, Push, Pop]).thread(&[Push, Pop, Pop]).thread(&[Len]).check();
}

#[test]
fn drop_takes_the_items_that_are_left() {
    Race::unbounded(&[Push])
        .thread(&[Push, Pop])
        .thread(&[PushBatch(2)])
        .check_then(&[])
        .reached("lost the link");
}

#[test]
fn a_line_that_changes_queues_leaves_its_cells_behind() {
    explore_long(|| {
        let shared = Arc::new(([SegQueue::new(), SegQueue::new()], Ledger::default()));
        let (queues, ledger) = &*shared;
        // The home lines are now taken, so the other thread's one line must serve both queues.
        queues[0].push_batch(&mut ledger.items(0..3));
        queues[1].push_batch(&mut ledger.items(10..13));
        let other = spawn_with(&shared, |(queues, ledger)| {
            for id in [3, 4, 13, 5] {
                queues[id as usize / 10].push(ledger.item(id));
            }
        });
        queues[1].push(ledger.item(14));
        other.join().unwrap();
        queues
            .each_ref()
            .map(|queue| std::iter::from_fn(|| queue.pop()).map(Item::id).collect::<Vec<_>>())
    })
    .saw_exactly(
        [[13, 14], [14, 13]].map(|end| [vec![0, 1, 2, 3, 4, 5], vec![10, 11, 12, end[0], end[1]]]),
    );
}

#[test]
fn the_home_line_of_an_ended_thread_is_taken_back() {
    explore_long(|| {
        let shared = Arc::new((SegQueue::new(), Ledger::default()));
        let (queue, ledger) = &*shared;
        // Seats this thread, so that it does not inherit the first producer's.
        queue.len();
        spawn_with(&shared, |(queue, ledger)| queue.push(ledger.item(0))).join().unwrap();
        let successor = spawn_with(&shared, |(queue, ledger)| queue.push(ledger.item(3)));
        queue.push_batch(&mut ledger.items(1..3));
        let mut popped = Vec::new();
        queue.pop_batch(&mut popped, 3);
        successor.join().unwrap();
        popped.extend(queue.pop());
        popped.into_iter().map(Item::id).collect::<Vec<_>>()
    })
    .saw_exactly([vec![0, 1, 2, 3], vec![0, 1, 3, 2], vec![0, 3, 1, 2]])
    .reached("absent owner evicted");
}

#[test]
fn a_segment_that_an_ending_thread_had_pinned_is_given_back() {
    explore_long(|| {
        latchless::take_reached();
        let queue = Arc::new(SegQueue::from_iter([0]));
        spawn_with(&queue, |queue| queue.push(1)).join().unwrap();
        queue.push(2);
        assert_eq!(queue.pop_batch(&mut Vec::new(), 3), 3);
        let was_pinned = !latchless::take_reached().contains("segment freed");
        if was_pinned {
            latchless::allow_stale_loads(0);
            // More turns than there are preemptions, so that the thread has ended by the last.
            (0..8).for_each(|_| (loom::thread::yield_now(), _ = queue.len()).1);
            assert!(latchless::take_reached().contains("segment freed"));
        }
        was_pinned
    })
    .saw_exactly([false, true]);
}

#[test]
fn a_queue_is_moved_and_drained_while_another_threads_line_names_it() {
    explore_long(|| {
        let ledger = Ledger::default();
        let queue = SegQueue::new();
        queue.push(ledger.item(0));
        let (queue, item) = (Arc::new(queue), ledger.item(1));
        // The thread's table is cleared after it is joined, and so races with the rest.
        spawn_with(&queue, |queue| queue.push(item)).join().unwrap();
        let mut queue = Arc::into_inner(queue).unwrap();
        queue.extend(ledger.items(2..5));
        queue.into_iter().take(4).map(Item::id).collect::<Vec<_>>()
    })
    .saw_exactly([vec![0, 1, 2, 3]])
    .reached("segment pinned");
}
