//! Decides whether what several threads saw could have come from one plain `VecDeque`.
//!
//! A history is *linearizable* if each step can be given an instant between its start and its end,
//! such that taking the steps in that order on a `VecDeque` gives every answer. The search is Wing
//! and Gong's, and remembers the states that it has tried.

use std::collections::{HashMap, HashSet, VecDeque};

/// A call with its answer. Items are named by ids, each pushed once.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    Pushed(u64),
    Popped(u64),
    PoppedNewest(u64),
    /// The first item went in, and displaced the second from a full queue.
    Displaced(u64, u64),
    /// This call closed the channel, so that nothing more can be pushed.
    Close,
    Closed(bool),
    Empty(bool),
    Full(bool),
    Len(usize),
    /// There was room for only this many more.
    Room(usize),
}

impl Event {
    fn only_looks(self) -> bool {
        use Event::*;
        matches!(self, Closed(_) | Empty(_) | Full(_) | Len(_) | Room(_))
    }
}

/// Events that happen at one instant, from `start` to `end` inclusive. A call that need not be
/// atomic, such as a queue's batch, is several steps with the same times.
#[derive(Clone, Copy, Debug)]
pub struct Step<E = Vec<Event>> {
    pub start: u64,
    pub end: u64,
    pub events: E,
}

const MOST_THREADS: usize = 8;
/// The search can take exponential time. Past this many states it panics instead of hanging.
const MOST_STATES: usize = 1 << 20;
/// Stands for every item that never leaves, since nothing tells their orders apart.
const STAYS: u64 = u64::MAX;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct State {
    /// How many of each thread's steps have been taken.
    taken: [usize; MOST_THREADS],
    items: VecDeque<u64>,
    closed: bool,
}

struct Search<'a, E> {
    capacity: usize,
    threads: &'a [Vec<Step<E>>],
    /// For each item that left, the thread and the step that took it, unless from the back.
    exits: HashMap<u64, Option<(usize, usize)>>,
}

/// Checks each thread's steps, in its own order, against a queue that starts empty.
pub fn is_linearizable<E: AsRef<[Event]>>(capacity: usize, threads: &[Vec<Step<E>>]) -> bool {
    assert!(threads.len() <= MOST_THREADS);
    let mut exits = HashMap::new();
    for (thread, steps) in threads.iter().enumerate() {
        for (index, step) in steps.iter().enumerate() {
            for &event in step.events.as_ref() {
                exits.extend(match event {
                    Event::Popped(id) | Event::Displaced(_, id) => {
                        Some((id, Some((thread, index))))
                    }
                    Event::PoppedNewest(id) => Some((id, None)),
                    _ => None,
                });
            }
        }
    }
    let search = Search { capacity, threads, exits };

    let (mut open, mut tried, mut ready) = (vec![State::default()], HashSet::new(), Vec::new());
    while let Some(state) = open.pop() {
        if threads.iter().zip(state.taken).all(|(steps, taken)| taken == steps.len()) {
            return true;
        }
        search.find_ready(&state, &mut ready);
        match ready[..] {
            [] => {}
            [thread] => open.extend(search.take(state, thread)),
            _ if tried.contains(&state) => {}
            _ => {
                open.extend(ready.iter().filter_map(|&thread| search.take(state.clone(), thread)));
                tried.insert(state);
                assert!(tried.len() < MOST_STATES, "too many overlapping calls to decide");
            }
        }
    }
    false
}

impl<E: AsRef<[Event]>> Search<'_, E> {
    /// Lists the threads whose next step is worth trying now.
    fn find_ready(&self, state: &State, ready: &mut Vec<usize>) {
        let next = || {
            let steps = self.threads.iter().zip(state.taken).enumerate();
            steps.filter_map(|(thread, (steps, taken))| Some((thread, steps.get(taken)?)))
        };
        let deadline = next().map(|(_, step)| step.end).min().expect("a step is left");
        ready.clear();
        for (thread, step) in next().filter(|(_, step)| step.start <= deadline) {
            let events = step.events.as_ref();
            if !events.iter().all(|event| event.only_looks()) {
                ready.extend(self.allows(state, events[0]).then_some(thread));
            } else if events.iter().all(|&event| self.allows(state, event)) {
                // It changes nothing, so taking it now rules nothing out.
                ready.clear();
                return ready.push(thread);
            }
        }
    }

    fn take(&self, mut state: State, thread: usize) -> Option<State> {
        let name = |id| if self.exits.contains_key(&id) { id } else { STAYS };
        for &event in self.threads[thread][state.taken[thread]].events.as_ref() {
            if !self.allows(&state, event) {
                return None;
            }
            match event {
                Event::Pushed(id) => state.items.push_back(name(id)),
                Event::Popped(_) => _ = state.items.pop_front(),
                Event::PoppedNewest(_) => _ = state.items.pop_back(),
                Event::Displaced(id, _) => {
                    state.items.pop_front();
                    state.items.push_back(name(id));
                }
                Event::Close => state.closed = true,
                _ => {}
            }
        }
        state.taken[thread] += 1;
        Some(state)
    }

    fn allows(&self, state: &State, event: Event) -> bool {
        let (items, len) = (&state.items, state.items.len());
        // The second test only saves time: the pops would fail later.
        let may_enter = |id| !state.closed && !items.back().is_some_and(|&b| self.outruns(id, b));
        match event {
            Event::Pushed(id) => len < self.capacity && may_enter(id),
            Event::Popped(id) => items.front() == Some(&id),
            Event::PoppedNewest(id) => items.back() == Some(&id),
            Event::Displaced(id, old) => {
                len == self.capacity && items.front() == Some(&old) && may_enter(id)
            }
            Event::Close => !state.closed,
            Event::Closed(answer) => answer == state.closed,
            Event::Empty(answer) => answer == (len == 0),
            Event::Full(answer) => answer == (len == self.capacity),
            Event::Len(answer) => answer == len,
            Event::Room(answer) => answer == self.capacity - len,
        }
    }

    /// Whether `first` left by the front at a time when `second` had certainly not left.
    fn outruns(&self, first: u64, second: u64) -> bool {
        match (self.exits.get(&first), self.exits.get(&second)) {
            (Some(Some(_)), None) => true,
            (Some(Some(a)), Some(Some(b))) if a.0 == b.0 => a.1 < b.1,
            (Some(Some(a)), Some(Some(b))) => {
                self.threads[a.0][a.1].end < self.threads[b.0][b.1].start
            }
            _ => false,
        }
    }
}
