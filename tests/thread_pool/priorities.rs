//! The order in which tasks start, and that none is starved.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use latchless::thread_pool::Priority::{self, High, Low, Normal};
use latchless::thread_pool::{CancelToken, ThreadPool, blocking};

use crate::support::*;

fn strict(threads: usize) -> ThreadPool {
    ThreadPool::builder().threads(threads).aging(Duration::MAX).build().unwrap()
}

/// Keeps a task of `priority` queued until `stop` is cancelled.
fn endless(pool: &Arc<ThreadPool>, priority: Priority, stop: &CancelToken) {
    let (same, token) = (Arc::clone(pool), stop.clone());
    let again = move || endless(&same, priority, &token);
    pool.task().priority(priority).token(stop).execute(again).unwrap();
}

#[test]
fn one_thread_starts_tasks_by_priority_and_then_in_order() {
    let (pool, log) = (strict(1), Log::new());
    let gate = hold(&pool, 1);
    let mut tasks: Vec<_> = (0..600).map(|n| ([Low, High, Normal][n % 3], n)).collect();
    for &task in &tasks {
        pool.task().priority(task.0).execute(log.task(task)).unwrap();
    }
    drop(gate);
    pool.wait_idle();
    tasks.sort_by_key(|&(priority, n)| (std::cmp::Reverse(priority), n));
    assert_eq!(log.take(), tasks);
}

#[test]
fn one_thread_keeps_the_order_while_tasks_spawn_and_wait() {
    let (pool, log) = (pool(1), Log::new());
    let (sender, receiver) = mpsc::channel();
    let (gate, first) = (hold(&pool, 1), log.task(0));
    pool.spawn(move || (first(), blocking(|| receiver.recv())));
    for n in 1..500 {
        let (same, note) = (Arc::clone(&pool), log.task(n));
        pool.spawn(move || (note(), (0..3).for_each(|_| same.execute(|| ()).unwrap())));
    }
    pool.spawn(move || sender.send(()));
    drop(gate);
    pool.wait_idle();
    assert!(log.take().into_iter().eq(0..500));
}

#[test]
fn a_worker_that_is_searching_does_not_miss_the_higher_of_two_tasks() {
    let (pool, log) = (strict(1), Log::new());
    for (higher, lower) in [(High, Normal), (High, Low), (Normal, Low)].repeat(500) {
        pool.task().priority(higher).spawn(log.task(higher));
        pool.task().priority(lower).spawn(log.task(lower)).join().unwrap();
        assert_eq!(log.take(), [higher, lower]);
    }
}

#[test]
fn priorities_hold_for_tasks_in_the_queue_of_a_busy_worker() {
    let (pool, log) = (strict(2), Log::new());
    let gate = hold(&pool, 1);
    pool.install(|| {
        for priority in [Low, Normal, High].repeat(20) {
            pool.task().priority(priority).execute(log.task(priority)).unwrap();
        }
        drop(gate);
        eventually("the other worker runs them all", || log.len() == 60);
    });
    assert_eq!(log.take(), [[High; 20], [Normal; 20], [Low; 20]].concat());
}

#[test]
fn a_continuation_has_its_tasks_priority_and_yields_to_a_higher_one() {
    let (pool, log) = (Arc::new(strict(1)), Log::new());
    let gate = hold(&pool, 1);
    let (same, normal, next) = (Arc::clone(&pool), log.task("normal"), log.task("continuation"));
    pool.task().priority(Low).spawn(move || same.execute(normal).unwrap()).then(|()| next());
    drop(gate);
    pool.wait_idle();
    assert_eq!(log.take(), ["normal", "continuation"]);
}

#[test]
fn aging_lets_lower_tasks_through_an_endless_high_load() {
    let pool = Arc::new(ThreadPool::builder().threads(1).aging(MOMENT).build().unwrap());
    let (stop, log) = (CancelToken::new(), Log::new());
    let gate = hold(&pool, 1);
    endless(&pool, High, &stop);
    // One for each period of aging would take several times the test's patience.
    for priority in [Normal, Low].repeat(10_000) {
        pool.task().priority(priority).execute(log.task(priority)).unwrap();
    }
    drop(gate);
    eventually("all have run", || log.len() == 20_000);
    stop.cancel();
    pool.wait_idle();
}

#[test]
fn without_aging_an_endless_high_load_keeps_low_tasks_out() {
    let (pool, stop) = (Arc::new(strict(1)), CancelToken::new());
    endless(&pool, High, &stop);
    let low = pool.task().priority(Low).spawn(|| ()).join_timeout(MOMENT).unwrap_err();
    stop.cancel();
    low.join().unwrap();
}

#[test]
fn tasks_that_spawn_tasks_starve_neither_outside_tasks_nor_older_ones() {
    for threads in [1, 2] {
        let (pool, stop) = (pool(threads), CancelToken::new());
        let buried = pool.install(|| {
            let buried = pool.spawn(|| ());
            (0..4).for_each(|_| endless(&pool, Normal, &stop));
            buried
        });
        let outside: Vec<_> = (0..100).map(|_| pool.spawn(|| ())).collect();
        for handle in outside.into_iter().chain([buried]) {
            handle.join_timeout(PATIENCE).unwrap().unwrap();
        }
        stop.cancel();
        pool.wait_idle();
    }
}

#[test]
fn a_task_behind_a_blocked_worker_is_rescued_by_a_busy_one() {
    let (pool, stop) = (pool(2), CancelToken::new());
    let gate = hold(&pool, 1);
    pool.install(|| {
        let (same, token) = (Arc::clone(&pool), stop.clone());
        let (sender, receiver) = mpsc::channel();
        let began = sender.clone();
        pool.spawn(move || (endless(&same, Normal, &token), began.send(())));
        drop(gate);
        receiver.recv().unwrap();
        pool.spawn(move || sender.send(()));
        receiver.recv_timeout(PATIENCE).unwrap();
    });
    stop.cancel();
    pool.wait_idle();
}
