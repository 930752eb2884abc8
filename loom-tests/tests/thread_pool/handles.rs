//! A task's end, against each call on its handle.

use super::*;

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
fn making(pool: &ThreadPool, ledger: &Arc<Ledger>) -> TaskHandle<Item> {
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
