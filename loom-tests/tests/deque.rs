//! Models of the work-stealing deque.
//!
//! Under loom a buffer starts with two slots and shrinks at a quarter full, and positions start two
//! short of wrapping. Every model also checks that each task is dropped once, and that an old buffer
//! is freed by the time the calls that used it have returned.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::iter;
use std::sync::Arc;

use latchless::deque::{Steal, Stealer, Worker};
use latchless_loom_tests::{Explored, Item, Ledger, explore};
use loom::sync::atomic::Ordering::{Relaxed, SeqCst};
use loom::sync::atomic::{AtomicUsize, fence};
use loom::thread::{self, JoinHandle};

/// Counts live buffers and deques' shared parts: nothing else in their models has that alignment.
struct Heap;

std::thread_local!(static ALIGNED: Cell<isize> = const { Cell::new(0) });

// SAFETY: it passes every request on to the system's allocator.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALIGNED.set(ALIGNED.get() + isize::from(layout.align() == 128));
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        ALIGNED.set(ALIGNED.get() - isize::from(layout.align() == 128));
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static HEAP: Heap = Heap;

type Make = fn() -> Worker<Item>;
const LIFO: Make = Worker::new_lifo;
const FIFO: Make = Worker::new_fifo;

struct Deque<'a> {
    worker: Worker<Item>,
    ledger: &'a Ledger,
}

impl Deque<'_> {
    fn push(&self, ids: impl IntoIterator<Item = u32>) {
        ids.into_iter().for_each(|id| self.worker.push(self.ledger.item(id)));
    }

    fn pop(&self) -> Option<u32> {
        self.worker.pop().map(Item::id)
    }

    fn drain(&self) -> Vec<u32> {
        drain(&self.worker)
    }

    fn thief<R: 'static>(&self, f: impl FnOnce(&Stealer<Item>) -> R + 'static) -> Thief<R> {
        let stealer = self.worker.stealer();
        // The handle comes back, so that dropping it adds no ordering before the join.
        Thief(thread::spawn(move || (f(&stealer), stealer)))
    }
}

struct Thief<R>(JoinHandle<(R, Stealer<Item>)>);

impl<R> Thief<R> {
    fn join(self) -> R {
        self.0.join().unwrap().0
    }
}

/// Explores `model`, from a deque that holds `1..=tasks`.
fn from<O: Ord + Send + 'static>(
    make: Make,
    tasks: u32,
    model: impl Fn(&Deque) -> O + Send + Sync + 'static,
) -> Explored<O> {
    explore(move || {
        let (ledger, before) = (Ledger::default(), ALIGNED.get());
        let deque = Deque { worker: make(), ledger: &ledger };
        let in_one_deque = ALIGNED.get();
        deque.push(1..=tasks);
        let outcome = model(&deque);
        assert_eq!(ALIGNED.get(), in_one_deque, "an old buffer outlived the calls that used it");
        drop(deque);
        assert_eq!(ALIGNED.get(), before, "a buffer outlived its deque");
        outcome
    })
}

fn drain(worker: &Worker<Item>) -> Vec<u32> {
    iter::from_fn(|| worker.pop()).map(Item::id).collect()
}

/// Repeats an attempt until it settles. That ends, since a `Retry` needs another thread's step.
fn settled<T>(attempt: impl Fn() -> Steal<T>) -> Option<T> {
    iter::repeat_with(attempt).find(|outcome| !outcome.is_retry())?.success()
}

fn one(stealer: &Stealer<Item>) -> Option<u32> {
    settled(|| stealer.steal()).map(Item::id)
}

/// A batch, from the oldest task up.
fn batch(stealer: &Stealer<Item>) -> Vec<u32> {
    let dest = Worker::new_fifo();
    let first = settled(|| stealer.steal_batch_and_pop(&dest)).map(Item::id);
    sorted(first.into_iter().chain(drain(&dest)))
}

fn sorted(ids: impl IntoIterator<Item = u32>) -> Vec<u32> {
    let mut ids: Vec<_> = ids.into_iter().collect();
    ids.sort_unstable();
    ids
}

#[track_caller]
fn assert_each_once(ids: impl IntoIterator<Item = u32>, tasks: u32) {
    assert_eq!(sorted(ids), Vec::from_iter(1..=tasks));
}

#[test]
fn the_last_task_goes_to_one_thread() {
    for make in [LIFO, FIFO] {
        from(make, 1, |deque| {
            let thieves = [deque.thief(one), deque.thief(one)];
            (deque.pop(), thieves.map(Thief::join))
        })
        .saw_exactly([(Some(1), [None, None]), (None, [Some(1), None]), (None, [None, Some(1)])])
        .reached("pop lost the last task")
        .reached("steal lost a race");
    }
}

