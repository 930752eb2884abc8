//! Threads that come and go.

use super::*;

/// A worker that is held up in a task until a second task runs, which it cannot run itself.
struct HeldUp {
    task: TaskHandle<()>,
    released: Event,
}

impl HeldUp {
    /// Returns once the task has begun. `hold` is how it waits.
    fn new(pool: &ThreadPool, hold: fn(&Event)) -> Self {
        let (released, started) = (Event::new(), Event::new());
        let (awaited, began) = (released.clone(), started.setter());
        let task =
            unexplored(|| (pool.spawn(move || (began(), hold(&awaited)).1), started.wait()).0);
        Self { task, released }
    }

    /// Explores the submit of the second task.
    fn release(self, pool: &ThreadPool) {
        pool.execute(self.released.setter()).unwrap();
        unexplored(|| self.task.join().unwrap());
    }
}

#[test]
fn a_worker_that_steps_aside_leaves_no_task_behind() {
    explore_long(|| {
        with_asleep(builder(1).max_spare_threads(1), |pool| {
            let hold = |event: &Event| (loom::thread::yield_now(), blocking(|| event.wait())).1;
            HeldUp::new(pool, hold).release(pool);
        })
    })
    .reached("spare started");
}

/// The one spare thread takes an older task, which waits for the one that the deep worker joins.
#[test]
fn a_deep_worker_comes_back_when_spare_threads_run_out() {
    explore_long(|| {
        let ran = Count::default();
        with_asleep(builder(1).max_spare_threads(1), |pool| {
            let (same, count) = (Arc::clone(pool), ran.task());
            let deep = move || {
                let ballast = std::mem::MaybeUninit::<[u8; STACK]>::uninit();
                std::hint::black_box(&ballast);
                let newer_ran = Event::new();
                let set = newer_ran.setter();
                let older = same.spawn(move || blocking(|| newer_ran.wait()));
                let newer = same.spawn(move || (count(), set()).1);
                exploring_stale(1);
                newer.join().unwrap();
                exploring(false);
                older
            };
            exploring(false);
            pool.spawn(deep).join().unwrap().join().unwrap();
        });
        ran.get()
    })
    .saw_exactly([1])
    .reached("spare started")
    .reached("deep worker came back");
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
        with_new(builder(1).max_threads(2), |pool| HeldUp::new(pool, Event::wait).release(pool))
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
            let held_up = HeldUp::new(pool, Event::wait);
            // The grower looks into the queue once, since a first look has a fence of its own.
            let wake_grower = || pool.resize(1).unwrap();
            unexplored(|| (wake_grower(), loom::thread::yield_now(), wake_grower()));
            exploring_stale(1);
            loom::thread::yield_now();
            held_up.release(pool);
        })
    })
    .reached("pool grew");
}

/// A job may use up the grower's watch before it sleeps, and be taken before it looks.
#[test]
fn a_grower_that_was_alerted_for_nothing_watches_again() {
    explore_long(|| {
        with_new(builder(1).max_threads(2), |pool| {
            let held_up = HeldUp::new(pool, Event::wait);
            let brief = pool.spawn(|| ());
            held_up.released.setter()();
            unexplored(|| {
                brief.join().unwrap();
                HeldUp::new(pool, Event::wait).release(pool);
            });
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
