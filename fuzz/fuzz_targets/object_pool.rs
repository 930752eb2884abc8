//! Call sequences over several threads on an object pool, whose `make`, `reset` and drops may panic.
//!
//! The first three bytes pick the item type, `max_live` and `max_idle`. Each three after them are
//! a thread, a call and a count.

#![no_main]

#[path = "../../tests/common/mod.rs"]
mod common;

use std::collections::HashSet;
use std::panic;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use common::ledger::{Bang, Ledger, Tracked, went_bang};
use common::threads::Team;
use latchless::object_pool::{ObjectPool, OwnedPooled};

/// The pool's closures are `'static`, so every input shares these.
static LEDGER: LazyLock<Ledger> = LazyLock::new(|| Ledger::new(1 << 20));
static MADE: AtomicUsize = AtomicUsize::new(0);
/// Each of these makes the next call of its kind panic.
static BAD_MAKE: AtomicBool = AtomicBool::new(false);
static BAD_RESET: AtomicBool = AtomicBool::new(false);
static BAD_DROP: AtomicBool = AtomicBool::new(false);

fn bang_if(armed: &AtomicBool) {
    if !std::thread::panicking() && armed.swap(false, Relaxed) {
        panic::resume_unwind(Box::new(Bang));
    }
}

/// It has the alignment of `A`, and `N` bytes that are zero unless it is out.
struct Object<A, const N: usize>(Tracked<'static>, [u8; N], [A; 0]);

#[repr(align(256))]
struct Wide;

impl<A, const N: usize> Drop for Object<A, N> {
    fn drop(&mut self) {
        assert!(std::ptr::from_mut(std::hint::black_box(&mut *self)).is_aligned());
        bang_if(&BAD_DROP);
    }
}

struct Run<A, const N: usize> {
    pool: ObjectPool<Object<A, N>>,
    max_live: usize,
    out: Vec<OwnedPooled<Object<A, N>>>,
}

impl<A: Send + 'static, const N: usize> Run<A, N> {
    fn all(max_live: Option<usize>, max_idle: Option<usize>, steps: &[u8]) {
        MADE.store(0, Relaxed);
        let mut builder = ObjectPool::builder(|| {
            bang_if(&BAD_MAKE);
            Object(LEDGER.item(MADE.fetch_add(1, Relaxed)), [0; N], [])
        });
        builder = builder.reset(|object| {
            bang_if(&BAD_RESET);
            object.1 = [0; N];
        });
        if let Some(count) = max_live {
            builder = builder.max_live(count);
        }
        if let Some(count) = max_idle {
            builder = builder.max_idle(count);
        }
        let max_live = max_live.unwrap_or(usize::MAX);
        let (mut run, mut team) =
            (Self { pool: builder.build(), max_live, out: Vec::new() }, Team::default());

        for step in steps.as_chunks::<3>().0 {
            let [who, call, count] = [0, 1, 2].map(|index| usize::from(step[index]));
            let count = if count < 128 { count / 16 } else { count - 120 };
            match who {
                240.. => team.end(who % Team::SIZE),
                _ => team.run(who % Team::SIZE, || run.apply(call, count)),
            }
            let stats = run.pool.stats();
            assert_eq!((stats.created, stats.live), (MADE.load(Relaxed), run.out.len()));
            assert_eq!(stats.live + stats.idle, LEDGER.live(), "objects that exist");
            // Each further thread's cache may hold half as many again.
            assert!(max_idle.is_none_or(|max| stats.idle <= max + Team::SIZE * (max / 2)));
            let ids: HashSet<_> = run.out.iter().map(|object| object.0.id).collect();
            assert_eq!(ids.len(), run.out.len(), "an object is out twice");
        }
        // The guards keep the pool alive, and other threads still have objects cached.
        went_bang(|| drop(run));
        LEDGER.assert_settled();
        [&BAD_MAKE, &BAD_RESET, &BAD_DROP].iter().for_each(|armed| armed.store(false, Relaxed));
    }

    fn apply(&mut self, call: usize, count: usize) {
        let mut repeat =
            |call: fn(&mut Self)| (0..count).for_each(|_| _ = went_bang(|| call(self)));
        match call {
            0..80 => repeat(|run| {
                let object = run.pool.try_get_owned();
                assert_eq!(object.is_some(), run.out.len() < run.max_live);
                if let Some(mut object) = object {
                    assert!(object.1 == [0; N], "it was not reset");
                    object.1 = [1; N];
                    run.out.push(object);
                }
            }),
            80..110 => repeat(|run| {
                assert_eq!(run.pool.try_get().is_some(), run.out.len() < run.max_live);
            }),
            110..160 => repeat(|run| drop(run.out.pop())),
            160..200 => repeat(|run| drop((!run.out.is_empty()).then(|| run.out.swap_remove(0)))),
            200..215 => repeat(|run| drop(run.out.pop().map(OwnedPooled::detach))),
            215..225 => _ = went_bang(|| self.pool.shrink()),
            // Enough other pools to evict whatever the thread has cached.
            225..235 => {
                let others = Vec::from_iter((0..40).map(|_| ObjectPool::new(|| ())));
                others.iter().for_each(|other| drop(other.get()));
            }
            _ => [&BAD_MAKE, &BAD_RESET, &BAD_DROP][call % 3].store(true, Relaxed),
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [shape, max_live, max_idle, steps @ ..] = input else { return };
    let limit = |byte: u8| match usize::from(byte) {
        ..96 => None,
        byte @ ..192 => Some(byte % 8),
        byte => Some(3 * (byte - 189)),
    };
    let all = [Run::<u8, 1>::all, Run::<Wide, 1>::all, Run::<u8, 4500>::all];
    let steps = &steps[..steps.len().min(3 * 4096)];
    all[usize::from(*shape) % 3](limit(*max_live).map(|n| n + 1), limit(*max_idle), steps);
});
