//! A pool's settings, and their checks.

use std::any::Any;
use std::fmt;
use std::time::Duration;

use super::error::BuildError;
use super::pool::ThreadPool;
use super::unwind::Payload;
use crate::sync::thread::cores;

/// The limit on each of `threads`, `max_threads` and `max_spare_threads`.
pub(super) const MAX_THREADS: usize = 1 << 15;

type Hook<T> = Option<Box<dyn Fn(T) + Send + Sync>>;

pub(super) struct Settings {
    /// `None` for a pool that does not grow.
    pub(super) max_threads: Option<usize>,
    pub(super) max_spare_threads: usize,
    pub(super) idle_timeout: Duration,
    pub(super) growth_pause: Duration,
    pub(super) queue_capacity: Option<usize>,
    pub(super) aging: Duration,
    pub(super) thread_name: String,
    pub(super) stack_size: Option<usize>,
    pub(super) on_start: Hook<usize>,
    pub(super) on_stop: Hook<usize>,
    pub(super) on_panic: Hook<Payload>,
}

/// Sets up a [`ThreadPool`]. [`ThreadPool::builder`] makes one.
///
/// # Examples
/// ```
/// use latchless::thread_pool::ThreadPool;
/// use std::time::Duration;
///
/// let pool = ThreadPool::builder()
///     .threads(2)
///     .max_threads(8)
///     .idle_timeout(Duration::from_secs(30))
///     .queue_capacity(10_000)
///     .thread_name("io")
///     .on_panic(|_payload| eprintln!("a task failed"))
///     .build()?;
/// let name = pool.install(|| std::thread::current().name().map(str::to_owned));
/// assert!(name.unwrap().starts_with("io-"));
/// # Ok::<(), latchless::thread_pool::BuildError>(())
/// ```
#[must_use = "no thread starts until `build`"]
pub struct Builder {
    threads: Option<usize>,
    /// One that `for_io` could not use.
    bad_ratio: Option<f64>,
    settings: Settings,
}

impl Builder {
    /// The defaults: one thread a core, no growth, and no limit on the backlog.
    pub fn new() -> Self {
        let settings = Settings {
            max_threads: None,
            max_spare_threads: 256,
            idle_timeout: Duration::from_secs(10),
            growth_pause: Duration::from_millis(5),
            queue_capacity: None,
            aging: Duration::from_secs(1),
            thread_name: "latchless".to_owned(),
            stack_size: None,
            on_start: None,
            on_stop: None,
            on_panic: None,
        };
        Self { threads: None, bad_ratio: None, settings }
    }

    /// The number of workers that the pool starts with and never goes below. The default is one a
    /// core, or `max_threads` if that is less.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Lets the pool grow to this many workers, by one for each `growth_pause` in which tasks wait
    /// and every worker is busy or blocked. Such a pool has one more thread, to watch for that.
    pub fn max_threads(mut self, max_threads: usize) -> Self {
        self.settings.max_threads = Some(max_threads);
        self
    }

    /// Sizes the pool for tasks that wait `wait_ratio` times as long as they compute. It starts with
    /// one thread a core, and may grow to `cores * (1 + wait_ratio)`.
    ///
    /// # Examples
    /// ```
    /// // Each task waits 45 ms for a reply, and computes for 5 ms.
    /// let pool = latchless::thread_pool::ThreadPool::builder().for_io(45.0 / 5.0).build()?;
    /// # Ok::<(), latchless::thread_pool::BuildError>(())
    /// ```
    pub fn for_io(mut self, wait_ratio: f64) -> Self {
        self.bad_ratio = Some(wait_ratio).filter(|ratio| !(ratio.is_finite() && *ratio >= 0.0));
        let cores = cores();
        self.threads(cores).max_threads((cores as f64 * (1.0 + wait_ratio)).ceil() as usize)
    }

    /// The time between two steps of growth. The default is 5 ms.
    pub fn growth_pause(mut self, pause: Duration) -> Self {
        self.settings.growth_pause = pause;
        self
    }

