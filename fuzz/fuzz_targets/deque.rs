//! Call sequences over several threads, on a deque of each flavour and an injector.
//!
//! The first byte picks the item type. Each three after it are a thread, a call and a count.

#![no_main]

#[path = "../../tests/common/mod.rs"]
mod common;

use std::collections::VecDeque;
use std::mem;

use common::ledger::{Ledger, went_bang};
use common::shapes::{Item, Large, OverAligned, Shape, Small};
use common::threads::Team;
use latchless::deque::{Injector, Steal, Stealer, Worker};

const LIFO: usize = 0;
const FIFO: usize = 1;
const INJECTOR: usize = 2;

struct Run<'a, T> {
    workers: [Worker<T>; 2],
    stealers: [Stealer<T>; 2],
    injector: Injector<T>,
    /// The id of each task in each queue, oldest first, and whether it is a bomb.
    model: [VecDeque<(usize, bool)>; 3],
    ledger: &'a Ledger,
    next_id: usize,
}

fn new_worker<T>(queue: usize) -> Worker<T> {
    if queue == LIFO { Worker::new_lifo() } else { Worker::new_fifo() }
}

/// With one thread running at a time, a steal never says `Retry`.
fn settled<T>(outcome: Steal<T>) -> Option<T> {
    assert!(!outcome.is_retry());
    outcome.success()
}

fn expect<'a>(task: Option<impl Item<'a>>, expected: Option<(usize, bool)>) {
    assert_eq!(task.is_some(), expected.is_some());
    task.into_iter().zip(expected).for_each(|(task, (id, _))| task.expect(id));
}

impl<'a, T: Item<'a>> Run<'a, T> {
    fn all(ledger: &'a Ledger, steps: &[u8]) {
        let workers = [LIFO, FIFO].map(new_worker);
        let stealers = workers.each_ref().map(Worker::stealer);
        let (injector, model) = Default::default();
        let mut run = Self { workers, stealers, injector, model, ledger, next_id: 0 };
        let mut team = Team::default();
        for step in steps.as_chunks::<3>().0 {
            let [who, call, count] = [0, 1, 2].map(|index| usize::from(step[index]));
            let count = if count < 128 { count / 16 } else { 2 * (count - 124) };
            match who {
                240.. => team.end(who % Team::SIZE),
                _ => team.run(who % Team::SIZE, || run.apply(call % 3, call / 3, count)),
            }
            let queued = run.model.iter().map(VecDeque::len).sum();
            assert_eq!(ledger.live(), if T::TRACKED { queued } else { 0 }, "live tasks");
        }
        [LIFO, FIFO, INJECTOR].into_iter().for_each(|queue| run.replace(queue, 0));
    }

    fn apply(&mut self, queue: usize, call: usize, count: usize) {
        match call {
            0..28 => (0..count).for_each(|_| self.push(queue, false)),
            28..30 => self.push(queue, T::TRACKED),
            30..44 if queue != INJECTOR => (0..count).for_each(|_| {
                let end = if queue == LIFO { VecDeque::pop_back } else { VecDeque::pop_front };
                expect(self.workers[queue].pop(), end(&mut self.model[queue]));
            }),
            30..58 => (0..count).for_each(|_| self.steal(queue)),
            58..82 => {
                let dest = if queue == INJECTOR { call / 2 % 2 } else { 1 - queue };
                self.steal_batch(queue, dest, count + 1, call.is_multiple_of(2));
            }
            _ => self.replace(queue, count),
        }
        let (lifo, fifo) = (&self.workers[LIFO], &self.stealers[FIFO]);
        let lens = [lifo.len(), fifo.len(), self.injector.len()];
        assert_eq!(lens, self.model.each_ref().map(VecDeque::len));
    }

    fn push(&mut self, queue: usize, bomb: bool) {
        let id = self.next_id;
        self.next_id += 1;
        self.model[queue].push_back((id, bomb));
        let task = T::new(if bomb { self.ledger.bomb(id) } else { self.ledger.item(id) });
        match self.workers.get(queue) {
            Some(worker) => worker.push(task),
            None => self.injector.push(task),
        }
    }

    fn steal(&mut self, queue: usize) {
        let task = self.stealers.get(queue).map_or_else(|| self.injector.steal(), Stealer::steal);
        expect(settled(task), self.model[queue].pop_front());
    }

    /// The tasks leave `to` in the order that they would have been popped from `from`.
    fn steal_batch(&mut self, from: usize, to: usize, limit: usize, and_pop: bool) {
        let count = self.model[from].len().div_ceil(2).min(limit);
        let mut batch = VecDeque::from_iter(self.model[from].drain(..count));
        if from == LIFO {
            batch.make_contiguous().reverse();
        }
        let (stealer, injector, dest) =
            (self.stealers.get(from), &self.injector, &self.workers[to]);
        if and_pop {
            let outcome = match stealer {
                Some(stealer) => stealer.steal_batch_with_limit_and_pop(dest, limit),
                None => injector.steal_batch_with_limit_and_pop(dest, limit),
            };
            expect(settled(outcome), batch.pop_front());
        } else {
            let outcome = match stealer {
                Some(stealer) => stealer.steal_batch_with_limit(dest, limit),
                None => injector.steal_batch_with_limit(dest, limit),
            };
            assert_eq!(settled(outcome).is_some(), count > 0);
        }
        if to == LIFO {
            batch.make_contiguous().reverse();
        }
        self.model[to].extend(batch);
    }

    /// Drops the worker, steals `steals` times, drops the rest, and goes on with a new queue.
    fn replace(&mut self, queue: usize, steals: usize) {
        if queue != INJECTOR {
            self.workers[queue] = new_worker(queue);
        }
        (0..steals).for_each(|_| self.steal(queue));
        let banged = went_bang(|| match self.stealers.get_mut(queue) {
            Some(stealer) => drop(mem::replace(stealer, self.workers[queue].stealer())),
            None => drop(mem::take(&mut self.injector)),
        });
        assert_eq!(banged, self.model[queue].drain(..).any(|(_, bomb)| bomb));
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [shape, steps @ ..] = input else { return };
    // No step makes 300 tasks.
    let ledger = &Ledger::new(100 * steps.len());
    match Shape::decode(*shape) {
        Shape::ZeroSized => Run::<()>::all(ledger, steps),
        Shape::Byte => Run::<u8>::all(ledger, steps),
        Shape::Small => Run::<Small>::all(ledger, steps),
        Shape::OverAligned => Run::<OverAligned>::all(ledger, steps),
        Shape::Large => Run::<Large>::all(ledger, steps),
    }
});
