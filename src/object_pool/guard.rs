//! The guards that own an object while it is out.

use std::fmt;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr;

use super::store::Store;
use super::{Apart, ObjectPool};

/// An object on loan from an [`ObjectPool`]. Dropping it, on any thread, returns the object.
///
/// It is two words, whatever `T` is: the object stays at one address.
///
/// # Examples
/// ```
/// use latchless::object_pool::ObjectPool;
///
/// let pool = ObjectPool::new(String::new);
/// let mut line = pool.get();
/// line.push_str("hello");
/// std::thread::scope(|scope| {
///     scope.spawn(move || assert_eq!(*line, "hello"));
/// });
/// assert_eq!(pool.stats().live, 0);
/// ```
///
/// It cannot outlive the handle that it came from. [`OwnedPooled`] can.
/// ```compile_fail,E0597
/// let _line;
/// let pool = latchless::object_pool::ObjectPool::new(String::new);
/// _line = pool.get();
/// ```
///
/// Threads may share it only if they may share a `T`.
/// ```compile_fail,E0277
/// let pool = latchless::object_pool::ObjectPool::new(|| std::cell::Cell::new(0u8));
/// let cell = pool.get();
/// std::thread::scope(|scope| drop(scope.spawn(|| cell.set(1))));
/// ```
#[must_use = "dropping the guard returns the object at once"]
pub struct Pooled<'a, T> {
    object: ManuallyDrop<Box<Apart<T>>>,
    store: &'a Store<Apart<T>>,
}

// SAFETY: `&self` gives only `&T`.
unsafe impl<T: Sync> Sync for Pooled<'_, T> {}
impl<T: UnwindSafe> UnwindSafe for Pooled<'_, T> {}
impl<T: RefUnwindSafe> RefUnwindSafe for Pooled<'_, T> {}

impl<'a, T> Pooled<'a, T> {
    #[inline(always)]
    pub(super) fn new(object: Box<Apart<T>>, store: &'a Store<Apart<T>>) -> Self {
        Self { object: ManuallyDrop::new(object), store }
    }

    /// Takes the object for good, without `reset`, and frees its place under `max_live`.
    ///
    /// # Examples
    /// ```
    /// use latchless::object_pool::{ObjectPool, Pooled};
    ///
    /// let pool = ObjectPool::builder(|| vec![1, 2]).max_live(1).build();
    /// let kept: Vec<i32> = Pooled::detach(pool.get());
    /// assert_eq!(kept, *pool.get());
    /// ```
    pub fn detach(this: Self) -> T {
        let mut this = ManuallyDrop::new(this);
        // SAFETY: the guard is forgotten.
        let object = unsafe { ManuallyDrop::take(&mut this.object) };
        this.store.write_off();
        object.0
    }
}

impl<T> Drop for Pooled<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this is the guard's last use.
        self.store.give_back(unsafe { ManuallyDrop::take(&mut self.object) });
    }
}

/// As [`Pooled`], but it keeps the pool alive instead of borrowing it, at the price of an `Arc`.
///
/// # Examples
/// ```
/// use latchless::object_pool::ObjectPool;
///
/// let mut line = ObjectPool::new(String::new).get_owned();
/// std::thread::spawn(move || line.push_str("hello")).join().unwrap();
/// ```
#[must_use = "dropping the guard returns the object at once"]
pub struct OwnedPooled<T> {
    object: ManuallyDrop<Box<Apart<T>>>,
    pool: ObjectPool<T>,
}

// SAFETY: `&self` gives only `&T`.
unsafe impl<T: Sync> Sync for OwnedPooled<T> {}

impl<T> OwnedPooled<T> {
    #[inline(always)]
    pub(super) fn new(object: Box<Apart<T>>, pool: &ObjectPool<T>) -> Self {
        Self { object: ManuallyDrop::new(object), pool: pool.clone() }
    }

    /// As [`Pooled::detach`].
    pub fn detach(this: Self) -> T {
        let mut this = ManuallyDrop::new(this);
        // SAFETY: the guard is forgotten, so each field is moved out once.
        let (object, pool) =
            unsafe { (ManuallyDrop::take(&mut this.object), ptr::read(&this.pool)) };
        Pooled::detach(Pooled::new(object, &pool.store))
    }
}

impl<T> Drop for OwnedPooled<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this is the guard's last use.
        self.pool.store.give_back(unsafe { ManuallyDrop::take(&mut self.object) });
    }
}

macro_rules! stands_for_its_object {
    ($name:ident $(<$life:lifetime>)?) => {
        impl<T> Deref for $name<$($life,)? T> {
            type Target = T;

            #[inline(always)]
            fn deref(&self) -> &T {
                &self.object.0
            }
        }

        impl<T> DerefMut for $name<$($life,)? T> {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut T {
                &mut self.object.0
            }
        }

        /// Shows the object's type and not its value, so that `T` need not be `Debug`.
        impl<T> fmt::Debug for $name<$($life,)? T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}<{}>", stringify!($name), std::any::type_name::<T>())
            }
        }
    };
}

stands_for_its_object!(Pooled<'_>);
stands_for_its_object!(OwnedPooled);
