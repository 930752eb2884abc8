//! Runs a sequence of calls on a queue and on a `VecDeque`, and compares them after every step.
//!
//! Several threads take turns to make the calls, so a run is repeatable and yet each thread's
//! cached state goes stale. The property tests and the fuzz target both use this.

use std::collections::VecDeque;
use std::mem;

use crate::common::ledger::{Ledger, went_bang};
use crate::common::queues::{Kind, Queue};
use crate::common::shapes::{Item, Large, OverAligned, Shape, Small};
use crate::common::threads::Team;

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Push(usize),
    Pop(usize),
    PushBatch(usize),
    PopBatch(usize),
    ForcePush(usize),
    PushMut(usize),
    PopMut(usize),
    /// Pushes one and pops one, this many times.
    Cycle(usize),
    /// Pushes an item whose drop panics.
    PushBomb,
    Look,
    /// Moves the queue to a new address.
    Move,
    /// Uses enough other queues to evict whatever the thread has cached.
    Wander,
    /// Ends the thread. Its next step runs on a new one.
    EndThread,
    /// Drops the queue, and goes on with a new one.
    Drop,
    /// Takes this many items from `into_iter`, drops the rest, and goes on with a new queue.
    IntoIter(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub thread: usize,
    pub action: Action,
}

impl Step {
    /// The most items that one step makes.
    const MOST: usize = 1100;

    /// Any two bytes are a step. Small counts and the plain calls are the most likely.
    pub fn decode([what, size]: [u8; 2]) -> Self {
        let count = match usize::from(size) {
            size @ ..192 => size / 24,
            size @ ..254 => (size - 188) * 2,
            254 => 300,
            _ => Self::MOST,
        };
        let action = match usize::from(what) / Team::SIZE {
            0..10 => Action::Push(count),
            10..20 => Action::Pop(count),
            20..27 => Action::PushBatch(count),
            27..34 => Action::PopBatch(count),
            34..39 => Action::ForcePush(count),
            39..42 => Action::PushMut(count),
            42..45 => Action::PopMut(count),
            45..50 => Action::Cycle(count),
            50 => Action::PushBomb,
            51..56 => Action::Look,
            56..58 => Action::Move,
            58..60 => Action::Wander,
            60..62 => Action::EndThread,
            62 => Action::Drop,
            _ => Action::IntoIter(count),
        };
        Self { thread: usize::from(what) % Team::SIZE, action }
    }
}

/// Any byte is a capacity. Small ones are the most likely.
pub fn decode_capacity(byte: u8) -> usize {
    match usize::from(byte) {
        byte @ ..128 => 1 + byte / 16,
        byte @ ..240 => (byte - 123) * 2,
        byte => 1016 + byte - 240,
    }
}

/// Panics at the first difference between the queue and the model.
pub fn check<K: Kind>(shape: Shape, capacity: usize, steps: &[Step]) {
    let ledger = &Ledger::new(steps.len() * Step::MOST);
    match shape {
        Shape::ZeroSized => Run::<K, ()>::all(ledger, capacity, steps),
        Shape::Byte => Run::<K, u8>::all(ledger, capacity, steps),
        Shape::Small => Run::<K, Small>::all(ledger, capacity, steps),
        Shape::OverAligned => Run::<K, OverAligned>::all(ledger, capacity, steps),
        Shape::Large => Run::<K, Large>::all(ledger, capacity, steps),
    }
}

struct Run<'a, K: Kind, T: Send> {
    queue: Box<K::Of<T>>,
    capacity: usize,
    /// The id of each queued item, and whether it is a bomb.
    model: VecDeque<(usize, bool)>,
    ledger: &'a Ledger,
    next_id: usize,
    /// Other queues, made at the first `Wander`.
    crowd: Vec<K::Of<u8>>,
}

