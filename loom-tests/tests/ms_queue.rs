//! Models of `MsQueue`, each run under all three schemes.
//!
//! Under loom a block has two nodes. Items 1 and 2 share the first block, which is retired by the
//! pop of item 3 and may then be reused for items 5 and 6.

use std::sync::Arc;

use latchless::MsQueue;
use latchless::reclaim::{Epoch, Hazard, Reclaim, Tagged};
use latchless_loom_tests::{Item, Ledger, explore_long, spawn_with};
use loom::thread::JoinHandle;

type Queue<R> = MsQueue<Item, R>;

/// A queue that has had items `1..=pushed` pushed, and then the first `popped` of them popped.
fn queue<R: Reclaim>(ledger: &Ledger, pushed: u32, popped: u32) -> Arc<Queue<R>> {
    let queue: Queue<R> = ledger.items(1..=pushed).into_iter().collect();
    (1..=popped).for_each(|id| assert_eq!(pop(&queue), Some(id)));
    Arc::new(queue)
}

fn pop<R: Reclaim>(queue: &Queue<R>) -> Option<u32> {
    queue.pop().map(Item::id)
}

/// Ends a model whose threads have been joined. They have only their thread-locals left to destroy,
/// and the models that end in a drop cover that race.
fn drain<R: Reclaim>(queue: &Queue<R>) -> Vec<u32> {
    loom::skip_branch();
    std::iter::from_fn(|| pop(queue)).collect()
}

fn spawn_push<R: Reclaim>(queue: &Arc<Queue<R>>, item: Item) -> JoinHandle<()> {
    spawn_with(queue, |queue| queue.push(item))
}

/// Spawns a thread that registers with the scheme in one step, through a queue of its own, and then
/// runs `f`. The shorter models race that registration; in a longer one it multiplies the schedules.
fn spawn_seated<R: Reclaim, U: 'static>(
    queue: &Arc<Queue<R>>,
    f: impl FnOnce(&Queue<R>) -> U + 'static,
) -> JoinHandle<U> {
    spawn_with(queue, |queue| {
        loom::stop_exploring();
        assert!(Queue::<R>::new().is_empty());
        loom::explore();
        f(queue)
    })
}

/// These are also the first calls in the process, and the first to need a block.
fn racing_pushes_both_arrive<R: Reclaim>() {
    explore_long(|| {
        let ledger = Ledger::default();
        let queue = queue::<R>(&ledger, 0, 0);
        let other = spawn_push(&queue, ledger.item(1));
        queue.push(ledger.item(2));
        other.join().unwrap();
        drain(&queue)
    })
    .saw_exactly([vec![1, 2], vec![2, 1]])
    .reached("push helped the tail")
    .reached("another thread started a block");
}

fn racing_pops_share_out_the_items_and_reclaim_a_block<R: Reclaim>() {
    explore_long(|| {
        let ledger = Ledger::default();
        let queue = queue::<R>(&ledger, 3, 1);
        let other = spawn_with(&queue, pop);
        let ours = [pop(&queue), pop(&queue)];
        (ours, other.join().unwrap())
    })
    .saw_exactly([
        ([Some(2), Some(3)], None),
        ([Some(2), None], Some(3)),
        ([Some(3), None], Some(2)),
    ])
    .reached("block reclaimed");
}

fn a_queue_seen_not_to_be_empty_gives_its_item<R: Reclaim>() {
    explore_long(|| {
        let ledger = Ledger::default();
        let queue = queue::<R>(&ledger, 2, 2);
        let producer = spawn_push(&queue, ledger.item(3));
        let seen = (queue.is_empty(), pop(&queue));
        producer.join().unwrap();
        (seen, drain(&queue))
    })
    .saw_exactly([((true, None), vec![3]), ((true, Some(3)), vec![]), ((false, Some(3)), vec![])])
    .reached("pop helped the tail");
}

fn a_pop_after_a_push_never_finds_nothing<R: Reclaim>() {
    explore_long(|| {
        let ledger = Ledger::default();
        let queue = queue::<R>(&ledger, 1, 1);
        let trade = |item| {
            |queue: &Queue<R>| {
                queue.push(item);
                pop(queue).expect("a false None")
            }
        };
        let other = spawn_with(&queue, trade(ledger.item(2)));
        (trade(ledger.item(3))(&queue), other.join().unwrap())
    })
    .saw_exactly([(2, 3), (3, 2)]);
}

/// The slow pop may hold item 2's node while it is retired, and renewed for item 6.
fn a_slow_pop_survives_the_reuse_of_its_node<R: Reclaim>() {
    explore_long(|| {
        let ledger = Ledger::default();
        let queue = queue::<R>(&ledger, 4, 2);
        let slow = spawn_with(&queue, pop);
        let mut all = vec![pop(&queue).unwrap()];
        ledger.items(5..=6).into_iter().for_each(|item| queue.push(item));
        all.push(slow.join().unwrap().expect("a false None"));
        all.extend(drain(&queue));
        all
    })
    .saw_exactly([vec![3, 4, 5, 6], vec![4, 3, 5, 6]])
    .reached("block reused");
}

