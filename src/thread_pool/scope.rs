//! Scopes: any number of jobs that borrow from the stack, and a wait for all of them.
//!
//! A worker *takes part* in a scope from the start of its body, or of a job that it got from
//! elsewhere, until it has also run every job that it spawned meanwhile and that was not stolen.
//! Such jobs go on its own deque of forks, and touch no shared count. A job that is spawned from
//! anywhere else, such as inside a `join`, is offered to the group.
//!
//! INV(pending): the group's count is the jobs that have left their spawner, less those that have
//!   ended, plus [`TAKING_PART`] for each worker that takes part. A worker adds its stolen jobs
//!   only as it stops taking part, and until then its own weight outweighs their ending.
//! INV(open): a [`Scope`] and all that `'scope` borrows stay in place until that count is 0.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::panic::resume_unwind;
use std::ptr::NonNull;
use std::{fmt, mem};

use super::fork::key_of;
use super::group::{Group, Piece};
use super::job::{Job, Work};
use super::options::Priority;
use super::shared::Pool;
use super::site::Site;
use super::unwind::{Payload, catch, quietly, while_lending};
use super::worker::Worker;
use crate::sync::CheckedArc;

/// More than the jobs that can be stolen from one worker in one scope, and small enough that the
/// count holds one for each of a million nested calls.
const TAKING_PART: u64 = 1 << 44;

/// Spawns jobs that may borrow anything which outlives `'scope`.
///
/// [`ThreadPool::scope`](super::ThreadPool::scope) and [`scope`] make one.
///
/// # Examples
/// ```
/// let pool = latchless::thread_pool::ThreadPool::new(2);
/// let mut squares = [0; 8];
/// pool.scope(|s| {
///     for (n, square) in squares.iter_mut().enumerate() {
///         s.spawn(move |_| *square = n * n);
///     }
/// });
/// assert_eq!(squares[7], 49);
/// ```
///
/// A job cannot borrow from the scope's own body, which may end first:
/// ```compile_fail,E0373
/// latchless::thread_pool::scope(|s| {
///     let local = 1;
///     s.spawn(|_| println!("{local}"));
/// });
/// ```
pub struct Scope<'scope> {
    group: CheckedArc<Group<Offered, 1>>,
    /// The pool of the thread that waits, which keeps it alive.
    pool: Option<NonNull<Pool>>,
    /// Invariant, so that `'scope` cannot be shortened.
    lifetime: PhantomData<fn(&'scope ()) -> &'scope ()>,
}

// SAFETY: a pool and a group are `Sync`.
unsafe impl Sync for Scope<'_> {}

