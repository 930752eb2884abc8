//! Task graphs and handles on a real pool, against what a sequential run would give.
//!
//! The first byte picks the pool, and the second how many nodes the graph has, a byte each. Each
//! later pair is an edge of the graph, and also a call on the pool or on a handle.

#![no_main]

#[path = "../../tests/common/mod.rs"]
mod common;

use std::panic::resume_unwind;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use common::ledger::{Bang, Ledger, Tracked, went_bang};
use latchless::thread_pool::Priority::{High, Low, Normal};
use latchless::thread_pool::{
    CancelToken, Graph, GraphError, Priority, TaskError, TaskHandle, ThreadPool, join, scope,
};

const MOST_STEPS: usize = 128;

fn priority(byte: u8) -> Priority {
    [Normal, High, Normal, Low][usize::from(byte % 4)]
}

fn panics(node: u8) -> bool {
    node >= 240
}

/// Which nodes run if `stops` lets nothing past, found by repeating until nothing changes.
fn reached(len: usize, edges: &[(usize, usize)], stops: impl Fn(usize) -> bool) -> Vec<bool> {
    let mut runs = vec![false; len];
    loop {
        let mut next = vec![true; len];
        edges.iter().for_each(|&(before, after)| next[after] &= runs[before] && !stops(before));
        if next == runs {
            return runs;
        }
        runs = next;
    }
}

fn check_graph(pool: &ThreadPool, nodes: &[u8], edges: &[(usize, usize)]) {
    let log = &Mutex::new(Vec::new());
    let mut graph = Graph::new();
    let ids = Vec::from_iter(nodes.iter().enumerate().map(|(index, &node)| {
        graph.add_with_priority(priority(node), move || {
            join(|| (), || log.lock().unwrap().push(index));
            if panics(node) {
                resume_unwind(Box::new(Bang));
            }
        })
    }));
    edges.iter().for_each(|&(before, after)| graph.precede(ids[before], ids[after]));
    let acyclic = !reached(nodes.len(), edges, |_| false).contains(&false);
    let runs = reached(nodes.len(), edges, |index| panics(nodes[index]));

    for inside in [false, true] {
        let mut run = || pool.run(&mut graph);
        let outcome = if inside { pool.install(run) } else { run() };
        let order = Vec::from_iter(log.lock().unwrap().drain(..));
        match outcome {
            Err(GraphError::Cycle(cycle)) => {
                assert!(!acyclic && order.is_empty() && !cycle.is_empty());
                let mut steps = cycle.iter().zip(cycle.iter().cycle().skip(1));
                assert!(steps.all(|(a, b)| edges.contains(&(a.index(), b.index()))));
                continue;
            }
            Err(GraphError::Panicked(id, _)) => assert!(panics(nodes[id.index()])),
            Err(other) => panic!("{other}"),
            Ok(()) => assert!(!order.iter().any(|&index| panics(nodes[index]))),
        }
        let mut places = vec![None; nodes.len()];
        (order.iter().zip(0..))
            .for_each(|(&index, at)| assert!(places[index].replace(at).is_none()));
        assert!(acyclic && places.iter().map(Option::is_some).eq(runs.iter().copied()));
        assert!(edges.iter().all(|&(a, b)| !runs[b] || places[a] < places[b]));
    }
}

/// A handle, and what may come out of it.
struct Expected {
    handle: TaskHandle<Tracked<'static>>,
    id: usize,
    panics: bool,
    may_be_cancelled: bool,
}

impl Expected {
    fn check(self) {
        match self.handle.join() {
            Ok(item) => assert!(item.into_id() == self.id && !self.panics),
            Err(TaskError::Panicked(_)) => assert!(self.panics),
            Err(error) => assert!(error.is_cancelled() && self.may_be_cancelled),
        }
    }
}

fn check_calls(pool: &ThreadPool, steps: &[[u8; 2]]) {
    static LEDGER: LazyLock<Ledger> = LazyLock::new(|| Ledger::new(MOST_STEPS));

    let (token, ran) = (CancelToken::new(), Arc::new(AtomicUsize::new(0)));
    let (mut held, mut executed) = (Vec::<Expected>::new(), 0);
    for (id, &[call, how]) in steps.iter().enumerate() {
        let (task, panics) = (pool.task().priority(priority(how)), how & 4 != 0);
        // Its drop panics if `how` says so, wherever that happens.
        let item = || if how & 8 == 0 { LEDGER.item(id) } else { LEDGER.bomb(id) };
        let finish = move |item: Tracked<'static>| {
            if panics {
                item.into_id();
                resume_unwind(Box::new(Bang));
            }
            item
        };
        let picked = (call % 10 >= 5 && !held.is_empty())
            .then(|| held.swap_remove(usize::from(how >> 4) % held.len()));
        match (call % 10, picked) {
            (0 | 1, _) => {
                let (item, may_be_cancelled) = (item(), call % 10 == 1);
                let task = if may_be_cancelled { task.token(&token) } else { task };
                let handle = task.spawn(move || finish(item));
                held.push(Expected { handle, id, panics, may_be_cancelled });
            }
            (2, _) => {
                let (item, ran) = (item(), Arc::clone(&ran));
                task.execute(move || drop((ran.fetch_add(1, Relaxed), finish(item)))).unwrap();
                executed += 1;
            }
            (3, _) => {
                let item = item();
                let nested = || scope(|s| s.spawn(|s| s.spawn(move |_| drop(finish(item)))));
                assert_eq!(went_bang(|| _ = pool.install(|| join(|| (), nested))), how & 12 != 0);
            }
            (4, _) => token.cancel(),
            (5, Some(old)) => {
                let handle = old.handle.then(finish);
                held.push(Expected { handle, panics: old.panics || panics, ..old });
            }
            (6, Some(old)) => {
                if old.handle.cancel() {
                    assert!(old.handle.join().is_err_and(|error| error.is_cancelled()));
                } else {
                    old.check();
                }
            }
            (7, Some(old)) => pool.install(|| old.check()),
            (8, Some(old)) => _ = went_bang(|| drop(old.handle.join_timeout(Duration::ZERO))),
            (_, Some(old)) => _ = went_bang(|| drop(old.handle)),
            (_, None) => {}
        }
    }
    held.into_iter().for_each(Expected::check);
    pool.wait_idle();
    assert_eq!(ran.load(Relaxed), executed);
    LEDGER.assert_settled();
    let metrics = pool.metrics();
    assert_eq!((metrics.queued, metrics.running), (0, 0));
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [settings, len, rest @ ..] = input else { return };
    let Some((nodes, steps)) = rest.split_at_checked(1 + usize::from(len % 32)) else { return };
    let steps =
        Vec::from_iter(steps.as_chunks::<2>().0.iter().take(MOST_STEPS).map(|s| [s[0], s[1]]));

    let builder = ThreadPool::builder().threads(1 + usize::from(settings % 4));
    let builder = if settings & 4 == 0 { builder } else { builder.queue_capacity(2) };
    let builder = if settings & 8 == 0 { builder } else { builder.aging(Duration::ZERO) };
    let builder = if settings & 16 == 0 { builder } else { builder.max_spare_threads(0) };
    let pool = builder.build().unwrap();

    // Random edges nearly always make a cycle, so most inputs keep only those that lead forwards.
    let ends = steps.iter().map(|step| step.map(|end| usize::from(end) % nodes.len()));
    let edges = ends.filter(|[before, after]| *settings >= 224 || before < after);
    check_graph(&pool, nodes, &Vec::from_iter(edges.map(Into::into)));
    check_calls(&pool, &steps);
});
