//! `queue_capacity`.

use std::thread;

use latchless::thread_pool::{Priority, Rejected, ThreadPool};

use crate::common::threads::together;
use crate::support::*;

fn bounded(threads: usize, capacity: usize) -> ThreadPool {
    ThreadPool::builder().threads(threads).queue_capacity(capacity).build().unwrap()
}

#[test]
fn the_capacity_is_exact_and_shared_by_all_priorities() {
    let (pool, log) = (bounded(2, 3), Log::new());
    for _ in 0..3 {
        let gate = hold(&pool, 2);
        for priority in [Priority::Low, Priority::Normal, Priority::High] {
            pool.task().priority(priority).try_execute(log.task("queued")).unwrap();
        }
        let Err(Rejected::Full(task)) = pool.try_execute(log.task("handed back")) else {
            panic!("a fourth task was accepted");
        };
        task();
        drop(gate);
        pool.wait_idle();
        assert_eq!(log.take(), ["handed back", "queued", "queued", "queued"]);
    }
}

#[test]
fn execute_and_spawn_wait_for_room() {
    let (pool, log) = (bounded(1, 1), Log::new());
    let gate = hold(&pool, 1);
    pool.execute(|| ()).unwrap();
    thread::scope(|s| {
        s.spawn(|| log.push(pool.execute(|| ()).is_ok()));
        s.spawn(|| log.push(pool.spawn(|| ()).join().is_ok()));
        thread::sleep(MOMENT);
        assert_eq!((log.len(), pool.metrics().queued), (0, 1));
        drop(gate);
    });
    assert_eq!(log.take(), [true, true]);
}

#[test]
fn a_workers_own_submissions_never_wait() {
    let (pool, log) = (bounded(1, 1), Log::new());
    pool.install(|| {
        for priority in [Priority::Low, Priority::Normal, Priority::High].repeat(10) {
            pool.task().priority(priority).execute(log.task(())).unwrap();
            pool.task().priority(priority).try_execute(log.task(())).unwrap();
        }
    });
    pool.wait_idle();
    assert_eq!(log.len(), 60);
    let _gate = hold(&pool, 1);
    assert_eq!([(); 2].map(|()| pool.try_execute(|| ()).is_ok()), [true, false]);
}

#[test]
fn shutdown_turns_away_those_who_wait_for_room() {
    let pool = bounded(1, 1);
    let gate = hold(&pool, 1);
    pool.execute(|| ()).unwrap();
    thread::scope(|s| {
        let waiters = [(); 3].map(|()| s.spawn(|| pool.execute(|| ()).unwrap_err().is_shut_down()));
        thread::sleep(MOMENT);
        s.spawn(|| pool.shutdown());
        assert!(waiters.into_iter().all(|waiter| waiter.join().unwrap()));
        assert!(pool.try_execute(|| ()).unwrap_err().is_shut_down());
        drop(gate);
    });
    assert_eq!(pool.metrics().completed, 2);
}

#[test]
fn many_submitters_share_a_small_backlog() {
    let pool = bounded(2, 2);
    together(6, |_| (0..2_000).for_each(|_| pool.execute(|| ()).unwrap()));
    pool.wait_idle();
    assert_eq!(counts(&pool), [0, 0, 12_000, 0, 0]);
}
