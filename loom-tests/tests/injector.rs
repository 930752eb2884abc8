//! Models of what `Injector` adds to `SegQueue`: batches that go straight into a worker, and the
//! fence before an empty answer.

use std::iter;
use std::sync::Arc;

use latchless::deque::{Injector, Worker};
use latchless_loom_tests::{Item, Ledger, explore_long, spawn_with};
use loom::sync::atomic::Ordering::{Relaxed, SeqCst};
use loom::sync::atomic::{AtomicBool, fence};
use loom::thread;

fn holding(ledger: &Ledger, tasks: u32) -> Arc<Injector<Item>> {
    let injector = Injector::new();
    ledger.items(1..=tasks).into_iter().for_each(|task| injector.push(task));
    Arc::new(injector)
}

fn one(injector: &Injector<Item>) -> Option<u32> {
    injector.steal().success().map(Item::id)
}

/// A batch of up to three, in the order that a LIFO worker gives it out.
fn batch(injector: &Injector<Item>) -> Vec<u32> {
    let dest = Worker::new_lifo();
    let first = injector.steal_batch_with_limit_and_pop(&dest, 3).success();
    first.into_iter().chain(iter::from_fn(|| dest.pop())).map(Item::id).collect()
}

#[test]
fn a_batch_and_a_steal_never_overlap() {
    // The batch that starts at task 2 crosses a segment, and the steal may fall between its parts.
    for (first, outcomes) in [(1, vec![1, 3]), (2, vec![2, 3, 4])] {
        explore_long(move || {
            let ledger = Ledger::default();
            let injector = holding(&ledger, first + 2);
            (1..first).for_each(|id| assert_eq!(one(&injector), Some(id)));
            let thief = spawn_with(&injector, one);
            let (mine, theirs) = (batch(&injector), thief.join().unwrap().unwrap());
            assert!(!mine.is_empty() && mine.is_sorted());
            let mut all: Vec<_> = iter::from_fn(|| one(&injector)).chain(mine).collect();
            all.push(theirs);
            all.sort_unstable();
            assert!(all.into_iter().eq(first..first + 3));
            theirs
        })
        .saw_exactly(outcomes);
    }
}

#[test]
fn a_batch_reaches_the_thieves_of_its_destination() {
    explore_long(|| {
        let ledger = Ledger::default();
        let (injector, dest) = (holding(&ledger, 3), Worker::new_lifo());
        let stealer = dest.stealer();
        let thief = thread::spawn(move || (stealer.steal().success().map(Item::id), stealer));
        // The oldest task is returned from a slot just past the ones that the thief can see.
        let first = injector.steal_batch_with_limit_and_pop(&dest, 2).success().map(Item::id);
        let stolen = thief.join().unwrap().0;
        (first, stolen, dest.pop().map(Item::id))
    })
    .saw_exactly([(Some(1), Some(2), None), (Some(1), None, Some(2))]);
}

#[test]
fn a_thief_that_goes_to_sleep_sees_the_task_or_is_seen() {
    let looks: [fn(&Injector<Item>) -> bool; 2] =
        [|from| one(from).is_some(), |from| !batch(from).is_empty()];
    for look in looks {
        explore_long(move || {
            let ledger = Ledger::default();
            let shared = Arc::new((Injector::new(), AtomicBool::new(false)));
            let task = ledger.item(1);
            let pusher = spawn_with(&shared, move |(injector, asleep)| {
                injector.push(task);
                fence(SeqCst);
                asleep.load(Relaxed)
            });
            // This look makes the thread's first use of the queue, which has fences of its own.
            let early = look(&shared.0);
            shared.1.store(true, Relaxed);
            let found = early || look(&shared.0);
            (pusher.join().unwrap(), found)
        })
        .saw_exactly([(true, true), (true, false), (false, true)]);
    }
}
