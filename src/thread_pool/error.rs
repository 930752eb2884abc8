//! What can go wrong in building a pool, in submitting a task and in running one.

use std::any::Any;
use std::error::Error;
use std::{fmt, io};

use super::builder::MAX_THREADS;
use super::unwind::Payload;

/// Why a pool could not be built or resized.
///
/// # Examples
/// ```
/// use latchless::thread_pool::{BuildError, ThreadPool};
///
/// std::assert_matches!(ThreadPool::builder().threads(0).build(), Err(BuildError::ZeroThreads));
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub enum BuildError {
    /// `threads` or `max_threads` was 0.
    ZeroThreads,
    /// A number of threads was above 32,768.
    TooManyThreads(usize),
    /// `max_threads` was less than `threads`.
    MaxBelowMin {
        /// The value of `threads`.
        threads: usize,
        /// The value of `max_threads`.
        max_threads: usize,
    },
    /// `queue_capacity` was 0, so that no task could ever be submitted.
    ZeroCapacity,
    /// The thread name holds a NUL byte.
    ThreadName(String),
    /// The ratio given to `for_io` was negative, infinite or not a number.
    WaitRatio(f64),
    /// The system refused to start a thread.
    Spawn(io::Error),
    /// `resize` was called after the pool was shut down.
    ShutDown,
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ZeroThreads => f.write_str("a thread pool needs at least one thread"),
            Self::TooManyThreads(count) => {
                write!(f, "{count} threads are more than a pool's limit of {MAX_THREADS}")
            }
            Self::MaxBelowMin { threads, max_threads } => {
                write!(f, "max_threads ({max_threads}) is less than threads ({threads})")
            }
            Self::ZeroCapacity => f.write_str("queue_capacity must be at least 1"),
            Self::ThreadName(name) => write!(f, "the thread name {name:?} holds a NUL byte"),
            Self::WaitRatio(ratio) => {
                write!(f, "the ratio of waiting to computing must be finite and >= 0, not {ratio}")
            }
            Self::Spawn(cause) => write!(f, "the system refused to start a thread: {cause}"),
            Self::ShutDown => f.write_str("the thread pool has been shut down"),
        }
    }
}

impl Error for BuildError {}

/// A closure that the pool did not accept, and why.
///
/// # Examples
/// ```
/// let pool = latchless::thread_pool::ThreadPool::new(1);
/// pool.shutdown();
/// let rejected = pool.execute(|| println!("run by the caller")).unwrap_err();
/// rejected.into_inner()();
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rejected<F> {
    /// The backlog was at `queue_capacity`. Only `try_execute` gives this.
    Full(F),
    /// The pool has been shut down.
    ShutDown(F),
}

impl<F> Rejected<F> {
    /// Gives the closure back.
    pub fn into_inner(self) -> F {
        let (Self::Full(task) | Self::ShutDown(task)) = self;
        task
    }

    /// Whether the backlog was full, so that a later attempt may succeed.
    pub fn is_full(&self) -> bool {
        matches!(self, Self::Full(_))
    }

    /// Whether the pool has been shut down.
    pub fn is_shut_down(&self) -> bool {
        matches!(self, Self::ShutDown(_))
    }
}

impl Rejected<()> {
    pub(super) fn with<F>(self, task: F) -> Rejected<F> {
        match self {
            Self::Full(()) => Rejected::Full(task),
            Self::ShutDown(()) => Rejected::ShutDown(task),
        }
    }
}

impl<F> fmt::Debug for Rejected<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if self.is_full() { "Full(..)" } else { "ShutDown(..)" })
    }
}

impl<F> fmt::Display for Rejected<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Full(_) => "the thread pool's backlog is full",
            Self::ShutDown(_) => "the thread pool has been shut down",
        })
    }
}

impl<F> Error for Rejected<F> {}

/// A caught panic. Unlike its payload it is `Sync`, and so can be part of an error.
///
/// # Examples
/// ```
/// use latchless::thread_pool::{TaskError, ThreadPool};
///
/// let outcome = ThreadPool::new(1).spawn(|| panic!("no input")).join();
/// let Err(TaskError::Panicked(panic)) = outcome else { unreachable!() };
/// assert_eq!(panic.message(), Some("no input"));
/// ```
pub struct Panic(Box<Caught>);

struct Caught {
    payload: Payload,
    message: Option<String>,
}

// SAFETY: the payload is reached only by value.
unsafe impl Sync for Panic {}

impl Panic {
    #[cold]
    pub(super) fn new(payload: Payload) -> Self {
        let literal = payload.downcast_ref::<&str>().map(|text| (*text).to_owned());
        let message = literal.or_else(|| payload.downcast_ref().cloned());
        Self(Box::new(Caught { payload, message }))
    }

    /// The panic's message, if its payload is a string.
    pub fn message(&self) -> Option<&str> {
        self.0.message.as_deref()
    }

    /// The payload, as [`std::panic::resume_unwind`] takes it.
    pub fn into_payload(self) -> Box<dyn Any + Send> {
        self.0.payload
    }
}

impl fmt::Debug for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.message() {
            Some(message) => write!(f, "{message:?}"),
            None => f.pad(".."),
        }
    }
}

impl fmt::Display for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.message().unwrap_or("(the payload is not a string)"))
    }
}

/// Why a task has no result.
///
/// # Examples
/// ```
/// let pool = latchless::thread_pool::ThreadPool::new(1);
/// let error = pool.spawn(|| std::panic::panic_any(7)).join().unwrap_err();
/// assert_eq!(error.into_panic().downcast_ref(), Some(&7));
/// ```
#[derive(Debug)]
pub enum TaskError {
    /// It panicked, or an earlier task of its `then` chain did.
    Panicked(Panic),
    /// It was cancelled before it started: by its handle, by its token or by `shutdown_now`.
    Cancelled,
    /// It was submitted after the pool had been shut down.
    Rejected,
}

impl TaskError {
    /// Whether this is [`Panicked`](Self::Panicked).
    pub fn is_panic(&self) -> bool {
        matches!(self, Self::Panicked(_))
    }

    /// Whether this is [`Cancelled`](Self::Cancelled).
    pub fn is_cancelled(&self) -> bool {
        matches!(self, Self::Cancelled)
    }

    /// Whether this is [`Rejected`](Self::Rejected).
    pub fn is_rejected(&self) -> bool {
        matches!(self, Self::Rejected)
    }

    /// The panic's payload.
    ///
    /// # Panics
    /// If the task did not panic. [`try_into_panic`](Self::try_into_panic) does not.
    #[track_caller]
    pub fn into_panic(self) -> Box<dyn Any + Send> {
        match self.try_into_panic() {
            Ok(payload) => payload,
            Err(other) => panic!("`into_panic` was called, but {other}"),
        }
    }

    /// The panic's payload.
    ///
    /// # Errors
    /// Gives the error back if the task did not panic.
    pub fn try_into_panic(self) -> Result<Box<dyn Any + Send>, Self> {
        match self {
            Self::Panicked(panic) => Ok(panic.into_payload()),
            other => Err(other),
        }
    }
}

impl fmt::Display for TaskError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Panicked(panic) => write!(f, "the task panicked: {panic}"),
            Self::Cancelled => f.pad("the task was cancelled before it started"),
            Self::Rejected => f.pad("the task was rejected: the thread pool has been shut down"),
        }
    }
}

impl Error for TaskError {}
