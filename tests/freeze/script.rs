//! Builds a freeze case for any FIFO queue from a starting state and a call.

use std::sync::Arc;

use crate::common::caller::{BATCH, Call, Caller};
pub use crate::common::caller::{Item, Large};
use crate::common::queues::{Kind, Queue};
use crate::common::threads::Puppet;
use crate::harness::{Case, Fault, elsewhere, turn};
use crate::history::{Event, History};

/// The first ids of the victim's items and of the other thread's. The setup's start at 0.
const VICTIM_IDS: u64 = 1_000_000;
const OTHER_IDS: u64 = 2_000_000;

/// What the victim has had to do with the queue before its call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// It made every call so far. With no items passed or held, this is the process's first call.
    Owner,
    /// A thread that is now idle used the queue first, and then the victim did.
    Guest,
    /// It used the queue first, and another thread has since moved it on.
    Stale,
    /// This is its first call on any queue.
    Newcomer,
}

#[derive(Clone, Copy, Debug)]
pub struct Start {
    pub role: Role,
    pub capacity: usize,
    /// Items that have gone through already.
    pub passed: usize,
    /// Items in the queue.
    pub held: usize,
    /// The other thread keeps to the end that the victim is not using, as a ring requires.
    pub one_thread_an_end: bool,
}

impl Start {
    fn prepare<T: Item>(self, queue: &impl Queue<T>) {
        let pass = |count| {
            for id in 0..count {
                queue.put(T::new(id as u64));
                assert_eq!(queue.pop().map(|item| item.id()), Some(id as u64));
            }
        };
        let fill = || (0..self.held as u64).for_each(|id| queue.put(T::new(id)));
        let all = |count| {
            pass(count);
            fill();
        };
        match self.role {
            Role::Owner => all(self.passed),
            Role::Guest => {
                let first = Puppet::new();
                first.run(|| pass(1));
                std::mem::forget(first);
                all(self.passed);
            }
            Role::Stale => {
                pass(1);
                elsewhere(|| all(self.passed));
            }
            Role::Newcomer => elsewhere(|| all(self.passed)),
        }
    }
}

/// What the other thread does at this stop. A short script leaves the victim's view only just
/// stale; a long one retires and reuses everything that the victim has looked at.
fn script(start: Start, churn: usize) -> Vec<Call> {
    use Call::*;
    let drain = vec![Pop; start.held + BATCH + 1];
    let fill = vec![Push; start.capacity.min(8) + 1];
    let look = vec![Len, IsEmpty, IsFull];
    let laps = |calls: &[Call]| calls.repeat(churn);
    let scripts = 9;
    // Dividing keeps a loop of any length in the victim from meeting the same scripts each time.
    match (turn() + turn() / (scripts * scripts)) % scripts {
        0 => vec![Pop],
        1 => [&drain[..], &look, &laps(&[Push, Pop]), &[Push]].concat(),
        2 => vec![Push],
        3 => [&fill[..], &look, &laps(&[Pop, Push]), &drain].concat(),
        4 => vec![ForcePush, Len],
        5 => [&look[..], &[Push, Pop, Push, Pop, Push, Pop], &look].concat(),
        6 => [&laps(&[ForcePush])[..], &look].concat(),
        7 => [&[PushBatch][..], &drain, &look].concat(),
        _ => [&[PopBatch, PushBatch].repeat(churn / 2)[..], &look].concat(),
    }
}

/// A batch that was cut short moved as many items as fitted when it looked, and it may have looked
/// before moving any, or all, of them. Any other call has one reading.
fn readings(events: &[Event]) -> Vec<Vec<Event>> {
    let [moved @ .., Event::Full(true)] = events else { return vec![events.to_vec()] };
    let looking_after = |n| [&moved[..n], &[Event::Room(moved.len() - n)], &moved[n..]].concat();
    (0..=moved.len()).map(looking_after).collect()
}

/// What to do with a case.
pub enum Mode {
    Assert,
    FindFault,
    FindPath,
}

/// The fault or the path, whichever the mode asks for.
#[derive(Default)]
pub struct Found {
    pub fault: Option<Fault>,
    pub path: u64,
}

/// Stops the victim inside `call`, and checks every answer against a plain queue.
pub fn freeze<K: Kind, T: Item>(start: Start, call: Call, mode: Mode) -> Found {
    type Side<K, T> = Caller<<K as Kind>::Of<T>, T>;
    let case = Case {
        setup: || {
            let queue = Arc::new(K::make::<T>(start.capacity));
            start.prepare(&*queue);
            let side = |next_id| Caller::new(queue.clone(), next_id);
            let mut victim = side(VICTIM_IDS);
            victim.ready(call);
            (victim, side(OTHER_IDS))
        },
        victim: |victim: &mut Side<K, T>| victim.call(call),
        others: |other: &mut Side<K, T>| {
            let mut log = Vec::new();
            for next in script(start, T::CHURN) {
                if !start.one_thread_an_end || next.is_producers() != call.is_producers() {
                    other.make(next, &mut log);
                }
            }
            log
        },
        check: |mut victim: Side<K, T>, _, answer, others: Vec<Event>| {
            let mut log = Vec::new();
            victim.record(call, answer, &mut log);
            let queue = victim.queue;
            let history = History {
                capacity: K::limit(start.capacity),
                before: &Vec::from_iter(0..start.held as u64),
                victim: &log,
                others: &others,
                after: &Vec::from_iter(queue.drain().map(|item| item.id())),
            };
            let mut readings = readings(&log).into_iter();
            let possible =
                readings.any(|victim| History { victim: &victim, ..history }.is_linearizable());
            assert!(possible, "impossible: {:.2000}", format!("{history:?}"));

            let offered = start.capacity + 1;
            let taken =
                (0..offered).take_while(|&id| queue.push(T::new(id as u64)).is_ok()).count();
            assert_eq!(taken, offered.min(history.capacity), "room afterwards");
            assert!(queue.drain().map(|item| item.id()).eq(0..taken as u64), "order afterwards");
        },
    };
    match mode {
        Mode::Assert => {
            case.assert_lock_free(&format!("{call:?} from {start:?}"));
            Found::default()
        }
        Mode::FindFault => Found { fault: case.first_fault(), path: 0 },
        Mode::FindPath => Found { fault: None, path: case.path() },
    }
}
