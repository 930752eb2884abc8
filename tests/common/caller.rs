//! Makes calls on any queue, and turns their answers into events.

use std::sync::Arc;

use super::history::Event;
use super::queues::Queue;

/// Items in a batch: more than a segment of large items holds.
pub const BATCH: usize = 3;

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
    pub fn is_producers(self) -> bool {
        matches!(self, Self::Push | Self::PushBatch | Self::ForcePush | Self::IsFull)
    }
}

/// One thread's use of a queue. A call comes in three parts, so that the middle can be stepped.
pub struct Caller<Q, T> {
    pub queue: Arc<Q>,
    next_id: u64,
    batch: Vec<T>,
}

/// What a call returned. Turning that into events can wait until the stepping is over.
pub enum Answer {
    Pushed(Result<Option<u64>, u64>),
    Popped(Option<u64>),
    Batch(usize),
    Seen(Option<Event>),
}

impl<Q: Queue<T>, T: Item> Caller<Q, T> {
    /// Its items are numbered from `next_id`.
    pub fn new(queue: Arc<Q>, next_id: u64) -> Self {
        Self { queue, next_id, batch: Vec::new() }
    }

    /// All three parts.
    pub fn make(&mut self, call: Call, log: &mut Vec<Event>) {
        self.ready(call);
        let answer = self.call(call);
        self.record(call, answer, log);
    }

    pub fn ready(&mut self, call: Call) {
        self.batch.clear();
        self.batch.reserve(BATCH);
        if call == Call::PushBatch {
            self.batch.extend((self.next_id..).take(BATCH).map(T::new));
        }
    }

    pub fn call(&mut self, call: Call) -> Answer {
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

    pub fn record(&mut self, call: Call, answer: Answer, log: &mut Vec<Event>) {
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
