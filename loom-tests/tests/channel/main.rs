//! The channels. loom reports a thread that is never woken as a deadlock, and a future that is
//! never woken fails `Task::finish`.
//!
//! Under loom a time-out runs out as soon as its thread would sleep, and segments have two or three
//! cells.

mod closing;
mod rendezvous;
#[allow(dead_code, reason = "the other tests use the rest")]
#[path = "../../../tests/common/tasks.rs"]
mod tasks;
mod waking;

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use latchless::channel::{Receiver, Sender, bounded, unbounded};
use latchless_loom_tests::{Item, Ledger, spawn_with};
use loom::thread::JoinHandle;

use crate::tasks::Task;

const LIMIT: Duration = Duration::from_secs(1);

/// A channel's state before the race.
#[derive(Clone, Copy)]
struct Start {
    capacity: Option<usize>,
    /// Messages that have been sent and received.
    passed: u32,
    /// Messages that are queued, numbered from 0.
    held: u32,
}

const fn start(capacity: Option<usize>, passed: u32, held: u32) -> Start {
    Start { capacity, passed, held }
}

/// The next send makes the first segment, fills an entry, or links a segment.
const EMPTY: [Start; 4] =
    [start(None, 0, 0), start(Some(2), 1, 0), start(None, 2, 0), start(Some(1), 2, 0)];

/// The next receive stays in its segment, empties it, or has to leave it.
const FULL: [Start; 3] = [start(Some(1), 0, 1), start(Some(1), 1, 1), start(Some(1), 2, 1)];

struct World {
    sender: Sender<Item>,
    receiver: Receiver<Item>,
    /// Dropped last, when it checks that every message has been.
    ledger: Ledger,
}

impl World {
    fn new(start: Start) -> Arc<Self> {
        let (sender, receiver) = start.capacity.map_or_else(unbounded, bounded);
        let world = Self { sender, receiver, ledger: Ledger::default() };
        for id in 100..100 + start.passed {
            assert!(world.send(id) && world.recv() == Some(id));
        }
        assert!((0..start.held).all(|id| world.send(id)));
        Arc::new(world)
    }

    /// False if the message came back.
    fn send(&self, id: u32) -> bool {
        self.sender.send(self.ledger.item(id)).map_err(|back| assert_eq!(back.0.id(), id)).is_ok()
    }

    fn recv(&self) -> Option<u32> {
        self.receiver.recv().ok().map(Item::id)
    }

    fn rest(&self) -> Vec<u32> {
        self.receiver.try_iter().map(Item::id).collect()
    }
}

/// Runs `theirs` on a new thread and `ours` on this one. What follows is not explored.
fn race<A, B: 'static>(
    world: &Arc<World>,
    ours: impl FnOnce() -> A,
    theirs: impl FnOnce(&World) -> B + 'static,
) -> (A, B) {
    let thread = spawn_with(world, theirs);
    (ours(), last(thread))
}

/// Joins the last thread, which then has only its thread-locals left to destroy.
fn last<R>(thread: JoinHandle<R>) -> R {
    let result = thread.join().unwrap();
    loom::skip_branch();
    result
}

/// The output of a future that was polled during a race, and must be able to finish after it.
fn settle<F: Future + Unpin>(task: Task<F>, polled: Poll<F::Output>) -> F::Output {
    match polled {
        Poll::Ready(output) => output,
        Poll::Pending => task.finish(),
    }
}
