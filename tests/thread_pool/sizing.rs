//! Building, growing, shrinking and resizing a pool, and its spare threads.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::{Duration, Instant};

use latchless::thread_pool::{BuildError, Builder, ThreadPool, blocking};

use crate::common::ledger::panic_message;
use crate::support::*;

fn cores() -> u64 {
    thread::available_parallelism().unwrap().get() as u64
}

/// The most tasks of a batch of short ones that ran at once.
fn most_at_once(pool: &ThreadPool) -> usize {
    let seen = Arc::new([AtomicUsize::new(0), AtomicUsize::new(0)]);
    for _ in 0..40 {
        let seen = Arc::clone(&seen);
        pool.spawn(move || {
            seen[1].fetch_max(seen[0].fetch_add(1, SeqCst) + 1, SeqCst);
            thread::sleep(Duration::from_micros(300));
            seen[0].fetch_sub(1, SeqCst);
        });
    }
    pool.wait_idle();
    seen[1].load(SeqCst)
}

#[test]
fn bad_settings_are_refused_by_name() {
    let new = Builder::new;
    let cases = [
        (new().threads(0), "at least one thread"),
        (new().max_threads(0), "at least one thread"),
        (new().threads(4).max_threads(2), "max_threads (2) is less than threads (4)"),
        (new().threads(usize::MAX), "limit of 32768"),
        (new().max_threads(32_769), "limit of 32768"),
        (new().max_spare_threads(usize::MAX), "limit of 32768"),
        (new().queue_capacity(0), "queue_capacity"),
        (new().thread_name("a\0b"), r#""a\0b" holds a NUL"#),
        (new().for_io(f64::NAN), "not NaN"),
        (new().for_io(-1.0), "not -1"),
        (new().for_io(1e300), "limit of 32768"),
        (new().stack_size(usize::MAX / 16 * 15), "refused to start a thread"),
    ];
    for (builder, expected) in cases {
        let message = builder.on_start(|_| std::process::abort()).build().unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert!(panic_message(|| ThreadPool::new(0)).contains("at least one thread"));
}

#[test]
fn the_largest_limits_are_usable() {
    let never = Duration::MAX;
    let builder = Builder::new().threads(1).max_threads(32_768).queue_capacity(usize::MAX);
    let pool = builder.idle_timeout(never).growth_pause(never).aging(never).build().unwrap();
    assert_eq!(most_at_once(&pool), 1);
}

#[test]
fn the_default_is_one_thread_a_core() {
    assert_eq!(ThreadPool::default().metrics().threads, cores());
    assert_eq!(Builder::new().max_threads(1).build().unwrap().metrics().threads, 1);
}

#[test]
fn workers_get_their_index_name_and_stack() {
    let log = Log::new();
    let seen = log.clone();
    let hook = move |index| seen.push((index, thread::current().name().unwrap().to_owned()));
    let builder = Builder::new().threads(2).thread_name("io").stack_size(32 << 20).on_start(hook);
    let pool = builder.build().unwrap();
    assert_eq!(pool.install(|| std::hint::black_box(&mut [2_u8; 4 << 20])[9]), 2);
    drop(pool);
    let expected = [(0, "io-0".to_owned()), (1, "io-1".to_owned())];
    assert_eq!(BTreeSet::from_iter(log.take()), expected.into());
}

#[test]
fn a_pool_grows_when_tasks_block_and_shrinks_under_a_light_load() {
    let builder = Builder::new().threads(1).max_threads(4).idle_timeout(MOMENT);
    let pool = builder.growth_pause(Duration::from_millis(10)).build().unwrap();
    for _ in 0..2 {
        let start = Instant::now();
        let gate = hold(&pool, 4);
        assert!(start.elapsed() >= Duration::from_millis(30), "each step follows a pause");
        let fifth = pool.spawn(|| ()).join_timeout(2 * MOMENT).unwrap_err();
        assert_eq!(pool.metrics().threads, 4);
        drop(gate);
        fifth.join().unwrap();
        eventually("it shrinks", || pool.install(|| pool.metrics().threads) == 1);
        pool.wait_idle();
    }
}

#[test]
fn the_io_preset_grows_to_cover_the_waiting() {
    let pool = Builder::new().for_io(1.5).growth_pause(Duration::ZERO).build().unwrap();
    assert_eq!(pool.metrics().threads, cores());
    let most = (5 * cores()).div_ceil(2);
    let _gate = hold(&pool, most as usize);
    pool.spawn(|| ()).join_timeout(MOMENT).unwrap_err();
    assert_eq!(pool.metrics().threads, most);
}

#[test]
fn resize_changes_how_many_tasks_run_at_once() {
    let pool = ThreadPool::new(1);
    pool.resize(5).unwrap();
    assert_eq!(pool.metrics().threads, 5);
    let gate = hold(&pool, 5);
    pool.resize(2).unwrap();
    drop(gate);
    eventually("three retire", || pool.metrics().threads == 2);
    assert!(most_at_once(&pool) <= 2);
    drop(hold(&pool, 2));

    std::assert_matches!(pool.resize(0), Err(BuildError::ZeroThreads));
    pool.install(|| pool.resize(3)).unwrap();
    drop(hold(&pool, 3));
    pool.shutdown();
    std::assert_matches!(pool.resize(1), Err(BuildError::ShutDown));
}

#[test]
fn resizing_back_and_forth_loses_no_task_and_no_thread() {
    let (pool, ran) = (pool(4), Log::new());
    for round in 0..300 {
        let (same, note) = (Arc::clone(&pool), ran.task(()));
        pool.execute(move || same.execute(note).unwrap()).unwrap();
        pool.resize([1, 4, 2, 3][round % 4]).unwrap();
    }
    pool.wait_idle();
    assert_eq!(ran.len(), 300);
    drop(hold(&pool, 3));
    eventually("the rest retire", || pool.metrics().threads == 3);
}

#[test]
fn spare_threads_stand_in_up_to_their_limit_and_then_retire() {
    let pool = Builder::new().threads(1).max_spare_threads(3).idle_timeout(MOMENT).build().unwrap();
    let (arrived, all) = (Log::new(), Arc::new(Barrier::new(5)));
    for _ in 0..4 {
        let (arrive, all) = (arrived.task(()), Arc::clone(&all));
        pool.spawn(move || blocking(|| blocking(|| (arrive(), all.wait()))));
    }
    eventually("four wait", || arrived.len() == 4);
    let fifth = pool.spawn(|| ()).join_timeout(MOMENT).unwrap_err();
    assert_eq!(pool.metrics().threads, 4);
    all.wait();
    fifth.join().unwrap();
    pool.wait_idle();
    assert_eq!(most_at_once(&pool), 1);
    eventually("they retire", || pool.metrics().threads == 1);
}

#[test]
fn a_worker_that_is_slow_to_leave_counts_against_the_limit() {
    let (leaving, released) = (Arc::new(Barrier::new(2)), Arc::new(AtomicUsize::new(0)));
    let (theirs, seen) = (Arc::clone(&leaving), Arc::clone(&released));
    let on_stop = move |_| {
        if seen.fetch_add(1, SeqCst) == 0 {
            theirs.wait();
            theirs.wait();
        }
    };
    let pool = no_spares(2).on_stop(on_stop).build().unwrap();
    pool.resize(1).unwrap();
    leaving.wait();
    let _gate = hold(&pool, 1);
    pool.resize(2).unwrap();
    let task = pool.spawn(latchless::thread_pool::current_thread_index);
    let threads = pool.metrics().threads;
    leaving.wait();
    assert_eq!((threads, task.join().unwrap()), (2, Some(1)));
}

#[test]
fn no_spare_starts_without_work_for_it() {
    let pool = ThreadPool::new(1);
    pool.install(|| blocking(|| thread::sleep(MOMENT)));
    assert_eq!(pool.metrics().threads, 1);
}

#[cfg(target_os = "linux")]
mod linux {
    use super::*;
    use crate::common::heap::alone;

    /// A number from `/proc/self/status`, or the sum of one over all threads.
    fn status(directory: &std::path::Path, field: &str) -> u64 {
        let text = std::fs::read_to_string(directory.join("status")).unwrap();
        let line = text.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        line.split_whitespace().next().unwrap().parse().unwrap()
    }

    #[test]
    fn an_idle_pool_never_wakes() {
        alone(|| {
            let pool = Builder::new().threads(2).max_threads(4).build().unwrap();
            pool.install(|| crate::forks::fibonacci(12));
            let switches = || -> u64 {
                let threads = std::fs::read_dir("/proc/self/task").unwrap();
                let paths = threads.map(|thread| thread.unwrap().path());
                let ours = |path: &_| {
                    let name = std::fs::read_to_string(std::path::Path::join(path, "comm"));
                    name.unwrap().starts_with("latchless")
                };
                let both = |path: std::path::PathBuf| {
                    status(&path, "voluntary_ctxt_switches:")
                        + status(&path, "nonvoluntary_ctxt_switches:")
                };
                paths.filter(|path| ours(path.as_path())).map(both).sum()
            };
            eventually("a quiet stretch", || {
                let before = (switches(), pool.metrics());
                thread::sleep(10 * MOMENT);
                before.0 > 0 && before == (switches(), pool.metrics())
            });
        });
    }

    /// Limits this process's address space to about three more stacks of `stack` bytes.
    fn leave_room_for_three(stack: usize) -> bool {
        let limit = status("/proc/self".as_ref(), "VmSize:") * 1024 + 7 * stack as u64 / 2;
        let limit = libc::rlimit { rlim_cur: limit as _, rlim_max: limit as _ };
        // SAFETY: it only reads the limit.
        unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) == 0 }
    }

    #[test]
    #[cfg(target_pointer_width = "64")]
    fn a_refused_thread_leaves_none_behind_and_loses_no_task() {
        alone(|| {
            const STACK: usize = 2 << 30;
            assert!(leave_room_for_three(STACK));
            let log = Log::new();
            let (starts, stops) = (log.clone(), log.clone());
            let builder = Builder::new().threads(8).stack_size(STACK);
            let builder =
                builder.on_start(move |_| starts.push(1)).on_stop(move |_| stops.push(-1));
            std::assert_matches!(builder.build(), Err(BuildError::Spawn(_)));
            let notes = log.take();
            assert!(!notes.is_empty() && notes.iter().sum::<i32>() == 0, "{notes:?}");

            let pool = Builder::new().threads(1).stack_size(STACK).build().unwrap();
            std::assert_matches!(pool.resize(8), Err(BuildError::Spawn(_)));
            eventually("the new threads retire", || pool.metrics().threads == 1);
            (0..20).for_each(|_| _ = pool.spawn(|| blocking(|| thread::sleep(MOMENT / 4))));
            pool.wait_idle();
            assert_eq!(pool.metrics().completed, 20);
        });
    }
}
