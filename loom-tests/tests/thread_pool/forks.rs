//! `join`, `scope` and graphs.

use super::*;

/// Explores `body` alone, on one of two workers. The other is asleep.
fn on_a_worker<R: Send>(body: impl FnOnce(&ThreadPool) -> R + Send) -> R {
    with_asleep(builder(2), |pool| {
        unexplored(|| {
            pool.install(|| {
                exploring(true);
                let result = body(pool);
                exploring(false);
                result
            })
        })
    })
}

/// Bumps `plain`, and says whether that happened on another worker than the caller.
fn moved(plain: &Plain) -> impl FnOnce() -> bool + Send {
    let home = current_thread_index();
    move || plain.bump() != 0 && current_thread_index() != home
}

#[test]
fn a_half_of_a_join_runs_once_whether_or_not_it_is_stolen() {
    explore_long(|| {
        on_a_worker(|_| {
            let plain = Plain::default();
            (join(|| (), moved(&plain)).1, plain.bump())
        })
    })
    .saw_exactly([(false, 2), (true, 2)])
    .reached("half stolen");
}

#[test]
fn a_waiter_is_woken_to_help_its_thief() {
    explore_long(|| {
        on_a_worker(|_| {
            let (stolen, helped) = (Event::new(), Event::new());
            let (began, help) = (stolen.setter(), helped.setter());
            exploring(false);
            let second = || {
                began();
                exploring(true);
                join(|| helped.wait(), help);
            };
            join(|| stolen.wait(), second);
        })
    })
    .reached("helped a thief");
}

#[test]
fn a_waiter_takes_no_fork_of_its_thiefs_next_task() {
    explore_long(|| {
        on_a_worker(|pool| {
            let (stolen, waiting) = (Event::new(), Arc::new(AtomicU32::new(1)));
            let (began, home, seen) = (stolen.setter(), current_thread_index(), waiting.clone());
            let fork = move || assert!(current_thread_index() != home || seen.load(Relaxed) == 0);
            exploring(false);
            let second = || {
                began();
                let unrelated = pool.spawn(|| join(|| (), fork));
                exploring(true);
                unrelated
            };
            let unrelated = join(|| stolen.wait(), second).1;
            waiting.store(0, Relaxed);
            unexplored(|| unrelated.join().unwrap());
        })
    })
    .reached("half stolen");
}

#[test]
fn a_scope_ends_after_a_stolen_job_and_its_child() {
    explore_long(|| {
        on_a_worker(|_| {
            let (plain, mut stolen) = (Plain::default(), false);
            let (job, written) = (moved(&plain), &plain);
            scope(|s| s.spawn(|s| (stolen = job(), s.spawn(|_| _ = written.bump())).1));
            (stolen, plain.bump())
        })
    })
    .saw_exactly([(false, 3), (true, 3)]);
}

#[test]
fn an_offered_job_is_run_by_the_waiter_or_for_its_ticket() {
    explore_long(|| {
        on_a_worker(|_| {
            let (plain, mut elsewhere) = (Plain::default(), false);
            let job = moved(&plain);
            scope(|outer| scope(|_| outer.spawn(|_| elsewhere = job())));
            (elsewhere, plain.bump())
        })
    })
    .saw_exactly([(false, 2), (true, 2)])
    .reached("waiter ran a piece")
    .reached("ticket redeemed");
}

#[test]
fn a_graphs_last_edge_carries_both_predecessors() {
    explore_long(|| {
        with_asleep(builder(2), |pool| {
            let (left, right, mut sum) = (Plain::default(), Plain::default(), 0);
            let (both_started, mut graph) = (Event::new(), Graph::new());
            let first = graph.add(|| {
                both_started.wait();
                left.bump();
            });
            let second = graph.add(|| {
                both_started.setter()();
                exploring(true);
                right.bump();
            });
            let last = graph.add(|| sum += left.bump() + right.bump());
            graph.precede(first, last);
            graph.precede(second, last);
            exploring(false);
            pool.run(&mut graph).unwrap();
            drop(graph);
            sum
        })
    })
    .saw_exactly([4])
    .reached("last edge");
}

#[test]
fn a_thief_wakes_an_owner_that_is_falling_asleep() {
    explore_briefly(|| {
        on_a_worker(|_| {
            let (stolen, plain) = (Event::new(), Plain::default());
            let began = stolen.setter();
            exploring(false);
            let second = || (began(), loom::thread::yield_now(), plain.bump());
            join(|| (stolen.wait(), exploring_stale(2)), second);
            plain.bump()
        })
    })
    .saw_exactly([2])
    .reached("half stolen");
}
