//! `execute`, `spawn`, and what a handle can do.

use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use latchless::thread_pool::{CancelToken, Priority, TaskError, TaskHandle, ThreadPool, blocking};

use crate::common::ledger::{Ledger, panic_message};
use crate::common::tasks::block_on;
use crate::support::*;

#[test]
fn closures_and_results_of_any_shape_arrive_whole() {
    #[repr(align(256))]
    #[derive(Clone, Copy)]
    struct Aligned(u8);

    let (pool, log) = (ThreadPool::new(2), Log::new());
    let (aligned, large) = (Aligned(7), [3_u64; 500]);
    let (first, second) = (log.clone(), log.clone());
    let check = |value: &Aligned| u64::from(value.0) + std::ptr::from_ref(value) as u64 % 256;
    pool.execute(move || first.push(check(&aligned))).unwrap();
    pool.execute(move || second.push(large.iter().sum())).unwrap();
    assert_eq!(pool.spawn(move || (aligned, large)).join().unwrap().1, large);
    pool.spawn(|| ()).join().unwrap();
    pool.wait_idle();
    assert_eq!(log.take().iter().sum::<u64>(), 1507);
}

#[test]
fn a_panic_arrives_in_the_handle_and_nowhere_else() {
    let (pool, reported) = reporting(ThreadPool::builder().threads(1));
    let error = pool.spawn(|| fail::<()>("bad input")).join().unwrap_err();
    assert_eq!(error.to_string(), "the task panicked: bad input");
    assert_eq!(error.into_panic().downcast_ref(), Some(&"bad input"));
    pool.wait_idle();
    assert_eq!((reported.len(), counts(&pool)), (0, [0, 0, 0, 1, 0]));
    let message = panic_message(|| TaskError::Cancelled.into_panic());
    assert!(message.contains("cancelled"), "{message}");
}

#[test]
fn a_panic_that_no_handle_returns_goes_to_on_panic() {
    let (pool, reported) = reporting(ThreadPool::builder().threads(1));
    let gate = hold(&pool, 1);
    pool.execute(|| fail("executed")).unwrap();
    drop(pool.spawn(|| fail::<()>("detached")));
    let late = pool.spawn(|| fail::<()>("dropped afterwards"));
    drop(gate);
    pool.wait_idle();
    drop(late);
    assert_eq!(reported.take(), ["executed", "detached", "dropped afterwards"]);
}

#[test]
fn no_panic_ends_a_worker() {
    let ledger = Ledger::leaked(4);
    let pool = ThreadPool::builder().threads(1).on_start(|_| fail("start"));
    let pool = pool.on_stop(|_| fail("stop")).on_panic(|_| fail("hook")).build().unwrap();
    let (gate, token) = (hold(&pool, 1), CancelToken::new());
    let bombs = [0, 1, 2, 3].map(|id| ledger.bomb(id));
    let [result, cancelled, skipped, payload] = bombs;
    drop(pool.spawn(move || result));
    pool.task().token(&token).execute(move || drop(cancelled)).unwrap();
    drop(pool.spawn(|| fail("first")).then(move |()| drop(skipped)));
    token.cancel();
    drop(gate);
    assert_eq!(pool.spawn(|| 1).join().unwrap(), 1);
    drop(pool);

    let plain = ThreadPool::new(1);
    plain.execute(move || std::panic::resume_unwind(Box::new(payload))).unwrap();
    assert_eq!(plain.spawn(|| 2).join().unwrap(), 2);
    ledger.assert_settled();
}

#[test]
fn a_result_is_dropped_once_whichever_side_lets_go_last() {
    let (pool, ledger) = (ThreadPool::new(1), Ledger::leaked(2));
    let gate = hold(&pool, 1);
    drop(pool.spawn(|| ledger.item(0)));
    let kept = pool.spawn(|| ledger.item(1));
    drop(gate);
    drop(pool);
    assert_eq!((ledger.is_live(0), ledger.is_live(1)), (false, true));
    drop(kept);
    ledger.assert_settled();
}

#[test]
fn join_timeout_hands_the_handle_back() {
    let pool = ThreadPool::new(1);
    let gate = hold(&pool, 1);
    let handle = pool.spawn(|| 5).join_timeout(Duration::ZERO).unwrap_err();
    let handle = handle.join_timeout(MOMENT).unwrap_err();
    assert!(!handle.is_finished());
    drop(gate);
    assert_eq!(handle.join_timeout(Duration::MAX).unwrap().unwrap(), 5);
}

#[test]
fn a_worker_keeps_to_its_timeout_and_lets_a_spare_run_the_task() {
    let pool = pool(1);
    let same = Arc::clone(&pool);
    let parent = pool.spawn(move || {
        let (go, wait) = mpsc::channel();
        let child = same.spawn(move || wait.recv().unwrap()).join_timeout(MOMENT).unwrap_err();
        go.send(3).unwrap();
        child.join_timeout(PATIENCE).unwrap().unwrap()
    });
    assert_eq!(parent.join().unwrap(), 3);
}

