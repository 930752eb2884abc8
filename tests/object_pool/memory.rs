//! What a pool allocates, and when it gives it back.

use latchless::object_pool::{Builder, ObjectPool};

use crate::common::heap::{Meter, alone};
use crate::common::threads::{Puppet, elsewhere};
use crate::cycle;

fn kinds() -> [Builder<u64>; 3] {
    let builder = || ObjectPool::builder(|| 0);
    [builder(), builder().max_idle(1_000_000), builder().max_live(1_000_000)]
}

#[test]
fn steady_use_allocates_nothing() {
    alone(|| {
        let puppet = Puppet::new();
        for (held, elsewhere) in [1, 100, 1000].into_iter().flat_map(|n| [(n, false), (n, true)]) {
            for builder in kinds() {
                let (pool, mut guards) = (builder.build(), Vec::with_capacity(held));
                let mut rounds = |rounds| {
                    for _ in 0..rounds {
                        guards.extend((0..held).map(|_| pool.get_owned()));
                        if elsewhere { puppet.run(|| guards.clear()) } else { guards.clear() }
                    }
                };
                rounds(40 + 1000 / held);
                let meter = Meter::start();
                rounds(20 + 500 / held);
                assert_eq!(meter.allocations(), 0, "holding {held}, elsewhere: {elsewhere}");
            }
        }
    });
}

#[test]
fn a_burst_is_given_back_by_shrink_and_the_rest_by_drop() {
    const BURST: isize = 200_000;
    alone(|| {
        cycle(&ObjectPool::new(|| 0), 1);
        // Bytes for each idle object beyond its own cache line, and bytes for each that `shrink` keeps.
        for (builder, (idle, kept)) in kinds().into_iter().zip([(10, 2), (10, 2), (48, 40)]) {
            let meter = Meter::start();
            let pool = builder.build();
            assert!(meter.bytes() < 3072, "{}", meter.bytes());
            cycle(&pool, BURST as usize);
            assert!(meter.bytes() < BURST * (64 + idle) + 4096, "{}", meter.bytes());
            pool.shrink();
            assert!(meter.bytes() < BURST * kept + 4096, "{}", meter.bytes());
            drop(pool);
            // Less than any block of a pool's: the test runner's own thread may allocate too.
            assert!(meter.bytes() < 256, "{}", meter.bytes());
        }
    });
}

#[test]
fn short_lived_threads_leave_nothing_behind() {
    alone(|| {
        for builder in kinds() {
            let pool = builder.build();
            let visits = |count| (0..count).for_each(|_| elsewhere(|| cycle(&pool, 100)));
            visits(10);
            let meter = Meter::start();
            visits(500);
            assert!(meter.bytes() < 256, "{}", meter.bytes());
        }
    });
}
