//! A lock-free pool of objects that are costly to make, such as buffers.
//!
//! Each thread keeps up to 64 idle objects in a cache of its own, so that taking and returning one
//! needs no atomic read-modify-write. Caches trade through a lock-free shared store, so objects
//! taken on one thread and returned on another are reused, as are those of a thread that has ended.
//!
//! # Examples
//! ```
//! use latchless::object_pool::ObjectPool;
//!
//! let pool = ObjectPool::builder(|| Vec::<u8>::with_capacity(2048)).reset(Vec::clear).build();
//! for message in ["first", "second"] {
//!     let mut buffer = pool.get();
//!     assert!(buffer.is_empty());
//!     buffer.extend_from_slice(message.as_bytes());
//! }
//! assert_eq!(pool.stats().created, 1);
//! ```

mod builder;
mod cache;
mod cap;
mod depot;
mod directory;
mod guard;
mod permits;
mod store;
mod tenant;

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::time::Duration;
use std::{fmt, future};

pub use self::builder::Builder;
#[cfg(loom)]
#[doc(hidden)]
pub use self::cap::Cap;
pub use self::guard::{OwnedPooled, Pooled};
use self::store::Store;
use crate::sync::CheckedArc;
use crate::wait::{Deadline, Waiter};

/// A pool of `T`s. It makes one whenever the caller finds none idle.
///
/// This is a handle: clones share one pool. When the last handle and the last guard have gone,
/// every object is dropped, whichever thread had cached it.
///
/// # Examples
/// ```
/// use latchless::object_pool::ObjectPool;
///
/// let pool = ObjectPool::new(|| vec![0u8; 4096]);
/// std::thread::scope(|scope| {
///     for byte in 0..4 {
///         let pool = &pool;
///         scope.spawn(move || pool.get().fill(byte));
///     }
/// });
/// assert_eq!(pool.stats().live, 0);
/// ```
///
/// Objects change threads, so only a pool of `Send` objects can be sent or shared.
/// ```compile_fail,E0277
/// let pool = latchless::object_pool::ObjectPool::new(|| std::rc::Rc::new(0u8));
/// std::thread::spawn(move || drop(pool));
/// ```
///
/// Any thread may call `make` or `reset`, so both must be `Send + Sync`.
/// ```compile_fail,E0277
/// let seed = std::rc::Rc::new(0u8);
/// latchless::object_pool::ObjectPool::new(move || *seed);
/// ```
/// ```compile_fail,E0277
/// let seed = std::rc::Rc::new(0u8);
/// latchless::object_pool::ObjectPool::builder(|| 0).reset(move |byte| *byte = *seed);
/// ```
pub struct ObjectPool<T> {
    store: CheckedArc<Store<Apart<T>>>,
}

/// An object on cache lines of its own. Neighbours on the heap are often with different threads.
#[repr(align(64))]
struct Apart<T>(T);

// A panic in `make`, `reset` or a drop leaves the pool whole.
impl<T> UnwindSafe for ObjectPool<T> {}
impl<T> RefUnwindSafe for ObjectPool<T> {}

impl<T> ObjectPool<T> {
    /// An empty pool with no limits, whose objects come from `make`.
    pub fn new(make: impl Fn() -> T + Send + Sync + 'static) -> Self {
        Self::builder(make).build()
    }

    /// Starts a pool with further settings. [`Builder`] has an example.
    pub fn builder(make: impl Fn() -> T + Send + Sync + 'static) -> Builder<T> {
        Builder::new(Box::new(move || Apart(make())))
    }

