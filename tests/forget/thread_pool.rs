use std::mem;
use std::sync::mpsc;

use latchless::thread_pool::{Graph, ThreadPool};

use crate::common::ledger::Ledger;
use crate::common::tasks::Task;

#[test]
fn a_forgotten_handle_leaks_its_result_and_holds_up_no_shutdown() {
    let (ledger, pool) = (Ledger::leaked(2), ThreadPool::new(1));
    let (go, wait) = mpsc::channel::<()>();
    pool.spawn(move || wait.recv());
    mem::forget(pool.spawn(|| ledger.item(0)).then(|item| item));
    let polled = Box::new(Task::pending(pool.spawn(|| ledger.item(1))));
    mem::forget(*polled);
    drop(go);
    drop(pool);
    assert_eq!(ledger.live(), 2);
}

#[test]
fn a_forgotten_pool_goes_on_working_and_keeps_no_forgotten_graph() {
    let (ledger, pool) = (Ledger::new(1), ThreadPool::new(2));
    let (item, mut runs, mut graph) = (ledger.item(0), 0, Graph::new());
    let counted = &mut runs;
    graph.add(move || *counted += usize::from(format!("{item:?}") == "#0"));
    pool.run(&mut graph).unwrap();
    mem::forget(graph);
    let handle = pool.spawn(move || runs);
    mem::forget(pool);
    assert_eq!(handle.then(|runs| runs + 1).join().unwrap(), 2);
    crate::assert_leaked(ledger, 1);
}