#[derive(Default)]
struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Relaxed);
    }
}

fn poll<F: Future + Unpin>(future: &mut F, wakes: &Arc<Wakes>) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(&Waker::from(Arc::clone(wakes))))
}

#[test]
fn a_future_wakes_its_latest_waker_only() {
    let (pool, old, new) = (ThreadPool::new(1), Arc::default(), Arc::default());
    let gate = hold(&pool, 1);
    let mut handle = pool.spawn(|| 9);
    assert!(poll(&mut handle, &old).is_pending() && poll(&mut handle, &new).is_pending());
    drop(gate);
    pool.wait_idle();
    assert_eq!((old.0.load(Relaxed), new.0.load(Relaxed)), (0, 1));
    assert_eq!((Arc::strong_count(&old), Arc::strong_count(&new)), (1, 1));
    std::assert_matches!(poll(&mut handle, &new), Poll::Ready(Ok(9)));
    assert!(panic_message(|| handle.join()).contains("already given its result"));
}

#[test]
fn a_worker_that_polls_a_queued_task_runs_it() {
    let pool = ThreadPool::new(1);
    let polled = pool.install(|| poll(&mut pool.spawn(|| 4), &Arc::default()));
    std::assert_matches!(polled, Poll::Ready(Ok(4)));
}

#[test]
fn cancel_succeeds_only_before_the_start_and_drops_the_closure_at_once() {
    let (pool, ledger) = (ThreadPool::new(1), Ledger::leaked(1));
    let ((go, wait), (started, has_started)) = (mpsc::channel::<()>(), mpsc::channel());
    let running = pool.spawn(move || started.send(()).map(|()| wait.recv().is_err()));
    has_started.recv().unwrap();
    let item = ledger.item(0);
    let queued = pool.spawn(move || item.into_id());
    assert_eq!((running.cancel(), queued.cancel(), queued.cancel()), (false, true, false));
    ledger.assert_settled();
    assert_eq!(counts(&pool), [0, 1, 0, 0, 1]);
    assert!(queued.join().unwrap_err().is_cancelled());
    drop(go);
    assert_eq!(running.join().unwrap(), Ok(true));
}

#[test]
fn one_token_drops_a_whole_class_of_tasks() {
    let (pool, token, log) = (ThreadPool::new(2), CancelToken::new(), Log::new());
    let gate = hold(&pool, 2);
    let doomed = pool.task().priority(Priority::Low).token(&token);
    let mut handles: Vec<_> = (0..50).map(|_| doomed.spawn(log.task("spawned"))).collect();
    (0..50).for_each(|_| doomed.execute(log.task("executed")).unwrap());
    pool.task().priority(Priority::Low).execute(log.task("kept")).unwrap();
    token.cancel();
    assert!(handles.pop().unwrap().join().unwrap_err().is_cancelled(), "with no worker free");
    drop(gate);
    pool.wait_idle();
    assert!(handles.into_iter().all(|handle| handle.join().unwrap_err().is_cancelled()));
    assert_eq!((log.take(), counts(&pool)), (vec!["kept"], [0, 0, 3, 0, 100]));
}

/// Scenario 25.
#[test]
fn a_task_joins_its_child_on_a_pool_of_one_thread() {
    let pool = no_spares(1).build().unwrap();
    for priority in [Priority::High, Priority::Normal, Priority::Low] {
        let child = || pool.task().priority(priority).spawn(|| 1).then(|n| n + 1).then(|n| n * 3);
        assert_eq!(pool.install(|| child().join()).unwrap(), 6);
    }
}

#[test]
fn a_waiting_worker_runs_the_awaited_task_and_skips_the_rest() {
    let (pool, log) = (no_spares(1).build().unwrap(), Log::new());
    let gate = hold(&pool, 1);
    let (sender, handle) = mpsc::channel::<latchless::thread_pool::TaskHandle<()>>();
    let after = log.task("waiter");
    pool.execute(move || handle.recv().unwrap().join().map(|()| after()).unwrap()).unwrap();
    pool.execute(log.task("unrelated")).unwrap();
    sender.send(pool.spawn(log.task("awaited"))).unwrap();
    drop(gate);
    pool.wait_idle();
    assert_eq!(log.take(), ["awaited", "waiter", "unrelated"]);
}

#[test]
fn a_worker_joins_a_chain_whose_head_runs_on_a_worker_that_then_blocks() {
    let pool = no_spares(2).build().unwrap();
    let lock = Arc::new(Mutex::new(()));
    pool.install(|| {
        let _held = lock.lock().unwrap();
        let ((started, has_started), (go, wait)) = (mpsc::channel(), mpsc::channel::<()>());
        let head = pool.spawn(move || started.send(()).map(|()| wait.recv_timeout(MOMENT)));
        has_started.recv().unwrap();
        let lock = Arc::clone(&lock);
        pool.task().priority(Priority::High).spawn(move || drop(lock.lock()));
        assert_eq!(head.then(|_| 1).then(|n| n + 1).join().unwrap(), 2);
        drop(go);
    });
}

