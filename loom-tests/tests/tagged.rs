//! Models of `AtomicTaggedPtr`, and of the ABA problem that it exists to defeat.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{env, iter};

use latchless::MsQueue;
use latchless::reclaim::Tagged;
use latchless::tagged::{AtomicTaggedPtr, TaggedPtr};
use latchless_loom_tests::{Explored, Item, Ledger, explore, explore_long, spawn_with};

#[test]
fn one_of_two_racing_exchanges_wins_even_as_the_tag_wraps() {
    explore(|| {
        let last = TaggedPtr::<u8>::new(std::ptr::null_mut(), u64::MAX);
        let atomic = Arc::new(AtomicTaggedPtr::new(last));
        let advance = move |atomic: &AtomicTaggedPtr<u8>| {
            let found = atomic.compare_exchange(last, last.successor(last.ptr()), Relaxed, Relaxed);
            found.map(|_| ()).map_err(TaggedPtr::tag)
        };
        let other = spawn_with(&atomic, advance);
        (advance(&atomic), other.join().unwrap())
    })
    .saw_exactly([(Ok(()), Err(0)), (Err(0), Ok(()))]);
}

#[test]
fn a_pointer_arrives_with_its_tag_and_its_pointee() {
    explore(|| {
        let ledger = Ledger::default();
        let atomic = Arc::new(AtomicTaggedPtr::<Item>::default());
        let reader = spawn_with(&atomic, |atomic| {
            let seen = atomic.load(Acquire);
            // SAFETY: the pointer is to a box, and we take it only once.
            (!seen.is_null()).then(|| (seen.tag(), unsafe { Box::from_raw(seen.ptr()) }.id()))
        });
        let item = Box::into_raw(Box::new(ledger.item(1)));
        atomic.store(TaggedPtr::new(item, 7), Release);
        let seen = reader.join().unwrap();
        if seen.is_none() {
            // SAFETY: the reader did not take it.
            drop(unsafe { Box::from_raw(item) });
        }
        seen
    })
    .saw_exactly([None, Some((7, 1))]);
}

/// A slow pop reads that the head is item 2's node, A, and that B follows it. Meanwhile the other
/// thread pops B, reuses A for item 6, and pops that too, so that the head is A again.
///
/// Gives the items that came out, sorted. Each of 3 to 6 went in once.
fn slow_pop_while_the_head_comes_round(ignore_tags: bool) -> Explored<Vec<u32>> {
    latchless::ignore_tags(ignore_tags);
    explore(|| {
        let queue: Arc<MsQueue<u32, Tagged>> = Arc::new((1..=4).collect());
        assert_eq!([queue.pop(), queue.pop()], [Some(1), Some(2)]);

        let slow = spawn_with(&queue, |queue| queue.pop());
        let mut out = Vec::from_iter(queue.pop());
        (5..=6).for_each(|item| queue.push(item));
        out.extend(iter::repeat_with(|| queue.pop()).take(3).flatten());
        out.extend(slow.join().unwrap());
        out.sort_unstable();
        out
    })
}

/// The stale CAS succeeds, and loom stops the slow pop as it takes item 3 out of B a second time.
///
/// A failed model aborts its process, so the test runs itself again as a child.
#[test]
fn without_tags_aba_lets_two_pops_take_one_item() {
    const CHILD: &str = "LATCHLESS_IGNORE_TAGS";
    if env::var_os(CHILD).is_some() {
        return drop(slow_pop_while_the_head_comes_round(true));
    }
    let child = Command::new(env::current_exe().unwrap())
        .args(["--exact", "without_tags_aba_lets_two_pops_take_one_item", "--nocapture"])
        .envs([(CHILD, "1"), ("RUST_BACKTRACE", "0")])
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&child.stderr);
    assert!(!child.status.success(), "no schedule corrupted the queue");
    assert!(log.contains("Concurrent write accesses to `UnsafeCell`"), "{log}");
}

#[test]
fn with_tags_the_same_schedules_give_each_item_once() {
    slow_pop_while_the_head_comes_round(false)
        .saw_exactly([vec![3, 4, 5, 6]])
        .reached("block reused");
}

/// A slow push reads the top two blocks of the free list. The other thread takes both, and puts
/// the first one back.
#[test]
fn the_free_list_gives_no_block_out_twice() {
    explore_long(|| {
        let queue: Arc<MsQueue<u32, Tagged>> = Arc::new((1..=6).collect());
        (1..=6).for_each(|item| assert_eq!(queue.pop(), Some(item)));

        let slow = spawn_with(&queue, |queue| queue.push(0));
        (7..=10).for_each(|item| queue.push(item));
        let mut out: Vec<_> = iter::repeat_with(|| queue.pop()).take(3).flatten().collect();
        slow.join().unwrap();
        loom::skip_branch();
        (11..=16).for_each(|item| queue.push(item));
        out.extend(iter::from_fn(|| queue.pop()));
        let place = out.iter().position(|&item| item == 0).expect("the slow push arrives");
        out.remove(place);
        assert!(out.into_iter().eq(7..=16));
        place
    })
    .saw_exactly(0..=4)
    .reached("block reused");
}

/// A slow push is about to link after item 2's node. That is renewed for item 5, so its link is null
/// again while it is not yet in the list. Linking there would hide an item whose push had returned.
#[test]
fn a_link_keeps_its_tag_from_one_life_to_the_next() {
    explore_long(|| {
        let queue: Arc<MsQueue<u32, Tagged>> = Arc::new((1..=2).collect());
        assert_eq!([queue.pop(), queue.pop()], [Some(1), Some(2)]);

        let other = spawn_with(&queue, |queue| {
            queue.push(3);
            let popped = queue.pop();
            (4..=5).for_each(|item| queue.push(item));
            popped
        });
        queue.push(0);
        let ours = iter::from_fn(|| queue.pop()).any(|item| item == 0);
        (ours, other.join().unwrap() == Some(0))
    })
    .saw_exactly([(true, false), (false, true)])
    .reached("block reused");
}

/// A slow push sees that a block's second node is next to be handed out. By the time that it takes
/// the node, the node has carried item 2 and is next once more.
#[test]
fn a_push_may_take_a_node_in_a_later_life_than_it_saw() {
    explore_long(|| {
        let queue: Arc<MsQueue<u32, Tagged>> = Arc::new((1..=1).collect());
        let other = spawn_with(&queue, |queue| {
            (2..=3).for_each(|item| queue.push(item));
            let out: Vec<_> = iter::repeat_with(|| queue.pop()).take(3).flatten().collect();
            (4..=5).for_each(|item| queue.push(item));
            out
        });
        queue.push(0);
        let mut out = other.join().unwrap();
        out.extend(iter::from_fn(|| queue.pop()));
        let place = out.iter().position(|&item| item == 0).expect("the slow push arrives");
        out.remove(place);
        assert!(out.into_iter().eq(1..=5));
        place
    })
    .saw_exactly(1..=5)
    .reached("block reused");
}
