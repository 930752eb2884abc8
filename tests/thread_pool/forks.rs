//! `join`, `scope` and `install`, and what a waiting worker may run.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use latchless::thread_pool::{
    Graph, Scope, ThreadPool, blocking, current_thread_index, join, scope,
};

use crate::common::ledger::{Ledger, panic_message};
use crate::support::*;

pub fn fibonacci(n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    let (a, b) = join(|| fibonacci(n - 1), || fibonacci(n - 2));
    a + b
}

/// Runs `leaf` at each of `leaves` leaves of a tree of joins.
fn tree(leaves: usize, leaf: &(impl Fn() + Sync)) {
    match leaves {
        1 => leaf(),
        _ => _ = join(|| tree(leaves / 2, leaf), || tree(leaves - leaves / 2, leaf)),
    }
}

#[test]
fn join_computes_the_same_on_any_number_of_threads() {
    assert_eq!(fibonacci(15), 610);
    for threads in [1, 2, 7] {
        assert_eq!(ThreadPool::new(threads).install(|| fibonacci(22)), 17_711);
    }
}

#[test]
fn outside_a_pool_join_and_scope_run_on_the_caller_in_order() {
    let (log, me) = (Log::new(), thread::current().id());
    let note = |name| log.push((name, thread::current().id()));
    join(|| note("a"), || note("b"));
    scope(|s| {
        s.spawn(|s| s.spawn(|_| note("job")));
        note("body");
    });
    assert_eq!(log.take(), ["a", "b", "body", "job"].map(|name| (name, me)));
}

#[test]
fn forks_reach_every_sleeping_worker() {
    const THREADS: usize = 8;
    let (pool, all) = (no_spares(THREADS).build().unwrap(), Barrier::new(THREADS));
    fn spine(leaves: usize, all: &Barrier) {
        if leaves > 0 {
            join(|| spine(leaves - 1, all), || all.wait());
        }
    }
    for _ in 0..20 {
        pool.install(|| tree(THREADS, &|| _ = all.wait()));
        pool.install(|| spine(THREADS, &all));
        pool.scope(|s| (0..THREADS).for_each(|_| s.spawn(|_| _ = all.wait())));
    }
}

#[test]
fn a_waiter_helps_with_the_forks_of_its_stolen_half() {
    let pool = no_spares(2).build().unwrap();
    let (stolen, both) = (Barrier::new(2), Barrier::new(2));
    let late_forks = || {
        stolen.wait();
        thread::sleep(MOMENT);
        tree(2, &|| _ = both.wait());
    };
    pool.install(|| join(|| stolen.wait(), late_forks));
    pool.scope(|s| {
        s.spawn(|_| late_forks());
        stolen.wait();
    });
}

#[test]
fn a_panic_in_join_waits_for_the_other_half() {
    for threads in [1, 2] {
        let (pool, ledger) = (ThreadPool::new(threads), Ledger::new(1));
        let meeting = Barrier::new(threads);
        let half = |name: &'static str, panics: bool| {
            meeting.wait();
            thread::sleep(Duration::from_millis(if panics { 0 } else { 5 }));
            if panics { fail(name) } else { ledger.item(0) }
        };
        for (a, b, expected) in [(true, false, "a"), (false, true, "b"), (true, true, "a")] {
            let run = || pool.install(|| join(|| half("a", a), || half("b", b)));
            assert_eq!(panic_message(run), expected);
            ledger.assert_settled();
        }
    }
}

#[test]
fn a_panic_in_a_scope_waits_for_all_jobs() {
    let (pool, ran) = (ThreadPool::new(3), AtomicU64::new(0));
    for culprit in ["body", "job"] {
        let message = panic_message(|| {
            pool.scope(|s| {
                (0..100).for_each(|_| s.spawn(|_| _ = ran.fetch_add(1, Relaxed)));
                if culprit == "body" { fail("body") } else { s.spawn(|_| fail("job")) }
            });
        });
        assert_eq!((&*message, ran.swap(0, Relaxed)), (culprit, 100));
    }
}