#[test]
fn the_deque_works_on_after_a_pop_has_lost() {
    for make in [LIFO, FIFO] {
        from(make, 1, |deque| {
            let thief = deque.thief(|stealer| [one(stealer), one(stealer)]);
            let popped = deque.pop();
            deque.push([2, 3]);
            let stolen: Vec<_> = thief.join().into_iter().flatten().collect();
            assert_each_once(deque.drain().into_iter().chain(popped).chain(stolen.clone()), 3);
            stolen
        })
        .saw_exactly([vec![], vec![1], vec![2], vec![1, 2], vec![2, 3]])
        .reached("pop lost the last task");
    }
}

#[test]
fn a_thief_sees_the_task_that_replaced_a_popped_one() {
    for make in [LIFO, FIFO] {
        from(make, 0, |deque| {
            let thief = deque.thief(one);
            deque.push([1]);
            let popped = deque.pop();
            deque.push([2]);
            (popped, thief.join(), deque.pop())
        })
        .saw_exactly([
            (Some(1), None, Some(2)),
            (None, Some(1), Some(2)),
            (Some(1), Some(2), None),
        ]);
    }
}

#[test]
fn a_back_stored_by_pop_carries_the_tasks_below_it() {
    from(LIFO, 0, |deque| {
        let thief = deque.thief(one);
        deque.push([1, 2]);
        (deque.pop(), thief.join())
    })
    .saw_exactly([(Some(2), None), (Some(2), Some(1))]);
}

#[test]
fn a_batch_and_lifo_pops_never_overlap() {
    from(LIFO, 4, |deque| {
        let thief = deque.thief(batch);
        let (popped, stolen) = (deque.drain(), thief.join());
        assert!(popped.iter().copied().eq((stolen.len() as u32 + 1..=4).rev()));
        stolen
    })
    .saw_exactly([vec![], vec![1], vec![1, 2]])
    .reached("steal lost a race");
}

#[test]
fn a_batch_and_fifo_pops_never_overlap() {
    from(FIFO, 4, |deque| {
        let thief = deque.thief(batch);
        let (popped, stolen) = (deque.drain(), thief.join());
        assert!(popped.is_sorted());
        assert_each_once(popped.into_iter().chain(stolen.clone()), 4);
        stolen
    })
    .saw_exactly([vec![], vec![1, 2], vec![2, 3], vec![3], vec![4]]);
}

#[test]
fn a_steal_survives_growth() {
    for make in [LIFO, FIFO] {
        from(make, 2, |deque| {
            let thief = deque.thief(batch);
            deque.push(3..=5);
            let stolen = thief.join();
            assert_each_once(deque.drain().into_iter().chain(stolen.clone()), 5);
            stolen
        })
        .saw_exactly([vec![1], vec![1, 2], vec![1, 2, 3]])
        .reached("stolen during a move")
        .reached("buffer freed by a thief")
        .reached("buffer freed by the owner");
    }
}

#[test]
fn a_steal_survives_shrinking() {
    let model = |deque: &Deque| {
        let early = [deque.pop(), deque.pop(), deque.pop()];
        let thief = deque.thief(one);
        let (popped, stolen) = (deque.drain(), thief.join());
        assert_each_once(early.into_iter().chain([stolen]).flatten().chain(popped), 5);
        stolen
    };
    for (make, outcomes) in [(LIFO, vec![None, Some(1)]), (FIFO, vec![None, Some(4), Some(5)])] {
        from(make, 5, model)
            .saw_exactly(outcomes)
            .reached("buffer shrank")
            .reached("stolen during a move")
            .reached("buffer freed by a thief");
    }
}

#[test]
fn a_slot_is_reused_only_once_its_thief_has_read_it() {
    for make in [LIFO, FIFO] {
        from(make, 2, |deque| {
            let thief = deque.thief(one);
            deque.push([3]);
            (thief.join(), sorted(deque.drain()))
        })
        .saw_exactly([(Some(1), vec![2, 3])])
        .reached("slots reused")
        .reached("thief in the way");
    }
}

#[test]
fn a_quick_thief_does_not_vouch_for_a_slow_one() {
    // In four slots, tasks 1 and 2 share a half.
    from(FIFO, 4, |deque| {
        let thieves = [deque.thief(one), deque.thief(one)];
        deque.push([5]);
        let stolen = thieves.map(Thief::join);
        assert_eq!(deque.worker.len(), 3);
        stolen
    })
    .saw_exactly([[Some(1), Some(2)], [Some(2), Some(1)]])
    .reached("thief in the way")
    .reached("buffer freed by a thief");
}

#[test]
fn a_thief_is_not_fooled_by_a_move_there_and_back() {
    // The front's position, side and capacity all come back to what they were.
    from(LIFO, 1, |deque| {
        let thief = deque.thief(one);
        deque.push([2, 3]);
        let popped = deque.drain();
        deque.push([4]);
        let stolen = thief.join();
        assert_each_once(popped.into_iter().chain(stolen).chain(deque.drain()), 4);
        stolen
    })
    .saw_exactly([None, Some(1), Some(4)])
    .reached("buffer shrank");
}

