//! Task graphs.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, mpsc};
use std::thread;

use latchless::thread_pool::Priority::{High, Low, Normal};
use latchless::thread_pool::{Graph, GraphError, NodeId, ThreadPool};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::common::ledger::panic_message;
use crate::support::*;

/// Nodes as their priority and whether they panic, and edges as pairs of their indices.
type Plan = (Vec<(usize, bool)>, Vec<(usize, usize)>);

fn plans(most_edges: usize) -> impl Strategy<Value = Plan> {
    (1..40_usize).prop_flat_map(move |len| {
        let nodes = prop::collection::vec((0..3_usize, prop::bool::weighted(0.03)), len);
        (nodes, prop::collection::vec((0..len, 0..len), 0..most_edges))
    })
}

fn check(plans: impl Strategy<Value = Plan>, test: impl Fn(Plan)) {
    let (rng_seed, failure_persistence) = (RngSeed::Fixed(5), None);
    let config = ProptestConfig { rng_seed, failure_persistence, ..ProptestConfig::default() };
    let passes = |plan| {
        test(plan);
        Ok(())
    };
    TestRunner::new(config).run(&plans, passes).unwrap();
}

fn build<'a>((nodes, edges): &Plan, log: &'a Log<usize>) -> Graph<'a> {
    let mut graph = Graph::new();
    let mut add = |(index, &(priority, panics)): (usize, &(usize, bool))| {
        graph.add_with_priority([High, Normal, Low][priority], move || {
            log.push(index);
            if panics {
                fail("planned")
            }
        })
    };
    let ids: Vec<_> = nodes.iter().enumerate().map(&mut add).collect();
    edges.iter().for_each(|&(before, after)| graph.precede(ids[before], ids[after]));
    graph
}

#[test]
fn each_node_runs_once_after_its_predecessors_unless_one_failed() {
    let pools = [1, 3].map(|threads| no_spares(threads).build().unwrap());
    check(plans(120), |(nodes, edges)| {
        // Edges go from a lower rank to a higher one, and ranks are not in the order of indices.
        let rank = |index: usize| index * 17 % 41;
        let forward = |(a, b)| if rank(a) < rank(b) { (a, b) } else { (b, a) };
        let mut edges: Vec<_> = edges.into_iter().filter(|(a, b)| a != b).map(forward).collect();
        edges.sort_by_key(|edge| rank(edge.0));
        let mut runs = vec![true; nodes.len()];
        edges.iter().for_each(|&(a, b)| runs[b] &= runs[a] && !nodes[a].1);
        let expected: Vec<_> = (0..nodes.len()).filter(|&index| runs[index]).collect();

        let (plan, log) = ((nodes, edges), Log::new());
        let mut graph = build(&plan, &log);
        for (pool, inside) in pools.iter().flat_map(|pool| [(pool, false), (pool, true)]) {
            let mut run = || pool.run(&mut graph);
            match if inside { pool.install(run) } else { run() } {
                Ok(()) => assert!(expected.iter().all(|&index| !plan.0[index].1)),
                Err(GraphError::Panicked(node, _)) => assert!(plan.0[node.index()].1),
                Err(other) => panic!("{other}"),
            }
            let mut order = log.take();
            let place = |index| order.iter().position(|&seen| seen == index);
            assert!(plan.1.iter().all(|&(a, b)| !runs[b] || place(a) < place(b)));
            order.sort_unstable();
            assert_eq!(order, expected);
            assert_eq!(counts(pool)[..2], [0, 0]);
        }
    });
}

#[test]
fn a_cycle_is_reported_exactly_when_there_is_one() {
    let pool = ThreadPool::new(1);
    check(plans(30), |plan| {
        let mut left = plan.1.clone();
        for _ in 0..plan.0.len() {
            let before = left.clone();
            left.retain(|edge| before.iter().any(|other| other.1 == edge.0));
        }
        let log = Log::new();
        let outcome = pool.run(&mut build(&plan, &log));
        let Err(GraphError::Cycle(cycle)) = outcome else { return assert_eq!(left, []) };
        let mut nodes: Vec<_> = cycle.iter().map(|node| node.index()).collect();
        let edge = |at: usize| (nodes[at], nodes[(at + 1) % nodes.len()]);
        assert!((0..nodes.len()).all(|at| plan.1.contains(&edge(at))));
        nodes.sort_unstable();
        nodes.dedup();
        assert!(!cycle.is_empty() && nodes.len() == cycle.len() && log.len() == 0);
    });
}

/// Scenario 27.
#[test]
fn a_cycle_names_its_nodes_and_nothing_runs() {
    let pool = ThreadPool::new(2);
    let mut graph = Graph::new();
    let [a, b, _free, after] = [(); 4].map(|()| graph.add(|| unreachable!()));
    [(a, b), (b, a), (b, after)].into_iter().for_each(|(from, to)| graph.precede(from, to));
    let error = pool.run(&mut graph).unwrap_err();
    assert_eq!(error.to_string(), "the graph has a cycle: nodes 0 -> 1 -> 0");
    std::assert_matches!(error, GraphError::Cycle(nodes) if nodes == [a, b]);

    let mut graph = Graph::new();
    let node = graph.add(|| ());
    pool.run(&mut graph).unwrap();
    graph.precede(node, node);
    std::assert_matches!(pool.run(&mut graph), Err(GraphError::Cycle(nodes)) if nodes == [node]);
    pool.run(&mut Graph::new()).unwrap();
}

