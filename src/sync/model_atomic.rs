//! loom's atomics, with two changes to what it explores and none to what they order.
//!
//! **Shadows.** loom remembers only the last access to an atomic, so when two threads each load
//! and then store it, it can skip legal schedules. A relaxed store to a shadow before every load
//! makes loads conflict with each other, as all other accesses already do.
//!
//! **A bound on stale loads.** Each load that could see an old value doubles the schedules, and a
//! queue call makes dozens. A long model may cap how many do so in one schedule, just as loom caps
//! preemptions. There is no cap unless it asks.
//!
//! `scripts/weaken` can also have one ordering relaxed, to show that a model needs it.

use std::cell::Cell;
use std::panic::Location;
use std::sync::atomic as plain;

use loom::sync::atomic as inner;

use super::Ordering::{self, Acquire, Relaxed};

std::thread_local! {
    /// All threads of a model share one real thread, and so this count.
    static STALE_LOADS: Cell<usize> = const { Cell::new(usize::MAX) };
    static WEAKEN: Cell<Option<Choice>> = const { Cell::new(None) };
}

/// Is asked about each ordering: the call that it is in, and 1 if it is a CAS's second, or else 0.
type Choice = fn(&'static Location<'static>, u32) -> bool;

/// Relaxes the orderings that `chosen` picks, in the calling test's models.
pub fn weaken_if(chosen: Choice) {
    WEAKEN.set(Some(chosen));
}

#[track_caller]
fn effective(order: Ordering, argument: u32) -> Ordering {
    match WEAKEN.get() {
        Some(chosen) if order != Relaxed && chosen(Location::caller(), argument) => Relaxed,
        _ => order,
    }
}

#[track_caller]
pub(crate) fn fence(order: Ordering) {
    if effective(order, 0) != Relaxed {
        inner::fence(order);
    }
}

/// Lets `count` more loads of the running schedule see a value that is not the newest.
pub fn allow_stale_loads(count: usize) {
    STALE_LOADS.set(count);
}

/// `$unlike` maps a value to one that the atomic does not hold.
macro_rules! modelled {
    ($name:ident $(<$param:ident>)?, $value:ty, $unlike:expr $(, $rmw:ident)*) => {
        pub(crate) struct $name $(<$param>)? {
            value: inner::$name $(<$param>)?,
            shadow: inner::AtomicBool,
            /// The value last written, where loom cannot see it.
            newest: plain::$name $(<$param>)?,
        }

        #[allow(dead_code, reason = "every atomic gets every operation")]
        impl $(<$param>)? $name $(<$param>)? {
            #[track_caller]
            pub(crate) fn new(value: $value) -> Self {
                Self {
                    value: inner::$name::new(value),
                    shadow: inner::AtomicBool::new(false),
                    newest: plain::$name::new(value),
                }
            }

            #[track_caller]
            pub(crate) fn load(&self, order: Ordering) -> $value {
                let order = effective(order, 0);
                if STALE_LOADS.get() == 0 {
                    // A CAS that fails is a load of the newest value.
                    let unlike = $unlike(self.newest.load(Relaxed));
                    let order = if order == Relaxed { Relaxed } else { Acquire };
                    let (Ok(value) | Err(value)) =
                        self.value.compare_exchange(unlike, unlike, order, order);
                    return value;
                }
                self.shadow.store(false, Relaxed);
                let value = self.value.load(order);
                if value != self.newest.load(Relaxed) {
                    STALE_LOADS.set(STALE_LOADS.get().saturating_sub(1));
                }
                value
            }

            #[track_caller]
            pub(crate) fn store(&self, value: $value, order: Ordering) {
                self.value.store(value, effective(order, 0));
                self.newest.store(value, Relaxed);
            }

            #[track_caller]
            pub(crate) fn compare_exchange(
                &self,
                current: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                let (success, failure) = (effective(success, 0), effective(failure, 1));
                let result = self.value.compare_exchange(current, new, success, failure);
                result.inspect(|_| self.newest.store(new, Relaxed))
            }

            #[track_caller]
            pub(crate) fn compare_exchange_weak(
                &self,
                current: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                self.compare_exchange(current, new, success, failure)
            }

            $(
                #[track_caller]
                pub(crate) fn $rmw(&self, value: $value, order: Ordering) -> $value {
                    let old = self.value.$rmw(value, effective(order, 0));
                    self.newest.store(old, Relaxed);
                    self.newest.$rmw(value, Relaxed);
                    old
                }
            )*
        }
    };
}

modelled!(AtomicBool, bool, |flag: bool| !flag, swap);
modelled!(AtomicPtr<T>, *mut T, |_| std::ptr::without_provenance_mut(usize::MAX), swap);
modelled!(AtomicU32, u32, |n: u32| !n, swap, fetch_add, fetch_sub, fetch_or, fetch_and);
modelled!(AtomicU64, u64, |n: u64| !n, swap, fetch_add, fetch_sub, fetch_or, fetch_and);
modelled!(AtomicUsize, usize, |n: usize| !n, swap, fetch_add, fetch_sub, fetch_or, fetch_and);
