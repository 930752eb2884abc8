//! The real thread pool, with one or two workers. A lost wake-up shows as a deadlock.
//!
//! Under loom a timed sleep runs out at once, so spare threads retire as soon as they are idle, and
//! a pool grows without a pause.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use latchless::thread_pool::{
    Builder, CancelToken, Graph, Priority, ThreadPool, blocking, current_thread_index, join, scope,
};
use latchless_loom_tests::{Item, Ledger, explore_long, spawn_with};
use loom::cell::UnsafeCell;

fn builder(threads: usize) -> Builder {
    // loom takes this as words, and its default is too small for a task's frames.
    ThreadPool::builder().threads(threads).max_spare_threads(0).stack_size(1 << 14)
}

thread_local! {
    /// All threads of a model share one real thread, and so this flag.
    static EXPLORING: Cell<bool> = const { Cell::new(true) };
}

/// Lets loom vary the schedule from here on, or not, on all threads. Gives the earlier setting.
///
/// A pool takes hundreds of steps to start and to stop, so each model explores only its own race.
fn exploring(on: bool) -> bool {
    let was = EXPLORING.replace(on);
    match (was, on) {
        (false, true) => loom::explore(),
        (true, false) => loom::stop_exploring(),
        _ => {}
    }
    was
}

fn unexplored<R>(steps: impl FnOnce() -> R) -> R {
    let was = exploring(false);
    let result = steps();
    exploring(was);
    result
}

/// Runs `body` on a pool whose workers have yet to take their first step.
fn with_new<R>(builder: Builder, body: impl FnOnce(&Arc<ThreadPool>) -> R) -> R {
    EXPLORING.set(true);
    let pool = unexplored(|| Arc::new(builder.build().unwrap()));
    let result = body(&pool);
    exploring(false);
    drop(pool);
    result
}

/// As `with_new`, once the workers have run a task and gone to sleep.
fn with_asleep<R>(builder: Builder, body: impl FnOnce(&Arc<ThreadPool>) -> R) -> R {
    with_new(builder, |pool| {
        unexplored(|| {
            pool.install(|| join(|| (), || ()));
            (0..4).for_each(|_| loom::thread::yield_now());
        });
        body(pool)
    })
}

/// A count that loom cannot see, so that it orders nothing.
#[derive(Clone, Default)]
struct Count(Arc<AtomicU32>);

impl Count {
    fn task(&self) -> impl FnOnce() + Send + 'static {
        let count = self.clone();
        move || _ = count.0.fetch_add(1, Relaxed)
    }

    fn get(&self) -> u32 {
        self.0.load(Relaxed)
    }
}

/// Plain memory, which loom fails a thread for using without the ordering that it needs.
#[derive(Default)]
struct Plain(UnsafeCell<u32>);

// SAFETY: loom runs one thread at a time, and fails the model on any access that races.
unsafe impl Sync for Plain {}

impl Plain {
    fn bump(&self) -> u32 {
        // SAFETY: as above.
        self.0.with_mut(|value| unsafe { (*value += 1, *value).1 })
    }
}

/// A wait that the pool knows nothing of.
#[derive(Clone)]
struct Event(Arc<(loom::sync::Mutex<bool>, loom::sync::Condvar)>);

impl Event {
    fn new() -> Self {
        Self(Arc::default())
    }

    fn setter(&self) -> impl FnOnce() + Send + 'static {
        let event = self.clone();
        move || {
            *event.0.0.lock().unwrap() = true;
            event.0.1.notify_all();
        }
    }

    fn wait(&self) {
        let mut set = self.0.0.lock().unwrap();
        while !*set {
            set = self.0.1.wait(set).unwrap();
        }
    }
}

#[test]
fn a_submit_wakes_a_worker_that_is_falling_asleep() {
    for priority in [Priority::Normal, Priority::Low] {
        explore_long(move || {
            with_new(builder(1), |pool| {
                let ran = Event::new();
                pool.task().priority(priority).execute(ran.setter()).unwrap();
                unexplored(|| ran.wait());
            })
        })
        .reached("sleeper called");
    }
}

