//! Random calls, one at a time, against a set of idle objects.

use std::collections::BTreeSet;
use std::time::Duration;

use latchless::object_pool::{ObjectPool, Pooled};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::common::ledger::Ledger;
use crate::common::threads::Puppet;
use crate::{CACHE, Object, counts, tracked};

#[derive(Clone, Copy, Debug)]
enum Call {
    Get(usize),
    /// Returns this many, starting from this position among the guards.
    Return(usize, usize),
    Detach(usize),
    Shrink,
}

fn call() -> impl Strategy<Value = Call> {
    let count = || prop_oneof![1..4usize, 1..150usize];
    prop_oneof![
        6 => count().prop_map(Call::Get),
        6 => (count(), any::<usize>()).prop_map(|(count, at)| Call::Return(count, at)),
        2 => any::<usize>().prop_map(Call::Detach),
        1 => Just(Call::Shrink),
    ]
}

#[derive(Clone, Copy, Debug)]
struct Settings {
    max_live: Option<usize>,
    max_idle: Option<usize>,
    prefill: usize,
}

fn settings() -> impl Strategy<Value = Settings> {
    let limit = |least| prop::option::weighted(0.5, prop_oneof![least..6usize, least..200usize]);
    (limit(1), limit(0), prop_oneof![Just(0), 0..200usize]).prop_map(|(max_live, max_idle, n)| {
        let prefill = [max_live, max_idle].into_iter().flatten().fold(n, usize::min);
        Settings { max_live, max_idle, prefill }
    })
}

impl Settings {
    fn build(self) -> (ObjectPool<Object>, &'static Ledger) {
        let (mut builder, ledger) = tracked(10_000);
        if let Some(count) = self.max_live {
            builder = builder.max_live(count);
        }
        if let Some(count) = self.max_idle {
            builder = builder.max_idle(count);
        }
        (builder.prefill(self.prefill).build(), ledger)
    }

    /// The most that one further thread may cache, as documented.
    fn cached(self) -> usize {
        let most = if self.max_live.is_some() { 2 } else { CACHE };
        self.max_idle.map_or(most, |max_idle| most.min(max_idle / 2))
    }
}

struct Model<'a> {
    pool: &'a ObjectPool<Object>,
    ledger: &'a Ledger,
    settings: Settings,
    /// The threads that make calls, besides the caller. With none, the model is exact.
    others: usize,
    created: usize,
    idle: BTreeSet<usize>,
    out: Vec<Pooled<'a, Object>>,
}

impl Model<'_> {
    /// The idle objects that may be out of the caller's reach.
    fn hidden(&self) -> usize {
        if self.settings.max_live.is_some() { 0 } else { self.others * self.settings.cached() }
    }

    fn get(&mut self, turn: usize) {
        let guard = match turn % 2 {
            0 => self.pool.try_get(),
            _ => self.pool.get_timeout(Duration::ZERO),
        };
        assert_eq!(guard.is_none(), Some(self.out.len()) == self.settings.max_live);
        if let Some(guard) = guard {
            if !self.idle.remove(&guard.id) {
                assert!(self.idle.len() <= self.hidden(), "made while {:?} were idle", self.idle);
                assert_eq!(guard.id, self.created);
                self.created += 1;
            }
            self.out.push(guard);
        }
    }

    fn give_back(&mut self, at: usize) {
        let id = self.out.swap_remove(at % self.out.len()).id;
        let max_idle = self.settings.max_idle.unwrap_or(usize::MAX);
        if self.ledger.is_live(id) {
            self.idle.insert(id);
            assert!(
                self.idle.len().saturating_sub(self.others * self.settings.cached()) <= max_idle
            );
        } else {
            assert!(self.idle.len() >= max_idle, "dropped with only {:?} idle", self.idle);
        }
    }

    fn call(&mut self, call: Call) {
        match call {
            Call::Get(count) => (0..count).for_each(|turn| self.get(turn)),
            Call::Return(count, at) => {
                (0..count.min(self.out.len())).for_each(|_| self.give_back(at))
            }
            Call::Detach(at) if !self.out.is_empty() => {
                let guard = self.out.swap_remove(at % self.out.len());
                let id = guard.id;
                assert_eq!(Pooled::detach(guard).id, id);
            }
            Call::Detach(_) => {}
            Call::Shrink => {
                self.pool.shrink();
                self.idle.retain(|&id| self.ledger.is_live(id));
                assert!(self.idle.len() <= self.hidden());
            }
        }
        assert_eq!(counts(self.pool), [self.created, self.out.len(), self.idle.len()]);
        assert_eq!(self.ledger.live(), self.out.len() + self.idle.len());
    }
}

/// Each call is made by the test's thread, or by the one of `others` that its number picks.
fn check(settings: Settings, others: usize, calls: Vec<(usize, Call)>) {
    let (pool, ledger) = settings.build();
    let puppets: Vec<_> = (0..others).map(|_| Puppet::new()).collect();
    let (created, idle) = (settings.prefill, (0..settings.prefill).collect());
    let mut model = Model { pool: &pool, ledger, settings, others, created, idle, out: vec![] };
    for (thread, call) in calls {
        match puppets.get(thread) {
            Some(puppet) => puppet.run(|| model.call(call)),
            None => model.call(call),
        }
    }
    drop(model);
    drop(pool);
    ledger.assert_settled();
}

fn calls() -> impl Strategy<Value = Vec<(usize, Call)>> {
    prop::collection::vec((0..3usize, call()), 0..50)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn one_thread_sees_exact_limits_and_counts(settings in settings(), calls in calls()) {
        check(settings, 0, calls);
    }

    #[test]
    fn three_threads_hide_no_more_than_is_documented(settings in settings(), calls in calls()) {
        check(settings, 2, calls);
    }
}
