//! Auto traits, trait impls and sizes. These are checked as the test compiles.

#![allow(dead_code, reason = "no value of these types is made")]

use std::cell::Cell;
use std::error::Error;
use std::fmt::Debug;
use std::marker::PhantomPinned;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::rc::Rc;
use std::sync::MutexGuard;

use latchless::CapacityError;
use latchless::queue::spsc::{Consumer, Producer};
use latchless::queue::{ArrayQueue, MsQueue, SegQueue};
use latchless::reclaim::{Epoch, Hazard, Tagged};
use static_assertions::{assert_impl_all, assert_not_impl_any, assert_type_eq_all, const_assert};

/// `Send` and nothing else.
struct OnlySend(Cell<&'static mut u8>, PhantomPinned);
type OnlySync = MutexGuard<'static, u8>;

type MsHazard<T> = MsQueue<T, Hazard>;
type MsTagged<T> = MsQueue<T, Tagged>;

macro_rules! shared_queues {
    ($($queue:ident)*) => {$(
        assert_impl_all!($queue<OnlySend>: Send, Sync, Debug, IntoIterator, UnwindSafe, RefUnwindSafe);
        assert_not_impl_any!($queue<Rc<u8>>: Send, Sync);
        assert_not_impl_any!($queue<OnlySync>: Send, Sync);
        assert_impl_all!(<$queue<OnlySend> as IntoIterator>::IntoIter: Send);
        assert_impl_all!(<$queue<u8> as IntoIterator>::IntoIter: Send, Sync, Debug);
        assert_not_impl_any!(<$queue<Rc<u8>> as IntoIterator>::IntoIter: Send, Sync);

        // The handle holds no item, and is a few cache lines at most.
        const_assert!(size_of::<$queue<[u8; 4096]>>() == size_of::<$queue<()>>());
        const_assert!(size_of::<$queue<u64>>() <= 1024);
    )*};
}
shared_queues!(SegQueue ArrayQueue MsQueue MsHazard MsTagged);

macro_rules! unbounded_queues {
    ($($queue:ident)*) => {$(
        assert_impl_all!($queue<OnlySend>: Default, Extend<OnlySend>, FromIterator<OnlySend>);
    )*};
}
unbounded_queues!(SegQueue MsQueue MsHazard MsTagged);

macro_rules! ring_ends {
    ($($end:ident)*) => {$(
        assert_impl_all!($end<OnlySend>: Send, Debug);
        assert_not_impl_any!($end<Rc<u8>>: Send, Sync);
        assert_not_impl_any!($end<OnlySync>: Send);
        assert_not_impl_any!($end<u8>: Clone);
        const_assert!(size_of::<$end<[u8; 4096]>>() <= 128);
    )*};
}
ring_ends!(Producer Consumer);

// As crossbeam's are, whose items are behind a pointer.
assert_impl_all!(SegQueue<OnlySend>: Unpin);
assert_impl_all!(ArrayQueue<OnlySend>: Unpin);

assert_impl_all!(CapacityError: Error, Send, Sync, Copy, Eq);
assert_type_eq_all!(MsQueue<u8>, MsQueue<u8, Epoch>);
assert_type_eq_all!(latchless::SegQueue<u8>, SegQueue<u8>);
assert_type_eq_all!(latchless::ArrayQueue<u8>, ArrayQueue<u8>);
