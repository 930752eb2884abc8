//! Traits, messages and corner cases that code written for crossbeam-deque relies on.

use std::cell::Cell;
use std::fmt::Debug;
use std::marker::PhantomPinned;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::rc::Rc;

use latchless::Steal::{Empty, Retry, Success};
use latchless::{Injector, Steal, Stealer, Worker};
use static_assertions::{assert_impl_all, assert_not_impl_any};

use crate::common::ledger::panic_message;
use crate::workers;

/// Neither `Sync`, `Clone` nor `Debug`.
struct Opaque(#[expect(dead_code)] Cell<u8>);

assert_impl_all!(Worker<Opaque>: Send, Debug);
assert_impl_all!(Stealer<Opaque>: Send, Sync, Clone, Debug);
assert_impl_all!(Injector<Opaque>: Send, Sync, Default, Debug);
assert_impl_all!(Steal<Opaque>: Debug, FromIterator<Steal<Opaque>>);
assert_impl_all!(Steal<u8>: Copy, Eq);
assert_impl_all!(Worker<PhantomPinned>: Unpin);
assert_impl_all!(Stealer<PhantomPinned>: Unpin);
assert_impl_all!(Worker<u8>: UnwindSafe);
assert_impl_all!(Stealer<u8>: UnwindSafe, RefUnwindSafe);
assert_impl_all!(Injector<u8>: RefUnwindSafe);
assert_not_impl_any!(Worker<u8>: Sync, Clone);
assert_not_impl_any!(Worker<Rc<u8>>: Send, Sync);
assert_not_impl_any!(Stealer<Rc<u8>>: Send, Sync);
assert_not_impl_any!(Injector<Rc<u8>>: Send, Sync);

#[test]
fn debug_shows_no_task() {
    let worker = Worker::<Opaque>::new_lifo();
    let text = format!("{worker:?} {:?} {:?}", worker.stealer(), Injector::<Opaque>::new());
    assert_eq!(text, "Worker { .. } Stealer { .. } Injector { .. }");
    assert_eq!(format!("{:?}", [Empty, Success(1), Retry]), "[Empty, Success(..), Retry]");
}

#[test]
fn a_limit_of_zero_panics_and_takes_nothing() {
    let ([source, dest], injector) = (workers(), Injector::new());
    source.push(1);
    injector.push(2);
    let stealer = source.stealer();
    for message in [
        panic_message(|| stealer.steal_batch_with_limit(&dest, 0)),
        panic_message(|| stealer.steal_batch_with_limit_and_pop(&dest, 0)),
        panic_message(|| injector.steal_batch_with_limit(&dest, 0)),
        panic_message(|| injector.steal_batch_with_limit_and_pop(&dest, 0)),
    ] {
        assert_eq!(message, "assertion failed: limit > 0");
    }
    assert_eq!((source.len(), injector.len(), dest.len()), (1, 1, 0));
}

#[test]
fn attempts_combine_as_the_table_says() {
    let firsts = [Empty, Retry, Success(1)];
    let table = firsts.map(|first| [Empty, Retry, Success(2)].map(|next| first.or_else(|| next)));
    assert_eq!(table, [[Empty, Retry, Success(2)], [Retry, Retry, Success(2)], [Success(1); 3]]);
    assert_eq!(Success(1).or_else(|| unreachable!()), Success(1));
    assert_eq!(Steal::<u8>::from_iter([]), Empty);

    let mut attempts = [Retry, Success(1), Success(2)].into_iter();
    assert_eq!(attempts.by_ref().collect::<Steal<_>>(), Success(1));
    assert_eq!(attempts.next(), Some(Success(2)));
}

#[test]
fn steal_if_asks_only_about_a_task_and_takes_nothing_unless_told_to() {
    for worker in workers() {
        let stealer = worker.stealer();
        assert_eq!(stealer.steal_if(|| unreachable!()), Empty);
        worker.push(1);
        assert_eq!(stealer.steal_if(|| false), Empty);
        assert_eq!(panic_message(|| stealer.steal_if(|| panic!("no"))), "no");
        assert_eq!(stealer.steal_if(|| true), Success(1));
    }
}

#[test]
fn steal_if_asks_again_when_its_task_has_gone() {
    for worker in workers() {
        let mut asked = 0;
        worker.push(0);
        let replace_the_task = || {
            assert_eq!(worker.pop(), Some(asked));
            asked += 1;
            worker.push(asked);
            true
        };
        assert_eq!(worker.stealer().steal_if(replace_the_task), Retry);
        assert_eq!((worker.pop(), worker.pop()), (Some(3), None));
    }
}

#[test]
fn a_stealer_outlives_its_worker() {
    for worker in workers() {
        (0..1000).for_each(|task| worker.push(task));
        let stealer = worker.stealer().clone();
        drop(worker);
        (0..1000).for_each(|task| assert_eq!(stealer.steal(), Success(task)));
        assert_eq!(stealer.steal(), Empty);
    }
}

/// A billion pushes take two seconds when optimized, and a minute when not.
#[cfg(not(debug_assertions))]
#[test]
fn the_push_past_the_limit_panics_and_loses_nothing() {
    const LIMIT: usize = 1 << 30;
    let [worker, dest] = workers();
    (0..LIMIT).for_each(|_| worker.push(()));
    assert!(panic_message(|| worker.push(())).contains("capacity overflow"));
    assert!(worker.stealer().steal_batch_with_limit(&dest, usize::MAX).is_success());
    worker.push(());
    assert_eq!((worker.len(), dest.len()), (LIMIT / 2 + 1, LIMIT / 2));
}
