//! `mem::forget` on a structure, a handle, a guard or a future only leaks.
//!
//! Forgetting a value ends its borrows, so what it held must never be dropped afterwards, not even
//! by a thread's cache or a collector. Its place may also go to a new structure with no drop between.
//!
//! Every test has "forgotten" in its name, by which the leak checker leaves it out.

#[path = "../common/mod.rs"]
mod common;

mod channel;
mod deque;
mod object_pool;
mod queues;
mod thread_pool;

use std::mem;

use common::ledger::Ledger;

/// Ends a test that has leaked exactly `items` items.
#[track_caller]
fn assert_leaked(ledger: Ledger, items: usize) {
    assert_eq!(ledger.live(), items);
    mem::forget(ledger);
}
