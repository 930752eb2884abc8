//! The facade over loom. `real.rs` documents each name.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::mem::MaybeUninit;
use std::ptr;
use std::rc::Rc;

use loom::thread::AccessError;

pub(crate) use loom::sync::Arc as CheckedArc;

pub(crate) struct UnsafeCell<T>(loom::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    #[track_caller]
    pub(crate) fn new(value: T) -> Self {
        Self(loom::cell::UnsafeCell::new(value))
    }

    #[track_caller]
    pub(crate) fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        self.0.with(read)
    }

    #[track_caller]
    pub(crate) fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        self.0.with_mut(write)
    }
}

impl<T> UnsafeCell<MaybeUninit<T>> {
    pub(crate) unsafe fn init_empty(place: *mut Self) {
        // SAFETY: the caller's promise.
        unsafe { place.write(Self::new(MaybeUninit::uninit())) }
    }
}

pub(crate) struct Alive(UnsafeCell<bool>);

// SAFETY: loom fails the model on any access that races.
unsafe impl Sync for Alive {}

impl Alive {
    #[track_caller]
    pub(crate) fn new() -> Self {
        Self(UnsafeCell::new(true))
    }

    #[track_caller]
    pub(crate) fn check(&self) {
        // SAFETY: loom runs one thread at a time.
        assert!(self.0.with(|alive| unsafe { *alive }), "use after free");
    }

    #[track_caller]
    pub(crate) fn set(&self, alive: bool) {
        // SAFETY: loom runs one thread at a time.
        self.0.with_mut(|flag| unsafe { *flag = alive });
    }
}

std::thread_local! {
    /// All threads of a model share one real thread, and so this set.
    static REACHED: RefCell<BTreeSet<&'static str>> = const { RefCell::new(BTreeSet::new()) };
}

pub(crate) fn reached(path: &'static str) {
    REACHED.with_borrow_mut(|paths| paths.insert(path));
}

/// The named paths that the calling test's models have taken since the last call.
pub fn take_reached() -> BTreeSet<&'static str> {
    REACHED.take()
}

/// Not a yield: loom would then run the other threads, and hide a call that waits for them.
pub(crate) fn pause(_spins: u32) {}

/// A timed sleep runs out at once here, so without a yield the loop would never let others run.
pub(crate) fn between_polls() {
    loom::thread::yield_now();
}

macro_rules! const_fn {
    ($($function:tt)*) => { $($function)* };
}

/// Leaked, because loom drops its statics before the thread-locals that refer to them.
macro_rules! global {
    ($type:ty = $init:expr) => {{
        loom::lazy_static! {
            static ref GLOBAL: &'static $type = Box::leak(Box::new($init));
        }
        *GLOBAL
    }};
}

/// A thread-local. loom destroys its own in hash order, which differs between two runs of one
/// schedule, so all of ours live in a single one of loom's and end in the order they began.
pub(crate) struct Local<T>(pub(crate) fn() -> T);

loom::thread_local!(static LOCALS: Locals = Locals::default());

#[derive(Default)]
struct Locals(RefCell<Vec<(usize, Rc<dyn Any>)>>);

impl Drop for Locals {
    /// A failed model's are dropped outside it, where their use of loom would abort the process.
    fn drop(&mut self) {
        if std::thread::panicking() {
            std::mem::forget(self.0.take());
        }
    }
}

impl<T: 'static> Local<T> {
    pub(crate) fn try_with<R>(&'static self, f: impl FnOnce(&T) -> R) -> Result<R, AccessError> {
        let key = ptr::from_ref(self).addr();
        LOCALS.try_with(|Locals(locals)| {
            let found = locals.borrow().iter().find(|local| local.0 == key).cloned();
            let (_, value) = found.unwrap_or_else(|| {
                let local = (key, Rc::new(self.0()) as Rc<dyn Any>);
                locals.borrow_mut().push(local.clone());
                local
            });
            f(value.downcast_ref().expect("a key has one type"))
        })
    }
}

macro_rules! local {
    (static $name:ident: $type:ty = $init:expr;) => {
        static $name: $crate::sync::Local<$type> = $crate::sync::Local(|| $init);
    };
}

pub(crate) use {const_fn, global, local};
