//! The history of a freeze case, in the form that the linearizability checker takes.

pub use crate::common::history::Event;
use crate::common::history::{Step, is_linearizable};

/// Everything that happened to one queue in one copy of a case.
#[derive(Clone, Copy, Debug)]
pub struct History<'a> {
    pub capacity: usize,
    pub before: &'a [u64],
    /// The stopped call, which overlaps all of `others`.
    pub victim: &'a [Event],
    pub others: &'a [Event],
    pub after: &'a [u64],
}

impl History<'_> {
    /// True if some interleaving of the two threads' events gives every answer.
    pub fn is_linearizable(&self) -> bool {
        let at = |time| move |event| Step { start: time, end: time, events: [event] };
        let before = self.before.iter().copied().map(Event::Pushed).map(at(0));
        let after = self.after.iter().copied().map(Event::Popped).chain([Event::Empty(true)]);
        let others = before.chain(self.others.iter().copied().map(at(1))).chain(after.map(at(2)));
        let victim = self.victim.iter().copied().map(at(1));
        is_linearizable(self.capacity, &[others.collect(), victim.collect()])
    }
}

#[test]
fn only_possible_histories_pass() {
    use Event::*;
    let passes = |before, victim, others, after| {
        History { capacity: 2, before, victim, others, after }.is_linearizable()
    };
    assert!(passes(&[], &[Pushed(9)], &[Pushed(1), Popped(1), Empty(true)], &[9]));
    assert!(passes(&[], &[Pushed(9)], &[Pushed(1), Popped(9)], &[1]));
    assert!(passes(&[1], &[Popped(1), Popped(3)], &[Pushed(2), Popped(2), Pushed(3)], &[]));
    assert!(passes(&[1, 2], &[Displaced(9, 2)], &[Popped(1), Pushed(3)], &[3, 9]));

    assert!(!passes(&[], &[Pushed(9)], &[], &[]), "lost");
    assert!(!passes(&[1], &[Popped(1)], &[Popped(1)], &[]), "doubled");
    assert!(!passes(&[1], &[Pushed(9)], &[], &[9, 1]), "reordered");
    assert!(!passes(&[1], &[Empty(true)], &[Pushed(2), Popped(1)], &[2]), "never empty");
    assert!(!passes(&[], &[Pushed(9)], &[Pushed(1), Empty(true)], &[9, 1]), "hidden item");
    assert!(!passes(&[1], &[Full(true)], &[Popped(1), Pushed(2)], &[2]), "never full");
    assert!(!passes(&[], &[Room(1), Pushed(9)], &[], &[9]), "there was more room");
    assert!(!passes(&[1], &[Pushed(9)], &[Pushed(2)], &[1, 2, 9]), "over capacity");
    assert!(!passes(&[1, 2], &[Displaced(9, 1)], &[Len(1)], &[2, 9]), "displaced in two steps");
    assert!(!passes(&[], &[Len(2)], &[Pushed(1), Popped(1), Pushed(2)], &[2]), "never that long");
}
