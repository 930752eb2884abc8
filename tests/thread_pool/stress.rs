//! Every kind of work at once, on more threads than cores.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use latchless::thread_pool::{Graph, Priority, ThreadPool, blocking};

use crate::common::threads::{more_than_cores, together};
use crate::forks::fibonacci;
use crate::support::*;

#[test]
fn no_wake_up_is_lost_as_workers_fall_asleep() {
    let pool = ThreadPool::new(2);
    for round in 0..5_000_u64 {
        // Sweeps across the moment at which a worker stops spinning.
        let until = Instant::now() + Duration::from_nanos(round * 37 % 30_000);
        while Instant::now() < until {}
        assert_eq!(pool.spawn(move || round).join_timeout(PATIENCE).unwrap().unwrap(), round);
    }
}

/// Adds 1 to `sum`, by a route that `seed` picks.
fn add_one(pool: &Arc<ThreadPool>, sum: &Arc<AtomicU64>, seed: u64, depth: u32) {
    if depth == 0 {
        sum.fetch_add(1, Relaxed);
        return;
    }
    let seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
    let priority = [Priority::High, Priority::Normal, Priority::Low][(seed >> 20) as usize % 3];
    let (same, total) = (Arc::clone(pool), Arc::clone(sum));
    let next = move || add_one(&same, &total, seed, depth - 1);
    let task = pool.task().priority(priority);
    match seed >> 61 {
        0 => task.execute(next).unwrap(),
        1 => task.spawn(next).join().unwrap(),
        2 => task.spawn(|| fibonacci(5)).then(move |_| next()).join().unwrap(),
        3 => _ = pool.install(|| latchless::thread_pool::join(|| fibonacci(7), next)),
        4 => pool.scope(|s| (s.spawn(|_| next()), s.spawn(|_| _ = fibonacci(6))).0),
        5 => blocking(next),
        6 => {
            if task.spawn(next.clone()).cancel() {
                next();
            }
        }
        _ => {
            let mut graph = Graph::new();
            let (last, first) = (graph.add_with_priority(priority, next), graph.add(|| ()));
            graph.add(|| ());
            graph.precede(first, last);
            pool.run(&mut graph).unwrap();
        }
    }
}

#[test]
fn every_route_runs_its_work_exactly_once() {
    const EACH: u64 = 1_000;
    let brief = Duration::from_micros(100);
    let builders = [
        no_spares(1),
        no_spares(more_than_cores()),
        no_spares(2).max_spare_threads(8).queue_capacity(3).aging(Duration::ZERO),
        ThreadPool::builder().threads(1).max_threads(6).idle_timeout(brief).growth_pause(brief),
    ];
    for builder in builders {
        let (pool, sum) = (Arc::new(builder.build().unwrap()), Arc::default());
        together(3, |thread| {
            (0..EACH).for_each(|n| add_one(&pool, &sum, n * 3 + thread as u64, 5))
        });
        pool.shutdown();
        assert_eq!(sum.load(Relaxed), 3 * EACH);
        assert_eq!(counts(&pool)[..2], [0, 0]);
    }
}
