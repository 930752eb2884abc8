use std::mem;

use latchless::object_pool::ObjectPool;

use crate::assert_leaked;
use crate::common::ledger::Ledger;
use crate::common::tasks::Task;
use crate::common::threads::Puppet;

#[test]
fn a_forgotten_guard_stays_out() {
    let pool = ObjectPool::builder(|| 0).max_live(3).build();
    mem::forget((pool.get(), pool.get_owned()));
    let last = pool.get();
    assert!(pool.try_get().is_none());
    drop(last);
    assert_eq!((pool.stats().live, pool.try_get().is_some()), (2, true));
}

#[test]
fn a_forgotten_future_takes_no_object() {
    let pool = ObjectPool::builder(|| 0).max_live(1).build();
    let only = pool.get();
    mem::forget(Task::pending(Box::pin(pool.get_async())));
    drop(only);
    assert!(pool.try_get().is_some());
}

/// A thread that ends hands its cache back, which must not run a drop: the objects' borrows are over.
#[test]
fn a_forgotten_pools_objects_are_not_dropped_by_the_threads_that_cached_them() {
    for (max_idle, max_live) in [(None, None), (Some(4), None), (Some(4), Some(100))] {
        let (ledger, threads) = (Ledger::new(30), [(); 3].map(|()| Puppet::new()));
        let mut builder = ObjectPool::builder(|| None);
        if let Some(count) = max_idle {
            builder = builder.max_idle(count);
        }
        if let Some(count) = max_live {
            builder = builder.max_live(count);
        }
        let pool = builder.build();
        for (thread, first) in threads.iter().zip([0, 10, 20]) {
            thread.run(|| {
                let mut guards = Vec::from_iter((0..10).map(|_| pool.get()));
                guards
                    .iter_mut()
                    .zip(first..)
                    .for_each(|(guard, id)| **guard = Some(ledger.item(id)));
            });
        }
        mem::forget(pool);
        let idle = ledger.live();
        assert!(idle > 0);

        let use_other_pools = || (0..70).for_each(|_| drop(ObjectPool::new(|| 0).get()));
        threads[0].run(use_other_pools);
        drop(threads);
        Puppet::new().run(use_other_pools);
        assert_leaked(ledger, idle);
    }
}
