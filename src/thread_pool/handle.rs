//! The handle to a spawned task: waiting for it, cancelling it, and following it with another.

use std::collections::VecDeque;
use std::fmt;
use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use super::error::TaskError;
use super::site::Site;
use super::task::{self, Body, Input, Outcome, Receipt, Watch};
use super::waiting::{away_if_deep, blocking, patiently};
use super::worker::Worker;
use crate::sync::park::Parker;
use crate::wait::{Deadline, spin};

/// The result of a task, once there is one. It is also a [`Future`], for any executor.
///
/// Dropping the handle detaches the task, which still runs. A panic that no handle has returned
/// goes to the pool's [`on_panic`](super::Builder::on_panic).
///
/// # Examples
/// ```
/// use latchless::thread_pool::{TaskError, ThreadPool};
///
/// async fn length(pool: &ThreadPool, text: String) -> Result<usize, TaskError> {
///     pool.spawn(move || text.len()).await
/// }
///
/// let pool = ThreadPool::new(2);
/// let handles: Vec<_> = (1..=3).map(|n| pool.spawn(move || n * n)).collect();
/// let squares: Result<Vec<_>, _> = handles.into_iter().map(|handle| handle.join()).collect();
/// assert_eq!(squares?, [1, 4, 9]);
/// # Ok::<(), TaskError>(())
/// ```
pub struct TaskHandle<T> {
    receipt: Receipt<T>,
    /// The earlier tasks of a `then` chain that may not be done, oldest first. A worker that waits
    /// for this one must be able to run them.
    #[allow(clippy::box_collection, reason = "most handles have none, and stay small")]
    earlier: Option<Box<VecDeque<Watch>>>,
}

impl<T> TaskHandle<T> {
    #[inline(always)]
    pub(super) fn new(receipt: Receipt<T>) -> Self {
        Self { receipt, earlier: None }
    }

    /// Waits for the task, and returns its result.
    ///
    /// A worker of the same pool runs the task itself if it has not started, whatever its priority.
    /// It runs no other task; if it has to sleep, a spare thread takes its place. It also leaves
    /// the task to a spare thread once half of its own stack is in use, unless those have run out.
    ///
    /// # Errors
    /// If the task panicked, was cancelled or was rejected.
    ///
    /// # Panics
    /// If the handle has already given its result as a future.
    ///
    /// # Examples
    /// ```
    /// use std::sync::Arc;
    ///
    /// let pool = Arc::new(latchless::thread_pool::ThreadPool::new(1));
    /// let same = Arc::clone(&pool);
    /// let parent = pool.spawn(move || same.spawn(|| 20).join().unwrap() + 1);
    /// assert_eq!(parent.join().unwrap(), 21);
    /// ```
    #[inline]
    pub fn join(mut self) -> Result<T, TaskError> {
        if !self.is_finished() {
            self.help_and_wait();
        }
        self.take()
    }

    #[inline(never)]
    fn help_and_wait(&mut self) {
        away_if_deep(|deadline| sleep(self.receipt.watch(), deadline));
        while let Some(watch) = self.help() {
            patiently(|deadline| sleep(watch, deadline).then_some(()));
        }
    }

    /// On a worker of the same pool, runs as much of the chain as has not started. Gives the task to
    /// wait for next, unless this one is done.
    fn help(&mut self) -> Option<&mut Watch> {
        let Self { receipt, earlier } = self;
        let stuck_earlier = Site::of(&receipt.anchor, |site| {
            let Some(worker) = site.worker else { return false };
            let run = |watch: &Watch| {
                watch.task().run_inline(worker);
                worker.shed_spent();
                watch.task().is_done()
            };
            let mut earlier = earlier.as_deref_mut();
            while let Some(chain) = earlier.as_mut().filter(|chain| !chain.is_empty()) {
                if !run(&chain[0]) {
                    return true;
                }
                chain.pop_front();
            }
            receipt.task().run_inline(worker);
            worker.shed_spent();
            false
        });
        if receipt.task().is_done() {
            None
        } else if stuck_earlier {
            earlier.as_mut()?.front_mut()
        } else {
            Some(receipt.watch())
        }
    }

    /// Waits for the task for at most `timeout`.
    ///
    /// A worker that calls this never runs the task itself, since that could take longer. A spare
    /// thread takes its place.
    ///
    /// # Errors
    /// Gives the handle back if the time runs out.
    ///
    /// # Examples
    /// ```
    /// use std::time::Duration;
    ///
    /// let pool = latchless::thread_pool::ThreadPool::new(1);
    /// let (go, wait) = std::sync::mpsc::channel();
    /// let handle = pool.spawn(move || wait.recv().unwrap());
    /// let handle = handle.join_timeout(Duration::from_millis(1)).unwrap_err();
    /// go.send(5).unwrap();
    /// assert_eq!(handle.join().unwrap(), 5);
    /// ```
    pub fn join_timeout(mut self, timeout: Duration) -> Result<Result<T, TaskError>, Self> {
        let deadline = Deadline::after(timeout);
        if self.is_finished() || blocking(|| sleep(self.receipt.watch(), deadline)) {
            Ok(self.take())
        } else {
            Err(self)
        }
    }

