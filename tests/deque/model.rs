//! Random calls on one thread, against `VecDeque`s.
//!
//! Positions start 256 short of wrapping, so most cases cross the wrap.

use std::collections::VecDeque;

use latchless::deque::{Injector, Steal, Worker};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

/// Workers 0 and 1 are LIFO, 2 and 3 FIFO, and queue 4 is the injector.
const WORKERS: usize = 4;
const INJECTOR: usize = WORKERS;

fn is_lifo(queue: usize) -> bool {
    queue < 2
}

#[derive(Clone, Copy, Debug)]
enum Call {
    Push { queue: usize, times: usize },
    Pop { worker: usize, times: usize },
    Steal { queue: usize, times: usize },
    Batch { queue: usize, dest: usize, limit: Option<usize>, and_pop: bool },
}

fn calls() -> impl Strategy<Value = Vec<Call>> {
    let times = || prop_oneof![3 => 1..4usize, 2 => 1..40usize, 1 => 1..400usize];
    let limit = prop::option::of(prop_oneof![times(), Just(usize::MAX)]);
    let call = prop_oneof![
        (0..=INJECTOR, times()).prop_map(|(queue, times)| Call::Push { queue, times }),
        (0..WORKERS, times()).prop_map(|(worker, times)| Call::Pop { worker, times }),
        (0..=INJECTOR, times()).prop_map(|(queue, times)| Call::Steal { queue, times }),
        (0..=INJECTOR, 0..WORKERS, limit, any::<bool>())
            .prop_map(|(queue, dest, limit, and_pop)| Call::Batch { queue, dest, limit, and_pop }),
    ];
    prop::collection::vec(call, 0..150)
}

#[derive(Default)]
struct Model([VecDeque<u32>; WORKERS + 1]);

impl Model {
    fn pop(&mut self, queue: usize) -> Option<u32> {
        if is_lifo(queue) { self.0[queue].pop_back() } else { self.0[queue].pop_front() }
    }

    /// `None` if there was nothing to steal, and otherwise the popped task, if any.
    fn batch(&mut self, from: usize, to: usize, limit: usize, pop: bool) -> Option<Option<u32>> {
        let len = self.0[from].len();
        if len == 0 || from == to {
            return (len > 0).then(|| if pop { self.pop(to) } else { None });
        }
        let mut in_pop_order: Vec<_> = self.0[from].drain(..len.div_ceil(2).min(limit)).collect();
        if is_lifo(from) {
            in_pop_order.reverse();
        }
        let popped = pop.then(|| in_pop_order.remove(0));
        if is_lifo(to) {
            in_pop_order.reverse();
        }
        self.0[to].extend(in_pop_order);
        Some(popped)
    }
}

/// With no other thread, a steal never says `Retry`.
fn settled<T>(outcome: Steal<T>) -> Option<T> {
    assert!(!outcome.is_retry());
    outcome.success()
}

/// Tasks of `N` words, so that buffers start, grow and shrink at different lengths.
fn agrees_with_the_model<const N: usize>(calls: &[Call]) {
    let workers: [Worker<[u32; N]>; WORKERS] =
        std::array::from_fn(|i| if is_lifo(i) { Worker::new_lifo() } else { Worker::new_fifo() });
    let (stealers, injector) = (workers.each_ref().map(Worker::stealer), Injector::new());
    let (mut model, mut ids) = (Model::default(), 0..);
    let id = |task: [u32; N]| {
        assert_eq!(task, [task[0]; N]);
        task[0]
    };
    // A stealer and the injector have the same calls and no common trait.
    macro_rules! on {
        ($queue:expr, $($call:tt)*) => {
            if $queue == INJECTOR { injector.$($call)* } else { stealers[$queue].$($call)* }
        };
    }
    let rest = (0..=INJECTOR).map(|queue| Call::Steal { queue, times: usize::MAX });
    for call in calls.iter().copied().chain(rest) {
        match call {
            Call::Push { queue, times } => {
                for id in ids.by_ref().take(times) {
                    model.0[queue].push_back(id);
                    match workers.get(queue) {
                        Some(worker) => worker.push([id; N]),
                        None => injector.push([id; N]),
                    }
                }
            }
            Call::Pop { worker, times } => {
                for _ in 0..times.min(model.0[worker].len() + 1) {
                    assert_eq!(workers[worker].pop().map(id), model.pop(worker));
                }
            }
            Call::Steal { queue, times } => {
                for _ in 0..times.min(model.0[queue].len() + 1) {
                    assert_eq!(settled(on!(queue, steal())).map(id), model.0[queue].pop_front());
                }
            }
            Call::Batch { queue, dest, limit, and_pop } => {
                let usual = 32 + usize::from(and_pop && queue == INJECTOR);
                let expected = model.batch(queue, dest, limit.unwrap_or(usual), and_pop);
                let dest = &workers[dest];
                let moved = |outcome| settled(outcome).map(|()| None);
                let popped = |outcome| settled(outcome).map(id).map(Some);
                let got = match (limit, and_pop) {
                    (None, false) => moved(on!(queue, steal_batch(dest))),
                    (None, true) => popped(on!(queue, steal_batch_and_pop(dest))),
                    (Some(n), false) => moved(on!(queue, steal_batch_with_limit(dest, n))),
                    (Some(n), true) => popped(on!(queue, steal_batch_with_limit_and_pop(dest, n))),
                };
                assert_eq!(got, expected);
            }
        }
        for (queue, tasks) in model.0.iter().enumerate() {
            let expected = (tasks.len(), tasks.is_empty());
            assert_eq!((on!(queue, len()), on!(queue, is_empty())), expected);
            if let Some(worker) = workers.get(queue) {
                assert_eq!((worker.len(), worker.is_empty()), expected);
            }
        }
    }
}

fn check(agrees: fn(&[Call])) {
    let config = Config { failure_persistence: None, ..Config::default() };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let outcome = runner.run(&calls(), |calls| {
        agrees(&calls);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn small_tasks_behave_as_in_a_vec_deque() {
    check(agrees_with_the_model::<1>);
}

#[test]
fn large_tasks_behave_as_in_a_vec_deque() {
    check(agrees_with_the_model::<130>);
}

#[test]
fn every_length_crosses_the_wrap_of_positions() {
    for worker in [0, 2] {
        for len in 1..300 {
            let lap =
                [Call::Push { queue: worker, times: 1 }, Call::Steal { queue: worker, times: 1 }];
            let mut calls = vec![Call::Push { queue: worker, times: len }];
            calls.extend(lap.repeat(256 - len.min(256) / 2));
            calls.push(Call::Batch { queue: worker, dest: 1, limit: None, and_pop: true });
            calls.push(Call::Pop { worker, times: len });
            agrees_with_the_model::<4>(&calls);
        }
    }
}
