//! `shutdown`, `shutdown_now`, dropping the pool, and `wait_idle`.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;

use latchless::thread_pool::{Priority, ThreadPool, join};

use crate::common::ledger::Ledger;
use crate::common::threads::{at_thread_exit, together};
use crate::support::*;

/// A pool whose threads note their `on_stop`, and then a slow thread-local destructor.
fn noting(threads: usize, log: &Log<&'static str>) -> ThreadPool {
    let (exits, stops) = (log.clone(), log.clone());
    let on_start = move |_| {
        let note = exits.task("destructor");
        at_thread_exit(|| {
            thread::sleep(MOMENT);
            note();
        });
    };
    let builder = ThreadPool::builder().threads(threads).on_start(on_start);
    builder.on_stop(move |_| stops.push("on_stop")).build().unwrap()
}

/// Scenario 23.
#[test]
fn every_worker_has_exited_when_shutdown_returns() {
    type Ending = fn(ThreadPool, &dyn Fn());
    let endings: [Ending; 3] = [
        |pool, check| (drop(pool), check()).1,
        |pool, check| (pool.shutdown(), check()).1,
        |pool, check| (pool.shutdown_now(), check()).1,
    ];
    for end in endings {
        let log = Log::new();
        end(noting(3, &log), &|| {
            let mut seen = log.take();
            seen.sort_unstable();
            assert_eq!(seen, [["destructor"; 3], ["on_stop"; 3]].concat());
        });
    }
}

#[test]
fn shutdown_also_waits_for_retired_workers_and_for_another_shutdown() {
    let log = Log::new();
    let pool = noting(4, &log);
    pool.resize(1).unwrap();
    eventually("three retire", || pool.metrics().threads == 1);
    assert_eq!(together(3, |_| (pool.shutdown(), log.len()).1), [8; 3]);
    assert_eq!((pool.metrics().threads, pool.shutdown_now()), (0, 0));
}

fn spread(pool: &Arc<ThreadPool>, depth: u32, ran: &'static AtomicU64) {
    ran.fetch_add(1, Relaxed);
    for priority in [Priority::Normal, Priority::Low].into_iter().filter(|_| depth > 0) {
        let same = Arc::clone(pool);
        pool.task().priority(priority).execute(move || spread(&same, depth - 1, ran)).unwrap();
    }
}

/// Scenario 24.
#[test]
fn a_drain_runs_the_tasks_that_tasks_go_on_submitting() {
    static RAN: AtomicU64 = AtomicU64::new(0);

    let pool = pool(3);
    spread(&pool, 12, &RAN);
    pool.shutdown();
    assert_eq!(RAN.swap(0, Relaxed), 8191);

    // Here the last task to end drops the pool.
    let log = Log::new();
    spread(&Arc::new(noting(3, &log)), 12, &RAN);
    eventually("the workers end", || log.len() == 6);
    assert_eq!(RAN.load(Relaxed), 8191);
}

#[test]
fn a_submission_that_races_with_shutdown_is_run_or_handed_back() {
    for _ in 0..100 {
        let (pool, ran) = (ThreadPool::new(2), Arc::new(AtomicU64::new(0)));
        let submit = || {
            let ran = Arc::clone(&ran);
            pool.execute(move || _ = ran.fetch_add(1, Relaxed)).is_ok()
        };
        let counts = together(3, |index| match index {
            0 => (pool.shutdown(), ran.load(Relaxed)).1,
            _ => (0..500).take_while(|_| submit()).count() as u64,
        });
        assert_eq!(counts[0], counts[1] + counts[2]);
    }
}

#[test]
fn after_shutdown_tasks_are_rejected_and_borrowed_work_runs_on_the_caller() {
    let (pool, me) = (ThreadPool::new(2), thread::current().id());
    pool.shutdown();
    assert!(pool.is_shut_down() && pool.execute(|| ()).unwrap_err().is_shut_down());
    assert!(pool.spawn(|| ()).join().unwrap_err().is_rejected());
    assert_eq!(pool.install(|| join(|| 1, || thread::current().id())), (1, me));
    let mut ran_on = None;
    pool.scope(|s| s.spawn(|_| ran_on = Some(thread::current().id())));
    assert_eq!((ran_on, counts(&pool)), (Some(me), [0; 5]));
}