/// Runs `body` on the calling thread, and waits for every job that is spawned on its [`Scope`].
///
/// On a worker the jobs go to that worker's pool, and while it waits it runs only those jobs and
/// their forks. On any other thread the caller runs all of them, after `body`.
///
/// # Panics
/// If `body` or a job does, once all of them have ended. The payload is that of the first.
///
/// # Examples
/// ```
/// use latchless::thread_pool::{ThreadPool, scope};
///
/// let both = ThreadPool::new(2).spawn(|| {
///     let (mut left, mut right) = (0, 0);
///     scope(|s| {
///         s.spawn(|_| left = 1);
///         s.spawn(|_| right = 2);
///     });
///     left + right
/// });
/// assert_eq!(both.join().unwrap(), 3);
/// ```
pub fn scope<'scope, F, R>(body: F) -> R
where
    F: FnOnce(&Scope<'scope>) -> R,
{
    Worker::current(|worker| {
        let pool = worker.map(|worker| NonNull::from(worker.pool));
        let scope = Scope { group: Group::new(), pool, lifetime: PhantomData };
        let mut result = None;
        let failure = while_lending(|| {
            take_part(&scope.group, worker, || scope.attempt(|scope| result = Some(body(scope))));
            match worker {
                Some(worker) => worker.outside_frames(|| scope.group.wait(Some(worker))),
                None => scope.group.wait(None),
            }
        });
        if let Some(payload) = failure {
            quietly(|| drop(result));
            resume_unwind(payload);
        }
        result.expect("the body did not panic")
    })
}

/// Runs `work`, which counts as one pending job, and the jobs that it leaves on this worker's deque.
fn take_part(group: &Group<Offered, 1>, worker: Option<&Worker<'_>>, work: impl FnOnce()) {
    group.count_up(TAKING_PART);
    let stolen = match worker {
        Some(worker) => worker.in_frame(key_of(group), work),
        None => {
            work();
            0
        }
    };
    group.count_down(TAKING_PART + 1 - stolen);
}

impl<'scope> Scope<'scope> {
    /// Adds a job, which runs before the scope ends and may spawn more. Jobs run in any order.
    ///
    /// # Examples
    /// ```
    /// let (mut outer, mut inner) = (false, false);
    /// latchless::thread_pool::ThreadPool::new(2).scope(|s| {
    ///     s.spawn(|s| {
    ///         outer = true;
    ///         s.spawn(|_| inner = true);
    ///     });
    /// });
    /// assert!(outer && inner);
    /// ```
    #[inline]
    pub fn spawn<F>(&self, job: F)
    where
        F: FnOnce(&Scope<'scope>) + Send + 'scope,
    {
        let job = Spawned { scope: self.into(), job: MaybeUninit::new(job) };
        Worker::current(|worker| match worker.filter(|worker| worker.is_in_frame(self.key())) {
            // SAFETY: INV(open), and by INV(pending) the count is not 0 until the job has run.
            Some(worker) => worker.fork_in_frame(unsafe { Job::borrowing(job) }),
            None => self.offer(Box::new(|worker| job.run_elsewhere(worker))),
        });
    }

    fn offer(&self, job: Erased<'scope>) {
        self.group.count_up(1);
        // SAFETY: only the lifetime changes. See INV(open).
        let piece = Offered(unsafe { mem::transmute::<Erased<'scope>, Erased<'static>>(job) });
        let offer =
            |site: Option<Site<'_>>| Group::offer(&self.group, site, Priority::Normal, piece);
        match self.pool {
            // SAFETY: the waiter keeps it alive.
            Some(pool) => Site::of(unsafe { pool.as_ref() }, |site| offer(Some(site))),
            None => offer(None),
        }
    }

    #[inline(always)]
    fn key(&self) -> usize {
        key_of(&*self.group)
    }

    #[inline(always)]
    fn attempt(&self, job: impl FnOnce(&Self)) {
        catch(|| job(self)).unwrap_or_else(|payload| self.group.fail(payload));
    }
}

impl fmt::Debug for Scope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("Scope { .. }")
    }
}

/// A job that is always run. It holds no reference that the compiler can see, since the calls that
/// it passes through may return only after the scope has ended.
struct Spawned<'scope, F> {
    scope: NonNull<Scope<'scope>>,
    job: MaybeUninit<F>,
}

// SAFETY: a scope is `Sync`.
unsafe impl<F: Send> Send for Spawned<'_, F> {}

impl<'scope, F: FnOnce(&Scope<'scope>) + Send> Spawned<'scope, F> {
    #[inline(always)]
    fn attempt(self) {
        // SAFETY: INV(open), and `spawn` filled `job`.
        unsafe { self.scope.as_ref().attempt(self.job.assume_init()) }
    }

    /// Runs a job that has left its spawner.
    #[inline(never)]
    fn run_elsewhere(self, worker: Option<&Worker<'_>>) {
        // SAFETY: INV(open).
        let group = CheckedArc::clone(unsafe { &self.scope.as_ref().group });
        let work = || take_part(&group, worker, || self.attempt());
        match worker {
            Some(worker) => worker.serve(key_of(&*group), &group.bell, work),
            None => work(),
        }
    }
}

impl<'scope, F: FnOnce(&Scope<'scope>) + Send> Work for Spawned<'scope, F> {
    const IS_FORK: bool = true;

    fn run(self, worker: &Worker<'_>) {
        // A worker steals only outside all frames.
        // SAFETY: INV(open).
        if worker.is_in_frame(unsafe { self.scope.as_ref() }.key()) {
            self.attempt();
        } else {
            self.run_elsewhere(Some(worker));
        }
    }
}

type Erased<'scope> = Box<dyn FnOnce(Option<&Worker<'_>>) + Send + 'scope>;

struct Offered(Erased<'static>);

impl Piece for Offered {
    type Failure = Payload;

    fn run_on(self, worker: Option<&Worker<'_>>) {
        self.0(worker);
    }
}
