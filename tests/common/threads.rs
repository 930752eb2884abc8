//! Ways to make calls from other threads.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Barrier, Mutex};
use std::{mem, thread};

/// A thread count that makes the scheduler preempt threads in the middle of calls.
pub fn more_than_cores() -> usize {
    (2 * thread::available_parallelism().map_or(2, usize::from)).clamp(6, 256)
}

/// Runs `work` on another thread, whose thread-locals are gone by the time this returns.
pub fn elsewhere<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    thread::scope(|scope| scope.spawn(work).join()).unwrap_or_else(|e| panic::resume_unwind(e))
}

/// Runs `work(0)` to `work(threads - 1)` on threads that start together.
pub fn together<R: Send>(threads: usize, work: impl Fn(usize) -> R + Sync) -> Vec<R> {
    let (start, work) = (&Barrier::new(threads), &work);
    thread::scope(|scope| {
        let spawn = |index| {
            scope.spawn(move || {
                start.wait();
                work(index)
            })
        };
        let threads: Vec<_> = (0..threads).map(spawn).collect();
        let results = threads.into_iter().map(|thread| thread.join());
        results.map(|result| result.unwrap_or_else(|e| panic::resume_unwind(e))).collect()
    })
}

/// Runs `work` in a thread-local's destructor, as the calling thread ends.
///
/// Destructors run newest first on the usual platforms. So call this before the thread's first use
/// of the crate to run after the crate's own destructors, and later to run before them.
pub fn at_thread_exit(work: impl FnOnce() + 'static) {
    struct Jobs(Vec<Box<dyn FnOnce()>>);
    impl Drop for Jobs {
        fn drop(&mut self) {
            self.0.drain(..).for_each(|job| job());
        }
    }
    thread_local!(static JOBS: RefCell<Jobs> = const { RefCell::new(Jobs(Vec::new())) });
    JOBS.with_borrow_mut(|jobs| jobs.0.push(Box::new(work)));
}

type Job<'a> = &'a mut (dyn FnMut() + Send);

/// A thread that makes calls on request and idles in between, keeping whatever it has cached.
///
/// It allocates nothing once `new` has returned, which a channel would not promise. Dropping it
/// ends the thread.
pub struct Puppet {
    desk: Arc<Desk>,
    thread: Option<thread::JoinHandle<()>>,
    /// Two callers at once would meet each other.
    _not_sync: PhantomData<Cell<()>>,
}

/// The two threads meet here before each job and after it. No job means the end.
struct Desk {
    job: Mutex<Option<Job<'static>>>,
    meet: Barrier,
}

impl Puppet {
    pub fn new() -> Self {
        let desk = Arc::new(Desk { job: Mutex::new(None), meet: Barrier::new(2) });
        let theirs = Arc::clone(&desk);
        let thread = thread::spawn(move || {
            theirs.meet.wait();
            while theirs.job.lock().unwrap().take().map(|job| job()).is_some() {
                theirs.meet.wait();
                theirs.meet.wait();
            }
        });
        let puppet = Self { desk, thread: Some(thread), _not_sync: PhantomData };
        puppet.run(|| ());
        puppet
    }

    /// Runs `work` on the puppet's thread and waits for it. A panic carries on in the caller.
    pub fn run<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        let (mut work, mut result) = (Some(work), None);
        let job: Job =
            &mut || result = work.take().map(|work| panic::catch_unwind(AssertUnwindSafe(work)));
        // SAFETY: the job cannot unwind, and this waits below until the thread is done with it.
        let job = unsafe { mem::transmute::<Job<'_>, Job<'static>>(job) };
        *self.desk.job.lock().unwrap() = Some(job);
        self.desk.meet.wait();
        self.desk.meet.wait();
        result.unwrap().unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}

impl Drop for Puppet {
    fn drop(&mut self) {
        self.desk.meet.wait();
        self.thread.take().unwrap().join().unwrap();
    }
}

/// The calling thread and three puppets, which take turns.
#[derive(Default)]
pub struct Team([Option<Puppet>; Team::SIZE]);

impl Team {
    pub const SIZE: usize = 4;

    /// Runs `work` on this member's thread, which is the caller's for member 0.
    pub fn run<R: Send>(&mut self, member: usize, work: impl FnOnce() -> R + Send) -> R {
        if member == 0 { work() } else { self.0[member].get_or_insert_with(Puppet::new).run(work) }
    }

    /// Ends a puppet's thread. Its next turn is on a new one.
    pub fn end(&mut self, member: usize) {
        self.0[member] = None;
    }
}
