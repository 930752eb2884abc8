//! Callers that wait for an object under `max_live`.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Wake, Waker};
use std::time::{Duration, Instant};
use std::{hint, thread};

use latchless::object_pool::{ObjectPool, Pooled};

use crate::common::threads::together;
use crate::counts;

fn pool_of_one() -> ObjectPool<usize> {
    ObjectPool::builder(|| 0).max_live(1).build()
}

#[test]
fn a_time_out_is_kept_and_a_huge_one_does_not_overflow() {
    let pool = pool_of_one();
    let (only, start) = (pool.get(), Instant::now());
    assert!(pool.get_timeout(Duration::from_millis(20)).is_none());
    assert!(start.elapsed() >= Duration::from_millis(20));
    thread::scope(|scope| {
        scope.spawn(|| assert!(pool.get_timeout(Duration::MAX).is_some()));
        thread::sleep(Duration::from_millis(10));
        Pooled::detach(only);
    });
    assert_eq!(counts(&pool), [2, 0, 1]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_waiting_get_sleeps() {
    fn cpu_time() -> Duration {
        // SAFETY: zeroes are a valid `timespec`, which the call then fills in.
        unsafe {
            let mut now = std::mem::zeroed();
            assert_eq!(libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut now), 0);
            Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
        }
    }
    let pool = pool_of_one();
    let (_only, start) = (pool.get(), cpu_time());
    assert!(pool.get_timeout(Duration::from_millis(500)).is_none());
    assert!(cpu_time() - start < Duration::from_millis(25));
}

/// A lost wake-up would leave the second waiter asleep for good.
#[test]
fn a_return_as_one_waiter_times_out_reaches_it_or_the_next() {
    let pool = &pool_of_one();
    for round in 0..400 {
        let (only, timeout) = (pool.get(), Duration::from_micros(300));
        thread::scope(|scope| {
            let due = Instant::now() + timeout + Duration::from_micros(round % 200);
            scope.spawn(move || drop(pool.get_timeout(timeout)));
            scope.spawn(|| *pool.get() += 1);
            while Instant::now() < due {
                hint::spin_loop();
            }
            drop(only);
        });
    }
    assert_eq!((*pool.get(), pool.stats().created), (400, 1));
}

#[test]
fn many_threads_take_turns_with_one_object() {
    let pool = pool_of_one();
    together(16, |_| {
        for round in 0..2_000 {
            let mut only = pool.get();
            let seen = *only;
            if round % 100 == 0 {
                thread::yield_now();
            }
            *only = seen + 1;
        }
    });
    assert_eq!(*pool.get(), 32_000);
}

#[test]
fn futures_are_woken_in_order_and_a_dropped_one_passes_its_turn_on() {
    struct Wakes(AtomicUsize);
    impl Wake for Wakes {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, Relaxed);
        }
    }
    fn sendable<F: Send>(future: F) -> F {
        future
    }

    let pool = pool_of_one();
    let only = pool.get();
    let wakes = [(); 3].map(|()| Arc::new(Wakes(AtomicUsize::new(0))));
    let woken = || wakes.each_ref().map(|wakes| wakes.0.load(Relaxed));
    let [first, mut second, _third] = wakes.each_ref().map(|wakes| {
        let mut future = Box::pin(sendable(pool.get_async()));
        let waker = Waker::from(Arc::clone(wakes));
        assert!(future.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
        future
    });
    drop(only);
    assert_eq!(woken(), [1, 0, 0]);
    drop(first);
    assert_eq!(woken(), [1, 1, 0]);
    let guard = second.as_mut().poll(&mut Context::from_waker(Waker::noop()));
    assert!(guard.is_ready() && woken() == [1, 1, 0]);
    drop(guard);
    assert_eq!(woken(), [1, 1, 1]);
}

#[test]
fn a_future_is_ready_at_once_without_a_cap() {
    let pool = ObjectPool::<u8>::default();
    assert!(pin!(pool.get_async()).poll(&mut Context::from_waker(Waker::noop())).is_ready());
}
