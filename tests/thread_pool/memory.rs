//! What the pool allocates, and that it gives all of it back.

use latchless::thread_pool::{Graph, Scope, ThreadPool};

use crate::common::heap::{Meter, alone};
use crate::forks::fibonacci;
use crate::support::*;

#[test]
fn spawn_allocates_once_and_execute_and_join_not_at_all() {
    alone(|| {
        const TASKS: usize = 20_000;
        let pool = ThreadPool::new(1);
        let allocations = |work: &dyn Fn()| {
            work();
            let meter = Meter::start();
            work();
            meter.allocations()
        };
        let executed = allocations(&|| {
            for batch in 0..TASKS / 100 {
                let words = [batch; 3];
                (0..100)
                    .for_each(|_| pool.execute(move || _ = std::hint::black_box(words)).unwrap());
                pool.wait_idle();
            }
        });
        assert!(executed < TASKS / 1_000, "{executed}");
        let spawned = allocations(&|| (0..TASKS).for_each(|_| pool.spawn(|| ()).join().unwrap()));
        assert!(spawned < TASKS + TASKS / 1_000, "{spawned}");
        let joined = allocations(&|| _ = pool.install(|| fibonacci(20)));
        assert!(joined < 5, "{joined}");
    });
}

#[test]
fn recursion_and_loops_on_one_worker_leave_nothing_queued() {
    fn spawning(pool: &'static ThreadPool, depth: u32) {
        if depth > 0 {
            let children = [(); 2].map(|()| pool.spawn(move || spawning(pool, depth - 1)));
            children.into_iter().for_each(|child| child.join().unwrap());
        }
    }
    fn scoped(s: &Scope<'_>, depth: u32) {
        (0..depth.min(1) * 2).for_each(|_| s.spawn(move |s| scoped(s, depth - 1)));
    }
    alone(|| {
        static POOL: std::sync::OnceLock<ThreadPool> = std::sync::OnceLock::new();
        let pool = POOL.get_or_init(|| ThreadPool::new(1));
        let mut graph = Graph::new();
        (0..4).for_each(|_| _ = graph.add(|| ()));
        let meter = Meter::start();
        pool.install(|| {
            spawning(pool, 15);
            pool.scope(|s| scoped(s, 15));
            (0..5_000).for_each(|_| pool.run(&mut graph).unwrap());
            (0..20_000).for_each(|_| pool.spawn(|| ()).then(|()| ()).join().unwrap());
        });
        assert!(meter.peak() < 64 << 10, "{}", meter.peak());
    });
}

#[test]
fn a_dropped_pool_leaves_nothing_on_the_heap() {
    alone(|| {
        let use_a_pool = || {
            let pool = ThreadPool::builder().threads(2).max_threads(3).build().unwrap();
            let gate = hold(&pool, 2);
            let chain = (0..100).fold(pool.spawn(|| vec![1]), |h, _| h.then(|list| list));
            assert!(chain.cancel());
            drop(gate);
            pool.scope(|s| _ = latchless::thread_pool::join(|| s.spawn(|_| ()), || fibonacci(10)));
            (0..100).for_each(|n| _ = pool.spawn(move || vec![n]));
            pool.shutdown_now();
        };
        (0..10).for_each(|_| use_a_pool());
        let meter = Meter::start();
        (0..100).for_each(|_| use_a_pool());
        // The queues keep a record for the most threads that there have been at once.
        assert!(meter.bytes() < 8 << 10, "{}", meter.bytes());
    });
}
