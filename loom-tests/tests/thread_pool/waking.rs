//! Submitting, against sleep, shutdown and a full backlog.

use super::*;

#[test]
fn a_submit_wakes_a_worker_that_is_falling_asleep() {
    for priority in [Priority::Normal, Priority::Low] {
        explore_long(move || {
            with_new(builder(1), |pool| {
                let ran = Event::new();
                pool.task().priority(priority).execute(ran.setter()).unwrap();
                unexplored(|| ran.wait());
            })
        })
        .reached("sleeper called");
    }
}

#[test]
fn the_last_searcher_wakes_the_next_worker() {
    explore_long(|| {
        with_asleep(builder(2), |pool| {
            let (second_ran, first_ran) = (Event::new(), Event::new());
            let (awaited, done) = (second_ran.clone(), first_ran.setter());
            pool.execute(move || (awaited.wait(), done()).1).unwrap();
            pool.execute(second_ran.setter()).unwrap();
            first_ran.wait();
        })
    })
    .reached("sleeper called");
}

#[test]
fn a_workers_own_submit_wakes_another() {
    explore_long(|| {
        with_new(builder(2), |pool| {
            exploring(false);
            pool.install(|| {
                let ran = Event::new();
                exploring(true);
                pool.execute(ran.setter()).unwrap();
                ran.wait();
                exploring(false);
            });
        })
    })
    .reached("stolen");
}

#[test]
fn wait_idle_sees_what_the_tasks_did() {
    explore_long(|| {
        with_asleep(builder(1), |pool| {
            let plain = Arc::new(Plain::default());
            let (same, written) = (Arc::clone(pool), Arc::clone(&plain));
            pool.execute(move || same.execute(move || _ = written.bump()).unwrap()).unwrap();
            pool.wait_idle();
            plain.bump()
        })
    })
    .saw_exactly([2]);
}

#[test]
fn a_submit_that_races_with_shutdown_is_run_or_handed_back() {
    explore_long(|| {
        with_asleep(builder(1), |pool| {
            let ran = Count::default();
            let task = ran.task();
            let submitter = spawn_with(pool, |pool| pool.execute(task).is_ok());
            pool.shutdown();
            let ran = ran.get();
            (unexplored(|| submitter.join().unwrap()), ran)
        })
    })
    .saw_exactly([(false, 0), (true, 1)]);
}

#[test]
fn shutdown_now_cancels_a_task_or_lets_it_finish() {
    explore_long(|| {
        with_asleep(builder(1), |pool| {
            let ledger = Ledger::default();
            let item = ledger.item(1);
            let handle = pool.spawn(move || item.id());
            let cancelled = pool.shutdown_now();
            assert!(handle.is_finished());
            (cancelled, handle.join().ok())
        })
    })
    .saw_exactly([(0, Some(1)), (1, None)]);
}

#[test]
fn a_submitter_waits_for_room() {
    explore_long(|| {
        let ran = Count::default();
        with_asleep(builder(1).queue_capacity(1), |pool| {
            exploring_stale(1);
            pool.execute(ran.task()).unwrap();
            pool.execute(ran.task()).unwrap();
        });
        ran.get()
    })
    .saw_exactly([2])
    .reached("waited for room");
}

#[test]
fn shutdown_wakes_a_submitter_that_waits_for_room() {
    explore_long(|| {
        with_asleep(builder(1).queue_capacity(1), |pool| {
            exploring(false);
            pool.install(|| {
                pool.task().priority(Priority::Low).execute(|| ()).unwrap();
                let same = Arc::clone(pool);
                let submitter = big_thread(move || same.execute(|| ()).is_ok());
                exploring_stale(1);
                pool.shutdown();
                let accepted = submitter.join().unwrap();
                exploring(false);
                assert!(!accepted);
            });
        })
    })
    .reached("waited for room");
}

#[test]
fn wait_idle_sees_the_drop_of_a_task_that_another_thread_discarded() {
    struct Bumps(Arc<Plain>);

    impl Drop for Bumps {
        fn drop(&mut self) {
            self.0.bump();
        }
    }

    explore_long(|| {
        with_asleep(builder(1), |pool| {
            let plain = Arc::new(Plain::default());
            let bumps = Bumps(Arc::clone(&plain));
            pool.execute(|| drop(bumps)).unwrap();
            let same = Arc::clone(pool);
            let waiter = big_thread(move || (same.wait_idle(), plain.bump()).1);
            let cancelled = pool.shutdown_now();
            (cancelled, unexplored(|| waiter.join().unwrap()))
        })
    })
    .saw_exactly([(0, 2), (1, 2)]);
}

#[test]
fn seeing_the_pool_shut_down_happens_after_the_call() {
    explore_briefly(|| {
        with_asleep(builder(1), |pool| {
            let (same, plain) = (Arc::clone(pool), Arc::new(Plain::default()));
            let read = Arc::clone(&plain);
            let reader = big_thread(move || same.is_shut_down().then(|| read.get()));
            plain.set(1);
            pool.shutdown();
            unexplored(|| reader.join().unwrap())
        })
    })
    .saw_exactly([None, Some(1)]);
}

#[test]
fn the_last_task_wakes_a_wait_idle_that_is_falling_asleep() {
    explore_briefly(|| {
        with_asleep(builder(1), |pool| {
            let ran = Count::default();
            pool.execute(ran.task()).unwrap();
            exploring_stale(2);
            pool.wait_idle();
            ran.get()
        })
    })
    .saw_exactly([1])
    .reached("slept");
}

#[test]
fn discarding_the_last_task_wakes_wait_idle() {
    /// Lets the worker and the waiter fall asleep in the middle of the discard.
    struct SlowDrop;

    impl Drop for SlowDrop {
        fn drop(&mut self) {
            (0..4).for_each(|_| loom::thread::yield_now());
        }
    }

    explore_briefly(|| {
        with_new(builder(1), |pool| {
            // A first look into a lane has a fence. With these, all such looks precede the discard.
            let submit = |priority| pool.task().priority(priority).spawn(|| ());
            unexplored(|| [Priority::High, Priority::Normal].map(|p| submit(p).join().unwrap()));
            let (slow, same) = (SlowDrop, Arc::clone(pool));
            pool.task().priority(Priority::Low).execute(|| std::mem::forget(slow)).unwrap();
            let waiter = big_thread(move || same.wait_idle());
            exploring_stale(1);
            let cancelled = pool.shutdown_now();
            unexplored(|| waiter.join().unwrap());
            cancelled
        })
    })
    .saw_exactly([0, 1]);
}