impl<'a, K: Kind, T: Item<'a>> Run<'a, K, T> {
    fn all(ledger: &'a Ledger, capacity: usize, steps: &[Step]) {
        let (queue, model) = (Box::new(K::make(capacity)), VecDeque::new());
        let mut run = Self { queue, capacity, model, ledger, next_id: 0, crowd: Vec::new() };
        let mut team = Team::default();
        for &Step { thread, action } in steps {
            if matches!(action, Action::Wander) && run.crowd.is_empty() {
                run.crowd.extend((0..33).map(|_| K::make(1)));
                run.apply(Action::Wander);
            }
            match action {
                Action::EndThread => team.end(thread),
                _ => team.run(thread, || run.apply(action)),
            }
            assert_eq!(ledger.live(), if T::TRACKED { run.model.len() } else { 0 }, "live items");
        }
        run.apply(Action::Look);
        run.apply(Action::Pop(run.model.len() / 2));
        run.apply(Action::Drop);
    }

    fn apply(&mut self, action: Action) {
        match action {
            Action::Push(count) => {
                (0..count).for_each(|_| self.push(false, |q, item| q.push(item)))
            }
            Action::PushMut(count) => (0..count).for_each(|_| self.push(false, Queue::push_mut)),
            Action::PushBomb => self.push(T::TRACKED, |queue, item| queue.push(item)),
            Action::Pop(count) => (0..count).for_each(|_| self.pop(|queue| queue.pop())),
            Action::PopMut(count) => (0..count).for_each(|_| self.pop(Queue::pop_mut)),
            Action::PushBatch(count) => self.push_batch(count),
            Action::PopBatch(max) => self.pop_batch(max),
            Action::ForcePush(count) => (0..count).for_each(|_| self.force_push()),
            Action::Cycle(count) => (0..count).for_each(|_| {
                self.apply(Action::Push(1));
                self.apply(Action::Pop(1));
            }),
            Action::Look => {
                let (len, full) = (self.model.len(), self.room() == 0);
                assert_eq!(self.queue.is_empty(), len == 0);
                assert_eq!(self.queue.len().unwrap_or(len), len);
                assert_eq!(self.queue.is_full().unwrap_or(full), full);
            }
            Action::Move => {
                // The old place is still allocated, so the new one differs.
                let mut new_place = Box::new(K::make(1));
                mem::swap(&mut *new_place, &mut *self.queue);
                self.queue = new_place;
            }
            Action::Wander => {
                for queue in &self.crowd {
                    assert_eq!((queue.push(1), queue.pop()), (Ok(()), Some(1)));
                }
            }
            Action::EndThread => unreachable!("a thread cannot end itself"),
            Action::Drop => {
                let old = mem::replace(&mut *self.queue, K::make(self.capacity));
                self.expect_drop_of(old);
            }
            Action::IntoIter(count) => {
                let mut items = mem::replace(&mut *self.queue, K::make(self.capacity)).into_items();
                (0..count).for_each(|_| self.expect_front(items.next()));
                self.expect_drop_of(items);
            }
        }
    }

    fn room(&self) -> usize {
        K::limit(self.capacity) - self.model.len()
    }

    fn new_item(&mut self, bomb: bool) -> (usize, T) {
        let id = self.next_id;
        self.next_id += 1;
        (id, T::new(if bomb { self.ledger.bomb(id) } else { self.ledger.item(id) }))
    }

    fn push(&mut self, bomb: bool, push: impl FnOnce(&mut K::Of<T>, T) -> Result<(), T>) {
        let (id, item) = self.new_item(bomb);
        let refused = push(&mut self.queue, item).map_err(|item| item.expect(id)).is_err();
        assert_eq!(refused, self.room() == 0, "whether item {id} was refused");
        self.model.extend((!refused).then_some((id, bomb)));
    }

    fn force_push(&mut self) {
        let ((id, item), was_full) = (self.new_item(false), self.room() == 0);
        let result = self.queue.force_push(item);
        assert_eq!(!matches!(result, Ok(None)), was_full, "whether item {id} met a full queue");
        match result {
            Ok(None) => {}
            Ok(displaced) => self.expect_front(displaced),
            Err(refused) => return refused.expect(id),
        }
        self.model.push_back((id, false));
    }

    fn push_batch(&mut self, count: usize) {
        let (ids, mut items): (Vec<_>, Vec<_>) = (0..count).map(|_| self.new_item(false)).unzip();
        let fit = count.min(self.room());
        assert_eq!((self.queue.push_batch(&mut items), items.len()), (fit, count - fit));
        self.model.extend(ids[..fit].iter().map(|&id| (id, false)));
        items.into_iter().zip(&ids[fit..]).for_each(|(item, &id)| item.expect(id));
    }

    fn pop(&mut self, pop: impl FnOnce(&mut K::Of<T>) -> Option<T>) {
        let item = pop(&mut self.queue);
        self.expect_front(item);
    }

    fn pop_batch(&mut self, max: usize) {
        let (mut items, due) = (Vec::new(), max.min(self.model.len()));
        assert_eq!((self.queue.pop_batch(&mut items, max), items.len()), (due, due));
        items.into_iter().for_each(|item| self.expect_front(Some(item)));
    }

    fn expect_front(&mut self, item: Option<T>) {
        match (item, self.model.pop_front()) {
            (Some(item), Some((id, _))) => item.expect(id),
            (None, None) => {}
            (None, Some((id, _))) => panic!("`None` instead of item {id}"),
            (Some(_), None) => panic!("an item from an empty queue"),
        }
    }

    fn expect_drop_of(&mut self, holder: impl Sized) {
        let has_bomb = self.model.drain(..).any(|(_, bomb)| bomb);
        assert_eq!(went_bang(|| drop(holder)), has_bomb, "whether a drop's panic came through");
        self.ledger.assert_settled();
    }
}