#[test]
fn ready_nodes_start_by_priority() {
    let (pool, log) = (ThreadPool::new(1), Log::new());
    let (mut graph, seen) = (Graph::new(), &log);
    let mut add = |priority, name| graph.add_with_priority(priority, move || seen.push(name));
    let (low, _, high) = (add(Low, "low"), add(Normal, "normal"), add(High, "high"));
    let (urgent, lazy) = (add(High, "urgent"), add(Low, "lazy"));
    graph.precede(high, lazy);
    graph.precede(low, urgent);
    pool.run(&mut graph).unwrap();
    pool.install(|| pool.run(&mut graph)).unwrap();
    assert_eq!(log.take(), ["high", "normal", "low", "urgent", "lazy"].repeat(2));
}

#[test]
fn a_high_task_starts_before_the_next_node_of_a_chain() {
    let (pool, log) = (ThreadPool::new(1), Log::new());
    let mut graph = Graph::new();
    let first = graph.add(|| pool.task().priority(High).execute(log.task("high")).unwrap());
    let second = graph.add(|| log.push("second"));
    graph.precede(first, second);
    pool.run(&mut graph).unwrap();
    assert_eq!(log.take(), ["high", "second"]);
}

#[test]
fn independent_nodes_run_at_the_same_time() {
    let (pool, all) = (no_spares(3).build().unwrap(), Barrier::new(3));
    let mut graph = Graph::new();
    let root = graph.add(|| ());
    for _ in 0..3 {
        let node = graph.add(|| _ = all.wait());
        graph.precede(root, node);
    }
    pool.run(&mut graph).unwrap();
    pool.install(|| pool.run(&mut graph)).unwrap();
}

#[test]
fn a_million_nodes_run_in_a_chain_and_side_by_side() {
    const EACH: usize = 500_000;
    let pool = ThreadPool::builder().threads(2).stack_size(256 << 10).build().unwrap();
    let ran = &AtomicUsize::new(0);
    let mut graph = Graph::new();
    let mut link = |n| graph.add(move || assert_eq!(ran.fetch_add(1, SeqCst), n));
    let chain: Vec<NodeId> = (0..EACH).map(&mut link).collect();
    chain.windows(2).for_each(|pair| graph.precede(pair[0], pair[1]));
    let sink = graph.add(|| assert_eq!(ran.load(SeqCst), 2 * EACH));
    for _ in 0..EACH {
        let node = graph.add(|| _ = ran.fetch_add(1, SeqCst));
        graph.precede(chain[EACH - 1], node);
        graph.precede(node, sink);
    }
    pool.run(&mut graph).unwrap();
    assert_eq!(counts(&pool), [0, 0, 2 * EACH as u64 + 1, 0, 0]);

    graph.precede(chain[EACH - 1], chain[0]);
    let error = pool.run(&mut graph).unwrap_err();
    assert!(error.to_string().ends_with("15 -> (499984 more) -> 0"), "{error}");
}

#[test]
fn a_drain_finishes_a_graph_and_shutdown_now_cuts_it_short() {
    for now in [false, true] {
        let (pool, log) = (ThreadPool::new(1), Log::new());
        let (started, has_started) = mpsc::channel();
        let mut graph = Graph::new();
        let first = graph.add(|| {
            started.send(()).unwrap();
            eventually("the pool closes", || pool.is_shut_down());
        });
        for _ in 0..3 {
            let next = graph.add(|| log.push(()));
            graph.precede(first, next);
        }
        thread::scope(|s| {
            let runner = s.spawn(|| pool.run(&mut graph));
            has_started.recv().unwrap();
            if now {
                assert_eq!(pool.shutdown_now(), 3)
            } else {
                pool.shutdown()
            }
            assert_eq!(matches!(runner.join().unwrap(), Err(GraphError::Rejected)), now);
        });
        std::assert_matches!(pool.run(&mut graph), Err(GraphError::Rejected));
        assert_eq!(log.len(), if now { 0 } else { 3 });
    }
}

#[test]
fn a_node_of_another_graph_is_refused() {
    let (mut graph, mut other) = (Graph::new(), Graph::new());
    let (own, foreign) = (graph.add(|| ()), other.add(|| ()));
    let before = graph.to_dot();
    for (from, to) in [(own, foreign), (foreign, own)] {
        assert_eq!(panic_message(|| graph.precede(from, to)), "NodeId(0) belongs to another graph");
    }
    assert!(panic_message(|| graph.name(foreign, "x")).contains("another graph"));
    assert_eq!(graph.to_dot(), before);
}

#[test]
fn names_stay_text_in_a_drawing() {
    let mut graph = Graph::new();
    let (a, b) = (graph.add_with_priority(High, || ()), graph.add_with_priority(Low, || ()));
    graph.name(a, "\"]; x -> y [\\N\n&lt;\0é\\");
    graph.precede(a, b);
    assert_eq!((graph.name_of(a).is_some(), graph.name_of(b)), (true, None));
    let expected = r#"digraph {
    n0 [label="\"]; x -> y [\\N\n&amp;lt;\\u{0}é\\", style=bold];
    n1 [label="1", style=dashed];
    n0 -> n1;
}
"#;
    assert_eq!(graph.to_dot(), expected);
}
