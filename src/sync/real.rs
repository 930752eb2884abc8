//! The facade over the standard library.

use std::mem::MaybeUninit;

/// An `Arc` whose count loom sees, for a value whose drop relies on the ordering that it gives.
pub(crate) use std::sync::Arc as CheckedArc;
pub(crate) use std::sync::atomic::{
    AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize, fence,
};

/// `std::cell::UnsafeCell` behind loom's closure interface.
#[repr(transparent)]
pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    #[inline(always)]
    pub(crate) const fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }

    #[inline(always)]
    pub(crate) fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    #[inline(always)]
    pub(crate) fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}

impl<T> UnsafeCell<MaybeUninit<T>> {
    /// Makes an empty cell in place, without passing a `T` over the stack.
    ///
    /// # Safety
    /// `place` is valid for writes.
    #[inline(always)]
    pub(crate) unsafe fn init_empty(_place: *mut Self) {}
}

/// Lets loom catch the use of a node that was freed or recycled. It has no size here.
pub(crate) struct Alive;

impl Alive {
    #[inline(always)]
    pub(crate) const fn new() -> Self {
        Self
    }

    /// Called by whoever uses the node.
    #[inline(always)]
    pub(crate) fn check(&self) {}

    /// Called by whoever frees or recycles the node.
    #[inline(always)]
    pub(crate) fn set(&self, _alive: bool) {}
}

/// Names a rare path, so that a model can assert that some schedule took it.
#[inline(always)]
pub(crate) fn reached(_path: &'static str) {}

/// Keeps off the memory bus for `spins` spin-loop hints. It waits for nobody.
#[inline]
pub(crate) fn pause(spins: u32) {
    for _ in 0..spins {
        std::hint::spin_loop();
    }
}

/// Marks, for loom, each turn of a loop that sleeps for a time and then looks again.
#[inline(always)]
pub(crate) fn between_polls() {}

/// Declares a function that is `const` except under loom, whose atomics cannot be.
macro_rules! const_fn {
    ($(#[$attr:meta])* $vis:vis fn $($rest:tt)*) => {
        $(#[$attr])* $vis const fn $($rest)*
    };
}

/// A `&'static` to a process-wide value, which loom makes afresh for each schedule.
macro_rules! global {
    ($type:ty = $init:expr) => {{
        static GLOBAL: $type = $init;
        &GLOBAL
    }};
}

/// Declares a thread-local with a constant initial value.
macro_rules! local {
    (static $name:ident: $type:ty = $init:expr;) => {
        std::thread_local!(static $name: $type = const { $init });
    };
}

pub(crate) use {const_fn, global, local};
