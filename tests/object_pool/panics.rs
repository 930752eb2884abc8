//! A panic in `make`, `reset` or a drop costs no capacity, and drops nothing twice.

use std::panic::{self, resume_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use latchless::object_pool::{Builder, ObjectPool};

use crate::common::ledger::{Bang, Ledger, went_bang};
use crate::common::threads::elsewhere;
use crate::{Object, counts, cycle, tracked};

/// Settings for a pool in which the drop of object `bomb` panics.
fn mined(bomb: usize) -> (Builder<Object>, &'static Ledger) {
    let (ledger, made) = (Ledger::leaked(200), AtomicUsize::new(0));
    let make = move || match made.fetch_add(1, Relaxed) {
        id if id == bomb => ledger.bomb(id),
        id => ledger.item(id),
    };
    (ObjectPool::builder(make), ledger)
}

#[track_caller]
fn assert_lets_two_out<T>(pool: &ObjectPool<T>) {
    let guards = [(); 3].map(|()| pool.try_get());
    assert_eq!(guards.each_ref().map(Option::is_some), [true, true, false]);
}

#[test]
fn five_panics_in_make_leave_the_cap_whole() {
    let calls = AtomicUsize::new(0);
    let make = move || {
        if calls.fetch_add(1, Relaxed) < 5 {
            resume_unwind(Box::new(Bang));
        }
    };
    let pool = ObjectPool::builder(make).max_live(2).build();
    for _ in 0..5 {
        assert!(panic::catch_unwind(|| pool.get()).is_err());
    }
    assert_lets_two_out(&pool);
    assert_eq!(counts(&pool), [2, 0, 2]);
}

#[test]
fn a_panic_in_reset_drops_the_object_and_frees_its_place() {
    let (builder, ledger) = tracked(10);
    let reset = |object: &mut Object| {
        if object.id < 3 {
            resume_unwind(Box::new(Bang));
        }
    };
    let pool = builder.reset(reset).max_live(2).build();
    for _ in 0..3 {
        assert!(went_bang(|| drop(pool.get())));
    }
    assert_eq!((ledger.live(), counts(&pool)), (0, [3, 0, 0]));
    assert_lets_two_out(&pool);
}

#[test]
fn a_panic_while_prefilling_drops_what_was_made() {
    let (ledger, made) = (Ledger::leaked(5), AtomicUsize::new(0));
    let make = move || match made.fetch_add(1, Relaxed) {
        5 => resume_unwind(Box::new(Bang)),
        id => ledger.item(id),
    };
    assert!(went_bang(|| drop(ObjectPool::builder(make).prefill(9).build())));
    ledger.assert_settled();
}

#[test]
fn a_panic_in_dropping_a_surplus_object_frees_its_place() {
    let (builder, ledger) = mined(0);
    let pool = builder.max_live(2).max_idle(0).build();
    assert!(went_bang(|| drop(pool.get())));
    assert_lets_two_out(&pool);
    assert_eq!((ledger.live(), counts(&pool)), (0, [3, 0, 0]));
}

#[test]
fn shrink_and_drop_go_on_past_a_panic() {
    for (bomb, capped) in [0, 70, 149].into_iter().flat_map(|bomb| [(bomb, false), (bomb, true)]) {
        let filled = || {
            let (builder, ledger) = mined(bomb);
            let pool = if capped { builder.max_live(150) } else { builder }.build();
            elsewhere(|| cycle(&pool, 150));
            (pool, ledger)
        };
        let (pool, ledger) = filled();
        assert!(went_bang(|| drop(pool)));
        ledger.assert_settled();

        let (pool, ledger) = filled();
        assert!(went_bang(|| pool.shrink()));
        assert_eq!((ledger.live(), counts(&pool)), (0, [150, 0, 0]));
        cycle(&pool, 10);
    }
}
