//! Any caller works: new and ending threads, drops, and threads that share many queues.

use std::sync::Arc;

use crate::common::ledger::{Ledger, Tracked};
use crate::common::queues::{Kind, Queue};
use crate::common::threads::{Puppet, at_thread_exit, elsewhere, together};

/// Enough items to leave a few segments behind.
const BURST: usize = 300;

every_queue!(
    calls_work_from_thread_local_destructors,
    a_queue_may_be_dropped_by_a_thread_local_destructor,
    an_items_drop_may_use_the_queue_it_came_from,
    items_dropped_with_a_queue_may_use_other_queues,
    thousands_of_short_lived_threads_lose_nothing,
    threads_may_share_more_queues_than_they_cache,
    a_queue_may_move_between_calls,
    a_new_queue_is_not_mistaken_for_a_dropped_one,
    an_idle_producers_next_item_goes_to_the_back,
);

fn calls_work_from_thread_local_destructors<K: Kind>() {
    for (used_before, used_after) in [(false, false), (true, false), (false, true)] {
        let queue = Arc::new(K::make::<usize>(BURST + 1));
        let theirs = queue.clone();
        elsewhere(move || {
            let use_it = || assert_eq!((theirs.push(0), theirs.pop()), (Ok(()), Some(0)));
            used_before.then(use_it);
            let queue = theirs.clone();
            at_thread_exit(move || {
                (0..BURST).for_each(|n| queue.put(n));
                assert_eq!(queue.len().unwrap_or(BURST), BURST);
                assert!(queue.drain().eq(0..BURST));
                assert_eq!(queue.push_batch(&mut vec![1, 2, 3]), 3);
                assert_eq!(queue.pop_batch(&mut Vec::new(), 1), 1);
            });
            used_after.then(use_it);
        });
        assert!(queue.drain().eq([2, 3]));
    }
}

fn a_queue_may_be_dropped_by_a_thread_local_destructor<K: Kind>() {
    let ledger = Ledger::leaked(BURST);
    elsewhere(|| {
        let queue = Arc::new(K::make(BURST));
        let last_handle = queue.clone();
        at_thread_exit(|| drop(last_handle));
        (0..BURST).for_each(|id| queue.put(ledger.item(id)));
        assert_eq!(queue.drain().take(BURST / 2).count(), BURST / 2);
    });
    ledger.assert_settled();
}

struct OnDrop<'a>(Box<dyn Fn() + Send + 'a>);

impl Drop for OnDrop<'_> {
    fn drop(&mut self) {
        (self.0)();
    }
}

