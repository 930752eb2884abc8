//! `ArrayQueue`. Under loom its segments have two cells at capacity 1, and otherwise three.

use std::ops::Range;
use std::sync::Arc;

use latchless::ArrayQueue;
use latchless_loom_tests::script::Call::*;
use latchless_loom_tests::script::Race;
use latchless_loom_tests::{Item, Ledger, Plain, explore_long, spawn_with};

#[test]
fn one_of_two_pushes_gets_the_last_place() {
    Race::bounded(2, &[Push]).thread(&[Push]).thread(&[Push, Len]).check();
}

#[test]
fn a_pop_makes_room() {
    Race::bounded(1, &[Push])
        .thread(&[Pop, Pop])
        .thread(&[Push, Push])
        .deeper()
        .check()
        .reached("spare taken");
}

#[test]
fn a_link_obeys_the_limit() {
    Race::bounded(1, &[Push, Pop, Push, Pop])
        .thread(&[Push])
        .thread(&[Push])
        .check()
        .reached("lost the link");
}

#[test]
fn full_is_exact_with_the_head_in_an_earlier_segment() {
    Race::bounded(3, &[PushBatch(3), Pop, Pop, Push, Push])
        .thread(&[Push, Push])
        .thread(&[Pop, Pop])
        .check();
    Race::bounded(3, &[PushBatch(3), Pop, Pop, Push, Push])
        .thread(&[Pop, Pop])
        .thread(&[Push, Push])
        .check();
}

#[test]
fn racing_batches_are_trimmed_to_the_room() {
    Race::bounded(3, &[]).thread(&[PushBatch(2)]).thread(&[PushBatch(2)]).check();
}

#[test]
fn a_batch_fills_the_room_that_a_batch_makes() {
    Race::bounded(3, &[PushBatch(2)])
        .thread(&[PushBatch(3)])
        .thread(&[PopBatch(2)])
        .check()
        .reached("spare taken");
}

#[test]
fn a_spare_that_is_used_and_returned_meanwhile_is_not_taken_twice() {
    fn pass((queue, ledger): &(ArrayQueue<Item>, Ledger), ids: Range<u32>) -> Vec<u32> {
        let displaced = ids.flat_map(|id| [queue.pop(), queue.push(ledger.item(id)).err()]);
        let mut seen: Vec<_> = displaced.flatten().map(Item::id).collect();
        seen.extend(queue.pop().map(Item::id));
        seen
    }

    explore_long(|| {
        let shared = Arc::new((ArrayQueue::new(1), Ledger::default()));
        pass(&shared, 0..2);
        // It goes round all the segments in one go, wherever the main thread has stopped.
        let lapper = spawn_with(&shared, |shared| {
            let first = shared.0.pop().map(Item::id);
            loom::stop_exploring();
            let rest = pass(shared, 10..15);
            loom::explore();
            first.into_iter().chain(rest).collect::<Vec<_>>()
        });
        let refused = shared.0.push(shared.1.item(2)).err().map(Item::id);
        let mut seen = lapper.join().unwrap();
        loom::skip_branch();
        seen.extend(refused.into_iter().chain(pass(&shared, 20..28)));
        seen.sort();
        seen
    })
    .saw_exactly([[2].into_iter().chain(10..15).chain(20..28).collect()])
    .reached("segment pinned");
}

#[test]
fn force_push_or_pop_gets_the_oldest_item() {
    Race::bounded(1, &[Push]).thread(&[ForcePush]).thread(&[Pop, Len]).check();
}

#[test]
fn force_push_never_leaves_a_full_queue_short() {
    Race::bounded(1, &[Push]).thread(&[ForcePush]).thread(&[Push, Len, IsEmpty]).check();
}

#[test]
fn racing_force_pushes_displace_one_item_each() {
    Race::bounded(1, &[Push])
        .thread(&[ForcePush])
        .thread(&[ForcePush])
        .check()
        .reached("evicted for another");
}

#[test]
fn force_push_displaces_from_inside_a_batch() {
    Race::bounded(3, &[PushBatch(3), Pop, Push])
        .thread(&[ForcePush])
        .thread(&[ForcePush, Pop])
        .check()
        .reached("evicted for another");
}

#[test]
fn a_pop_passes_a_marked_head() {
    Race::bounded(2, &[Push, Push])
        .thread(&[Pop])
        .thread(&[ForcePush])
        .thread(&[ForcePush])
        .check_then(&[PopBatch(2)])
        .reached("evicted for another");
}

#[test]
fn force_push_races_a_push_for_the_last_place() {
    Race::bounded(1, &[]).thread(&[ForcePush]).thread(&[Push]).check();
}

#[test]
fn a_push_happens_after_the_pop_that_made_its_room() {
    explore_long(|| {
        let shared = Arc::new((ArrayQueue::new(1), Plain::default()));
        let (queue, guarded) = &*shared;
        queue.push(()).unwrap();
        let holder = spawn_with(&shared, |(queue, guarded)| {
            guarded.set(1);
            queue.pop().unwrap();
        });
        let seen = queue.push(()).ok().map(|()| guarded.get());
        holder.join().unwrap();
        seen
    })
    .saw_exactly([None, Some(1)]);
}

/// `len` reads a segment's header before any of its entries, so only the link can carry that.
#[test]
fn a_new_segments_position_is_passed_on_by_whoever_moves_the_head() {
    Race::bounded(2, &[Push, Push, Pop, Pop, Push, Pop])
        .thread(&[Push])
        .thread(&[IsEmpty])
        .thread(&[Len])
        .check_then(&[]);
}
