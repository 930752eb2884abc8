//! The object pool. Here a cache holds two objects, a magazine one, and a capped pool's lane one.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::task::{Context, Wake, Waker};
use std::time::Duration;
use std::{env, mem};

use latchless::object_pool::{Builder, Cap, ObjectPool, OwnedPooled, Pooled};
use latchless::wait::Check;
use latchless_loom_tests::{Explored, Item, Ledger, explore, explore_long, spawn_with};
use loom::cell::UnsafeCell;
use loom::thread;

/// loom fails a thread that uses one without synchronizing with its last user.
struct Object {
    id: u32,
    /// Set behind loom's back from `get` until the object is returned.
    out: AtomicBool,
    contents: UnsafeCell<()>,
    _dropped_once: Item,
}

type Pool = ObjectPool<Object>;

/// The pool's drop fails the model unless it has dropped every object.
fn builder() -> Builder<Object> {
    let (ledger, made) = (Ledger::default(), AtomicU32::new(0));
    let make = move || {
        let id = made.fetch_add(1, Relaxed);
        let (out, contents) = (AtomicBool::new(false), UnsafeCell::new(()));
        Object { id, out, contents, _dropped_once: ledger.item(id) }
    };
    ObjectPool::builder(make).reset(|object| {
        object.contents.with_mut(|_| ());
        object.out.store(false, Relaxed);
    })
}

fn used<G: std::ops::Deref<Target = Object>>(guard: G) -> G {
    assert!(!guard.out.swap(true, Relaxed), "object {} is out twice", guard.id);
    guard.contents.with_mut(|_| ());
    guard
}

fn get(pool: &Pool) -> Pooled<'_, Object> {
    used(pool.get())
}

/// Created, live and idle.
fn counts(pool: &Pool) -> [usize; 3] {
    let stats = pool.stats();
    [stats.created, stats.live, stats.idle]
}

/// Waits for a thread, and explores nothing of what is left: its thread-locals' destructors.
fn finish<R>(thread: thread::JoinHandle<R>) -> R {
    let result = thread.join().unwrap();
    loom::skip_branch();
    result
}

/// Runs `model` on a pool of one object whose returns park, and on one whose returns use the depot.
fn with_one_permit<O: Ord + Send + 'static>(model: fn(&Arc<Pool>) -> O) -> [Explored<O>; 2] {
    [2, 1].map(|max_idle| {
        explore_long(move || model(&Arc::new(builder().max_live(1).max_idle(max_idle).build())))
    })
}

#[test]
fn an_object_returned_on_another_thread_is_reused() {
    explore_long(|| {
        let pool = builder().build();
        let guards = [(); 3].map(|()| used(pool.get_owned()));
        let returner = thread::spawn(move || drop(guards));
        let mine = get(&pool);
        finish(returner);
        let [created, live, idle] = counts(&pool);
        assert_eq!((live, idle), (1, created - 1));
        mine.id
    })
    // From the ended thread's cache, from the depot, or new.
    .saw_exactly([1, 2, 3])
    .reached("salvaged");
}

/// While one pop is held up, the main thread pops three magazines and puts the first back.
fn pop_against_a_magazine_that_comes_back() -> Explored<u32> {
    explore_long(|| {
        let pool = Arc::new(builder().prefill(4).build());
        // This seats the main thread first, so that its shelf is the prefilled one.
        builder().build().shrink();
        let other = spawn_with(&pool, |pool| Pooled::detach(get(pool)).id);
        drop([(); 3].map(|()| get(&pool)));
        let theirs = finish(other);
        assert_eq!(counts(&pool), [4, 0, 3]);
        theirs
    })
}

#[test]
fn a_pop_is_not_misled_by_a_magazine_that_came_back() {
    pop_against_a_magazine_that_comes_back().saw_exactly(0..4).reached("stale pop refused");
}

