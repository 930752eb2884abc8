//! Starting and joining threads, and telling how much of its stack one has used.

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

/// An address near the top of the calling thread's stack.
///
/// AddressSanitizer moves locals off the stack, so where that runs this reads the register.
#[inline(always)]
pub(crate) fn stack_position() -> usize {
    let position;
    cfg_select! {
        all(any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)) => {
            // SAFETY: it only copies the stack pointer.
            unsafe {
                std::arch::asm!(
                    cfg_select! { target_arch = "x86_64" => "mov {}, rsp", _ => "mov {}, sp" },
                    out(reg) position,
                    options(nomem, nostack, preserves_flags),
                );
            }
        }
        _ => {
            let here = 0_u8;
            position = (&raw const here).addr();
        }
    }
    position
}
