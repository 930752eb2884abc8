//! Keeping the panics of users' code out of the scheduler's own steps.

use std::any::Any;
use std::mem::{self, DropGuard};
use std::panic::{self, AssertUnwindSafe};
use std::process;

pub(super) type Payload = Box<dyn Any + Send>;

/// Runs `f`, and returns its panic as a value.
#[inline(always)]
pub(super) fn catch<R>(f: impl FnOnce() -> R) -> Result<R, Payload> {
    panic::catch_unwind(AssertUnwindSafe(f))
}

/// Runs `f`, whose panic has nowhere to go. The panic hook has already printed it.
#[cold]
pub(super) fn quietly(f: impl FnOnce()) {
    // A payload's drop may panic too. That one's payload is leaked, so that this ends.
    if let Err(payload) = catch(f) {
        catch(|| drop(payload)).unwrap_or_else(mem::forget);
    }
}

/// Runs `f` while other threads borrow from the caller's stack. `f` catches the panics of users'
/// code, so one that gets this far is a fault in the pool, and unwinding would be unsound.
#[inline(always)]
pub(super) fn while_lending<R>(f: impl FnOnce() -> R) -> R {
    let abort = DropGuard::new((), |()| process::abort());
    let result = f();
    DropGuard::dismiss(abort);
    result
}
