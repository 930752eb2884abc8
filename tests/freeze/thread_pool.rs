//! Submitting to a pool, and the calls on a handle that do not wait.
//!
//! The pool's one worker is stopped for good while it sleeps, so the first submission runs the whole
//! wake-up. The check starts a second worker, which must find every task.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use latchless::thread_pool::Priority::{High, Low, Normal};
use latchless::thread_pool::{CancelToken, Priority, TaskHandle, ThreadPool};

use crate::common::ledger::Ledger;
use crate::harness::{Case, elsewhere, isolated};

fn pool_with_a_stopped_worker(capacity: Option<usize>) -> &'static ThreadPool {
    static STOPPED: AtomicBool = AtomicBool::new(false);

    extern "C" fn stop(_: libc::c_int) {
        STOPPED.store(true, Relaxed);
        loop {
            // SAFETY: it has no precondition.
            unsafe { libc::pause() };
        }
    }

    let builder = capacity.into_iter().fold(ThreadPool::builder(), |b, n| b.queue_capacity(n));
    let pool = Box::leak(Box::new(builder.threads(1).build().unwrap()));
    // SAFETY: it has no precondition.
    let worker = elsewhere(|| pool.install(|| unsafe { libc::pthread_self() }));
    elsewhere(|| pool.wait_idle());
    thread::sleep(Duration::from_millis(50));
    // SAFETY: the handler is safe in a signal, and the worker lives as long as the pool.
    unsafe {
        libc::signal(libc::SIGUSR2, stop as *const () as libc::sighandler_t);
        libc::pthread_kill(worker, libc::SIGUSR2);
    }
    while !STOPPED.load(Relaxed) {
        thread::yield_now();
    }
    pool
}

/// One thread's view of the pool. Each task that it submits owns an item of the ledger.
struct User {
    pool: &'static ThreadPool,
    ledger: &'static Ledger,
    ids: std::ops::Range<usize>,
    handles: Vec<(usize, TaskHandle<usize>)>,
}

impl User {
    fn task(&mut self) -> (usize, impl FnOnce() -> usize + Send + use<>) {
        let item = self.ledger.item(self.ids.next().unwrap());
        (item.id, || item.into_id())
    }

    fn execute(&mut self, priority: Priority) {
        let (_, task) = self.task();
        self.pool.task().priority(priority).try_execute(|| _ = task()).unwrap();
    }

    fn spawn(&mut self) {
        let (id, task) = self.task();
        self.handles.push((id, self.pool.spawn(task)));
    }

    fn then(&mut self) {
        let (id, handle) = self.handles.pop().unwrap();
        self.handles.push((id + 1, handle.then(|id| id + 1)));
    }

    fn cancel(&mut self) {
        let (_, handle) = self.handles.pop().unwrap();
        assert!(handle.cancel() && handle.is_finished());
    }

    fn cancel_by_token(&mut self) {
        let token = CancelToken::new();
        let handle = self.pool.task().token(&token).spawn(self.task().1);
        token.cancel();
        assert!(handle.is_finished());
    }

    fn everything(&mut self) {
        [High, Low].into_iter().chain([Normal; 20]).for_each(|priority| self.execute(priority));
        (0..2).for_each(|_| self.spawn());
        self.cancel();
        self.then();
        assert!(self.pool.metrics().queued >= 24);
    }

    fn settle(self, other: Self) {
        self.pool.resize(2).unwrap();
        self.pool.wait_idle();
        for (id, handle) in self.handles.into_iter().chain(other.handles) {
            assert_eq!(handle.join().unwrap(), id);
        }
        self.ledger.assert_settled();
    }
}

#[test]
fn a_stopped_submitter_holds_up_no_other_and_loses_no_task() {
    type Call = fn(&mut User);
    let calls: [(&str, Call, Call); 8] = [
        ("a first execute", |_| (), |user| user.execute(Normal)),
        ("a first high execute", |_| (), |user| user.execute(High)),
        ("execute", |user| (0..3).for_each(|_| user.spawn()), |user| user.execute(Normal)),
        ("spawn", User::spawn, User::spawn),
        ("then", User::spawn, User::then),
        ("cancel", User::spawn, User::cancel),
        ("a token", User::spawn, User::cancel_by_token),
        ("dropping a handle", User::spawn, |user| drop(user.handles.pop())),
    ];
    isolated(|| {
        let bounded = calls.iter().take(3).map(|call| (Some(64), call));
        for (capacity, &(name, before, call)) in
            calls.iter().map(|call| (None, call)).chain(bounded)
        {
            Case {
                setup: || {
                    let (pool, ledger) =
                        (pool_with_a_stopped_worker(capacity), Ledger::leaked(100));
                    let user = |ids| User { pool, ledger, ids, handles: Vec::with_capacity(8) };
                    let mut victim = user(0..50);
                    before(&mut victim);
                    (victim, user(50..100))
                },
                victim: call,
                others: User::everything,
                check: |victim: User, other, (), ()| victim.settle(other),
            }
            .assert_lock_free(&format!("{name}, with capacity {capacity:?}"));
        }
    });
}