    /// Takes an idle object, or makes one. While `max_live` objects are out, it sleeps.
    ///
    /// Sleepers are woken in the order they came, but a caller that has not slept may get there
    /// first. A panic in `make` reaches the caller and costs the pool nothing.
    ///
    /// # Examples
    /// ```
    /// use latchless::object_pool::ObjectPool;
    ///
    /// let pool = ObjectPool::new(|| 0);
    /// *pool.get() += 1;
    /// assert_eq!(*pool.get(), 1);
    /// ```
    #[inline]
    pub fn get(&self) -> Pooled<'_, T> {
        Pooled::new(self.take(), &self.store)
    }

    /// As [`get`](Self::get), but gives `None` at once if `max_live` objects are out.
    ///
    /// # Examples
    /// ```
    /// use latchless::object_pool::ObjectPool;
    ///
    /// let pool = ObjectPool::builder(String::new).max_live(1).build();
    /// let only = pool.try_get().unwrap();
    /// assert!(pool.try_get().is_none());
    /// drop(only);
    /// assert!(pool.try_get().is_some());
    /// ```
    #[inline]
    pub fn try_get(&self) -> Option<Pooled<'_, T>> {
        self.store.take(|_| None).map(|object| Pooled::new(object, &self.store))
    }

    /// As [`get`](Self::get), but gives `None` once it has waited for `timeout`.
    ///
    /// # Examples
    /// ```
    /// use latchless::object_pool::ObjectPool;
    /// use std::time::Duration;
    ///
    /// let pool = ObjectPool::builder(String::new).max_live(1).build();
    /// let _only = pool.get();
    /// assert!(pool.get_timeout(Duration::from_millis(1)).is_none());
    /// ```
    #[inline]
    pub fn get_timeout(&self, timeout: Duration) -> Option<Pooled<'_, T>> {
        let object = self.store.take(move |cap| cap.wait(Deadline::after(timeout)))?;
        Some(Pooled::new(object, &self.store))
    }

    /// As [`get`](Self::get), but waits as a future, on any executor. Dropping the future before it
    /// is ready takes no object, and no other waiter's turn.
    ///
    /// # Examples
    /// ```
    /// use latchless::object_pool::ObjectPool;
    /// use std::task::{Context, Waker};
    ///
    /// let pool = ObjectPool::builder(String::new).max_live(1).build();
    /// let only = pool.get();
    /// let mut next = std::pin::pin!(pool.get_async());
    /// let mut context = Context::from_waker(Waker::noop());
    /// assert!(next.as_mut().poll(&mut context).is_pending());
    /// drop(only);
    /// assert!(next.poll(&mut context).is_ready());
    /// ```
    pub async fn get_async(&self) -> Pooled<'_, T> {
        if let Some(guard) = self.try_get() {
            return guard;
        }
        let cap = self.store.cap().expect("only a capped pool refuses");
        let mut place = None;
        let grant = future::poll_fn(move |context| {
            let enlist = || cap.permits().waiters.enlist();
            Waiter::poll_until(&mut place, context.waker(), enlist, |check| cap.search(check))
        });
        let grant = grant.await;
        Pooled::new(self.store.redeem(grant), &self.store)
    }

    /// As [`get`](Self::get), with a guard that keeps the pool alive. [`OwnedPooled`] has an example.
    #[inline]
    pub fn get_owned(&self) -> OwnedPooled<T> {
        OwnedPooled::new(self.take(), self)
    }

    /// As [`try_get`](Self::try_get), with a guard that keeps the pool alive.
    #[inline]
    pub fn try_get_owned(&self) -> Option<OwnedPooled<T>> {
        self.store.take(|_| None).map(|object| OwnedPooled::new(object, self))
    }

    #[inline(always)]
    fn take(&self) -> Box<Apart<T>> {
        self.store.take(|cap| cap.wait(Deadline::NEVER)).expect("there is no deadline")
    }

    /// Counts the objects. The counts are exact while no other thread is inside a call.
    ///
    /// # Examples
    /// ```
    /// use latchless::object_pool::ObjectPool;
    ///
    /// let pool = ObjectPool::builder(String::new).prefill(3).build();
    /// let _one = pool.get();
    /// let stats = pool.stats();
    /// assert_eq!((stats.created, stats.live, stats.idle), (3, 1, 2));
    /// ```
    pub fn stats(&self) -> Stats {
        self.store.stats()
    }

    /// Drops the idle objects, but for up to 64 in the cache of each other running thread. A
    /// pool with `max_live` drops them all.
    ///
    /// # Examples
    /// ```
    /// use latchless::object_pool::ObjectPool;
    ///
    /// let pool = ObjectPool::builder(String::new).prefill(100).build();
    /// pool.shrink();
    /// assert_eq!(pool.stats().idle, 0);
    /// ```
    pub fn shrink(&self) {
        self.store.shrink();
    }
}

impl<T> Clone for ObjectPool<T> {
    #[inline]
    fn clone(&self) -> Self {
        Self { store: CheckedArc::clone(&self.store) }
    }
}

/// A pool with no limits, of `T::default()`s.
impl<T: Default + 'static> Default for ObjectPool<T> {
    fn default() -> Self {
        Self::new(T::default)
    }
}

impl<T> fmt::Debug for ObjectPool<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Stats { created, live, idle } = self.stats();
        write!(f, "ObjectPool {{ created: {created}, live: {live}, idle: {idle} }}")
    }
}

/// A pool's counts, from [`ObjectPool::stats`], which has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Objects made since the pool was built. It wraps at `usize::MAX`.
    pub created: usize,
    /// Objects that are out now.
    pub live: usize,
    /// Objects that wait to be reused, in the shared store or in any thread's cache.
    pub idle: usize,
}
