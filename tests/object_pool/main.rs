//! The object pool, through its public API.

#[path = "../common/mod.rs"]
mod common;

mod api;
mod memory;
mod model;
mod panics;
mod threads;
mod waiting;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use common::ledger::{Ledger, Tracked};
use latchless::object_pool::{Builder, ObjectPool};

#[global_allocator]
static HEAP: common::heap::Counting = common::heap::Counting;

/// The most objects that a thread caches, as documented.
const CACHE: usize = 64;

type Object = Tracked<'static>;

/// Settings for a pool of up to `ids` objects, numbered as they are made.
fn tracked(ids: usize) -> (Builder<Object>, &'static Ledger) {
    let (ledger, made) = (Ledger::leaked(ids), AtomicUsize::new(0));
    (ObjectPool::builder(move || ledger.item(made.fetch_add(1, Relaxed))), ledger)
}

/// Created, live and idle.
fn counts<T>(pool: &ObjectPool<T>) -> [usize; 3] {
    let stats = pool.stats();
    [stats.created, stats.live, stats.idle]
}

/// Holds `count` objects at once, and returns them.
fn cycle<T>(pool: &ObjectPool<T>, count: usize) {
    drop((0..count).map(|_| pool.try_get().unwrap()).collect::<Vec<_>>());
}
