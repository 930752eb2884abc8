//! The one allocation behind `spawn` and `then`: a closure, its result, and a word of state.
//!
//! The queue holds an [`Entry`] and the handle a [`Receipt`]. Whichever thread first sets `CLAIMED`
//! runs or cancels the task: the worker that pops the entry, a worker that waits for the task, or a
//! caller of `cancel`. The others find an entry that is spent.
//!
//! INV(claim): the claimer alone takes `work`, and writes `result` before it sets `DONE`. Every
//!   task is claimed in the end, since every entry is run or discarded.
//! INV(result): the result belongs to the receipt if `WANTED` was set when `DONE` was, and otherwise
//!   to the claimer.
//! INV(slots): `waker` and `next` belong to the task's one [`Watch`] while their flag is clear. If
//!   the flag is set when `DONE` is, they pass to the claimer.
//! INV(refs): the cell is freed by whoever takes the count of references to 0.

use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::NonNull;
use std::task::Waker;

use super::error::{Panic, TaskError};
use super::job::{Job, Work};
use super::options::{CancelToken, Priority};
use super::shared::Anchor;
use super::site::Site;
use super::unwind::catch;
use super::worker::Worker;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::{Alive, AtomicU32, UnsafeCell, reached};

const CLAIMED: u32 = 1;
const DONE: u32 = 1 << 1;
const WANTED: u32 = 1 << 2;
const HAS_WAKER: u32 = 1 << 3;
const HAS_NEXT: u32 = 1 << 4;
/// The bits from here up count references: the entry's, the receipt's, and one more for a chain.
const REF: u32 = 1 << 5;

pub(super) type Outcome<T> = Result<T, TaskError>;

/// What a task does.
pub(super) trait Body: Send + 'static {
    type Output: Send + 'static;

    /// Runs and counts the task. It must not unwind.
    fn call(self, worker: &Worker<'_>) -> Outcome<Self::Output>;
}

impl<F: FnOnce() -> T + Send + 'static, T: Send + 'static> Body for F {
    type Output = T;

    #[inline(always)]
    fn call(self, worker: &Worker<'_>) -> Outcome<T> {
        worker.attempt(self).map_err(|payload| TaskError::Panicked(Panic::new(payload)))
    }
}

