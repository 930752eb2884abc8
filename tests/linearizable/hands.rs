//! Each structure's calls, as steps of a history. The real threads and the loom models share this.

use std::collections::VecDeque;
use std::iter;
use std::sync::{Arc, Mutex};

use latchless::deque::{Injector, Steal, Stealer, Worker};

use crate::common::caller::{Call, Caller, Item};
use crate::common::history::Event::{self, *};
use crate::common::history::Step;
use crate::common::queues::Kind;

/// One thread's handle on a structure. It makes a call, and gives the events of each of its steps.
pub type Hand<C> = Box<dyn FnMut(C) -> Vec<Vec<Event>> + Send>;

/// Makes the calls, with a tick of the clock on each side of each.
pub fn record<C: Copy>(hand: &mut Hand<C>, calls: &[C], tick: impl Fn() -> u64) -> Vec<Step> {
    let mut history = Vec::new();
    for &call in calls {
        let (start, steps, end) = (tick(), hand(call), tick());
        history.extend(steps.into_iter().map(|events| Step { start, end, events }));
    }
    history
}

/// The id before a thread's first item.
pub fn first_id(thread: usize) -> u64 {
    1_000_000 * thread as u64
}

fn one_by_one(events: impl IntoIterator<Item = Event>) -> Vec<Vec<Event>> {
    events.into_iter().map(|event| vec![event]).collect()
}

pub fn queue<K: Kind, T: Item + 'static>(capacity: usize, threads: usize) -> Vec<Hand<Call>> {
    let queue = Arc::new(K::make::<T>(capacity));
    let hand = |thread| -> Hand<Call> {
        let mut caller = Caller::new(queue.clone(), first_id(thread));
        Box::new(move |call| {
            let mut log = Vec::new();
            caller.make(call, &mut log);
            // A short batch may have measured the room before it moved anything. The freeze test
            // checks that claim.
            if let [_, .., Full(true)] = log[..] {
                log.pop();
            }
            one_by_one(log)
        })
    };
    (0..threads).map(hand).collect()
}

/// The tasks of a batch steal into `dest`, in the order that the victim's owner would pop them.
fn batch<T: Item>(first: T, dest: &Worker<T>) -> impl Iterator<Item = Event> {
    iter::once(first).chain(iter::from_fn(|| dest.pop())).map(|task| Popped(task.id()))
}

/// `Retry` claims nothing.
fn stolen<T>(outcome: Steal<T>, steps: impl FnOnce(T) -> Vec<Vec<Event>>) -> Vec<Vec<Event>> {
    match outcome {
        Steal::Success(task) => steps(task),
        Steal::Empty => one_by_one([Empty(true)]),
        Steal::Retry => Vec::new(),
    }
}

/// The first hand is the owner's. The others steal for `Pop`, and steal a batch for `PopBatch`.
pub fn deque<T: Item + 'static>(lifo: bool, threads: usize) -> Vec<Hand<Call>> {
    let worker = if lifo { Worker::new_lifo() } else { Worker::new_fifo() };
    let thieves = Vec::from_iter((1..threads).map(|_| thief::<T>(worker.stealer(), lifo)));
    let mut id = 0;
    let owner: Hand<Call> = Box::new(move |call| {
        one_by_one([match call {
            Call::Push => {
                id += 1;
                worker.push(T::new(id));
                Pushed(id)
            }
            Call::Pop => match worker.pop() {
                Some(task) if lifo => PoppedNewest(task.id()),
                Some(task) => Popped(task.id()),
                None => Empty(true),
            },
            Call::Len => Len(worker.len()),
            Call::IsEmpty => Empty(worker.is_empty()),
            _ => panic!("a worker has no {call:?}"),
        }])
    });
    iter::once(owner).chain(thieves).collect()
}

fn thief<T: Item + 'static>(stealer: Stealer<T>, lifo: bool) -> Hand<Call> {
    let dest = Worker::new_fifo();
    Box::new(move |call| match call {
        Call::Pop => stolen(stealer.steal(), |task| one_by_one([Popped(task.id())])),
        // One step, since a batch leaves a deque all at once.
        Call::PopBatch => stolen(stealer.steal_batch_and_pop(&dest), |first| {
            let mut events = Vec::from_iter(batch(first, &dest));
            if lifo {
                events.reverse();
            }
            vec![events]
        }),
        Call::Len => one_by_one([Len(stealer.len())]),
        Call::IsEmpty => one_by_one([Empty(stealer.is_empty())]),
        _ => panic!("a stealer has no {call:?}"),
    })
}

pub fn injector<T: Item + 'static>(threads: usize) -> Vec<Hand<Call>> {
    let injector = Arc::new(Injector::new());
    let hand = |thread| -> Hand<Call> {
        let (injector, dest, mut id) = (injector.clone(), Worker::new_fifo(), first_id(thread));
        Box::new(move |call| match call {
            Call::Push => {
                id += 1;
                injector.push(T::new(id));
                one_by_one([Pushed(id)])
            }
            Call::Pop => stolen(injector.steal(), |task| one_by_one([Popped(task.id())])),
            Call::PopBatch => {
                stolen(injector.steal_batch_and_pop(&dest), |first| one_by_one(batch(first, &dest)))
            }
            Call::Len => one_by_one([Len(injector.len())]),
            Call::IsEmpty => one_by_one([Empty(injector.is_empty())]),
            _ => panic!("an injector has no {call:?}"),
        })
    };
    (0..threads).map(hand).collect()
}

/// A faulty queue of a common design: a push takes its place and then fills it, and a pop that meets
/// an unfilled place says `None`, even with finished pushes behind it. The first hand's pushes run
/// `meanwhile` between their two halves.
pub fn false_none(threads: usize, meanwhile: fn()) -> Vec<Hand<Call>> {
    let places = Arc::new(Mutex::new(VecDeque::new()));
    let hand = |thread| -> Hand<Call> {
        let (places, mut id) = (places.clone(), first_id(thread));
        Box::new(move |call| {
            let mut held = places.lock().unwrap();
            if call == Call::Pop {
                let filled = held.front().is_some_and(|&(_, filled)| filled);
                let item = filled.then(|| held.pop_front()).flatten();
                return one_by_one([item.map_or(Empty(true), |(id, _)| Popped(id))]);
            }
            id += 1;
            held.push_back((id, false));
            drop(held);
            if thread == 0 {
                meanwhile();
            }
            places.lock().unwrap().iter_mut().for_each(|place| place.1 |= place.0 == id);
            one_by_one([Pushed(id)])
        })
    };
    (0..threads).map(hand).collect()
}
