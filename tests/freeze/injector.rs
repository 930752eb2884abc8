//! Every call of `Injector`. `queues.rs` stops the queue beneath it from many more states.

use std::iter;
use std::sync::Arc;

use latchless::deque::{Injector, Steal, Worker};

use crate::harness::{Case, elsewhere, isolated};
use crate::history::{Event, History};

/// Large, so that a few tasks cross a segment, and the end of the destination's ring.
type Task = [u64; 128];

/// A call gives the event that it knows of. A batch leaves more in its destination.
type Call = fn(&Hands) -> Option<Event>;

const PUSH: Call = |hands| Some(hands.push(100));
const STEAL: Call = |hands| Some(taken(hands.injector.steal()));
const BATCH_AND_POP: Call = |hands| Some(taken(hands.injector.steal_batch_and_pop(&hands.dest)));
const BATCH: Call = |hands| {
    let outcome = hands.injector.steal_batch_with_limit(&hands.dest, 100);
    (!outcome.is_success()).then_some(Event::Empty(outcome.is_empty()))
};
const LEN: Call = |hands| Some(Event::Len(hands.injector.len()));
const IS_EMPTY: Call = |hands| Some(Event::Empty(hands.injector.is_empty()));

fn id(task: Task) -> u64 {
    assert_eq!(task, [task[0]; 128], "a torn task");
    task[0]
}

fn taken(outcome: Steal<Task>) -> Event {
    match outcome {
        Steal::Success(task) => Event::Popped(task[127]),
        Steal::Empty => Event::Empty(true),
        Steal::Retry => panic!("an injector never says Retry"),
    }
}

struct Hands {
    injector: Arc<Injector<Task>>,
    dest: Worker<Task>,
}

impl Hands {
    fn push(&self, id: u64) -> Event {
        self.injector.push([id; 128]);
        Event::Pushed(id)
    }

    fn events(&self, first: Option<Event>) -> Vec<Event> {
        let batch = iter::from_fn(|| self.dest.pop()).map(id).map(Event::Popped);
        first.into_iter().chain(batch).collect()
    }

    fn script(&self) -> Vec<Event> {
        let mut events = Vec::new();
        for round in [10, 30] {
            events.extend(self.events(STEAL(self)));
            events.extend((round..round + 12).map(|id| self.push(id)));
            for call in [LEN, BATCH, BATCH_AND_POP, BATCH, IS_EMPTY] {
                events.extend(self.events(call(self)));
            }
        }
        events
    }
}

fn freeze(name: &str, call: Call) {
    for (held, first_call) in [(0, false), (1, true), (9, false)] {
        let before: Vec<_> = (0..held).collect();
        Case {
            setup: || {
                let injector = Arc::new(Injector::new());
                let fill = || before.iter().for_each(|&id| injector.push([id; 128]));
                if first_call {
                    elsewhere(fill)
                } else {
                    fill()
                }
                let mine = Hands { injector: Arc::clone(&injector), dest: Worker::new_lifo() };
                (mine, Hands { injector, dest: Worker::new_fifo() })
            },
            victim: |hands: &mut Hands| call(hands),
            others: |hands: &mut Hands| hands.script(),
            check: |mine: Hands, _, answer, others: Vec<_>| {
                let victim = &mine.events(answer);
                let after: Vec<_> =
                    iter::from_fn(|| mine.injector.steal().success()).map(id).collect();
                let (before, others, after) = (&before, &others, &after);
                let history = History { capacity: usize::MAX, before, victim, others, after };
                assert!(history.is_linearizable(), "{history:?}");
            },
        }
        .assert_lock_free(&format!("{name} with {held} tasks"));
    }
}

#[test]
fn push_and_steal() {
    isolated(|| {
        freeze("push", PUSH);
        freeze("steal", STEAL);
    });
}

#[test]
fn batches() {
    isolated(|| {
        freeze("steal_batch_with_limit", BATCH);
        freeze("steal_batch_and_pop", BATCH_AND_POP);
    });
}

#[test]
fn len_and_is_empty() {
    isolated(|| {
        freeze("len", LEN);
        freeze("is_empty", IS_EMPTY);
    });
}
