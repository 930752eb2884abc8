//! The one place that names atomics, cells, threads and thread-locals.
//!
//! A normal build gets the standard library's, and `--cfg loom` gets loom's under the same names,
//! so the models run the code that ships. Only sizes differ: see [`tuned`].

mod immortal;
mod lock;
mod memory;
#[cfg(loom)]
mod model;
#[cfg(loom)]
mod model_atomic;
pub(crate) mod pair;
pub(crate) mod park;
#[cfg(not(loom))]
mod real;
pub(crate) mod statistic;
pub(crate) mod thread;

#[cfg(not(loom))]
pub(crate) use real::*;
#[cfg(loom)]
pub use {model::*, model_atomic::*};

pub(crate) use crossbeam_utils::CachePadded;
pub(crate) use immortal::immortal;
pub(crate) use lock::{Mutex, MutexGuard};
pub(crate) use memory::{free, prefetch};
pub(crate) use std::sync::atomic::Ordering;
pub(crate) use std::sync::{Arc, OnceLock, Weak};
// The same under loom, where a waiter goes straight to sleep and never yields.
pub(crate) use std::thread::yield_now;

/// A size that is `shipped` in a normal build and `modelled` under loom, where a handful of calls
/// must be enough to reach every boundary.
pub(crate) const fn tuned(shipped: usize, modelled: usize) -> usize {
    if cfg!(loom) { modelled } else { shipped }
}
