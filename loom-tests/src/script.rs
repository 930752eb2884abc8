//! Races short scripts of queue calls, and holds the answers against a `VecDeque`.
//!
//! Every schedule must give answers that some order of the calls gives on a `VecDeque`, and every
//! such set of answers must be given by some schedule.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use latchless::{ArrayQueue, SegQueue};

use crate::{Explored, Item, Ledger, explore_deeper, spawn_with};

/// Items are numbered in the order that their calls are written.
#[derive(Clone, Copy, Debug)]
pub enum Call {
    Push,
    ForcePush,
    PushBatch(u32),
    Pop,
    PopBatch(u32),
    Len,
    IsEmpty,
}

impl Call {
    fn items(self) -> u32 {
        match self {
            Call::Push | Call::ForcePush => 1,
            Call::PushBatch(count) => count,
            _ => 0,
        }
    }
}

/// The items that a call gave or handed back, or else its one number.
type Answer = Vec<u32>;

/// Each script's answers, in the order written.
pub type Answers = Vec<Vec<Answer>>;

/// A call, with the number of its first item.
type Step = (Call, u32);

enum Queue {
    Seg(SegQueue<Item>),
    Array(ArrayQueue<Item>),
}

macro_rules! either {
    ($queue:expr, $name:ident => $call:expr) => {
        match $queue {
            Queue::Seg($name) => $call,
            Queue::Array($name) => $call,
        }
    };
}

impl Queue {
    fn run(&self, ledger: &Ledger, script: &[Step]) -> Vec<Answer> {
        script
            .iter()
            .map(|&(call, id)| self.call(call, ledger.items(id..id + call.items())))
            .collect()
    }

    fn call(&self, call: Call, mut items: Vec<Item>) -> Answer {
        match (call, self) {
            (Call::Push, Queue::Seg(queue)) => queue.push(items.remove(0)),
            (Call::Push, Queue::Array(queue)) => {
                items = Vec::from_iter(queue.push(items.remove(0)).err())
            }
            (Call::ForcePush, Queue::Array(queue)) => {
                items = Vec::from_iter(queue.force_push(items.remove(0)))
            }
            (Call::ForcePush, Queue::Seg(_)) => panic!("an unbounded queue has no force_push"),
            (Call::PushBatch(_), _) => _ = either!(self, q => q.push_batch(&mut items)),
            (Call::Pop, _) => items.extend(either!(self, q => q.pop())),
            (Call::PopBatch(max), _) => {
                _ = either!(self, q => q.pop_batch(&mut items, max as usize))
            }
            (Call::Len, _) => return vec![either!(self, q => q.len()) as u32],
            (Call::IsEmpty, _) => return vec![either!(self, q => q.is_empty()).into()],
        }
        items.into_iter().map(Item::id).collect()
    }
}

/// One script that runs alone, then some that race, then one that runs alone.
#[derive(Clone)]
pub struct Race {
    capacity: Option<usize>,
    scripts: Vec<Vec<Step>>,
    items: u32,
    extra: usize,
}

impl Race {
    /// A `SegQueue`, on which the main thread first makes the calls in `before`.
    pub fn unbounded(before: &[Call]) -> Self {
        Self { capacity: None, scripts: Vec::new(), items: 0, extra: 0 }.thread(before)
    }

    /// The same for an `ArrayQueue`.
    pub fn bounded(capacity: usize, before: &[Call]) -> Self {
        Self { capacity: Some(capacity), ..Self::unbounded(before) }
    }

    /// Adds a racing script. The first runs on the main thread, and each other on a new one.
    pub fn thread(mut self, calls: &[Call]) -> Self {
        let number = |&call: &Call| {
            self.items += call.items();
            (call, self.items - call.items())
        };
        self.scripts.push(calls.iter().map(number).collect());
        self
    }

    /// Allows one more preemption and one more stale load.
    pub fn deeper(self) -> Self {
        Self { extra: self.extra + 1, ..self }
    }

    /// Checks every schedule, and what each leaves in the queue.
    #[track_caller]
    pub fn check(self) -> Checked {
        self.check_then(&[Call::Len, Call::PopBatch(u32::MAX), Call::Push])
    }

