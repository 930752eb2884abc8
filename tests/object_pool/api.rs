//! Settings, traits, and unusual objects.

use std::cell::Cell;
use std::fmt::Debug;
use std::mem;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::rc::Rc;
use std::sync::{Arc, OnceLock, Weak};

use latchless::object_pool::{Builder, ObjectPool, OwnedPooled, Pooled};
use static_assertions::{assert_eq_size, assert_impl_all, assert_not_impl_any};

use crate::common::ledger::panic_message;
use crate::{counts, cycle, tracked};

struct Opaque;

assert_impl_all!(ObjectPool<Cell<u8>>: Send, Sync, Clone, Default, UnwindSafe, RefUnwindSafe);
assert_impl_all!(Pooled<'static, Cell<u8>>: Send);
assert_impl_all!(OwnedPooled<Cell<u8>>: Send);
assert_impl_all!(Pooled<'static, Opaque>: Sync, Debug, UnwindSafe);
assert_impl_all!(OwnedPooled<Opaque>: Sync, Debug, UnwindSafe);
assert_impl_all!(Builder<Opaque>: Send, Debug);
assert_not_impl_any!(ObjectPool<Rc<u8>>: Send, Sync);
assert_not_impl_any!(Pooled<'static, Rc<u8>>: Send, Sync);
assert_not_impl_any!(OwnedPooled<Rc<u8>>: Send, Sync);
assert_not_impl_any!(Pooled<'static, Cell<u8>>: Sync);
assert_not_impl_any!(OwnedPooled<Cell<u8>>: Sync);
assert_eq_size!(Option<Pooled<'static, [u8; 999]>>, Option<OwnedPooled<u8>>, [usize; 2]);

#[test]
fn contradictory_settings_are_refused_by_name() {
    let refusal = |set: fn(Builder<u8>) -> Builder<u8>| {
        panic_message(|| set(ObjectPool::builder(|| unreachable!())).build())
    };
    assert_eq!(refusal(|b| b.max_live(0)), "max_live(0) would let no object out");
    assert_eq!(refusal(|b| b.prefill(3).max_live(2)), "prefill(3) is more than max_live(2)");
    assert_eq!(refusal(|b| b.max_idle(0).prefill(1)), "prefill(1) is more than max_idle(0)");
    assert!(refusal(|b| b.prefill(usize::MAX)).ends_with("cannot fit in memory"));
}

#[test]
fn the_largest_limits_cost_nothing() {
    let pool = ObjectPool::builder(|| 0).max_live(usize::MAX).max_idle(usize::MAX).build();
    cycle(&pool, 100);
    assert_eq!(counts(&pool), [100, 0, 100]);
}

#[test]
fn reset_runs_on_return_and_not_on_detach() {
    let pool = ObjectPool::builder(|| 0).reset(|resets| *resets += 1).prefill(1).build();
    assert_eq!(*pool.get(), 0);
    assert_eq!(*pool.get_owned(), 1);
    assert_eq!(OwnedPooled::detach(pool.get_owned()), 2);
    assert_eq!(counts(&pool), [1, 0, 0]);
}

#[test]
fn an_owned_guard_keeps_the_pool_alive() {
    let (builder, ledger) = tracked(3);
    let pool = builder.prefill(3).build();
    let (returned, detached) = (pool.get_owned(), pool.try_get_owned().unwrap());
    drop((pool, returned));
    assert_eq!(ledger.live(), 3);
    let object = OwnedPooled::detach(detached);
    assert_eq!(ledger.live(), 1);
    drop(object);
    ledger.assert_settled();
}

#[test]
fn a_forgotten_guard_keeps_its_place_and_nothing_else() {
    let pool = ObjectPool::builder(|| ()).max_live(2).build();
    mem::forget(pool.get());
    let other = pool.get();
    assert!(pool.try_get().is_none());
    drop(other);
    assert_eq!(counts(&pool), [2, 1, 1]);
}

#[test]
fn empty_over_aligned_and_large_objects_work() {
    #[repr(align(512))]
    struct Aligned(u8);

    fn check<T: 'static>(make: fn() -> T, intact: fn(&T) -> bool) {
        for builder in [ObjectPool::builder(make), ObjectPool::builder(make).max_live(70)] {
            let pool = builder.build();
            for _ in 0..2 {
                let guards: Vec<_> = (0..70).map(|_| pool.get()).collect();
                assert!(guards.iter().all(|guard| intact(guard)));
            }
            assert_eq!(counts(&pool), [70, 0, 70]);
        }
    }
    check(|| (), |()| true);
    check(|| Aligned(7), |object| object.0 == 7 && std::ptr::from_ref(object).is_aligned());
    check(|| [7u8; 100_000], |object| object[99_999] == 7);
}

#[test]
fn objects_may_borrow_and_need_not_be_send() {
    let text = String::from("borrowed");
    let pool = ObjectPool::new(|| Rc::new(Cell::new(None)));
    pool.get().set(Some(text.as_str()));
    assert_eq!(pool.get_owned().get(), Some("borrowed"));
}

#[test]
fn make_reset_and_drop_may_use_their_own_pool() {
    struct Nosy(Weak<OnceLock<ObjectPool<Nosy>>>);
    thread_local!(static DEPTH: Cell<u8> = const { Cell::new(0) });

    impl Nosy {
        fn meddle(&self) {
            if let (Some(cell), 0) = (self.0.upgrade(), DEPTH.get()) {
                DEPTH.set(1);
                let pool = cell.get().unwrap();
                cycle(pool, 70);
                pool.shrink();
                cycle(pool, 3);
                DEPTH.set(0);
            }
        }
    }

    impl Drop for Nosy {
        fn drop(&mut self) {
            self.meddle();
        }
    }

    for capped in [false, true] {
        let cell = Arc::new(OnceLock::new());
        let weak = Arc::downgrade(&cell);
        let make = move || {
            let nosy = Nosy(weak.clone());
            nosy.meddle();
            nosy
        };
        let builder = ObjectPool::builder(make).reset(|nosy| nosy.meddle()).max_idle(3);
        let pool = cell.get_or_init(|| if capped { builder.max_live(80) } else { builder }.build());
        cycle(pool, 8);
        pool.shrink();
        assert_eq!(counts(pool)[1..], [0, 3]);
        // One is `make`'s.
        assert_eq!(Arc::weak_count(&cell), 3 + 1);
    }
}

#[test]
fn debug_shows_the_counts_and_needs_nothing_of_the_object() {
    let pool = ObjectPool::builder(|| 0u8).prefill(3).build();
    let guards = (pool.get(), pool.get_owned());
    assert_eq!(format!("{guards:?}"), "(Pooled<u8>, OwnedPooled<u8>)");
    assert_eq!(format!("{pool:?}"), "ObjectPool { created: 3, live: 2, idle: 1 }");
}
