//! Putting a thread to sleep, and the clock that limits it.

use std::cell::OnceCell;
use std::task::{Wake, Waker};
use std::time::{Duration, Instant};

use super::Ordering::{Acquire, Relaxed, Release};
use super::{Arc, AtomicU32, local};

/// When to stop waiting.
#[derive(Clone, Copy, Debug)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    /// Wait for as long as it takes.
    pub const NEVER: Self = Self(None);

    /// Stop at `instant`.
    pub fn at(instant: Instant) -> Self {
        Self(Some(instant))
    }

    /// Stop after `timeout`, or never if the clock cannot count that far.
    pub fn after(timeout: Duration) -> Self {
        Self(Instant::now().checked_add(timeout))
    }

    /// Under loom time passes only inside [`Parker::park`], so that schedules repeat.
    pub fn has_passed(self) -> bool {
        !cfg!(loom) && self.remaining() == Some(Duration::ZERO)
    }

    fn remaining(self) -> Option<Duration> {
        self.0.map(|instant| instant.saturating_duration_since(Instant::now()))
    }
}

/// Set by `unpark`, and cleared by the `park` that it ends.
const TOKEN: u32 = 1;
/// Set and cleared by the sleeper alone. So while one thread is stopped half-way through `unpark`,
/// the next still sees that the sleeper needs waking, which `Thread::unpark` does not.
const ASLEEP: u32 = 2;

/// One thread's bed. Its [`Waker`] ends the current `park`, or else the next.
pub struct Parker {
    state: AtomicU32,
    futex: futex::Futex,
}

local!(
    static PARKER: OnceCell<Arc<Parker>> = OnceCell::new();
);

impl Parker {
    /// Runs `f` with the calling thread's parker, or with a fresh one if the thread is ending.
    pub fn with<R>(f: impl FnOnce(&Self, &Waker) -> R) -> R {
        let new = || Arc::new(Self { state: AtomicU32::new(0), futex: futex::Futex::new() });
        let kept = PARKER.try_with(|kept| match kept.get() {
            Some(parker) => Arc::clone(parker),
            None => {
                // An allocator that waits on this crate may fill the cell first.
                let parker = new();
                Arc::clone(kept.get_or_init(|| parker))
            }
        });
        let parker = kept.unwrap_or_else(|_| new());
        f(&parker, &Waker::from(Arc::clone(&parker)))
    }

    /// Sleeps until woken, or returns false at the deadline. It may return true for no reason.
    pub fn park(&self, deadline: Deadline) -> bool {
        let in_time = self.state.fetch_or(ASLEEP, Relaxed) & TOKEN != 0
            || self.futex.wait(&self.state, ASLEEP, deadline);
        // ORDER(token): Acquire, from the Release in `wake_by_ref`; carries the reason to wake.
        self.state.swap(0, Acquire) & TOKEN != 0 || in_time
    }
}

impl Wake for Parker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        // ORDER(token): Release, to the Acquire in `park`.
        if self.state.fetch_or(TOKEN, Release) & ASLEEP != 0 {
            self.futex.wake(&self.state);
        }
    }
}

#[cfg(all(
    not(loom),
    all(target_os = "linux", any(target_pointer_width = "64", target_arch = "x86"))
))]
mod futex {
    use super::{AtomicU32, Deadline, Duration};

    /// The kernel's own futex.
    pub(super) struct Futex;

    impl Futex {
        /// Longer sleeps go in pieces, so that the seconds fit a 32-bit `timespec`.
        const LONGEST: Duration = Duration::from_secs(1 << 30);

        pub(super) fn new() -> Self {
            Self
        }

        /// Sleeps if `word` still holds `expected`. False means that the deadline has passed.
        pub(super) fn wait(&self, word: &AtomicU32, expected: u32, deadline: Deadline) -> bool {
            let timeout = match deadline.remaining() {
                Some(Duration::ZERO) => return false,
                left => left.map(|left| left.min(Self::LONGEST)),
            };
            // This call takes two longs, whatever width the C library gives its own `timespec`.
            let timeout = timeout.map(|left| [left.as_secs() as _, left.subsec_nanos() as _]);
            Self::call(word, libc::FUTEX_WAIT, expected, timeout.as_ref());
            true
        }

        pub(super) fn wake(&self, word: &AtomicU32) {
            Self::call(word, libc::FUTEX_WAKE, 1, None);
        }

        fn call(
            word: &AtomicU32,
            op: libc::c_int,
            value: u32,
            timeout: Option<&[libc::c_long; 2]>,
        ) {
            let (op, timeout) =
                (op | libc::FUTEX_PRIVATE_FLAG, timeout.map_or(std::ptr::null(), |t| t));
            // SAFETY: both pointers outlive the call, and the kernel writes through neither. Each
            // failure (interrupted, timed out, value changed) is an early return, which is allowed.
            unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), op, value, timeout) };
        }
    }
}

#[cfg(not(any(
    loom,
    all(target_os = "linux", any(target_pointer_width = "64", target_arch = "x86"))
)))]
mod futex {
    use super::{AtomicU32, Deadline, Duration};

    /// The standard library's parking, whose own token stands in for the comparison.
    pub(super) struct Futex(std::thread::Thread);

    impl Futex {
        pub(super) fn new() -> Self {
            Self(std::thread::current())
        }

        pub(super) fn wait(&self, _word: &AtomicU32, _expected: u32, deadline: Deadline) -> bool {
            match deadline.remaining() {
                Some(Duration::ZERO) => return false,
                Some(left) => std::thread::park_timeout(left),
                None => std::thread::park(),
            }
            true
        }

        pub(super) fn wake(&self, _word: &AtomicU32) {
            self.0.unpark();
        }
    }
}

#[cfg(loom)]
mod futex {
    use super::{AtomicU32, Deadline, Relaxed};

    /// A futex as the kernel builds it. A timed wait runs out at once, so the schedule decides whether
    /// a wake-up comes before or after.
    pub(super) struct Futex(loom::sync::Mutex<()>, loom::sync::Condvar);

    impl Futex {
        pub(super) fn new() -> Self {
            Self(loom::sync::Mutex::new(()), loom::sync::Condvar::new())
        }

        pub(super) fn wait(&self, word: &AtomicU32, expected: u32, deadline: Deadline) -> bool {
            if deadline.0.is_some() {
                crate::sync::reached("timed out");
                return false;
            }
            let queue = self.0.lock().unwrap();
            if word.load(Relaxed) == expected {
                crate::sync::reached("slept");
                drop(self.1.wait(queue));
            }
            true
        }

        pub(super) fn wake(&self, _word: &AtomicU32) {
            let _queue = self.0.lock().unwrap();
            self.1.notify_one();
        }
    }
}