#[test]
fn a_scope_waits_for_jobs_spawned_from_anywhere() {
    fn spread<'s>(s: &Scope<'s>, depth: u32, ran: &'s AtomicU64) {
        ran.fetch_add(1, Relaxed);
        let child = || s.spawn(move |s| spread(s, depth - 1, ran));
        match depth {
            0 => {}
            9 => thread::scope(|t| _ = [t.spawn(child), t.spawn(child)]),
            _ if depth.is_multiple_of(3) => _ = join(child, child),
            _ if depth % 3 == 1 => {
                scope(|inner| (0..2).for_each(|_| inner.spawn(move |_| child())))
            }
            _ => (0..2).for_each(|_| child()),
        }
    }
    for threads in [1, 2, 5] {
        let (pool, ran) = (no_spares(threads).build().unwrap(), AtomicU64::new(0));
        pool.scope(|s| spread(s, 10, &ran));
        assert_eq!(ran.load(Relaxed), 2047);
        pool.wait_idle();
        assert_eq!(counts(&pool), [0, 0, 1, 0, 0]);
    }
}

/// Scenario 21, with no spare thread to hide a waiter that cannot reach its own work.
#[test]
fn tasks_may_wait_while_they_hold_a_lock() {
    for threads in [1, 2, 4] {
        let pool = Arc::new(no_spares(threads).build().unwrap());
        let lock = Arc::new(Mutex::new(0));
        for n in 0..100 {
            let (same, lock) = (Arc::clone(&pool), Arc::clone(&lock));
            let work = || _ = fibonacci(8);
            let task = move || {
                let mut held = lock.lock().unwrap();
                match n % 5 {
                    0 => work(),
                    1 => same.scope(|s| (0..9).for_each(|_| s.spawn(|_| work()))),
                    2 => scope(|s| tree(4, &|| s.spawn(|_| work()))),
                    3 => same.spawn(work).then(move |()| work()).join().unwrap(),
                    _ => {
                        let mut graph = Graph::new();
                        (0..9).for_each(|_| _ = graph.add(work));
                        same.run(&mut graph).unwrap();
                    }
                }
                *held += 1;
            };
            pool.execute(task).unwrap();
        }
        pool.wait_idle();
        assert_eq!(*lock.lock().unwrap(), 100);
    }
}

#[test]
fn forks_of_one_task_may_wait_while_they_hold_a_lock() {
    let (pool, lock) = (no_spares(4).build().unwrap(), Mutex::new(0));
    let locked = || {
        let mut held = lock.lock().unwrap();
        *held += fibonacci(9) / 34;
    };
    pool.install(|| tree(100, &locked));
    pool.scope(|s| (0..100).for_each(|_| s.spawn(|_| locked())));
    pool.scope(|s| {
        for _ in 0..100 {
            let _held = lock.lock().unwrap();
            join(|| s.spawn(|_| locked()), || ());
        }
    });
    assert_eq!(*lock.lock().unwrap(), 300);
}

/// Scenario 22.
#[test]
fn no_task_starts_on_top_of_one_that_waits_for_another_pool() {
    thread_local!(static DEPTH: Cell<u32> = const { Cell::new(0) });

    let (pool, other, depths) = (ThreadPool::new(1), pool(1), Log::new());
    for _ in 0..10 {
        let (other, depths) = (Arc::clone(&other), depths.clone());
        pool.spawn(move || {
            depths.push(DEPTH.replace(DEPTH.get() + 1));
            other.install(|| thread::sleep(Duration::from_millis(3)));
            DEPTH.set(DEPTH.get() - 1);
        });
    }
    pool.wait_idle();
    assert_eq!(depths.take(), [0; 10]);
}

#[test]
fn two_pools_of_one_thread_may_call_each_other() {
    let (a, b) = (ThreadPool::new(1), ThreadPool::new(1));
    assert_eq!(a.install(|| b.install(|| a.install(|| b.install(|| 7)))), 7);
}

#[test]
fn install_stays_on_a_worker_of_the_same_pool() {
    let pool = ThreadPool::new(3);
    let (outer, inner) =
        pool.install(|| (current_thread_index(), pool.install(current_thread_index)));
    assert!(outer.is_some() && outer == inner);
}

#[test]
fn a_spare_thread_runs_the_sibling_of_a_job_that_blocks() {
    let (sender, receiver) = mpsc::channel();
    ThreadPool::new(1).scope(|s| {
        s.spawn(move |_| sender.send(()).unwrap());
        s.spawn(move |_| blocking(|| receiver.recv_timeout(PATIENCE)).unwrap());
    });
}