/// What the claimer does with a task.
#[derive(Clone, Copy)]
enum Fate<'a> {
    Run(&'a Worker<'a>),
    Cancel(Site<'a>),
    Reject(Site<'a>),
}

struct Vtable {
    /// Needs the claim. Fills in the result.
    resolve: unsafe fn(NonNull<Header>, Fate<'_>),
    /// Needs the result, which nobody wants.
    abandon: unsafe fn(NonNull<Header>, Site<'_>),
    /// Needs the last reference.
    free: unsafe fn(NonNull<Header>),
}

struct Header {
    state: AtomicU32,
    priority: Priority,
    vtable: &'static Vtable,
    token: Option<CancelToken>,
    waker: UnsafeCell<Option<Waker>>,
    /// The task that follows this one, to be queued when this one is done.
    next: UnsafeCell<Option<Entry>>,
    alive: Alive,
}

#[repr(C)]
struct Head<T> {
    header: Header,
    result: UnsafeCell<Option<Outcome<T>>>,
}

impl<T> Head<T> {
    /// # Safety
    /// `task` has results of type `T`, and its result belongs to the caller.
    #[inline(always)]
    unsafe fn take_result(task: NonNull<Header>) -> Option<Outcome<T>> {
        // SAFETY: the caller's promise.
        unsafe { task.cast::<Self>().as_ref().result.with_mut(|result| (*result).take()) }
    }

    /// # Safety
    /// As `take_result`.
    unsafe fn abandon(task: NonNull<Header>, site: Site<'_>) {
        // SAFETY: the caller's promise.
        match unsafe { Self::take_result(task) } {
            Some(Err(TaskError::Panicked(panic))) => site.pool.report(panic.into_payload()),
            other => site.dispose(other),
        }
    }
}

#[repr(C)]
struct Cell<B: Body> {
    head: Head<B::Output>,
    work: UnsafeCell<MaybeUninit<B>>,
}

impl<B: Body> Cell<B> {
    const VTABLE: &'static Vtable = &Vtable {
        resolve: Self::resolve,
        abandon: Head::<B::Output>::abandon,
        // SAFETY: `new` boxed it.
        free: |task| drop(unsafe { Box::from_non_null(task.cast::<Self>()) }),
    };

    unsafe fn resolve(task: NonNull<Header>, fate: Fate<'_>) {
        // SAFETY: the table was made for this type.
        let cell = unsafe { task.cast::<Self>().as_ref() };
        // SAFETY: INV(claim).
        let work = cell.work.with_mut(|work| unsafe { (*work).assume_init_read() });
        let outcome = match fate {
            Fate::Run(worker) => work.call(worker),
            Fate::Cancel(site) => {
                site.cancel(work);
                Err(TaskError::Cancelled)
            }
            Fate::Reject(site) => {
                site.dispose(work);
                Err(TaskError::Rejected)
            }
        };
        // SAFETY: INV(claim). It overwrites `None`.
        cell.head.result.with_mut(|result| unsafe { result.write(Some(outcome)) });
    }
}

#[inline(always)]
pub(super) fn new<B: Body>(
    work: B,
    priority: Priority,
    token: Option<CancelToken>,
    anchor: Anchor,
) -> (Entry, Receipt<B::Output>) {
    let header = Header {
        state: AtomicU32::new(WANTED + 2 * REF),
        priority,
        vtable: Cell::<B>::VTABLE,
        token,
        waker: UnsafeCell::new(None),
        next: UnsafeCell::new(None),
        alive: Alive::new(),
    };
    let head = Head { header, result: UnsafeCell::new(None) };
    let cell = Box::new(Cell { head, work: UnsafeCell::new(MaybeUninit::new(work)) });
    let task = Box::into_non_null(cell).cast();
    (Entry(Task(task)), Receipt { watch: Watch(Task(task)), anchor, output: PhantomData })
}

/// One counted reference.
pub(super) struct Task(NonNull<Header>);

// SAFETY: a body and its output are `Send`, and each has one owner at a time.
unsafe impl Send for Task {}
// SAFETY: `&self` reaches them only through the claim.
unsafe impl Sync for Task {}

impl Task {
    #[inline(always)]
    fn header(&self) -> &Header {
        // SAFETY: INV(refs).
        let header = unsafe { self.0.as_ref() };
        header.alive.check();
        header
    }

    #[inline(always)]
    pub(super) fn is_done(&self) -> bool {
        // ORDER(done): Acquire, from the Release in `finish`; carries the result.
        self.header().state.load(Acquire) & DONE != 0
    }

    pub(super) fn priority(&self) -> Priority {
        self.header().priority
    }

    #[inline(always)]
    pub(super) fn is_token_cancelled(&self) -> bool {
        self.header().token.as_ref().is_some_and(CancelToken::is_cancelled)
    }

    /// Gives the task its result, unless another thread has claimed it.
    #[inline(always)]
    fn resolve(&self, fate: Fate<'_>) -> bool {
        // LINEARIZES: the start of a task, and `cancel`.
        let claimed = self.header().state.fetch_or(CLAIMED, Relaxed) & CLAIMED == 0;
        if claimed {
            // SAFETY: this thread has the claim.
            unsafe { (self.header().vtable.resolve)(self.0, fate) };
        }
        claimed
    }

    #[inline(always)]
    fn fate_on<'a>(&self, worker: &'a Worker<'a>) -> Fate<'a> {
        if self.is_token_cancelled() { Fate::Cancel(worker.site()) } else { Fate::Run(worker) }
    }

    /// Publishes the result, and tells whoever waits. Only the claimer calls it.
    fn finish(&self, site: Site<'_>) {
        let header = self.header();
        // ORDER(done): Release, to the Acquire in `is_done`, `set_flag` and `Receipt::drop`.
        // ORDER(slots): Acquire, from the Release in `set_flag`; carries the waker or the next task.
        let before = header.state.fetch_or(DONE, AcqRel);
        if before & WANTED == 0 {
            // SAFETY: INV(result).
            unsafe { (header.vtable.abandon)(self.0, site) };
        }
        if before & HAS_WAKER != 0 {
            reached("joiner woken");
            // SAFETY: INV(slots).
            let waker = header.waker.with_mut(|waker| unsafe { (*waker).take() });
            catch(|| waker.map(Waker::wake)).map_err(|payload| site.pool.report(payload)).ok();
        }
        if before & HAS_NEXT != 0 {
            reached("continuation queued by the finisher");
            self.enqueue_next(site);
        }
    }

    /// The task is done, and `next` belongs to the caller.
    fn enqueue_next(&self, site: Site<'_>) {
        // SAFETY: INV(slots).
        if let Some(next) = self.header().next.with_mut(|next| unsafe { (*next).take() }) {
            site.enqueue(next.0.priority(), Job::new(next));
        }
    }

    fn settle(&self, site: Site<'_>, fate: Fate<'_>) -> bool {
        let claimed = self.resolve(fate);
        if claimed {
            self.finish(site);
        }
        claimed
    }

    /// True if the task had not started, and now never will.
    pub(super) fn cancel(&self, site: Site<'_>) -> bool {
        self.settle(site, Fate::Cancel(site))
    }

    /// Runs the task on a worker of its pool that waits for it, unless it has started.
    pub(super) fn run_inline(&self, worker: &Worker<'_>) {
        if !worker.pool.is_discarding() {
            self.settle(worker.site(), self.fate_on(worker));
        } else if self.cancel(worker.site()) {
            worker.pool.ledger.discarded.increment();
        }
    }
}

impl Drop for Task {
    #[inline]
    fn drop(&mut self) {
        let header = self.header();
        // ORDER(refs): Release, to the Acquire here; carries every use of the cell to its freeing.
        if header.state.load(Acquire) < 2 * REF || header.state.fetch_sub(REF, AcqRel) < 2 * REF {
            // SAFETY: INV(refs). A reference is made only from another, so none can appear.
            unsafe {
                self.0.as_ref().alive.set(false);
                (self.0.as_ref().vtable.free)(self.0);
            }
        }
    }
}

/// A task's place in a queue.
pub(super) struct Entry(Task);

impl Entry {
    /// Resolves a task that the pool has not accepted.
    #[cold]
    pub(super) fn reject(self, site: Site<'_>) {
        self.0.settle(site, Fate::Reject(site));
    }
}

impl Work for Entry {
    #[inline]
    fn run(self, worker: &Worker<'_>) {
        if !self.0.resolve(self.0.fate_on(worker)) {
            return;
        }
        // If the receipt is all that is left, one step finishes the task and lets go of it.
        let (before, after) = (CLAIMED | WANTED | (2 * REF), CLAIMED | WANTED | DONE | REF);
        // ORDER(done), ORDER(refs): Release, as in `finish` and `drop`.
        if self.0.header().state.compare_exchange(before, after, Release, Relaxed).is_ok() {
            let _released = ManuallyDrop::new(self);
        } else {
            self.0.finish(worker.site());
        }
    }

    fn discard(self, site: Site<'_>) -> bool {
        self.0.cancel(site)
    }

    fn is_spent(&self) -> bool {
        self.0.header().state.load(Relaxed) & CLAIMED != 0
    }
}

/// The right to be told when a task is done. A task has one.
pub(super) struct Watch(Task);

impl Watch {
    #[inline(always)]
    pub(super) fn task(&self) -> &Task {
        &self.0
    }

    /// Hands a slot that has been filled to the claimer. False if the task is done already.
    fn set_flag(&mut self, flag: u32) -> bool {
        // ORDER(slots): Release, to the Acquire in `finish`.
        // ORDER(done): Acquire, from the Release in `finish`.
        self.0.header().state.fetch_or(flag, AcqRel) & DONE == 0
    }

    /// True if the task is done. Otherwise `waker` is woken when it is, in place of any earlier one.
    pub(super) fn poll(&mut self, waker: &Waker) -> bool {
        if self.0.is_done() {
            return true;
        }
        let waker = waker.clone();
        if self.0.header().state.fetch_and(!HAS_WAKER, Relaxed) & DONE != 0 {
            return self.0.is_done();
        }
        // SAFETY: INV(slots).
        let _old = self.0.header().waker.with_mut(|slot| unsafe { slot.replace(Some(waker)) });
        let done = !self.set_flag(HAS_WAKER);
        if done {
            // SAFETY: INV(slots). Left there, it would be dropped by whoever frees the cell.
            self.0.header().waker.with_mut(|slot| unsafe { (*slot).take() });
        }
        done
    }
}

/// The right to a task's result.
pub(super) struct Receipt<T> {
    watch: Watch,
    pub(super) anchor: Anchor,
    /// Invariant, and `Send` or `Sync` whatever `T` is: `new` has made sure that `T` is `Send`.
    output: PhantomData<fn(T) -> T>,
}

impl<T> Receipt<T> {
    #[inline(always)]
    pub(super) fn task(&self) -> &Task {
        &self.watch.0
    }

    pub(super) fn watch(&mut self) -> &mut Watch {
        &mut self.watch
    }

    /// `None` before the task is done, and after the result has been taken.
    #[inline(always)]
    pub(super) fn take(&mut self) -> Option<Outcome<T>> {
        // SAFETY: INV(result).
        self.task().is_done().then(|| unsafe { Head::take_result(self.watch.0.0) })?
    }

    /// Makes the receipt the input of a new task, which `make` builds and which is queued once this
    /// one is done. Also returns the watch on this one.
    pub(super) fn chain<R>(
        self,
        site: Site<'_>,
        make: impl FnOnce(Input<T>) -> (Entry, R),
    ) -> (Watch, R) {
        self.task().header().state.fetch_add(REF, Relaxed);
        // The receipt's own watch is never used again.
        let mut watch = Watch(Task(self.watch.0.0));
        let (next, made) = make(Input(self));
        if !site.accept() {
            next.reject(site);
            return (watch, made);
        }
        // SAFETY: INV(slots). The receipt is consumed, so this happens once.
        watch.0.header().next.with_mut(|slot| unsafe { slot.write(Some(next)) });
        if !watch.set_flag(HAS_NEXT) {
            reached("continuation queued by `then`");
            watch.0.enqueue_next(site);
        }
        (watch, made)
    }
}

impl<T> Drop for Receipt<T> {
    #[inline]
    fn drop(&mut self) {
        let task = self.task();
        // ORDER(done): Acquire, from the Release in `finish`.
        let done = task.is_done() || task.header().state.fetch_and(!WANTED, Acquire) & DONE != 0;
        // SAFETY: INV(result).
        match done.then(|| unsafe { Head::<T>::take_result(task.0) }).flatten() {
            Some(Err(TaskError::Panicked(panic))) => self.anchor.report(panic.into_payload()),
            other => drop(other),
        }
    }
}

/// The result of the task before, for the one that follows it.
pub(super) struct Input<T>(Receipt<T>);

impl<T> Input<T> {
    /// As [`Receipt::take`].
    pub(super) fn take(mut self) -> Option<Outcome<T>> {
        self.0.take()
    }
}
