//! Decides whether what two threads saw could have come from one plain FIFO queue.

use std::collections::VecDeque;

/// A call with its answer. Items are named by ids, each pushed once; a batch is an event an item.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    Pushed(u64),
    Popped(u64),
    /// The first item went in, and displaced the second from a full queue.
    Displaced(u64, u64),
    Empty(bool),
    Full(bool),
    Len(usize),
    /// There was room for only this many more.
    Room(usize),
}

impl Event {
    fn taken(self) -> Option<u64> {
        match self {
            Self::Popped(id) | Self::Displaced(_, id) => Some(id),
            _ => None,
        }
    }
}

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

#[derive(Clone)]
struct State {
    items: VecDeque<u64>,
    /// How many of the items whose order of leaving is known have gone in.
    entered: usize,
}

impl History<'_> {
    /// True if some interleaving of the two threads' events gives every answer.
    ///
    /// Items leave in the order they entered, and that order is known for all but the ones that the
    /// victim took. Holding pushes to it leaves one state for each pair of positions in the two lists.
    pub fn is_linearizable(&self) -> bool {
        let victims: Vec<_> = self.victim.iter().filter_map(|event| event.taken()).collect();
        let taken = self.others.iter().filter_map(|event| event.taken());
        let order: Vec<_> = taken.chain(self.after.iter().copied()).collect();

        let enter = |state: &mut State, id| {
            let ordered = !victims.contains(&id);
            let in_turn = !ordered || order.get(state.entered) == Some(&id);
            state.entered += usize::from(ordered);
            state.items.push_back(id);
            in_turn && state.items.len() <= self.capacity
        };
        let apply = |mut state: State, event| {
            let len = state.items.len();
            let possible = match event {
                Event::Pushed(id) => enter(&mut state, id),
                Event::Popped(id) => state.items.pop_front() == Some(id),
                Event::Displaced(id, old) => {
                    let oldest = state.items.pop_front();
                    len == self.capacity && oldest == Some(old) && enter(&mut state, id)
                }
                Event::Empty(answer) => answer == (len == 0),
                Event::Full(answer) => answer == (len == self.capacity),
                Event::Len(answer) => answer == len,
                Event::Room(answer) => answer == self.capacity - len,
            };
            possible.then_some(state)
        };

        // `states[n]` is the queue after `n` of the victim's events, if that is possible so far.
        let mut states = vec![None; self.victim.len() + 1];
        let empty = State { items: VecDeque::new(), entered: 0 };
        states[0] = self.before.iter().map(|&id| Event::Pushed(id)).try_fold(empty, apply);
        let mut others = self.others.iter();
        loop {
            for (n, &event) in self.victim.iter().enumerate() {
                if states[n + 1].is_none() {
                    states[n + 1] = states[n].clone().and_then(|state| apply(state, event));
                }
            }
            let Some(&event) = others.next() else { break };
            for state in &mut states {
                *state = state.take().and_then(|state| apply(state, event));
            }
        }
        states.pop().flatten().is_some_and(|state| state.items == self.after)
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
