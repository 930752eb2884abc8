//! The pool's public face.

use std::panic::{RefUnwindSafe, UnwindSafe, resume_unwind};
use std::{fmt, mem};

use super::builder::{Builder, Settings, check_size};
use super::error::{BuildError, Rejected, TaskError};
use super::handle::TaskHandle;
use super::ledger::Metrics;
use super::options::TaskBuilder;
use super::scope::{Scope, scope};
use super::shared::{Anchors, Pool};
use super::site::Site;
use super::unwind::while_lending;

/// Worker threads that run closures. Share it by reference, or in an `Arc`.
///
/// Dropping it is [`shutdown`](Self::shutdown): every task that was accepted runs first.
///
/// # Examples
/// ```
/// use latchless::thread_pool::ThreadPool;
/// use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
///
/// static SUM: AtomicU32 = AtomicU32::new(0);
///
/// let pool = ThreadPool::new(4);
/// for n in 1..=100 {
///     pool.execute(move || _ = SUM.fetch_add(n, Relaxed)).unwrap();
/// }
/// drop(pool);
/// assert_eq!(SUM.load(Relaxed), 5050);
/// ```
pub struct ThreadPool {
    pub(super) pool: Pool,
    pub(super) anchors: Anchors,
}

// No code of the user's runs part-way through a change.
impl UnwindSafe for ThreadPool {}
impl RefUnwindSafe for ThreadPool {}

impl ThreadPool {
    /// Starts a pool of `threads` workers.
    ///
    /// # Panics
    /// If `threads` is 0 or above 32,768, or the system refuses a thread. [`Builder::build`] does
    /// not panic.
    #[track_caller]
    pub fn new(threads: usize) -> Self {
        Self::built(Builder::new().threads(threads))
    }

    #[track_caller]
    fn built(builder: Builder) -> Self {
        match builder.build() {
            Ok(pool) => pool,
            Err(error) => panic!("{error}"),
        }
    }

    /// Begins to set up a pool. [`Builder`] has an example.
    pub fn builder() -> Builder {
        Builder::new()
    }

    pub(super) fn start(threads: usize, settings: Settings) -> Result<Self, BuildError> {
        let pool = Pool::new(settings);
        // On an error, its drop joins the threads that did start.
        let this = Self { anchors: Anchors::new(&pool), pool };
        this.pool.resize(threads)?;
        if this.pool.settings.max_threads.is_some() {
            this.pool.start_grower().map_err(BuildError::Spawn)?;
        }
        Ok(this)
    }

