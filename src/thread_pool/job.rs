//! What the queues hold: any [`Work`], in four words.
//!
//! INV(typed): `data` holds a value of the type that `vtable` was made for, until one call through
//!   the table consumes it.

use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop, MaybeUninit};

use super::site::Site;
use super::worker::Worker;

/// Something that a worker can run. No method may unwind.
pub(super) trait Work: Send + Sized {
    /// A fork is part of a task that has started. It is neither counted nor ever discarded.
    const IS_FORK: bool = false;

    fn run(self, worker: &Worker<'_>);

    /// Takes the place of `run` after `shutdown_now`. True if that cancelled a task.
    fn discard(self, _site: Site<'_>) -> bool {
        false
    }

    /// Whether a waiter has done the work already, so that `run` would do nothing.
    fn is_spent(&self) -> bool {
        false
    }
}

impl<W: Work> Work for Box<W> {
    const IS_FORK: bool = W::IS_FORK;

    fn run(self, worker: &Worker<'_>) {
        W::run(*self, worker);
    }

    fn discard(self, site: Site<'_>) -> bool {
        W::discard(*self, site)
    }

    fn is_spent(&self) -> bool {
        W::is_spent(self)
    }
}

/// More words box fewer closures, and make every queue entry longer.
type Data = MaybeUninit<[*mut (); 3]>;

struct Vtable {
    run: unsafe fn(*mut Data, &Worker<'_>),
    discard: unsafe fn(*mut Data, Site<'_>) -> bool,
    is_spent: unsafe fn(*const Data) -> bool,
    drop: unsafe fn(*mut Data),
    is_fork: bool,
}

struct Erased<W>(PhantomData<W>);

impl<W: Work> Erased<W> {
    /// Each function needs `data` to hold a `W`, and all but `is_spent` consume it.
    const VTABLE: &'static Vtable = &Vtable {
        // SAFETY: the caller's promise.
        run: |data, worker| unsafe { data.cast::<W>().read() }.run(worker),
        // SAFETY: the caller's promise.
        discard: |data, site| unsafe { data.cast::<W>().read() }.discard(site),
        // SAFETY: the caller's promise.
        is_spent: |data| unsafe { &*data.cast::<W>() }.is_spent(),
        // SAFETY: the caller's promise.
        drop: |data| unsafe { data.cast::<W>().drop_in_place() },
        is_fork: W::IS_FORK,
    };
}

pub(super) struct Job {
    vtable: &'static Vtable,
    data: Data,
}

// SAFETY: all `Work` is `Send`.
unsafe impl Send for Job {}

impl Job {
    #[inline(always)]
    pub(super) fn new<W: Work + 'static>(work: W) -> Self {
        // SAFETY: it borrows nothing.
        unsafe { Self::borrowing(work) }
    }

    /// # Safety
    /// The job is run, dropped or forgotten before anything that `work` borrows ends.
    #[inline(always)]
    pub(super) unsafe fn borrowing<W: Work>(work: W) -> Self {
        let fits = size_of::<W>() <= size_of::<Data>() && align_of::<W>() <= align_of::<Data>();
        // SAFETY: a box of a sized type is one word.
        unsafe { if fits { Self::inline(work) } else { Self::inline(Box::new(work)) } }
    }

    /// # Safety
    /// A `W` fits in [`Data`].
    #[inline(always)]
    unsafe fn inline<W: Work>(work: W) -> Self {
        let mut data = Data::uninit();
        // SAFETY: the caller's promise.
        unsafe { data.as_mut_ptr().cast::<W>().write(work) };
        Self { vtable: Erased::<W>::VTABLE, data }
    }

    #[inline(always)]
    pub(super) fn is_fork(&self) -> bool {
        self.vtable.is_fork
    }

    pub(super) fn is_spent(&self) -> bool {
        // SAFETY: INV(typed).
        unsafe { (self.vtable.is_spent)(&self.data) }
    }

    #[inline(always)]
    pub(super) fn run(self, worker: &Worker<'_>) {
        let mut job = ManuallyDrop::new(self);
        // SAFETY: INV(typed).
        unsafe { (job.vtable.run)(&mut job.data, worker) }
    }

    pub(super) fn discard(self, site: Site<'_>) -> bool {
        let mut job = ManuallyDrop::new(self);
        // SAFETY: INV(typed).
        unsafe { (job.vtable.discard)(&mut job.data, site) }
    }

    /// Lets go of a job that owns nothing, without a call through its table.
    #[inline(always)]
    pub(super) fn forget(self) {
        mem::forget(self);
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // SAFETY: INV(typed).
        unsafe { (self.vtable.drop)(&mut self.data) }
    }
}
