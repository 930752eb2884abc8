//! A pool's settings, and the checks on them.

use std::fmt;

use super::store::Store;
use super::{Apart, ObjectPool};
use crate::sync::CheckedArc;

pub(super) type Make<T> = Box<dyn Fn() -> T + Send + Sync>;
pub(super) type Reset<T> = Box<dyn Fn(&mut T) + Send + Sync>;

/// The settings for an [`ObjectPool`], from [`ObjectPool::builder`].
///
/// # Examples
/// ```
/// use latchless::object_pool::ObjectPool;
///
/// let pool = ObjectPool::builder(|| Vec::<u8>::with_capacity(2048))
///     .reset(Vec::clear)
///     .prefill(8)
///     .max_live(64)
///     .max_idle(16)
///     .build();
/// assert_eq!(pool.stats().idle, 8);
/// ```
#[must_use = "call `build` to get the pool"]
pub struct Builder<T> {
    make: Make<Apart<T>>,
    reset: Option<Reset<Apart<T>>>,
    prefill: usize,
    max_live: Option<usize>,
    max_idle: Option<usize>,
}

impl<T> Builder<T> {
    pub(super) fn new(make: Make<Apart<T>>) -> Self {
        Self { make, reset: None, prefill: 0, max_live: None, max_idle: None }
    }

    /// Runs `reset` on each object as its guard is dropped, on the thread that drops it. Without
    /// this, an object comes out of the pool as it went in.
    ///
    /// If `reset` panics, the object is dropped and its place under `max_live` is freed.
    pub fn reset(mut self, reset: impl Fn(&mut T) + Send + Sync + 'static) -> Self {
        self.reset = Some(Box::new(move |object| reset(&mut object.0)));
        self
    }

    /// Makes `count` objects in [`build`](Self::build). The default is none.
    pub fn prefill(mut self, count: usize) -> Self {
        self.prefill = count;
        self
    }

    /// Lets at most `count` objects be out at once. The default is no limit.
    ///
    /// Every idle object of a capped pool must be in every thread's reach, so taking one and
    /// returning it cost an atomic operation each, or two for a thread that holds more than two.
    pub fn max_live(mut self, count: usize) -> Self {
        self.max_live = Some(count);
        self
    }

    /// Drops a returned object rather than keep more than `count` idle. The default is no limit.
    ///
    /// On one thread this is exact. Each further thread's cache may hold up to `count / 2` more,
    /// but never over 64, or over 2 with `max_live`. So `max_idle(0)` keeps nothing.
    pub fn max_idle(mut self, count: usize) -> Self {
        self.max_idle = Some(count);
        self
    }

    /// Makes the pool.
    ///
    /// # Panics
    /// If `max_live` is 0, or `prefill` is more than `max_live` or `max_idle`, or too large to list.
    /// If `make` panics while prefilling, the objects made so far are dropped.
    #[track_caller]
    pub fn build(self) -> ObjectPool<T> {
        let prefill = self.prefill;
        assert!(self.max_live != Some(0), "max_live(0) would let no object out");
        for (name, limit) in [("max_live", self.max_live), ("max_idle", self.max_idle)] {
            if let Some(limit) = limit {
                assert!(prefill <= limit, "prefill({prefill}) is more than {name}({limit})");
            }
        }
        let store = Store::new(self.make, self.reset, self.max_live, self.max_idle);
        store.prefill(prefill);
        ObjectPool { store: CheckedArc::new(store) }
    }
}

impl<T> fmt::Debug for Builder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("prefill", &self.prefill)
            .field("max_live", &self.max_live)
            .field("max_idle", &self.max_idle)
            .finish_non_exhaustive()
    }
}