#[test]
fn the_last_searcher_wakes_the_next_worker() {
    explore_long(|| {
        with_asleep(builder(2), |pool| {
            let (second_ran, first_ran) = (Event::new(), Event::new());
            let (awaited, done) = (second_ran.clone(), first_ran.setter());
            pool.execute(move || (awaited.wait(), done()).1).unwrap();
            pool.execute(second_ran.setter()).unwrap();
            first_ran.wait();
        })
    })
    .reached("sleeper called");
}

#[test]
fn a_workers_own_submit_wakes_another() {
    explore_long(|| {
        with_new(builder(2), |pool| {
            exploring(false);
            pool.install(|| {
                let ran = Event::new();
                exploring(true);
                pool.execute(ran.setter()).unwrap();
                ran.wait();
                exploring(false);
            });
        })
    })
    .reached("stolen");
}

#[test]
fn wait_idle_sees_what_the_tasks_did() {
    explore_long(|| {
        with_asleep(builder(1), |pool| {
            let plain = Arc::new(Plain::default());
            let (same, written) = (Arc::clone(pool), Arc::clone(&plain));
            pool.execute(move || same.execute(move || _ = written.bump()).unwrap()).unwrap();
            pool.wait_idle();
            plain.bump()
        })
    })
    .saw_exactly([2]);
}

#[test]
fn a_submit_that_races_with_shutdown_is_run_or_handed_back() {
    explore_long(|| {
        with_asleep(builder(1), |pool| {
            let ran = Count::default();
            let task = ran.task();
            let submitter = spawn_with(pool, |pool| pool.execute(task).is_ok());
            pool.shutdown();
            let ran = ran.get();
            (unexplored(|| submitter.join().unwrap()), ran)
        })
    })
    .saw_exactly([(false, 0), (true, 1)]);
}

#[test]
fn shutdown_now_cancels_a_task_or_lets_it_finish() {
    explore_long(|| {
        with_asleep(builder(1), |pool| {
            let ledger = Ledger::default();
            let item = ledger.item(1);
            let handle = pool.spawn(move || item.id());
            let cancelled = pool.shutdown_now();
            assert!(handle.is_finished());
            (cancelled, handle.join().ok())
        })
    })
    .saw_exactly([(0, Some(1)), (1, None)]);
}

#[test]
fn cancel_and_start_exclude_each_other() {
    explore_long(|| {
        let ledger = Ledger::default();
        with_asleep(builder(1), |pool| {
            let item = ledger.item(1);
            let handle = pool.spawn(move || item.id());
            (handle.cancel(), unexplored(|| handle.join().ok()))
        })
    })
    .saw_exactly([(false, Some(1)), (true, None)]);
}

#[test]
fn a_cancelled_token_carries_what_came_before() {
    explore_long(|| {
        let (token, plain) = (Arc::new(CancelToken::new()), Arc::new(Plain::default()));
        let seen = Arc::clone(&plain);
        let poller = spawn_with(&token, move |token| token.is_cancelled().then(|| seen.bump()));
        plain.bump();
        token.cancel();
        poller.join().unwrap()
    })
    .saw_exactly([None, Some(2)]);
}

/// A handle to a task that is queued, and makes an item when it runs.
fn making(pool: &ThreadPool, ledger: &Arc<Ledger>) -> latchless::thread_pool::TaskHandle<Item> {
    let ledger = Arc::clone(ledger);
    pool.spawn(move || ledger.item(1))
}

#[test]
fn a_task_finishes_against_join() {
    explore_long(|| {
        let ledger = Arc::default();
        with_asleep(builder(1), |pool| making(pool, &ledger).join().unwrap().id())
    })
    .saw_exactly([1])
    .reached("joiner woken");
}

#[test]
fn a_task_finishes_against_a_timeout_and_a_second_waker() {
    explore_long(|| {
        let ledger = Arc::default();
        with_asleep(builder(1), |pool| {
            match making(pool, &ledger).join_timeout(Duration::from_secs(1)) {
                Ok(result) => (true, result.unwrap().id()),
                Err(handle) => (false, handle.join().unwrap().id()),
            }
        })
    })
    .saw_exactly([(false, 1), (true, 1)]);
}

