//! Builds a freeze case for any FIFO queue from a starting state and a call.

use std::sync::Arc;

use crate::common::queues::{Kind, Queue};
use crate::common::threads::Puppet;
use crate::harness::{Case, Fault, elsewhere, turn};
use crate::history::{Event, History};

/// Items in a batch: more than a segment of large items holds.
const BATCH: usize = 3;
/// The first ids of the victim's items and of the other thread's. The setup's start at 0.
const VICTIM_IDS: u64 = 1_000_000;
const OTHER_IDS: u64 = 2_000_000;

pub trait Item: Send {
    /// Enough items to use up and recycle several segments.
    const CHURN: usize;

    fn new(id: u64) -> Self;
    fn id(&self) -> u64;
}

impl Item for u64 {
    const CHURN: usize = 1200;

    fn new(id: u64) -> Self {
        id
    }

    fn id(&self) -> u64 {
        *self
    }
}

/// So large that a segment holds two, which puts a boundary beside every call.
pub struct Large {
    first: u64,
    _middle: [std::mem::MaybeUninit<u8>; 6000],
    last: u64,
}

impl Item for Large {
    const CHURN: usize = 16;

    fn new(id: u64) -> Self {
        Self { first: id, _middle: [std::mem::MaybeUninit::uninit(); 6000], last: !id }
    }

    fn id(&self) -> u64 {
        assert_eq!(self.first, !self.last, "a torn item");
        self.first
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Push,
    Pop,
    PushBatch,
    PopBatch,
    ForcePush,
    Len,
    IsEmpty,
    IsFull,
}

impl Call {
    fn is_producers(self) -> bool {
        matches!(self, Self::Push | Self::PushBatch | Self::ForcePush | Self::IsFull)
    }
}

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

/// One thread's side of a case.
struct Caller<Q, T> {
    queue: Arc<Q>,
    next_id: u64,
    batch: Vec<T>,
}

/// What a call returned. Turning that into events can wait until the stepping is over.
enum Answer {
    Pushed(Result<Option<u64>, u64>),
    Popped(Option<u64>),
    Batch(usize),
    Seen(Option<Event>),
}

impl<Q: Queue<T>, T: Item> Caller<Q, T> {
    fn ready(&mut self, call: Call) {
        self.batch.clear();
        self.batch.reserve(BATCH);
        if call == Call::PushBatch {
            self.batch.extend((self.next_id..).take(BATCH).map(T::new));
        }
    }

    fn call(&mut self, call: Call) -> Answer {
        let (queue, id) = (&*self.queue, |item: T| item.id());
        match call {
            Call::Push => {
                Answer::Pushed(queue.push(T::new(self.next_id)).map(|()| None).map_err(id))
            }
            Call::ForcePush => {
                let displaced = queue.force_push(T::new(self.next_id));
                Answer::Pushed(displaced.map(|old| old.map(id)).map_err(id))
            }
            Call::Pop => Answer::Popped(queue.pop().map(id)),
            Call::PushBatch => Answer::Batch(queue.push_batch(&mut self.batch)),
            Call::PopBatch => Answer::Batch(queue.pop_batch(&mut self.batch, BATCH)),
            Call::Len => Answer::Seen(queue.len().map(Event::Len)),
            Call::IsEmpty => Answer::Seen(Some(Event::Empty(queue.is_empty()))),
            Call::IsFull => Answer::Seen(queue.is_full().map(Event::Full)),
        }
    }

    fn record(&mut self, call: Call, answer: Answer, log: &mut Vec<Event>) {
        let id = self.next_id;
        self.next_id += BATCH as u64;
        let batch = self.batch.iter().map(T::id);
        match answer {
            Answer::Pushed(Ok(None)) => log.push(Event::Pushed(id)),
            Answer::Pushed(Ok(Some(old))) => log.push(Event::Displaced(id, old)),
            Answer::Pushed(Err(refused)) => {
                assert_eq!(refused, id, "the refused item comes back");
                log.push(Event::Full(true));
            }
            Answer::Popped(item) => log.push(item.map_or(Event::Empty(true), Event::Popped)),
            Answer::Batch(moved) if call == Call::PushBatch => {
                assert!(batch.eq(id + moved as u64..self.next_id), "the rest stays in the Vec");
                log.extend((id..).take(moved).map(Event::Pushed));
                log.extend((moved < BATCH).then_some(Event::Full(true)));
            }
            Answer::Batch(moved) => {
                assert!(moved == batch.len() && moved <= BATCH, "{moved} items reported");
                log.extend(batch.map(Event::Popped));
                log.extend((moved == 0).then_some(Event::Empty(true)));
            }
            Answer::Seen(event) => log.extend(event),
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
            let side = |next_id| Caller { queue: queue.clone(), next_id, batch: Vec::new() };
            let mut victim = side(VICTIM_IDS);
            victim.ready(call);
            (victim, side(OTHER_IDS))
        },
        victim: |victim: &mut Side<K, T>| victim.call(call),
        others: |other: &mut Side<K, T>| {
            let mut log = Vec::new();
            for next in script(start, T::CHURN) {
                if !start.one_thread_an_end || next.is_producers() != call.is_producers() {
                    other.ready(next);
                    let answer = other.call(next);
                    other.record(next, answer, &mut log);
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
