//! Every call of `Worker` and `Stealer`, with the owner stopped and with a thief stopped.

use std::collections::VecDeque;
use std::iter;

use latchless::deque::{Steal, Stealer, Worker};

use self::Call::*;
use crate::harness::{Case, isolated};

/// At this size a deque starts with 8 slots, and one of 512 shrinks at 64 tasks.
type Task = [u64; 16];

/// How many tasks a `Refill` moves.
const REFILL: u64 = 6;

#[derive(Clone, Copy, Debug)]
enum Call {
    Push,
    Pop,
    /// The owner steals a batch from another deque into this one.
    Refill,
    OwnersLen,
    StealOne,
    Batch,
    BatchAndPop,
    Len,
}

/// Calls, each with the number of times that it is made.
type Script = &'static [(Call, usize)];

enum Answer {
    Done,
    Took(Steal<Option<Task>>),
    Counted(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Event {
    Added(u64),
    TookOldest(u64),
    TookNewest(u64),
    Counted(usize),
}

fn id(task: Task) -> u64 {
    assert_eq!(task, [task[0]; 16], "a torn task");
    task[0]
}

/// One thread's handles. Only one thread has the worker.
struct Hands {
    lifo: bool,
    worker: Option<Worker<Task>>,
    stealer: Stealer<Task>,
    dest: Worker<Task>,
    supply: Stealer<Task>,
    next_pushed: u64,
    next_supplied: u64,
}

impl Hands {
    /// The owner's and a thief's.
    fn pair(lifo: bool) -> (Self, Self) {
        let make = if lifo { Worker::new_lifo } else { Worker::new_fifo };
        let (worker, supply) = (make(), make());
        (1000..1060).for_each(|id| supply.push([id; 16]));
        let hands = || Self {
            lifo,
            worker: None,
            stealer: worker.stealer(),
            dest: Worker::new_fifo(),
            supply: supply.stealer(),
            next_pushed: 0,
            next_supplied: 1000,
        };
        let (owner, thief) = (hands(), hands());
        (Self { worker: Some(worker), ..owner }, thief)
    }

    /// Only the call, since each instruction here may cost a stop.
    fn make(&self, call: Call) -> Answer {
        let worker = || self.worker.as_ref().expect("an owner's call");
        let took = |outcome| match outcome {
            Steal::Success(task) => Answer::Took(Steal::Success(Some(task))),
            Steal::Empty => Answer::Took(Steal::Empty),
            Steal::Retry => Answer::Took(Steal::Retry),
        };
        match call {
            Push => {
                worker().push([self.next_pushed; 16]);
                Answer::Done
            }
            Refill => {
                assert!(self.supply.steal_batch_with_limit(worker(), REFILL as usize).is_success());
                Answer::Done
            }
            Pop => took(worker().pop().map_or(Steal::Empty, Steal::Success)),
            StealOne => took(self.stealer.steal()),
            BatchAndPop => took(self.stealer.steal_batch_and_pop(&self.dest)),
            Batch => Answer::Took(match self.stealer.steal_batch(&self.dest) {
                Steal::Success(()) => Steal::Success(None),
                Steal::Empty => Steal::Empty,
                Steal::Retry => Steal::Retry,
            }),
            OwnersLen => Answer::Counted(worker().len()),
            Len => Answer::Counted(self.stealer.len()),
        }
    }

    /// What the call did, all of which must have happened at one instant.
    fn events(&mut self, call: Call, answer: Answer) -> Vec<Event> {
        let add = |next: &mut u64, count| {
            *next += count;
            (*next - count..*next).map(Event::Added).collect()
        };
        match (call, answer) {
            (Push, _) => add(&mut self.next_pushed, 1),
            (_, Answer::Done) => add(&mut self.next_supplied, REFILL),
            (_, Answer::Counted(len)) => vec![Event::Counted(len)],
            (_, Answer::Took(Steal::Empty)) => vec![Event::Counted(0)],
            (_, Answer::Took(Steal::Retry)) => panic!("Retry, though no other thread was running"),
            (Pop, Answer::Took(Steal::Success(Some(task)))) if self.lifo => {
                vec![Event::TookNewest(id(task))]
            }
            (_, Answer::Took(Steal::Success(first))) => {
                let tasks = first.into_iter().chain(iter::from_fn(|| self.dest.pop()));
                let mut events: Vec<_> = tasks.map(id).map(Event::TookOldest).collect();
                assert!(!events.is_empty(), "a batch of nothing");
                if self.lifo {
                    events.reverse();
                }
                events
            }
        }
    }

    fn run(&mut self, script: Script) -> Vec<Vec<Event>> {
        let calls = script.iter().flat_map(|&(call, times)| iter::repeat_n(call, times));
        calls.map(|call| self.events(call, self.make(call))).collect()
    }
}

/// Applies `events` to a plain deque, and says whether it agrees with each.
fn replay<'a>(tasks: &mut VecDeque<u64>, events: impl IntoIterator<Item = &'a Event>) -> bool {
    events.into_iter().all(|&event| match event {
        Event::Added(id) => {
            tasks.push_back(id);
            true
        }
        Event::TookOldest(id) => tasks.pop_front() == Some(id),
        Event::TookNewest(id) => tasks.pop_back() == Some(id),
        Event::Counted(len) => tasks.len() == len,
    })
}

/// Whether the stopped call fits between two of the others, so as to leave `after`.
fn fits(mut tasks: VecDeque<u64>, victim: &[Event], others: &[Vec<Event>], after: &[u64]) -> bool {
    for done in 0..=others.len() {
        let mut rest = tasks.clone();
        if replay(&mut rest, victim.iter().chain(others[done..].iter().flatten())) && rest == after
        {
            return true;
        }
        if !replay(&mut tasks, others.get(done).into_iter().flatten()) {
            break;
        }
    }
    false
}

/// The owner runs `start`. Then one thread is stopped in `call` while the other runs `script`.
fn freeze(start: Script, call: Call, script: Script) {
    let owner_stops = matches!(call, Push | Pop | Refill | OwnersLen);
    for lifo in [true, false] {
        Case {
            setup: || {
                let (mut owner, thief) = Hands::pair(lifo);
                let mut before = VecDeque::new();
                assert!(replay(&mut before, owner.run(start).iter().flatten()));
                if owner_stops { ((owner, before), thief) } else { ((thief, before), owner) }
            },
            victim: |(hands, _): &mut (Hands, _)| hands.make(call),
            others: |hands: &mut Hands| hands.run(script),
            check: |(mut mine, before): (Hands, _), theirs: Hands, answer, others: Vec<_>| {
                let victim = mine.events(call, answer);
                let worker = mine.worker.or(theirs.worker).expect("one of them is the owner");
                let mut after: Vec<_> = iter::from_fn(|| worker.pop()).map(id).collect();
                if lifo {
                    after.reverse();
                }
                let possible = fits(before, &victim, &others, &after);
                assert!(possible, "{victim:?} beside {others:?} left {after:?}");
            },
        }
        .assert_lock_free(&format!("{call:?} after {start:?} beside {script:?}, lifo: {lifo}"));
    }
}

const TAKE_ONE: Script = &[(Len, 1), (StealOne, 1), (Len, 1)];
const TAKE_ALL: Script = &[(Batch, 2), (Len, 1), (BatchAndPop, 6), (StealOne, 2), (Len, 1)];

fn stop_the_owner(call: Call, starts: &[Script]) {
    for start in starts {
        freeze(start, call, TAKE_ONE);
        freeze(start, call, TAKE_ALL);
    }
}

fn stop_a_thief(call: Call) {
    let scripts: [Script; 4] = [
        // The same length again, with other tasks in the same slots.
        &[(Pop, 8), (Push, 1), (OwnersLen, 1)],
        // Laps of the ring, beside a second thief.
        &[(StealOne, 1), (Push, 5), (Batch, 4), (Push, 7), (Pop, 2), (Batch, 4), (Push, 20)],
        // The buffer grows, and shrinks back.
        &[(Push, 300), (Pop, 290), (Len, 1)],
        // The deque fills up by stealing.
        &[(Refill, 4), (OwnersLen, 1)],
    ];
    freeze(&[], call, &[(Push, 2), (Pop, 1)]);
    for script in scripts {
        freeze(&[(Push, 1)], call, script);
        // These lie across the end of the ring.
        freeze(&[(Push, 6), (StealOne, 6), (Push, 7)], call, script);
    }
}

#[test]
fn push() {
    // Into room, up to the limit, into a full buffer, and into slots that thieves have emptied.
    let starts: [Script; 4] = [&[], &[(Push, 4)], &[(Push, 8)], &[(Push, 8), (StealOne, 5)]];
    isolated(|| stop_the_owner(Push, &starts));
}

#[test]
fn pop() {
    // The last two find the task stolen, and shrink the buffer.
    let starts: [Script; 5] =
        [&[], &[(Push, 1)], &[(Push, 3)], &[(Push, 1), (StealOne, 1)], &[(Push, 300), (Pop, 236)]];
    isolated(|| stop_the_owner(Pop, &starts));
}

#[test]
fn a_batch_into_a_worker_that_is_stolen_from() {
    isolated(|| stop_the_owner(Refill, &[&[(Push, 1)], &[(Push, 7)]]));
}

#[test]
fn len() {
    isolated(|| {
        stop_the_owner(OwnersLen, &[&[(Push, 3)]]);
        stop_a_thief(Len);
    });
}

#[test]
fn steal() {
    isolated(|| stop_a_thief(StealOne));
}

#[test]
fn steal_batch() {
    isolated(|| stop_a_thief(Batch));
}

#[test]
fn steal_batch_and_pop() {
    isolated(|| stop_a_thief(BatchAndPop));
}

#[test]
fn only_possible_histories_pass() {
    use Event::*;
    let passes = |victim, others: &[Event], after| {
        let others: Vec<_> = others.iter().map(|&event| vec![event]).collect();
        fits([1, 2].into(), victim, &others, after)
    };
    assert!(passes(&[TookOldest(1)], &[TookNewest(2), Counted(0), Added(3)], &[3]));
    assert!(!passes(&[TookOldest(1)], &[TookNewest(2), TookNewest(1)], &[]), "doubled");
    assert!(!passes(&[TookOldest(1)], &[], &[]), "lost");
    assert!(!passes(&[Counted(0)], &[TookNewest(2), Added(3)], &[1, 3]), "never empty");
    assert!(!passes(&[TookOldest(1), TookOldest(2)], &[Counted(1)], &[]), "a batch in two steps");
}