    /// Queues `task`. Its panic goes to [`on_panic`](Builder::on_panic).
    ///
    /// An outside thread waits while the backlog is at [`queue_capacity`](Builder::queue_capacity).
    /// A closure of up to three words is queued without an allocation.
    ///
    /// # Errors
    /// Hands `task` back if the pool has been shut down.
    ///
    /// # Examples
    /// ```
    /// let pool = latchless::thread_pool::ThreadPool::new(1);
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// pool.execute(move || sender.send("done").unwrap()).unwrap();
    /// assert_eq!(receiver.recv(), Ok("done"));
    /// ```
    #[inline]
    pub fn execute<F: FnOnce() + Send + 'static>(&self, task: F) -> Result<(), Rejected<F>> {
        self.task().execute(task)
    }

    /// As [`execute`](Self::execute), but it never waits.
    ///
    /// # Errors
    /// Hands `task` back if the backlog is full or the pool has been shut down.
    ///
    /// # Examples
    /// ```
    /// let pool = latchless::thread_pool::ThreadPool::builder().queue_capacity(64).build()?;
    /// if let Err(rejected) = pool.try_execute(|| println!("somewhere")) {
    ///     // Overloaded: do the work here, which also slows this thread down.
    ///     rejected.into_inner()();
    /// }
    /// # Ok::<(), latchless::thread_pool::BuildError>(())
    /// ```
    #[inline]
    pub fn try_execute<F: FnOnce() + Send + 'static>(&self, task: F) -> Result<(), Rejected<F>> {
        self.task().try_execute(task)
    }

    /// Queues `task`, and returns a handle to its result. It waits for room as `execute` does.
    ///
    /// After shutdown the task is dropped, and its result is [`TaskError::Rejected`].
    ///
    /// # Examples
    /// ```
    /// let pool = latchless::thread_pool::ThreadPool::new(1);
    /// assert_eq!(pool.spawn(|| 2 + 2).join().unwrap(), 4);
    /// ```
    #[inline]
    pub fn spawn<F, T>(&self, task: F) -> TaskHandle<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.task().spawn(task)
    }

    /// Begins a task with a priority or a token. [`TaskBuilder`] has an example.
    #[inline(always)]
    pub fn task(&self) -> TaskBuilder<'_> {
        TaskBuilder::new(self)
    }

    /// Runs `work` on a worker and waits for it, so that [`join`](super::join) inside it uses this
    /// pool. It runs on the caller if that is one of the workers, or the pool has been shut down.
    ///
    /// # Panics
    /// If `work` does.
    ///
    /// # Examples
    /// ```
    /// use latchless::thread_pool::{ThreadPool, join};
    ///
    /// let text = String::from("borrowed");
    /// let both = ThreadPool::new(2).install(|| join(|| text.len(), || text.to_uppercase()));
    /// assert_eq!(both, (8, "BORROWED".to_owned()));
    /// ```
    pub fn install<F, R>(&self, work: F) -> R
    where
        F: FnOnce() -> R + Send,
        R: Send,
    {
        let (mut work, mut result) = (Some(work), None);
        let mut call = || result = work.take().map(|work| work());
        if !self.lend(&mut call) {
            call();
        }
        result.expect("the closure ran once")
    }

    /// Has another thread of this pool make the call. False if none is needed, or none will.
    fn lend(&self, call: &mut (dyn FnMut() + Send)) -> bool {
        type Call<'a> = &'a mut (dyn FnMut() + Send);

        if Site::of(&self.pool, |site| site.worker.is_some()) {
            return false;
        }
        // SAFETY: a task's closure has been run or dropped by the time that `join` returns.
        let call = unsafe { mem::transmute::<Call<'_>, Call<'static>>(call) };
        match while_lending(|| self.spawn(call).join()) {
            Err(TaskError::Panicked(panic)) => resume_unwind(panic.into_payload()),
            outcome => outcome.is_ok(),
        }
    }

    /// Runs `body` as [`install`](Self::install) does, and waits for every job that is spawned on
    /// its [`Scope`], which has an example.
    ///
    /// # Panics
    /// If `body` or a job does, once all of them have ended.
    pub fn scope<'scope, F, R>(&self, body: F) -> R
    where
        F: FnOnce(&Scope<'scope>) -> R + Send,
        R: Send,
    {
        self.install(|| scope(body))
    }

    /// Sets the number of workers, as [`Builder::threads`] did.
    ///
    /// New threads have started when this returns. Surplus ones finish their task and then retire.
    /// A pool that was built to grow may still grow to its `max_threads`.
    ///
    /// # Errors
    /// If `threads` is 0 or above 32,768, the system refuses a thread, or the pool has been shut
    /// down. The pool then keeps its old number of `threads`.
    ///
    /// # Examples
    /// ```
    /// let pool = latchless::thread_pool::ThreadPool::new(1);
    /// pool.resize(3)?;
    /// assert_eq!(pool.metrics().threads, 3);
    /// # Ok::<(), latchless::thread_pool::BuildError>(())
    /// ```
    pub fn resize(&self, threads: usize) -> Result<(), BuildError> {
        check_size(threads)?;
        self.pool.resize(threads)
    }

    /// Waits for an instant at which no task is queued or running.
    ///
    /// # Panics
    /// On one of the pool's own threads, where it would wait for itself.
    ///
    /// # Examples
    /// ```
    /// let pool = latchless::thread_pool::ThreadPool::new(2);
    /// pool.execute(|| println!("first")).unwrap();
    /// pool.wait_idle();
    /// println!("second");
    /// ```
    #[track_caller]
    pub fn wait_idle(&self) {
        assert!(
            !self.pool.is_own_thread(),
            "`wait_idle` was called on one of the pool's own threads, and would wait for itself"
        );
        self.pool.wait_idle();
    }

    /// Reads the pool's counts. [`Metrics`] has an example.
    pub fn metrics(&self) -> Metrics {
        self.pool.metrics()
    }

    /// Rejects outside threads from now on, runs every task that was accepted, and joins the workers.
    ///
    /// Tasks may go on submitting until none is left. On one of the pool's own threads this returns
    /// at once, and the workers end by themselves. It may be called more than once.
    ///
    /// # Examples
    /// ```
    /// let pool = latchless::thread_pool::ThreadPool::new(2);
    /// let accepted = pool.spawn(|| 1);
    /// pool.shutdown();
    /// assert!(accepted.is_finished());
    /// assert!(pool.spawn(|| 2).join().unwrap_err().is_rejected());
    /// ```
    pub fn shutdown(&self) {
        self.pool.close();
        self.pool.join_all();
    }

    /// As [`shutdown`](Self::shutdown), but it cancels the tasks that have not started, and returns
    /// how many there were.
    ///
    /// Running tasks finish, with their `join` and `scope` calls, but what they submit is rejected.
    ///
    /// # Examples
    /// ```
    /// let pool = latchless::thread_pool::ThreadPool::new(1);
    /// let handles: Vec<_> = (0..100).map(|n| pool.spawn(move || n)).collect();
    /// let cancelled = pool.shutdown_now();
    /// assert_eq!(handles.into_iter().filter_map(|h| h.join().err()).count(), cancelled);
    /// ```
    pub fn shutdown_now(&self) -> usize {
        self.pool.discard_all();
        self.pool.join_all();
        self.pool.ledger.discarded.take() as usize
    }

    /// Whether the pool has begun to shut down, and so rejects outside threads.
    pub fn is_shut_down(&self) -> bool {
        self.pool.is_closed()
    }
}

impl Default for ThreadPool {
    /// Starts one worker a core.
    ///
    /// # Panics
    /// If the system refuses a thread.
    #[track_caller]
    fn default() -> Self {
        Self::built(Builder::new())
    }
}

impl Drop for ThreadPool {
    fn drop(&mut self) {
        self.shutdown();
    }
}

impl fmt::Debug for ThreadPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadPool")
            .field("name", &self.pool.settings.thread_name)
            .field("threads", &self.pool.crew.threads.get())
            .finish_non_exhaustive()
    }
}