#[test]
fn shutdown_now_cancels_what_has_not_started_wherever_it_is() {
    let (pool, ledger) = (pool(1), Ledger::leaked(40));
    let (same, (ready, is_ready), (go, wait)) = (pool.clone(), mpsc::channel(), mpsc::channel());
    let running = pool.spawn(move || {
        ready.send(same.spawn(|| ()).then(|()| ())).unwrap();
        wait.recv().unwrap();
        let mut forks_ran = false;
        same.scope(|s| _ = join(|| s.spawn(|_| forks_ran = true), || ()));
        (forks_ran, same.execute(|| ()).is_err())
    });
    let local = is_ready.recv().unwrap();
    for id in 0..40 {
        let (item, priority) = (ledger.item(id), [Priority::High, Priority::Low][id % 2]);
        pool.task().priority(priority).execute(move || unreachable!("{item:?}")).unwrap();
    }
    assert!(pool.spawn(|| ()).cancel(), "it is not counted again");
    thread::scope(|s| {
        let stopper = s.spawn(|| pool.shutdown_now());
        assert!(local.join().unwrap_err().is_cancelled(), "before the running task ends");
        go.send(()).unwrap();
        assert_eq!(stopper.join().unwrap(), 42);
    });
    assert_eq!(running.join().unwrap(), (true, true));
    assert_eq!(counts(&pool), [0, 0, 1, 0, 43]);
    ledger.assert_settled();
}

#[test]
fn an_install_that_shutdown_now_cancels_runs_on_its_caller() {
    let pool = ThreadPool::new(1);
    let gate = hold(&pool, 1);
    thread::scope(|s| {
        let caller = s.spawn(|| pool.install(|| thread::current().id()) == thread::current().id());
        eventually("it is queued", || pool.metrics().queued == 1);
        s.spawn(|| pool.shutdown_now());
        assert!(caller.join().unwrap());
        drop(gate);
    });
}

#[test]
fn a_task_may_shut_its_own_pool_down_but_not_wait_for_it() {
    let pool = ThreadPool::new(1);
    let message = pool.install(|| crate::common::ledger::panic_message(|| pool.wait_idle()));
    assert!(message.contains("`wait_idle`"), "{message}");
    let child = pool.install(|| (pool.shutdown(), pool.spawn(|| 3)).1);
    assert_eq!(child.join().unwrap(), 3);

    let pool = ThreadPool::new(1);
    assert_eq!(pool.install(|| (pool.spawn(|| ()), pool.shutdown_now()).1), 1);
}

#[test]
fn a_workers_thread_local_may_hold_the_last_handle_to_its_pool() {
    let (pool, log) = (pool(1), Log::new());
    let (same, note) = (Arc::clone(&pool), log.task(()));
    pool.install(|| at_thread_exit(move || (drop(same), note()).1));
    pool.install(|| pool.shutdown());
    drop(pool);
    eventually("the destructor ends", || log.len() == 1);
}

#[test]
fn a_thread_local_destructor_may_use_a_pool() {
    let (pool, log) = (pool(1), Log::new());
    let (same, seen) = (Arc::clone(&pool), log.clone());
    let outside = thread::spawn(move || {
        let early = Arc::clone(&same);
        at_thread_exit(move || seen.push(same.spawn(|| thread::sleep(MOMENT)).join().is_ok()));
        early.spawn(|| thread::sleep(MOMENT)).join().unwrap();
    });
    outside.join().unwrap();
    assert_eq!(log.take(), [true]);
}

#[test]
fn a_task_that_shutdown_now_drops_may_shut_the_pool_down() {
    struct ShutsDown(Arc<ThreadPool>, #[allow(dead_code, reason = "its drop opens it")] Gate);

    impl Drop for ShutsDown {
        fn drop(&mut self) {
            self.0.shutdown();
        }
    }

    let pool = pool(1);
    let guard = ShutsDown(Arc::clone(&pool), hold(&pool, 1));
    pool.execute(|| drop(guard)).unwrap();
    assert_eq!(pool.shutdown_now(), 1);
}
