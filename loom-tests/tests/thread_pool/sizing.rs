//! Threads that come and go.

use super::*;

#[test]
fn a_worker_that_steps_aside_leaves_no_task_behind() {
    explore_long(|| {
        with_asleep(builder(1).max_spare_threads(1), |pool| {
            let (ran, started) = (Event::new(), Event::new());
            let (awaited, began) = (ran.clone(), started.setter());
            let blocked = unexplored(|| {
                let task = move || {
                    began();
                    loom::thread::yield_now();
                    blocking(|| awaited.wait());
                };
                (pool.spawn(task), started.wait()).0
            });
            pool.execute(ran.setter()).unwrap();
            unexplored(|| blocked.join().unwrap());
        })
    })
    .reached("spare started");
}

/// Explores a submit to a pool whose first worker is held up, and whose second is about to retire.
fn submit_against_retiring(builder: Builder, hold: fn(&Event)) {
    with_asleep(builder, |pool| {
        let (first, second) = (Event::new(), Event::new());
        let blocked = unexplored(|| {
            let (awaited, set) = (second.clone(), first.setter());
            let blocked = pool.spawn(move || hold(&awaited));
            pool.execute(|| (set(), loom::thread::yield_now()).1).unwrap();
            first.wait();
            blocked
        });
        pool.execute(second.setter()).unwrap();
        unexplored(|| blocked.join().unwrap());
    });
}

#[test]
fn a_spare_retires_against_a_submit() {
    let builder = || builder(1).max_spare_threads(1);
    explore_long(move || submit_against_retiring(builder(), |event| blocking(|| event.wait())))
        .reached("worker retired");
}

#[test]
fn a_dismissed_worker_retires_against_a_submit() {
    explore_long(|| {
        with_asleep(builder(2), |pool| {
            let ran = Event::new();
            pool.resize(1).unwrap();
            pool.execute(ran.setter()).unwrap();
            unexplored(|| ran.wait());
        })
    })
    .reached("worker retired");
}

#[test]
fn the_pool_grows_for_a_task_behind_a_blocked_worker() {
    explore_long(|| {
        with_new(builder(1).max_threads(2), |pool| {
            let (ran, started) = (Event::new(), Event::new());
            let (awaited, began) = (ran.clone(), started.setter());
            let blocked =
                unexplored(|| (pool.spawn(move || (began(), awaited.wait())), started.wait()).0);
            pool.execute(ran.setter()).unwrap();
            unexplored(|| blocked.join().unwrap());
        })
    })
    .reached("pool grew");
}

#[test]
fn no_spare_starts_in_place_of_a_worker_that_is_falling_asleep() {
    explore_long(|| {
        with_new(builder(1).max_spare_threads(1), |pool| {
            let ran = Event::new();
            exploring_stale(1);
            pool.execute(ran.setter()).unwrap();
            let threads = unexplored(|| pool.metrics().threads);
            unexplored(|| ran.wait());
            threads
        })
    })
    .saw_exactly([1])
    .reached("sleeper called");
}

#[test]
fn shutdown_wakes_a_grower_that_is_falling_asleep() {
    explore_long(|| {
        with_new(builder(1).max_threads(2), |pool| {
            exploring_stale(1);
            pool.shutdown();
        })
    })
    .reached("slept");
}

#[test]
fn a_grower_that_goes_back_to_sleep_misses_no_task() {
    explore_briefly(|| {
        with_asleep(builder(1).max_threads(2), |pool| {
            let (ran, started) = (Event::new(), Event::new());
            let (awaited, began) = (ran.clone(), started.setter());
            let blocked =
                unexplored(|| (pool.spawn(move || (began(), awaited.wait())), started.wait()).0);
            // The grower looks into the queue once, since a first look has a fence of its own.
            let wake_grower = || pool.resize(1).unwrap();
            unexplored(|| (wake_grower(), loom::thread::yield_now(), wake_grower()));
            exploring_stale(1);
            loom::thread::yield_now();
            pool.execute(ran.setter()).unwrap();
            unexplored(|| blocked.join().unwrap());
        })
    })
    .reached("pool grew");
}

#[test]
fn a_station_is_seen_whole_or_not_at_all() {
    explore_briefly(|| {
        with_asleep(builder(1), |pool| {
            let same = Arc::clone(pool);
            let reader = big_thread(move || (same.wait_idle(), same.metrics().busy.len()).1);
            pool.resize(2).unwrap();
            unexplored(|| reader.join().unwrap())
        })
    })
    .saw_exactly([1, 2]);
}

/// Neither is joined by anybody, so one of the two must notice that the pool is closed and idle.
#[test]
fn a_leaving_worker_shuts_the_pool_down_against_its_last_task() {
    explore_briefly(|| {
        let handle = Arc::new(std::sync::OnceLock::<std::sync::Weak<ThreadPool>>::new());
        let (stopped, ran) = (Event::new(), Count::default());
        let on_stop = {
            let (handle, stopped, ran) = (Arc::clone(&handle), stopped.clone(), ran.clone());
            move |index| {
                if index == 0 {
                    exploring(false);
                    return stopped.setter()();
                }
                let pool = handle.get().unwrap().upgrade().unwrap();
                pool.execute(ran.task()).unwrap();
                exploring_stale(1);
                pool.shutdown();
            }
        };
        with_asleep(builder(2).on_stop(on_stop), |pool| {
            handle.set(Arc::downgrade(pool)).unwrap();
            exploring(false);
            pool.resize(1).unwrap();
            stopped.wait();
        });
        ran.get()
    })
    .saw_exactly([1]);
}