    /// Whether the task has ended, so that `join` would not wait.
    ///
    /// # Examples
    /// ```
    /// let pool = latchless::thread_pool::ThreadPool::new(1);
    /// let handle = pool.spawn(|| ());
    /// pool.wait_idle();
    /// assert!(handle.is_finished());
    /// ```
    #[inline]
    pub fn is_finished(&self) -> bool {
        let task = self.receipt.task();
        task.is_done() || (task.is_token_cancelled() && self.cancel())
    }

    /// Returns true if the task had not started and now never will. Its closure has then been
    /// dropped, and its result is [`TaskError::Cancelled`].
    ///
    /// On a `then` chain this cancels the last task only.
    ///
    /// # Examples
    /// ```
    /// let pool = latchless::thread_pool::ThreadPool::new(1);
    /// let (go, wait) = std::sync::mpsc::channel::<()>();
    /// pool.spawn(move || wait.recv());
    /// let queued = pool.spawn(|| "never");
    /// assert!(queued.cancel());
    /// assert!(queued.join().unwrap_err().is_cancelled());
    /// drop(go);
    /// ```
    pub fn cancel(&self) -> bool {
        Site::of(&self.receipt.anchor, |site| self.receipt.task().cancel(site))
    }

    /// Runs `next` on this task's result, as a new task of the same priority. No thread waits.
    ///
    /// If this task ends in an error, `next` is dropped and the error passes on. The call never
    /// waits for room in the backlog, and is rejected after shutdown as `spawn` is.
    ///
    /// # Panics
    /// If the handle has already given its result as a future, the new task does.
    ///
    /// # Examples
    /// ```
    /// let pool = latchless::thread_pool::ThreadPool::new(2);
    /// let words = pool.spawn(|| "one two").then(|text| text.split(' ').count());
    /// assert_eq!(words.join().unwrap(), 2);
    /// ```
    pub fn then<U, F>(self, next: F) -> TaskHandle<U>
    where
        T: Send + 'static,
        U: Send + 'static,
        F: FnOnce(T) -> U + Send + 'static,
    {
        let Self { receipt, earlier } = self;
        let (anchor, priority) = (receipt.anchor.clone(), receipt.task().priority());
        let (watch, receipt) = Site::of(&anchor, |site| {
            receipt.chain(site, |input| {
                task::new(Continuation { input, next }, priority, None, anchor.clone())
            })
        });
        let mut earlier = earlier.unwrap_or_default();
        // One that was cancelled is done before those that it follows, and no longer needs them.
        if watch.task().is_done() {
            earlier.clear();
        }
        earlier.push_back(watch);
        while earlier.front().is_some_and(|watch| watch.task().is_done()) {
            earlier.pop_front();
        }
        TaskHandle { receipt, earlier: Some(earlier) }
    }

    #[inline(always)]
    fn take(&mut self) -> Outcome<T> {
        self.receipt.take().expect(TAKEN)
    }
}

const TAKEN: &str = "the task's handle has already given its result";

/// Sleeps until the task is done, or returns false at the deadline.
fn sleep(watch: &mut Watch, deadline: Deadline) -> bool {
    if deadline.has_passed() {
        return watch.task().is_done();
    }
    spin(|| watch.task().is_done().then_some(())).is_some()
        || Parker::with(|parker, waker| {
            while !watch.poll(waker) {
                if !parker.park(deadline) {
                    return watch.task().is_done();
                }
            }
            true
        })
}

/// Polled on a worker of the same pool, it first runs the task if that has not started.
impl<T> Future for TaskHandle<T> {
    type Output = Result<T, TaskError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        while !self.is_finished() {
            // It may be an earlier task of the chain, after which this worker can run the next.
            if self.help().is_some_and(|watch| !watch.poll(context.waker())) {
                return Poll::Pending;
            }
        }
        Poll::Ready(self.take())
    }
}

impl<T> fmt::Debug for TaskHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskHandle").field("finished", &self.receipt.task().is_done()).finish()
    }
}

struct Continuation<T, F> {
    input: Input<T>,
    next: F,
}

impl<T, U, F> Body for Continuation<T, F>
where
    T: Send + 'static,
    U: Send + 'static,
    F: FnOnce(T) -> U + Send + 'static,
{
    type Output = U;

    fn call(self, worker: &Worker<'_>) -> Outcome<U> {
        let Self { input, next } = self;
        match input.take() {
            Some(Err(error)) => {
                worker.site().cancel(next);
                Err(error)
            }
            value => Body::call(move || next(value.and_then(Result::ok).expect(TAKEN)), worker),
        }
    }
}