/// A model that fails takes its process with it, so this one gets a process of its own.
#[test]
fn without_tags_two_threads_use_that_magazine_at_once() {
    const NAME: &str = "without_tags_two_threads_use_that_magazine_at_once";
    if env::var_os(NAME).is_some() {
        latchless::ignore_tags(true);
        return drop(pop_against_a_magazine_that_comes_back());
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", NAME, "--nocapture"]).env(NAME, "1").env("RUST_BACKTRACE", "0");
    let log = String::from_utf8(child.output().unwrap().stderr).unwrap();
    assert!(log.contains("Causality violation"), "{log}");
}

#[test]
fn two_returns_keep_to_max_idle() {
    explore_long(|| {
        let pool = builder().max_idle(1).build();
        let [mine, theirs] = [(); 2].map(|()| used(pool.get_owned()));
        let other = thread::spawn(move || drop(theirs));
        drop(mine);
        finish(other);
        assert_eq!(counts(&pool), [2, 0, 1]);
        get(&pool).id
    })
    .saw_exactly([0, 1])
    .reached("shelf filled meanwhile");
}

#[test]
fn the_depth_of_a_reused_magazine_is_not_taken_for_the_depots() {
    explore_long(|| {
        let pool = Arc::new(builder().prefill(3).build());
        // The first magazine becomes this thread's spare, so the second goes to the empty ones.
        let _first = get(&pool);
        let counter = spawn_with(&pool, |pool| pool.stats().idle);
        let _second = get(&pool);
        finish(counter)
    })
    .saw_exactly([1, 2]);
}

#[test]
fn shrink_and_get_never_take_the_same_object() {
    for capped in [false, true] {
        explore_long(move || {
            let pool = Arc::new(if capped { builder().max_live(1) } else { builder() }.build());
            // One object that any thread can reach: parked, or past the two in the cache.
            let mut guards: Vec<_> = (0..if capped { 1 } else { 3 }).map(|_| get(&pool)).collect();
            guards.clear();
            guards.extend((0..if capped { 0 } else { 2 }).map(|_| get(&pool)));
            let shrinker = spawn_with(&pool, Pool::shrink);
            let last = used(pool.try_get().expect("shrink keeps no permit"));
            finish(shrinker);
            assert_eq!(counts(&pool)[1..], [guards.len() + 1, 0]);
            last.id as usize == guards.len()
        })
        .saw_exactly([false, true]);
    }
}

#[test]
fn an_ended_threads_cache_goes_to_its_heir_or_to_a_salvager() {
    explore_long(|| {
        let pool = Arc::new(builder().build());
        pool.shrink();
        loom::stop_exploring();
        spawn_with(&pool, |pool| drop(get(pool))).join().unwrap();
        // Lets that thread run its destructors.
        thread::yield_now();
        loom::explore();
        let heir = spawn_with(&pool, |pool| {
            drop(get(pool));
            Pooled::detach(get(pool)).id
        });
        pool.shrink();
        let id = finish(heir);
        assert_eq!(counts(&pool), [id as usize + 1, 0, 0]);
        id
    })
    .saw_exactly([0, 1])
    .reached("salvaged");
}

#[test]
fn a_cache_is_salvaged_only_once_its_thread_has_ended() {
    explore_long(|| {
        let pool = Arc::new(builder().build());
        pool.shrink();
        let user = spawn_with(&pool, |pool| {
            drop(get(pool));
            get(pool).id
        });
        pool.shrink();
        assert_eq!(finish(user), 0);
        counts(&pool)
    })
    .saw_exactly([[1, 0, 0], [1, 0, 1]])
    .reached("salvaged");
}

#[test]
fn two_late_threads_share_one_page_of_caches() {
    explore_long(|| {
        loom::stop_exploring();
        let pool = Arc::new(builder().build());
        pool.shrink();
        let shared = Arc::clone(&pool);
        let second = thread::spawn(move || {
            shared.shrink();
            loom::explore();
            // The first two seats are taken. The guards' threads end with empty caches.
            let take = |pool: &Pool| Pooled::detach(get(pool)).id;
            let [third, fourth] = [(); 2].map(|()| spawn_with(&shared, take));
            [third.join().unwrap(), finish(fourth)]
        });
        let ids = second.join().unwrap();
        assert_eq!(counts(&pool), [2, 0, 0]);
        ids
    })
    .saw_exactly([[0, 1], [1, 0]])
    .reached("page added");
}

#[test]
fn the_last_handle_or_guard_drops_every_threads_objects() {
    for capped in [false, true] {
        explore_long(move || {
            let pool = if capped { builder().max_live(2) } else { builder() }.build();
            let [mine, theirs] = [(); 2].map(|()| used(pool.get_owned()));
            let returned = Arc::new(AtomicBool::new(false));
            let other = spawn_with(&returned, move |returned| {
                drop(theirs);
                returned.store(true, Relaxed);
            });
            drop((mine, pool));
            let last = returned.load(Relaxed);
            finish(other);
            last
        })
        .saw_exactly([false, true]);
    }
}

#[test]
fn the_cap_lets_one_object_out_and_makes_no_second() {
    for explored in with_one_permit(|pool| {
        let attempt = |pool: &Pool| pool.try_get().map(used).is_some();
        let other = spawn_with(pool, attempt);
        let outcome = [attempt(pool), finish(other)];
        assert_eq!(counts(pool), [1, 0, 1]);
        outcome
    }) {
        explored.saw_exactly([[true, true], [true, false], [false, true]]);
    }
}

#[test]
fn a_return_wakes_a_sleeper() {
    for explored in with_one_permit(|pool| {
        let only = get(pool);
        let sleeper = spawn_with(pool, |pool| get(pool).id);
        drop(only);
        finish(sleeper)
    }) {
        explored.saw_exactly([0]).reached("slept");
    }
}

#[test]
fn a_detach_wakes_a_sleeper() {
    for explored in with_one_permit(|pool| {
        let only = used(pool.get_owned());
        let sleeper = spawn_with(pool, |pool| get(pool).id);
        OwnedPooled::detach(only);
        finish(sleeper)
    }) {
        explored.saw_exactly([1]).reached("slept");
    }
}

#[test]
fn a_return_that_meets_a_time_out_reaches_the_next_waiter() {
    struct Woken(AtomicBool);
    impl Wake for Woken {
        fn wake(self: Arc<Self>) {
            self.0.store(true, Relaxed);
        }
    }

    for explored in with_one_permit(|pool| {
        // Too long for stale loads. The models above have them, for each of its two waiters.
        latchless::allow_stale_loads(0);
        let only = get(pool);
        let woken = Arc::new(Woken(AtomicBool::new(false)));
        let waker = Waker::from(Arc::clone(&woken));
        let mut patient = Box::pin(pool.get_async());
        let mut poll = || patient.as_mut().poll(&mut Context::from_waker(&waker)).map(used);

        // It keeps what it gets, or its return would wake the second waiter in any case.
        let hasty = spawn_with(pool, |pool| {
            let guard = pool.get_timeout(Duration::from_secs(1)).map(used);
            // SAFETY: the guard is dropped below, while the pool lives.
            unsafe {
                mem::transmute::<Option<Pooled<'_, _>>, Option<Pooled<'static, Object>>>(guard)
            }
        });
        assert!(poll().is_pending());
        drop(only);
        let hasty = finish(hasty);
        (hasty.is_some(), woken.0.load(Relaxed) && poll().is_ready())
    }) {
        explored.saw_exactly([(true, false), (false, true)]).reached("wake-up passed on");
    }
}

#[test]
fn a_return_to_a_shrunk_bay_frees_both_permits() {
    explore_long(|| {
        let pool = Arc::new(builder().max_live(2).build());
        let [kept, parked] = [(); 2].map(|()| get(&pool));
        drop(parked);
        pool.shrink();
        let taker = spawn_with(&pool, |pool| {
            let first = used(pool.try_get().expect("a permit is free throughout"));
            [first.id, get(pool).id]
        });
        drop(kept);
        finish(taker)
    })
    .saw_exactly([[0, 2], [2, 0]])
    .reached("parked beside a permit");
}

/// One permit is parked behind the search before another, ahead of it, is taken.
#[test]
fn a_search_is_not_refused_while_a_permit_is_always_free() {
    for ahead_in_a_bay in [false, true] {
        explore(move || {
            let cap = Arc::new(Cap::new(2, 1));
            let take = |home| cap.try_take(home, || false).map(|(_, permit)| mem::forget(permit));
            take(0).unwrap();
            if ahead_in_a_bay {
                take(1).unwrap();
                cap.park(1, Box::new(1)).unwrap();
            }
            let searcher = spawn_with(&cap, |cap| {
                let (object, permit) = cap.search(Check::Casual).expect("a false refusal");
                mem::forget(permit);
                object.is_some_and(|object| *object == 0)
            });
            cap.park(0, Box::new(0)).unwrap();
            take(1).expect("there are two permits for two takers");
            let got_the_one_behind = finish(searcher);
            assert!(take(0).is_none());
            got_the_one_behind
        })
        .saw_exactly([false, true])
        .reached("bays changed meanwhile");
    }
}