#[test]
fn a_task_finishes_against_the_drop_of_its_handle() {
    explore_long(|| {
        let ledger = Arc::default();
        with_asleep(builder(1), |pool| {
            let handle = making(pool, &ledger);
            let finished = handle.is_finished();
            drop(handle);
            finished
        })
    })
    .saw_exactly([false, true]);
}

#[test]
fn a_task_finishes_against_then() {
    explore_long(|| {
        let ledger = Arc::default();
        with_asleep(builder(1), |pool| {
            let next = making(pool, &ledger).then(Item::id);
            unexplored(|| next.join().unwrap())
        })
    })
    .saw_exactly([1])
    .reached("continuation queued by the finisher")
    .reached("continuation queued by `then`");
}

/// Explores `body` alone, on one of two workers. The other is asleep.
fn on_a_worker<R: Send>(body: impl FnOnce(&ThreadPool) -> R + Send) -> R {
    with_asleep(builder(2), |pool| {
        unexplored(|| {
            pool.install(|| {
                exploring(true);
                let result = body(pool);
                exploring(false);
                result
            })
        })
    })
}

/// Bumps `plain`, and says whether that happened on another worker than the caller.
fn moved(plain: &Plain) -> impl FnOnce() -> bool + Send {
    let home = current_thread_index();
    move || plain.bump() != 0 && current_thread_index() != home
}

#[test]
fn a_half_of_a_join_runs_once_whether_or_not_it_is_stolen() {
    explore_long(|| {
        on_a_worker(|_| {
            let plain = Plain::default();
            (join(|| (), moved(&plain)).1, plain.bump())
        })
    })
    .saw_exactly([(false, 2), (true, 2)])
    .reached("half stolen");
}

#[test]
fn a_waiter_is_woken_to_help_its_thief() {
    explore_long(|| {
        on_a_worker(|_| {
            let (stolen, helped) = (Event::new(), Event::new());
            let (began, help) = (stolen.setter(), helped.setter());
            exploring(false);
            let second = || {
                began();
                exploring(true);
                join(|| helped.wait(), help);
            };
            join(|| stolen.wait(), second);
        })
    })
    .reached("helped a thief");
}

#[test]
fn a_waiter_takes_no_fork_of_its_thiefs_next_task() {
    explore_long(|| {
        on_a_worker(|pool| {
            let (stolen, waiting) = (Event::new(), Arc::new(AtomicU32::new(1)));
            let (began, home, seen) = (stolen.setter(), current_thread_index(), waiting.clone());
            let fork = move || assert!(current_thread_index() != home || seen.load(Relaxed) == 0);
            exploring(false);
            let second = || {
                began();
                let unrelated = pool.spawn(|| join(|| (), fork));
                exploring(true);
                unrelated
            };
            let unrelated = join(|| stolen.wait(), second).1;
            waiting.store(0, Relaxed);
            unexplored(|| unrelated.join().unwrap());
        })
    })
    .reached("half stolen");
}

#[test]
fn a_scope_ends_after_a_stolen_job_and_its_child() {
    explore_long(|| {
        on_a_worker(|_| {
            let (plain, mut stolen) = (Plain::default(), false);
            let (job, written) = (moved(&plain), &plain);
            scope(|s| s.spawn(|s| (stolen = job(), s.spawn(|_| _ = written.bump())).1));
            (stolen, plain.bump())
        })
    })
    .saw_exactly([(false, 3), (true, 3)]);
}

#[test]
fn an_offered_job_is_run_by_the_waiter_or_for_its_ticket() {
    explore_long(|| {
        on_a_worker(|_| {
            let (plain, mut elsewhere) = (Plain::default(), false);
            let job = moved(&plain);
            scope(|outer| scope(|_| outer.spawn(|_| elsewhere = job())));
            (elsewhere, plain.bump())
        })
    })
    .saw_exactly([(false, 2), (true, 2)])
    .reached("waiter ran a piece")
    .reached("ticket redeemed");
}

