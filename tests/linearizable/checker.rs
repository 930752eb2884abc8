//! The checker itself: it holds steps to their times, and agrees with trying every order.

use std::collections::VecDeque;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::common::history::Event::{self, *};
use crate::common::history::{Step, is_linearizable};

/// Each step is `(start, end, events)`, and has a thread to itself. The capacity is 2.
fn passes(steps: &[(u64, u64, &[Event])]) -> bool {
    let threads = steps.iter().map(|&(start, end, events)| vec![Step { start, end, events }]);
    is_linearizable(2, &Vec::from_iter(threads))
}

#[test]
fn a_none_must_overlap_an_instant_of_emptiness() {
    assert!(passes(&[(0, 3, &[Pushed(1)]), (1, 2, &[Empty(true)])]));
    assert!(!passes(&[(0, 1, &[Pushed(1)]), (2, 3, &[Empty(true)])]));
    // The slow push may come last, but the quick one has finished.
    assert!(!passes(&[(0, 9, &[Pushed(1)]), (1, 2, &[Pushed(2)]), (3, 4, &[Empty(true)])]));
}

#[test]
fn only_overlapping_pushes_may_change_places() {
    let pops = [(5, 6, &[Popped(2)][..]), (7, 8, &[Popped(1)])];
    assert!(passes(&[(0, 3, &[Pushed(1)]), (1, 2, &[Pushed(2)]), pops[0], pops[1]]));
    assert!(!passes(&[(0, 1, &[Pushed(1)]), (2, 3, &[Pushed(2)]), pops[0], pops[1]]));
}

#[test]
fn nothing_comes_between_the_events_of_a_step() {
    let fill = (0, 1, &[Pushed(1), Pushed(2)][..]);
    assert!(passes(&[fill, (2, 5, &[PoppedNewest(2)]), (2, 5, &[Len(1)]), (2, 5, &[Popped(1)])]));
    assert!(!passes(&[fill, (2, 5, &[Popped(1), Popped(2)]), (2, 5, &[Len(1)])]));
    assert!(!passes(&[fill, (2, 5, &[PoppedNewest(1)])]));
}

#[test]
fn a_closed_channel_takes_nothing_and_is_drained_before_it_fails() {
    let (close, failed) = ((2, 3, &[Close][..]), (6, 7, &[Empty(true), Closed(true)][..]));
    assert!(passes(&[(0, 5, &[Pushed(1)]), close, (4, 9, &[Popped(1)]), failed]));
    assert!(!passes(&[close, (4, 5, &[Pushed(1)])]));
    assert!(!passes(&[(0, 9, &[Pushed(1)]), close, failed, (8, 9, &[Popped(1)])]));
    assert!(!passes(&[close, (2, 3, &[Close])]));
}

/// With no memory of states, and no short cuts.
fn some_order_works(left: &[Step<[Event; 1]>], items: &VecDeque<u64>) -> bool {
    let may_be_next = |index: usize| {
        let (mut rest, mut items) = (left.to_vec(), items.clone());
        let step = rest.remove(index);
        let agrees = match step.events[0] {
            Pushed(id) => {
                items.push_back(id);
                items.len() <= 2
            }
            Popped(id) => items.pop_front() == Some(id),
            Len(len) => items.len() == len,
            other => unreachable!("{other:?} is never generated"),
        };
        agrees
            && rest.iter().all(|other| step.start <= other.end)
            && some_order_works(&rest, &items)
    };
    left.is_empty() || (0..left.len()).any(may_be_next)
}

#[test]
fn it_agrees_with_trying_every_order() {
    let verdicts = std::cell::Cell::new([0; 2]);
    let config = Config { cases: 3000, failure_persistence: None, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::XorShift))
        .run(&(vec((0..10_u64, 0..10_u64), 8), 0..3_usize, 0..3_usize), |(times, a, b)| {
            let events = (1..4).flat_map(|id| [Pushed(id), Popped(id)]).chain([Len(a), Len(b)]);
            let step =
                |(event, (start, length))| Step { start, end: start + length, events: [event] };
            let steps = Vec::from_iter(events.zip(times).map(step));
            let verdict = is_linearizable(2, &Vec::from_iter(steps.iter().map(|&step| vec![step])));
            prop_assert_eq!(verdict, some_order_works(&steps, &VecDeque::new()));
            let mut counts = verdicts.get();
            counts[usize::from(verdict)] += 1;
            verdicts.set(counts);
            Ok(())
        })
        .unwrap();
    assert!(verdicts.get().iter().all(|&count| count > 300), "{verdicts:?}");
}