/// Scenario 26.
#[test]
fn a_long_chain_completes_or_passes_on_an_error() {
    const LINKS: u64 = 100_000;
    let pool = ThreadPool::builder().threads(1).stack_size(256 << 10).build().unwrap();
    let chain = |head: fn() -> u64| (0..LINKS).fold(pool.spawn(head), |h, _| h.then(|n| n + 1));

    let gate = hold(&pool, 1);
    let (good, bad) = (chain(|| 0), chain(|| fail("head")));
    drop(gate);
    assert_eq!(good.join().unwrap(), LINKS);
    assert_eq!(bad.join().unwrap_err().into_panic().downcast_ref(), Some(&"head"));
    assert_eq!(counts(&pool), [0, 0, LINKS + 2, 1, LINKS]);
    assert_eq!(pool.install(|| chain(|| 0).join()).unwrap(), LINKS);
}

#[test]
fn then_follows_a_task_that_has_ended_in_any_way() {
    let pool = ThreadPool::new(1);
    let finished = pool.spawn(|| 1);
    pool.wait_idle();
    assert_eq!(finished.then(|n| n + 1).join().unwrap(), 2);

    let (gate, log) = (hold(&pool, 1), Log::new());
    let second = pool.spawn(log.task("first")).then(|()| unreachable!());
    assert!(second.cancel());
    let third = second.then(|()| unreachable!());
    drop(gate);
    std::assert_matches!(third.join(), Err::<(), _>(TaskError::Cancelled));
    assert_eq!(log.take(), ["first"]);

    let orphan = pool.spawn(|| 1);
    drop(pool);
    assert!(orphan.then(|n| n + 1).join().unwrap_err().is_rejected());
}

#[test]
fn metrics_follow_tasks_from_the_queue_to_their_end() {
    let pool = ThreadPool::new(2);
    let gate = hold(&pool, 2);
    (0..5).for_each(|_| pool.execute(|| ()).unwrap());
    assert_eq!(counts(&pool), [5, 2, 0, 0, 0]);
    std::thread::sleep(MOMENT);
    assert!(pool.metrics().busy.iter().all(|&busy| busy >= MOMENT), "a running task counts");
    drop(gate);
    pool.wait_idle();
    assert_eq!(counts(&pool), [0, 0, 7, 0, 0]);

    let stolen = pool.metrics().stolen;
    pool.install(|| {
        let (sender, receiver) = mpsc::channel();
        pool.spawn(move || sender.send(()));
        receiver.recv().unwrap();
    });
    assert!(pool.metrics().stolen > stolen);
    eventually("the clocks stop", || {
        let before = pool.metrics().busy;
        std::thread::sleep(MOMENT);
        before.len() == 2 && before == pool.metrics().busy
    });
}

#[test]
fn a_worker_that_awaits_a_chain_runs_the_rest_once_its_head_ends() {
    let (pool, (go, wait), (polled, was_polled)) = (pool(1), mpsc::channel(), mpsc::channel());
    let mut chain = pool.spawn(move || blocking(|| wait.recv().unwrap())).then(|n: u8| n + 1);
    let awaiting = pool.spawn(move || {
        block_on(std::future::poll_fn(|context| {
            (Pin::new(&mut chain).poll(context), polled.send(())).0
        }))
    });
    was_polled.recv().unwrap();
    go.send(1).unwrap();
    assert_eq!(awaiting.join_timeout(PATIENCE).unwrap().unwrap().unwrap(), 2);
}

#[test]
fn tasks_that_each_join_the_one_before_do_not_overflow_the_stack() {
    let pool = pool(1);
    let last = pool.install(|| {
        let next = |before: TaskHandle<u32>, _| pool.spawn(move || before.join().unwrap() + 1);
        (0..100_000).fold(pool.spawn(|| 0), next)
    });
    assert_eq!(last.join().unwrap(), 100_000);
}

#[test]
fn a_deep_worker_runs_the_task_itself_when_spare_threads_run_out() {
    const STACK: usize = 4 << 20;
    let pool = ThreadPool::builder().threads(1).max_spare_threads(1).stack_size(STACK);
    let pool = Arc::new(pool.build().unwrap());
    let same = Arc::clone(&pool);
    let deep = pool.spawn(move || {
        let ballast = std::mem::MaybeUninit::<[u8; STACK * 5 / 8]>::uninit();
        std::hint::black_box(&ballast);
        // The one spare thread takes the older task, which waits for the newer.
        let (sender, receiver) = mpsc::channel();
        let older = same.spawn(move || blocking(|| receiver.recv_timeout(PATIENCE)));
        same.spawn(move || sender.send(7)).join().unwrap().unwrap();
        older
    });
    assert_eq!(deep.join().unwrap().join().unwrap(), Ok(7));
}