    /// How long a worker beyond `threads` may be idle before it retires. The default is 10 s.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.settings.idle_timeout = timeout;
        self
    }

    /// How many waiting workers may have a spare thread in their place at once. The default is 256.
    ///
    /// Spare threads come on top of `threads` and `max_threads`. With 0 the pool never exceeds those.
    /// See [`blocking`](super::blocking).
    pub fn max_spare_threads(mut self, max_spare_threads: usize) -> Self {
        self.settings.max_spare_threads = max_spare_threads;
        self
    }

    /// How many tasks may be queued before outside threads are held back. The default is no limit.
    ///
    /// A worker's own submissions never wait, and count only if their priority is not normal. A
    /// cancelled task keeps its place until a worker reaches it.
    pub fn queue_capacity(mut self, capacity: usize) -> Self {
        self.settings.queue_capacity = Some(capacity);
        self
    }

    /// How long tasks may be passed over for higher ones. The default is 1 s, and [`Duration::MAX`]
    /// makes priorities strict.
    ///
    /// After that time they get one start in three, until as many have run as were waiting.
    pub fn aging(mut self, aging: Duration) -> Self {
        self.settings.aging = aging;
        self
    }

    /// Names the workers `name-0`, `name-1` and so on. The default is `latchless`.
    pub fn thread_name(mut self, name: impl Into<String>) -> Self {
        self.settings.thread_name = name.into();
        self
    }

    /// The size of each thread's stack in bytes. The default is the standard library's.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.settings.stack_size = Some(bytes);
        self
    }

    /// Runs on each worker, with its index, before its first task.
    pub fn on_start(mut self, hook: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.settings.on_start = Some(Box::new(hook));
        self
    }

    /// Runs on each worker, with its index, after its last task.
    pub fn on_stop(mut self, hook: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.settings.on_stop = Some(Box::new(hook));
        self
    }

    /// Gets each panic that reaches no handle: of an `execute`, of a task whose handle is dropped,
    /// and of the two hooks above. It may run on any thread. Without it the payload is dropped.
    pub fn on_panic(mut self, hook: impl Fn(Box<dyn Any + Send>) + Send + Sync + 'static) -> Self {
        self.settings.on_panic = Some(Box::new(hook));
        self
    }

    /// Starts the pool.
    ///
    /// # Errors
    /// If a setting is out of range, or the system refuses a thread. No thread is left behind.
    pub fn build(self) -> Result<ThreadPool, BuildError> {
        let Self { threads, bad_ratio, mut settings } = self;
        if let Some(ratio) = bad_ratio {
            return Err(BuildError::WaitRatio(ratio));
        }
        let threads = threads.unwrap_or_else(|| cores().min(settings.max_threads.unwrap_or(!0)));
        check_size(threads)?;
        let max_threads = settings.max_threads.unwrap_or(threads);
        if max_threads < threads {
            return Err(BuildError::MaxBelowMin { threads, max_threads });
        }
        check_size(max_threads.max(settings.max_spare_threads))?;
        if settings.queue_capacity == Some(0) {
            return Err(BuildError::ZeroCapacity);
        }
        if settings.thread_name.contains('\0') {
            return Err(BuildError::ThreadName(settings.thread_name));
        }
        settings.max_threads = settings.max_threads.filter(|&most| most > threads);
        ThreadPool::start(threads, settings)
    }
}

pub(super) fn check_size(threads: usize) -> Result<(), BuildError> {
    match threads {
        0 => Err(BuildError::ZeroThreads),
        1..=MAX_THREADS => Ok(()),
        _ => Err(BuildError::TooManyThreads(threads)),
    }
}

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("threads", &self.threads)
            .field("max_threads", &self.settings.max_threads)
            .field("queue_capacity", &self.settings.queue_capacity)
            .field("thread_name", &self.settings.thread_name)
            .finish_non_exhaustive()
    }
}