#[test]
fn a_deque_that_is_never_empty_never_seems_so() {
    for make in [LIFO, FIFO] {
        from(make, 1, |deque| {
            let thief = deque.thief(|stealer| (stealer.len(), one(stealer).is_some()));
            for id in 2..=3 {
                deque.push([id]);
                deque.pop();
            }
            thief.join()
        })
        .saw_exactly([(1, true), (2, true)]);
    }
}

#[test]
fn a_length_never_comes_from_a_new_front_and_an_old_back() {
    // In two slots, a back that is two behind the front would read as a length of 2.
    from(FIFO, 0, |deque| {
        let thief = deque.thief(|stealer| [one(stealer), one(stealer)]);
        let watcher = deque.thief(Stealer::len);
        deque.push([1]);
        if deque.worker.is_empty() {
            deque.push([2]);
        }
        thief.join();
        watcher.join()
    })
    .saw_exactly([0, 1]);
}

#[test]
fn a_thief_that_goes_to_sleep_sees_the_task_or_is_seen() {
    let looks: [fn(&Stealer<Item>) -> bool; 3] =
        [|from| one(from).is_some(), |from| !batch(from).is_empty(), |from| !from.is_empty()];
    for look in looks {
        from(LIFO, 0, move |deque| {
            let sleepers = Arc::new(AtomicUsize::new(0));
            let count = Arc::clone(&sleepers);
            let thief = deque.thief(move |stealer| {
                count.store(1, Relaxed);
                look(stealer)
            });
            deque.push([1]);
            fence(SeqCst);
            let seen = sleepers.load(Relaxed) == 1;
            (seen, thief.join())
        })
        .saw_exactly([(true, true), (true, false), (false, true)]);
    }
}

#[test]
fn steal_if_judges_a_task_by_the_label_that_it_was_pushed_under() {
    for make in [LIFO, FIFO] {
        from(make, 1, |deque| {
            let label = Arc::new(AtomicUsize::new(1));
            let seen = Arc::clone(&label);
            let thief = deque.thief(move |stealer| {
                settled(|| stealer.steal_if(|| seen.load(Relaxed) == 1)).map(Item::id)
            });
            deque.pop();
            label.store(2, Relaxed);
            deque.push([2]);
            thief.join()
        })
        .saw_exactly([None, Some(1)]);
    }
}

#[test]
fn retry_needs_a_rival() {
    for make in [LIFO, FIFO] {
        from(make, 0, |deque| {
            let thief = deque.thief(|stealer| stealer.steal().is_retry());
            deque.push([1, 2]);
            thief.join()
        })
        .saw_exactly([false]);
    }
}

#[test]
fn a_worker_fills_up_by_stealing_while_it_is_stolen_from() {
    for (make_a, make_b) in [(LIFO, FIFO), (FIFO, LIFO)] {
        from(make_b, 4, move |b| {
            let a = Deque { worker: make_a(), ledger: b.ledger };
            a.push(5..=8);
            let thief = b.thief(batch);
            assert!(a.worker.stealer().steal_batch(&b.worker).is_success());
            let stolen = thief.join();
            assert_each_once([a.drain(), b.drain(), stolen.clone()].concat(), 8);
            stolen
        })
        .saw_exactly([vec![1, 2], vec![1, 2, 3]])
        .reached("thief in the way")
        .reached("buffer freed by a thief");
    }
}

#[test]
fn a_batch_is_in_place_before_its_new_thieves_see_it() {
    for (make, nearest) in [(LIFO, 2), (FIFO, 1)] {
        from(make, 0, |dest| {
            let source = Deque { worker: FIFO(), ledger: dest.ledger };
            source.push(1..=3);
            let thief = dest.thief(one);
            assert!(source.worker.stealer().steal_batch(&dest.worker).is_success());
            let stolen = thief.join();
            assert_each_once(dest.drain().into_iter().chain(stolen), 2);
            stolen
        })
        .saw_exactly([None, Some(nearest)]);
    }
}

#[test]
fn the_last_handle_drops_what_is_left() {
    for make in [LIFO, FIFO] {
        explore(move || {
            let (ledger, before) = (Ledger::default(), ALIGNED.get());
            let worker = make();
            let stealer = worker.stealer();
            let thief = thread::spawn(move || one(&stealer));
            ledger.items(1..=3).into_iter().for_each(|item| worker.push(item));
            drop(worker);
            let stolen = thief.join().unwrap();
            assert_eq!(ALIGNED.get(), before);
            stolen
        })
        .saw_exactly([None, Some(1)]);
    }
}
