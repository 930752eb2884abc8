//! Real threads make random calls at once, and their history must be one that a `VecDeque` allows.

#[path = "../common/mod.rs"]
mod common;

mod channel_hands;
mod channels;
mod checker;
mod hands;
mod queues;

use std::iter;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use common::history::{Step, is_linearizable};
use common::threads::together;
use hands::{Hand, record};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

const THREADS: usize = 4;
const ROUNDS: usize = if cfg!(debug_assertions) { 6 } else { 100 };
/// A thread's calls in a round. Later rounds are longer, so that even one core interleaves them.
const CALLS: usize = 300;
/// The rounds go on until this many calls have had another start or end inside them.
const OVERLAPS: usize = 30;

/// One structure's test.
struct Trial<'a, C> {
    capacity: usize,
    /// Makes a new structure, and a hand for each thread.
    hands: &'a dyn Fn() -> Vec<Hand<C>>,
    /// The calls that each thread picks from. Threads past the last list use that one.
    menus: &'a [&'a [C]],
    /// The first thread makes these calls two thirds of the way through a round.
    interruption: &'a [C],
}

impl<C: Copy + Sync> Trial<'_, C> {
    /// The first impossible history in at least `rounds` rounds.
    fn find_fault(&self, rounds: usize) -> Option<Vec<Vec<Step>>> {
        let mut random = TestRng::deterministic_rng(RngAlgorithm::XorShift);
        let (mut round, mut overlaps) = (0, 0);
        while round < rounds || overlaps < OVERLAPS {
            let history = self.run(CALLS << (round / rounds).min(7), &mut random);
            if !is_linearizable(self.capacity, &history) {
                return Some(history);
            }
            overlaps += history.iter().flatten().filter(|step| step.end > step.start + 1).count();
            round += 1;
        }
        println!("{round} histories, in which {overlaps} steps overlapped another");
        None
    }

    fn run(&self, calls: usize, random: &mut TestRng) -> Vec<Vec<Step>> {
        let mut scripts = Vec::new();
        for (thread, hand) in (self.hands)().into_iter().enumerate() {
            let menu = self.menus[thread.min(self.menus.len() - 1)];
            let pick = || menu[random.next_u32() as usize % menu.len()];
            let mut script = Vec::from_iter(iter::repeat_with(pick).take(calls));
            if thread == 0 {
                script.splice(calls * 2 / 3..calls * 2 / 3, self.interruption.iter().copied());
            }
            scripts.push((Mutex::new(hand), script));
        }
        let (clock, arrived) = (AtomicU64::new(0), AtomicU64::new(0));
        together(scripts.len(), |thread| {
            // A barrier wakes its threads one by one, and a round is shorter than that takes.
            arrived.fetch_add(1, SeqCst);
            while arrived.load(SeqCst) < scripts.len() as u64 {
                std::thread::yield_now();
            }
            let (hand, script) = &scripts[thread];
            record(&mut hand.lock().unwrap(), script, || clock.fetch_add(1, SeqCst))
        })
    }

    #[track_caller]
    fn assert_linearizable(&self) {
        if let Some(history) = self.find_fault(ROUNDS) {
            let mut steps = Vec::from_iter(history.iter().zip(0..).flat_map(|(steps, thread)| {
                steps.iter().map(move |step| (step.start, step.end, thread, &step.events))
            }));
            steps.sort_by_key(|step| step.0);
            steps.iter().for_each(|step| println!("{step:?}"));
            panic!("no order of the steps above (start, end, thread, events) gives their answers");
        }
    }
}
