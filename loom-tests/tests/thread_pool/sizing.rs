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
