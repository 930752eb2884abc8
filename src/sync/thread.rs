//! Starting and joining threads.

use std::io;

#[cfg(loom)]
use loom::thread as inner;
#[cfg(not(loom))]
use std::thread as inner;

pub(crate) type JoinHandle = inner::JoinHandle<()>;

/// Starts a thread. `name` must hold no NUL byte.
pub(crate) fn spawn(
    name: String,
    stack_size: Option<usize>,
    body: impl FnOnce() + Send + 'static,
) -> io::Result<JoinHandle> {
    let builder = inner::Builder::new().name(name);
    match stack_size {
        Some(size) => builder.stack_size(size).spawn(body),
        None => builder.spawn(body),
    }
}

/// How many threads the process can run at once, or 1 if the system does not say.
pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
