//! Objects that change threads, and threads that come and go.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Barrier, mpsc};
use std::thread;

use latchless::object_pool::{ObjectPool, Pooled};

use crate::common::threads::{Puppet, at_thread_exit, elsewhere, more_than_cores, together};
use crate::{CACHE, counts, cycle, tracked};

#[test]
fn objects_returned_on_another_thread_are_reused() {
    let pool = ObjectPool::new(|| 0u8);
    let (sender, receiver) = mpsc::sync_channel(100);
    thread::scope(|scope| {
        scope.spawn(|| receiver.into_iter().for_each(drop));
        (0..50_000).for_each(|_| sender.send(pool.get()).unwrap());
        drop(sender);
    });
    // In the channel, in each thread's hand, and in the returner's cache.
    assert!(pool.stats().created <= 100 + 2 + CACHE + 1, "{pool:?}");
}

#[test]
fn what_ended_threads_cached_is_reused() {
    let pool = ObjectPool::new(|| 0u8);
    for _ in 0..1000 {
        elsewhere(|| cycle(&pool, 10));
    }
    cycle(&pool, 10);
    assert_eq!(counts(&pool), [10, 0, 10]);
}

#[test]
fn a_crowd_of_threads_each_get_a_cache_and_leave_it_behind() {
    const THREADS: usize = 300;
    let (builder, ledger) = tracked(3 * THREADS);
    let (pool, all_out) = (builder.build(), Barrier::new(THREADS));
    together(THREADS, |_| {
        let guards = [(); 3].map(|()| pool.get());
        all_out.wait();
        drop(guards);
        cycle(&pool, 3);
    });
    cycle(&pool, 3 * THREADS);
    assert_eq!(counts(&pool), [3 * THREADS, 0, 3 * THREADS]);
    drop(pool);
    ledger.assert_settled();
}

#[test]
fn dropping_the_pool_reaches_the_cache_of_a_running_thread() {
    let (builder, ledger) = tracked(200);
    let (pool, puppet) = (builder.build(), Puppet::new());
    puppet.run(|| cycle(&pool, 200));
    pool.shrink();
    assert!((1..=CACHE).contains(&ledger.live()));
    drop(pool);
    ledger.assert_settled();
    // A new pool, quite likely at the old one's address, inherits nothing.
    let pool = ObjectPool::new(|| 7);
    assert_eq!(puppet.run(|| *pool.get()), 7);
}

#[test]
fn under_a_cap_no_object_hides_with_an_idle_thread() {
    let pool = ObjectPool::builder(|| 0u8).max_live(10).build();
    let puppets = [(); 12].map(|()| Puppet::new());
    let guards = [(); 10].map(|()| pool.get());
    guards.into_iter().zip(&puppets).for_each(|(guard, puppet)| puppet.run(|| drop(guard)));
    puppets.iter().for_each(|puppet| puppet.run(|| cycle(&pool, 10)));
    assert_eq!(counts(&pool), [10, 0, 10]);
}

#[test]
fn calls_work_from_thread_local_destructors() {
    for (after_the_crates, capped) in [(false, false), (false, true), (true, false), (true, true)] {
        let (builder, ledger) = tracked(101);
        let pool = if capped { builder.max_live(101) } else { builder }.build();
        let (handle, (sender, late)) = (pool.clone(), mpsc::channel());
        elsewhere(|| {
            if after_the_crates {
                at_thread_exit(|| ());
            }
            let guard = pool.get_owned();
            at_thread_exit(move || {
                cycle(&handle, 100);
                drop(guard);
                sender.send(counts(&handle)).unwrap();
            });
        });
        assert_eq!(late.recv().unwrap(), [101, 0, 101]);
        pool.shrink();
        ledger.assert_settled();
    }
}

#[test]
fn no_object_is_out_twice_and_the_cap_holds() {
    for (max_live, max_idle) in [(usize::MAX, None), (usize::MAX, Some(9)), (5, None), (5, Some(2))]
    {
        let (ledger, made) = (crate::Ledger::leaked(400_000), AtomicUsize::new(0));
        let make = move || (AtomicBool::new(false), ledger.item(made.fetch_add(1, Relaxed)));
        let mut builder = ObjectPool::builder(make);
        if max_live < usize::MAX {
            builder = builder.max_live(max_live);
        }
        if let Some(max_idle) = max_idle {
            builder = builder.max_idle(max_idle);
        }
        let (pool, out, threads) = (builder.build(), AtomicUsize::new(0), more_than_cores());
        let work = |index: usize| {
            for round in index..index + 1200 / threads {
                let mut guards = vec![pool.get()];
                guards.extend((0..round * 7 % 100).map_while(|_| pool.try_get()));
                assert!(out.fetch_add(guards.len(), Relaxed) + guards.len() <= max_live);
                assert!(guards.iter().all(|guard| !guard.0.swap(true, Relaxed)));
                thread::yield_now();
                guards.iter().for_each(|guard| guard.0.store(false, Relaxed));
                out.fetch_sub(guards.len(), Relaxed);
                match round % 31 {
                    0 => pool.shrink(),
                    1 => drop(guards.pop().map(Pooled::detach)),
                    2 => elsewhere(move || drop(guards)),
                    _ => {}
                }
            }
        };
        together(threads, work);
        assert_eq!(counts(&pool)[1..], [0, ledger.live()]);
        drop(pool);
        ledger.assert_settled();
    }
}

#[test]
fn try_get_is_never_refused_while_there_is_room() {
    let threads = more_than_cores();
    let pool = ObjectPool::builder(|| 0u8).max_live(3 * threads).build();
    together(threads, |index| {
        for round in index..index + 5_000 {
            cycle(&pool, 1 + round % 3);
            if round % 64 == 0 {
                pool.shrink();
            }
        }
    });
    assert_eq!(pool.stats().live, 0);
}
