//! The object pool's calls, from each state that sends them down a different path.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::{Context, Wake, Waker};

use latchless::object_pool::{Builder, ObjectPool, OwnedPooled};

use crate::common::ledger::{Ledger, Tracked};
use crate::harness::{Case, elsewhere, isolated};

type Object = Tracked<'static>;
type Guard = OwnedPooled<Object>;
type Settings = fn(Builder<Object>) -> Builder<Object>;

/// One thread's view of the pool.
struct User {
    pool: ObjectPool<Object>,
    held: Vec<Guard>,
    ledger: &'static Ledger,
}

impl User {
    fn new(settings: Settings) -> Self {
        let (ledger, made) = (Ledger::leaked(1000), AtomicUsize::new(0));
        let builder = ObjectPool::builder(move || ledger.item(made.fetch_add(1, Relaxed)));
        Self { pool: settings(builder).build(), held: Vec::with_capacity(200), ledger }
    }

    fn another(&self) -> Self {
        Self { pool: self.pool.clone(), held: Vec::new(), ledger: self.ledger }
    }

    /// Takes up to `count` objects, and says how many there were.
    fn take(&mut self, count: usize) -> usize {
        let before = self.held.len();
        self.held.extend((0..count).map_while(|_| self.pool.try_get_owned()));
        self.held.len() - before
    }

    fn cycle(&mut self, count: usize) {
        let kept = self.held.len();
        self.take(count);
        self.held.truncate(kept);
    }

    fn get(&mut self) {
        self.held.push(self.pool.try_get_owned().expect("a place is free throughout"));
    }

    fn give_back(&mut self) {
        drop(self.held.pop().unwrap());
    }

    fn detach(&mut self) {
        OwnedPooled::detach(self.held.pop().unwrap());
    }

    fn shrink(&mut self) {
        self.pool.shrink();
    }

    fn stats(&mut self) {
        let stats = self.pool.stats();
        assert!(stats.live + stats.idle <= stats.created);
    }

    /// Every object is in one place, is counted, and is dropped with the pool.
    fn settle(mut self, mut other: Self) {
        self.held.append(&mut other.held);
        self.take(150);
        let ids: BTreeSet<_> = self.held.iter().map(|guard| guard.id).collect();
        let (stats, ledger) = (self.pool.stats(), self.ledger);
        assert_eq!((ids.len(), stats.live), (self.held.len(), self.held.len()));
        assert_eq!(stats.live + stats.idle, ledger.live());
        drop((self, other));
        ledger.assert_settled();
    }
}

type Step = fn(&mut User);

fn users(settings: Settings, before: Step) -> (User, User) {
    let mut user = User::new(settings);
    before(&mut user);
    let other = user.another();
    (user, other)
}

#[test]
fn a_stopped_call_holds_nobody_up() {
    let plain: Settings = |builder| builder;
    let in_a_thread: Step = |user| elsewhere(|| user.cycle(3));
    let overflowing: Step = |user| {
        user.take(66);
        user.held.truncate(2);
    };
    let cases: [(&str, Settings, Step, Step); 10] = [
        ("the process's first get", plain, |_| (), User::get),
        ("get from the cache", plain, |user| user.cycle(1), User::get),
        ("get from the depot", |builder| builder.prefill(4), |user| user.get(), User::get),
        (
            "get from an ended thread",
            plain,
            |user| (user.get(), elsewhere(|| user.cycle(2))).1,
            User::get,
        ),
        ("get in an ended thread's seat", plain, in_a_thread, User::get),
        ("return to the cache", plain, User::get, User::give_back),
        ("return to the depot", plain, overflowing, User::give_back),
        ("return under max_idle", |builder| builder.max_idle(1), User::get, User::give_back),
        ("shrink", |builder| builder.prefill(3), in_a_thread, User::shrink),
        ("stats", |builder| builder.prefill(3), User::get, User::stats),
    ];
    isolated(|| {
        for (name, settings, before, call) in cases {
            Case {
                setup: || users(settings, before),
                victim: call,
                others: |user: &mut User| {
                    user.cycle(100);
                    assert_eq!(user.take(70), 70);
                    user.stats();
                    user.shrink();
                },
                check: |user: User, other, (), ()| user.settle(other),
            }
            .assert_lock_free(name);
        }
    });
}

#[test]
fn a_stopped_call_keeps_at_most_one_place_under_the_cap() {
    let one_out: Step = |user| (user.get(), user.cycle(3)).1;
    // The last number is the places that the call may keep.
    let cases: [(&str, Step, Step, usize); 8] = [
        ("get a new object", |_| (), User::get, 1),
        ("get a parked object", |user| user.cycle(1), User::get, 1),
        (
            "get another's parked object",
            |user| (user.shrink(), elsewhere(|| user.cycle(1))).1,
            User::get,
            1,
        ),
        ("return by parking", User::get, User::give_back, 1),
        ("return to the depot", one_out, User::give_back, 1),
        (
            "return after a shrink",
            |user| (user.get(), user.cycle(2), user.shrink()).2,
            User::give_back,
            1,
        ),
        ("detach", one_out, User::detach, 1),
        ("shrink", |user| user.cycle(4), User::shrink, 0),
    ];
    isolated(|| {
        for (name, before, call, kept) in cases {
            Case {
                setup: || users(|builder| builder.max_live(4), before),
                victim: call,
                others: |user: &mut User| {
                    user.cycle(4);
                    assert!(user.take(5) >= 4 - kept, "a false refusal");
                    // The stopped call may still need a place.
                    user.held.truncate(3);
                },
                check: |mut user: User, other: User, (), ()| {
                    user.take(5);
                    assert_eq!(user.held.len() + other.held.len(), 4);
                    user.settle(other);
                },
            }
            .assert_lock_free(name);
        }
    });
}

#[test]
fn a_waiter_stopped_as_it_enlists_misses_no_return() {
    struct Woken(AtomicBool);
    impl Wake for Woken {
        fn wake(self: Arc<Self>) {
            self.0.store(true, Relaxed);
        }
    }

    isolated(|| {
        // With no waiter ahead it takes the front slot, and with one it joins the chain.
        for (ahead, max_idle) in [(0, 2), (0, 1), (1, 2)] {
            let setup = || {
                let pool = ObjectPool::builder(|| 0).max_live(2).max_idle(max_idle).build();
                let pool: &'static _ = Box::leak(Box::new(pool));
                let guards = vec![pool.get(), pool.get()];
                let mut line: Vec<_> = (0..=ahead).map(|_| Box::pin(pool.get_async())).collect();
                for future in &mut line[..ahead] {
                    let mut context = Context::from_waker(Waker::noop());
                    assert!(future.as_mut().poll(&mut context).is_pending());
                }
                ((line, Arc::new(Woken(AtomicBool::new(false)))), guards)
            };
            fn poll<F: Future>(
                (line, woken): &mut (Vec<std::pin::Pin<Box<F>>>, Arc<Woken>),
            ) -> bool {
                let waker = Waker::from(Arc::clone(woken));
                line.last_mut().unwrap().as_mut().poll(&mut Context::from_waker(&waker)).is_ready()
            }
            Case {
                setup,
                victim: poll,
                others: |guards: &mut Vec<_>| guards.truncate(1 - ahead),
                check: |mut waiter: (_, Arc<Woken>), _, ready: bool, ()| {
                    assert!(ready || waiter.1.0.load(Relaxed) && poll(&mut waiter));
                },
            }
            .assert_lock_free("the first poll of get_async");
        }
    });
}