/// The slow push may hold item 2's node as the tail, and find it with a null link in its next life.
fn a_slow_push_survives_the_reuse_of_its_tail<R: Reclaim>() {
    explore_long(|| {
        let ledger = Ledger::default();
        let queue = queue::<R>(&ledger, 2, 2);
        let slow = spawn_push(&queue, ledger.item(0));
        queue.push(ledger.item(3));
        let mut all = vec![pop(&queue).unwrap()];
        ledger.items(4..=5).into_iter().for_each(|item| queue.push(item));
        slow.join().unwrap();
        all.extend(drain(&queue));
        all
    })
    .saw_exactly([vec![0, 3, 4, 5], vec![3, 0, 4, 5], vec![3, 4, 0, 5], vec![3, 4, 5, 0]])
    .reached("block reused");
}

/// Only the reclamation orders the consumer's read of item 2 before the write of item 6.
fn a_block_goes_from_a_consumer_back_to_a_producer<R: Reclaim>() {
    explore_long(|| {
        let ledger = Ledger::default();
        let queue = queue::<R>(&ledger, 4, 1);
        let consumer = spawn_with(&queue, |queue| [pop(queue), pop(queue)]);
        ledger.items(5..=6).into_iter().for_each(|item| queue.push(item));
        (consumer.join().unwrap(), drain(&queue))
    })
    .saw_exactly([([Some(2), Some(3)], vec![4, 5, 6])])
    .reached("block reused");
}

/// One pop may still be reading item 2 when the other passes it. Only the claims on their block
/// order that read before the write of item 6.
fn a_block_waits_for_a_pop_that_is_still_reading<R: Reclaim>() {
    explore_long(|| {
        let ledger = Ledger::default();
        let queue = queue::<R>(&ledger, 4, 1);
        let other = spawn_seated(&queue, pop);
        let ours = pop(&queue);
        ledger.items(5..=6).into_iter().for_each(|item| queue.push(item));
        (ours, other.join().unwrap(), drain(&queue))
    })
    .saw_exactly([(Some(2), Some(3), vec![4, 5, 6]), (Some(3), Some(2), vec![4, 5, 6])])
    .reached("block reused");
}

/// One thread has linked item 3 but not moved the tail. A second pops past it, which retires the
/// block that the tail is in, and a third pushes.
fn nobody_follows_a_lagging_tail_into_a_reclaimed_block<R: Reclaim>() {
    explore_long(|| {
        let ledger = Ledger::default();
        let queue = queue::<R>(&ledger, 2, 2);
        let item = ledger.item(4);
        let consumer = spawn_seated(&queue, pop);
        let producer = spawn_seated(&queue, |queue| queue.push(item));
        queue.push(ledger.item(3));
        producer.join().unwrap();
        (consumer.join().unwrap(), drain(&queue))
    })
    .saw_exactly([(None, vec![3, 4]), (None, vec![4, 3]), (Some(3), vec![4]), (Some(4), vec![3])])
    .reached("pop helped the tail")
    .reached("block reclaimed");
}

fn drop_drops_the_items_that_are_left<R: Reclaim>() {
    explore_long(|| {
        let ledger = Ledger::default();
        let queue = queue::<R>(&ledger, 4, 2);
        let producer = spawn_push(&queue, ledger.item(5));
        let popped = pop(&queue);
        producer.join().unwrap();
        drop(Arc::into_inner(queue).unwrap());
        popped
    })
    .saw_exactly([Some(3)])
    .reached("block reclaimed");
}

macro_rules! under_each_scheme {
    ($($model:ident),* $(,)?) => {$(
        mod $model {
            #[test]
            fn epoch() {
                super::$model::<super::Epoch>();
            }

            #[test]
            fn hazard() {
                super::$model::<super::Hazard>();
            }

            #[test]
            fn tagged() {
                super::$model::<super::Tagged>();
            }
        }
    )*};
}

under_each_scheme! {
    racing_pushes_both_arrive,
    racing_pops_share_out_the_items_and_reclaim_a_block,
    a_queue_seen_not_to_be_empty_gives_its_item,
    a_pop_after_a_push_never_finds_nothing,
    a_slow_pop_survives_the_reuse_of_its_node,
    a_slow_push_survives_the_reuse_of_its_tail,
    a_block_goes_from_a_consumer_back_to_a_producer,
    a_block_waits_for_a_pop_that_is_still_reading,
    nobody_follows_a_lagging_tail_into_a_reclaimed_block,
    drop_drops_the_items_that_are_left,
}

/// A thread pinned in another queue keeps the block from being reclaimed until its queue has gone.
#[test]
fn a_block_outlives_its_queue_while_a_thread_is_pinned() {
    explore_long(|| {
        let ledger = Ledger::default();
        let ours = queue::<Epoch>(&ledger, 3, 2);
        let other = spawn_with(&queue::<Epoch>(&ledger, 0, 0), pop);
        let popped = pop(&ours);
        drop(ours);
        (popped, other.join().unwrap())
    })
    .saw_exactly([(Some(3), None)])
    .reached("block outlived its queue");
}

/// The main thread's hazard still names the block that the other thread retires, and that thread
/// then drops the queue. The scan that frees the block belongs to a second queue.
#[test]
fn a_block_outlives_its_queue_while_a_hazard_names_it() {
    explore_long(|| {
        let ledger = Ledger::default();
        let second: MsQueue<u32, Hazard> = (1..=3).collect();
        assert_eq!([second.pop(), second.pop()], [Some(1), Some(2)]);
        let first = queue::<Hazard>(&ledger, 3, 2);
        let other = loom::thread::spawn(move || pop(&first));
        (second.pop(), other.join().unwrap())
    })
    .saw_exactly([(Some(3), Some(3))])
    .reached("block outlived its queue");
}