fn an_items_drop_may_use_the_queue_it_came_from<K: Kind>() {
    /// An item whose drop pushes its successor.
    fn link<K: Kind>(queue: Arc<K::Of<OnDrop<'static>>>, left: usize) -> OnDrop<'static> {
        OnDrop(Box::new(move || {
            assert!(queue.is_empty() && queue.pop().is_none());
            if left > 0 {
                queue.put(link::<K>(queue.clone(), left - 1));
            }
        }))
    }

    let queue = Arc::new(K::make(1));
    queue.put(link::<K>(queue.clone(), BURST));
    assert_eq!(queue.drain().map(drop).count(), BURST + 1);
    assert_eq!(Arc::strong_count(&queue), 1);
}

/// More queues than a thread's table has lines, each first used by the calling thread.
fn crowd<K: Kind, T: Send>(capacity: usize, item: impl Fn() -> T) -> Vec<K::Of<T>> {
    let queues = Vec::from_iter((0..70).map(|_| K::make(capacity)));
    queues.iter().for_each(|queue| drop((queue.push(item()), queue.pop())));
    queues
}

fn items_dropped_with_a_queue_may_use_other_queues<K: Kind>() {
    for as_iterator in [false, true] {
        let others = &crowd::<K, _>(BURST, || 0);
        let queue = K::make(BURST);
        queue.put(OnDrop(Box::new(|| ())));
        drop(queue.pop());
        elsewhere(|| {
            for _ in 0..BURST {
                queue.put(OnDrop(Box::new(|| others.iter().for_each(|other| other.put(1)))));
            }
            if as_iterator { queue.into_items().for_each(drop) } else { drop(queue) }
        });
        assert!(others.iter().all(|other| other.drain().sum::<usize>() == BURST));
    }
}

fn thousands_of_short_lived_threads_lose_nothing<K: Kind>() {
    const LANES: usize = 4;
    const THREADS: usize = 2000;
    let ledger = Ledger::new(2 * THREADS);
    let queue = K::make(2 * THREADS);
    together(LANES, |lane| {
        for n in (lane..THREADS).step_by(LANES) {
            elsewhere(|| {
                queue.put(ledger.item(2 * n));
                queue.put(ledger.item(2 * n + 1));
                assert!(queue.pop().is_some());
            });
        }
    });
    assert_eq!((ledger.live(), queue.drain().count()), (THREADS, THREADS));
}

fn threads_may_share_more_queues_than_they_cache<K: Kind>() {
    let queues = crowd::<K, _>(3 * BURST, || (0, 0, 0));
    let taken = together(3, |thread| {
        let mut taken = 0;
        let mut next = vec![[0; 3]; queues.len()];
        for n in 0..BURST {
            for (index, queue) in queues.iter().enumerate() {
                queue.put((index, thread, n));
                if (n + index) % 3 != 0 {
                    let (home, producer, n) = queue.pop().expect("this thread's own is there");
                    assert!(home == index && n >= next[index][producer]);
                    next[index][producer] = n + 1;
                    taken += 1;
                }
            }
        }
        taken
    });
    let left: usize = queues.iter().map(|queue| queue.drain().count()).sum();
    assert_eq!(taken.iter().sum::<usize>() + left, 3 * BURST * queues.len());
}

fn a_queue_may_move_between_calls<K: Kind>() {
    let threads = [Puppet::new(), Puppet::new(), Puppet::new()];
    let mut queues = [K::make(64), K::make(64)];
    for round in 0..100 {
        let items = |index: usize| (0..40).map(move |n| (round, index, n));
        for (index, queue) in queues.iter().enumerate() {
            threads[round % 3].run(|| items(index).for_each(|item| queue.put(item)));
        }
        // Each is now where the threads last saw the other.
        queues.swap(0, 1);
        for (index, queue) in queues.iter().rev().enumerate() {
            threads[round / 3 % 3].run(|| assert!(queue.drain().eq(items(index))));
        }
    }
}

fn a_new_queue_is_not_mistaken_for_a_dropped_one<K: Kind>() {
    let (ledger, guest) = (Ledger::new(200), Puppet::new());
    // Each queue, and as a rule its segments, has the address of the one before.
    for round in 0..100 {
        let queue = K::make(200);
        queue.put(ledger.item(0));
        assert_eq!(queue.pop().map(Tracked::into_id), Some(0));
        guest.run(|| (0..round + 2).for_each(|id| queue.put(ledger.item(id))));
        queue.put(ledger.item(round + 2));
        guest.run(|| assert!(queue.drain().take(round).map(Tracked::into_id).eq(0..round)));
        if round % 2 == 0 {
            assert!(queue.into_items().map(Tracked::into_id).eq(round..round + 3));
        } else {
            drop(queue);
        }
        ledger.assert_settled();
    }
}

fn an_idle_producers_next_item_goes_to_the_back<K: Kind>() {
    let (queue, idler) = (K::make(8), Puppet::new());
    for traffic in [1, 2, 10, 100, 1000, 5000, 1] {
        idler.run(|| {
            (0..20).for_each(|n| assert_eq!((queue.push(n), queue.pop()), (Ok(()), Some(n))))
        });
        (0..traffic).for_each(|n| assert_eq!((queue.push(n), queue.pop()), (Ok(()), Some(n))));
        queue.put(1);
        idler.run(|| queue.put(2));
        queue.put(3);
        assert!(idler.run(|| queue.drain().eq([1, 2, 3])));
    }
}
