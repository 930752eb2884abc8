//! The thread pool, through its public API.

#[path = "../common/mod.rs"]
mod common;

mod backlog;
mod forks;
mod graph;
mod handles;
mod memory;
mod priorities;
mod shutdown;
mod sizing;
mod stress;
mod support;

use std::cell::Cell;
use std::error::Error;
use std::fmt::Debug;
use std::rc::Rc;

use latchless::thread_pool::*;
use static_assertions::{assert_impl_all, assert_not_impl_any};

#[global_allocator]
static HEAP: common::heap::Counting = common::heap::Counting;

struct Opaque;

assert_impl_all!(ThreadPool: Send, Sync, Debug, Default);
assert_impl_all!(Builder: Send, Debug, Default);
assert_impl_all!(TaskHandle<Cell<Opaque>>: Send, Sync, Unpin, Debug, Future);
assert_impl_all!(CancelToken: Send, Sync, Clone, Debug, Default);
assert_impl_all!(Graph<'static>: Send, Debug, Default);
assert_impl_all!(Scope<'static>: Sync, Debug);
assert_impl_all!(BuildError: Error, Send, Sync);
assert_impl_all!(TaskError: Error, Send, Sync);
assert_impl_all!(GraphError: Error, Send, Sync);
assert_impl_all!(Rejected<Opaque>: Error, Send, Sync);
assert_not_impl_any!(Rejected<Rc<u8>>: Send, Sync);
