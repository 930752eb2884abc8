//! What can be said about one task: its priority and its token.

use std::fmt;

use super::error::Rejected;
use super::handle::TaskHandle;
use super::job::{Job, Work};
use super::pool::ThreadPool;
use super::site::{Site, WhenFull};
use super::task;
use super::worker::Worker;
use crate::sync::Ordering::{Acquire, Release};
use crate::sync::{Arc, AtomicBool};

/// Which tasks start first. A task that has started is never interrupted.
///
/// A task starts before any queued one of a lower priority, until that one has been passed over for
/// the pool's [`aging`](super::Builder::aging) time. They compare as `Low < Normal < High`.
///
/// # Examples
/// ```
/// use latchless::thread_pool::{Priority, ThreadPool};
///
/// let pool = ThreadPool::new(1);
/// pool.task().priority(Priority::Low).execute(|| println!("when there is time")).unwrap();
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Priority {
    /// After all others.
    Low,
    /// The default, and the fastest to queue.
    #[default]
    Normal,
    /// Before all others.
    High,
}

impl Priority {
    /// In the order of their lanes.
    pub(super) const ALL: [Self; 3] = [Self::High, Self::Normal, Self::Low];

    #[inline(always)]
    pub(super) fn lane(self) -> usize {
        Self::High as usize - self as usize
    }
}

/// Cancels any number of tasks with one call. Its clones are the same token.
///
/// A task with a cancelled token never starts. It is dropped when a worker reaches it or its handle
/// is asked for the result. A task that is running can poll a clone.
///
/// # Examples
/// ```
/// use latchless::thread_pool::{CancelToken, ThreadPool};
///
/// let (pool, token) = (ThreadPool::new(1), CancelToken::new());
/// let seen = token.clone();
/// pool.spawn(move || while !seen.is_cancelled() {});
/// let queued = pool.task().token(&token).spawn(|| "never");
/// token.cancel();
/// assert!(queued.join().unwrap_err().is_cancelled());
/// ```
#[derive(Clone)]
pub struct CancelToken(Arc<AtomicBool>);

impl CancelToken {
    /// A token that is not cancelled.
    pub fn new() -> Self {
        Self(Arc::new(AtomicBool::new(false)))
    }

    /// Cancels the token for good. A thread that sees this also sees what the caller did before.
    pub fn cancel(&self) {
        // ORDER(token): Release, to the Acquire in `is_cancelled`.
        self.0.store(true, Release);
    }

    /// Whether any clone has been cancelled.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        // ORDER(token): Acquire, from the Release in `cancel`.
        self.0.load(Acquire)
    }
}

impl Default for CancelToken {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for CancelToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CancelToken").field("cancelled", &self.is_cancelled()).finish()
    }
}

/// Submits tasks with a priority or a token. [`ThreadPool::task`] makes one, and it can be reused.
///
/// # Examples
/// ```
/// use latchless::thread_pool::{CancelToken, Priority, ThreadPool};
///
/// let (pool, token) = (ThreadPool::new(2), CancelToken::new());
/// let background = pool.task().priority(Priority::Low).token(&token);
/// let (one, two) = (background.spawn(|| 1), background.spawn(|| 2));
/// assert_eq!(one.join().unwrap() + two.join().unwrap(), 3);
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing is submitted until `execute`, `try_execute` or `spawn`"]
pub struct TaskBuilder<'a> {
    pool: &'a ThreadPool,
    priority: Priority,
    token: Option<CancelToken>,
}

impl<'a> TaskBuilder<'a> {
    #[inline(always)]
    pub(super) fn new(pool: &'a ThreadPool) -> Self {
        Self { pool, priority: Priority::Normal, token: None }
    }

    /// Sets the priority, which is otherwise [`Priority::Normal`], also inside another task.
    #[inline]
    pub fn priority(self, priority: Priority) -> Self {
        Self { priority, ..self }
    }

    /// Lets `token` cancel the task.
    #[inline]
    pub fn token(self, token: &CancelToken) -> Self {
        Self { token: Some(token.clone()), ..self }
    }

    /// As [`ThreadPool::execute`].
    ///
    /// # Errors
    /// Hands `task` back if the pool has been shut down.
    #[inline(always)]
    pub fn execute<F: FnOnce() + Send + 'static>(&self, task: F) -> Result<(), Rejected<F>> {
        self.submit(WhenFull::Wait, task)
    }

    /// As [`ThreadPool::try_execute`].
    ///
    /// # Errors
    /// Hands `task` back if the backlog is full or the pool has been shut down.
    #[inline(always)]
    pub fn try_execute<F: FnOnce() + Send + 'static>(&self, task: F) -> Result<(), Rejected<F>> {
        self.submit(WhenFull::Refuse, task)
    }

    #[inline(always)]
    fn submit<F>(&self, when_full: WhenFull, task: F) -> Result<(), Rejected<F>>
    where
        F: FnOnce() + Send + 'static,
    {
        let make = |task| match &self.token {
            None => Job::new(Detached(task)),
            Some(token) => Job::new(Cancellable(Detached(task), token.clone())),
        };
        Site::of(&self.pool.pool, |site| site.submit(self.priority, when_full, task, make))
    }

    /// As [`ThreadPool::spawn`].
    #[inline(always)]
    pub fn spawn<F, T>(&self, task: F) -> TaskHandle<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let anchor = self.pool.anchors.own();
        let (entry, receipt) = task::new(task, self.priority, self.token.clone(), anchor);
        Site::of(&self.pool.pool, |site| {
            if let Err(rejected) = site.submit(self.priority, WhenFull::Wait, entry, Job::new) {
                rejected.into_inner().reject(site);
            }
        });
        TaskHandle::new(receipt)
    }
}

/// A task with no handle.
struct Detached<F>(F);

impl<F: FnOnce() + Send> Work for Detached<F> {
    #[inline(always)]
    fn run(self, worker: &Worker<'_>) {
        worker.attempt(self.0).unwrap_or_else(|payload| worker.pool.report(payload));
    }

    fn discard(self, site: Site<'_>) -> bool {
        site.cancel(self.0);
        true
    }
}

struct Cancellable<F>(Detached<F>, CancelToken);

impl<F: FnOnce() + Send> Work for Cancellable<F> {
    fn run(self, worker: &Worker<'_>) {
        if self.1.is_cancelled() { worker.site().cancel(self.0) } else { self.0.run(worker) }
    }

    fn discard(self, site: Site<'_>) -> bool {
        self.0.discard(site)
    }
}