#[test]
fn a_submitter_waits_for_room() {
    explore_long(|| {
        let ran = Count::default();
        with_asleep(builder(1).queue_capacity(1), |pool| {
            pool.execute(ran.task()).unwrap();
            pool.execute(ran.task()).unwrap();
        });
        ran.get()
    })
    .saw_exactly([2])
    .reached("waited for room");
}

#[test]
fn shutdown_wakes_a_submitter_that_waits_for_room() {
    explore_long(|| {
        with_asleep(builder(1).queue_capacity(1), |pool| {
            exploring(false);
            pool.install(|| {
                pool.task().priority(Priority::Low).execute(|| ()).unwrap();
                let submitter = loom::thread::Builder::new().stack_size(1 << 14);
                let same = Arc::clone(pool);
                let submitter = submitter.spawn(move || same.execute(|| ()).is_ok()).unwrap();
                exploring(true);
                pool.shutdown();
                let accepted = submitter.join().unwrap();
                exploring(false);
                assert!(!accepted);
            });
        })
    })
    .reached("waited for room");
}

#[test]
fn a_graphs_last_edge_carries_both_predecessors() {
    explore_long(|| {
        with_asleep(builder(2), |pool| {
            let (left, right, mut sum) = (Plain::default(), Plain::default(), 0);
            let (both_started, mut graph) = (Event::new(), Graph::new());
            let first = graph.add(|| {
                both_started.wait();
                left.bump();
            });
            let second = graph.add(|| {
                both_started.setter()();
                exploring(true);
                right.bump();
            });
            let last = graph.add(|| sum += left.bump() + right.bump());
            graph.precede(first, last);
            graph.precede(second, last);
            exploring(false);
            pool.run(&mut graph).unwrap();
            drop(graph);
            sum
        })
    })
    .saw_exactly([4])
    .reached("last edge");
}

#[test]
fn a_worker_that_steps_aside_leaves_no_task_behind() {
    explore_long(|| {
        with_asleep(builder(1).max_spare_threads(1), |pool| {
            let (ran, started) = (Event::new(), Event::new());
            let (awaited, began) = (ran.clone(), started.setter());
            let blocked = unexplored(|| {
                let task = move || {
                    began();
                    loom::thread::yield_now();
                    blocking(|| awaited.wait());
                };
                (pool.spawn(task), started.wait()).0
            });
            pool.execute(ran.setter()).unwrap();
            unexplored(|| blocked.join().unwrap());
        })
    })
    .reached("spare started");
}

/// Explores a submit to a pool whose first worker is held up, and whose second is about to retire.
fn submit_against_retiring(builder: Builder, hold: fn(&Event)) {
    with_asleep(builder, |pool| {
        let (first, second) = (Event::new(), Event::new());
        let blocked = unexplored(|| {
            let (awaited, set) = (second.clone(), first.setter());
            let blocked = pool.spawn(move || hold(&awaited));
            pool.execute(|| (set(), loom::thread::yield_now()).1).unwrap();
            first.wait();
            blocked
        });
        pool.execute(second.setter()).unwrap();
        unexplored(|| blocked.join().unwrap());
    });
}

#[test]
fn a_spare_retires_against_a_submit() {
    let builder = || builder(1).max_spare_threads(1);
    explore_long(move || submit_against_retiring(builder(), |event| blocking(|| event.wait())))
        .reached("worker retired");
}

#[test]
fn a_dismissed_worker_retires_against_a_submit() {
    explore_long(|| {
        with_asleep(builder(2), |pool| {
            let ran = Event::new();
            pool.resize(1).unwrap();
            pool.execute(ran.setter()).unwrap();
            unexplored(|| ran.wait());
        })
    })
    .reached("worker retired");
}

#[test]
fn the_pool_grows_for_a_task_behind_a_blocked_worker() {
    explore_long(|| {
        with_new(builder(1).max_threads(2), |pool| {
            let (ran, started) = (Event::new(), Event::new());
            let (awaited, began) = (ran.clone(), started.setter());
            let blocked =
                unexplored(|| (pool.spawn(move || (began(), awaited.wait())), started.wait()).0);
            pool.execute(ran.setter()).unwrap();
            unexplored(|| blocked.join().unwrap());
        })
    })
    .reached("pool grew");
}