    /// Checks every schedule, each followed by `after` on the main thread and the queue's drop.
    #[track_caller]
    pub fn check_then(self, after: &[Call]) -> Checked {
        let race = self.thread(after);
        let (possible, certain) = (race.sequential(false), race.sequential(true));
        let explored = explore_deeper(race.extra, move || race.run());
        let impossible: Vec<_> = explored.outcomes.difference(&possible).collect();
        assert!(impossible.is_empty(), "no order of the calls gives {impossible:?}");
        let missed: Vec<_> = certain.difference(&explored.outcomes).collect();
        assert!(missed.is_empty(), "no schedule gave {missed:?}");
        Checked(explored)
    }

    fn run(&self) -> Answers {
        let [before, own, others @ .., after] = &self.scripts[..] else {
            panic!("no racing script")
        };
        let queue = self
            .capacity
            .map_or_else(|| Queue::Seg(SegQueue::new()), |cap| Queue::Array(ArrayQueue::new(cap)));
        let shared = Arc::new((queue, Ledger::default()));
        let run = |script| shared.0.run(&shared.1, script);

        let mut answers = vec![run(before)];
        let spawn = |script: Vec<Step>| {
            spawn_with(&shared, move |(queue, ledger)| queue.run(ledger, &script))
        };
        let threads: Vec<_> = others.iter().cloned().map(spawn).collect();
        answers.push(run(own));
        answers.extend(threads.into_iter().map(|thread| thread.join().unwrap()));
        // The other threads have only their thread-locals left to destroy. Models of their own
        // cover that race.
        loom::skip_branch();
        answers.push(run(after));
        answers
    }

    /// The answers of every order of the calls. Batches are one step if `whole`, or else one an item.
    fn sequential(&self, whole: bool) -> BTreeSet<Answers> {
        let count = self.scripts.len();
        let start = Model {
            items: VecDeque::new(),
            answers: vec![vec![]; count],
            partial: vec![vec![]; count],
        };
        let (mut found, mut open) = (BTreeSet::new(), vec![start]);
        while let Some(model) = open.pop() {
            let next = |script: usize| {
                Some((script, *self.scripts[script].get(model.answers[script].len())?))
            };
            let phases = [0..1, 1..count - 1, count - 1..count];
            let mut ready =
                phases.into_iter().map(|phase| phase.filter_map(next).collect::<Vec<_>>());
            let Some(ready) = ready.find(|ready| !ready.is_empty()) else {
                found.insert(model.answers);
                continue;
            };
            for (script, step) in ready {
                let mut model = model.clone();
                while !model.step(script, step, self.capacity.unwrap_or(usize::MAX)) && whole {}
                open.push(model);
            }
        }
        found
    }
}

/// A race that has passed.
pub struct Checked(Explored<Answers>);

impl Checked {
    /// As [`Explored::reached`].
    #[track_caller]
    pub fn reached(&self, path: &str) -> &Self {
        let _ = self.0.reached(path);
        self
    }
}

#[derive(Clone)]
struct Model {
    items: VecDeque<u32>,
    answers: Answers,
    /// The items that each script's unfinished batch has moved.
    partial: Vec<Vec<u32>>,
}

impl Model {
    /// Moves at most one item. True if that finished the call.
    fn step(&mut self, script: usize, (call, id): Step, capacity: usize) -> bool {
        let (items, moved) = (&mut self.items, &mut self.partial[script]);
        let (next, end) = (id + moved.len() as u32, id + call.items());
        let answer = match call {
            Call::Push | Call::PushBatch(_) if items.len() == capacity => (next..end).collect(),
            Call::Push | Call::PushBatch(_) => {
                items.push_back(next);
                moved.push(next);
                if next + 1 < end {
                    return false;
                }
                vec![]
            }
            Call::ForcePush => {
                items.push_back(id);
                items.drain(..items.len().saturating_sub(capacity)).collect()
            }
            Call::Pop => Vec::from_iter(items.pop_front()),
            Call::PopBatch(max) => {
                let item = items.pop_front();
                moved.extend(item);
                if item.is_some() && moved.len() < max as usize {
                    return false;
                }
                moved.clone()
            }
            Call::Len => vec![items.len() as u32],
            Call::IsEmpty => vec![items.is_empty().into()],
        };
        moved.clear();
        self.answers[script].push(answer);
        true
    }
}
