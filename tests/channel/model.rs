//! Random calls on one thread, with futures left waiting between them, against a `VecDeque`.

use std::collections::VecDeque;
use std::task::Poll;
use std::time::Duration;

use latchless::channel::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::channel;
use crate::common::ledger::{Ledger, Tracked};
use crate::common::tasks::Task;

const MOST_CALLS: usize = 120;
const LONGEST_BATCH: usize = 40;

/// A future is picked by a number, which counts round those that wait.
#[derive(Clone, Copy, Debug)]
enum Call {
    TrySend,
    SendTimeout,
    ForceSend,
    SendBatch(usize),
    TryRecv,
    RecvTimeout,
    RecvBatch(usize),
    StartSend,
    StartRecv,
    PollSend(usize),
    PollRecv(usize),
    DropSend(usize),
    DropRecv(usize),
    Close,
}

fn calls() -> impl Strategy<Value = Vec<Call>> {
    use Call::*;
    let plain = [TrySend, SendTimeout, ForceSend, TryRecv, RecvTimeout, StartSend, StartRecv];
    let picks: [fn(usize) -> Call; 6] =
        [SendBatch, RecvBatch, PollSend, PollRecv, DropSend, DropRecv];
    let call = prop_oneof![
        80 => prop::sample::select(plain.to_vec()),
        20 => prop::sample::select(vec![StartSend, StartRecv]),
        60 => (0..picks.len(), 0..LONGEST_BATCH).prop_map(move |(call, n)| picks[call](n)),
        1 => Just(Close),
    ];
    prop::collection::vec(call, 0..MOST_CALLS)
}

struct Model {
    capacity: usize,
    queued: VecDeque<usize>,
    /// On a rendezvous, the messages of the waiting sends that nobody has taken.
    offered: VecDeque<usize>,
    closed: bool,
}

impl Model {
    fn room(&self) -> usize {
        self.capacity - self.queued.len()
    }

    fn try_send(&mut self, id: usize) -> Result<(), TrySendError<usize>> {
        match (self.closed, self.room()) {
            (true, _) => return Err(TrySendError::Disconnected(id)),
            (_, 0) => return Err(TrySendError::Full(id)),
            _ => self.queued.push_back(id),
        }
        Ok(())
    }

    fn available(&self) -> usize {
        self.queued.len() + if self.closed { 0 } else { self.offered.len() }
    }

    fn try_recv(&mut self) -> Result<usize, TryRecvError> {
        match (self.available(), self.closed) {
            (0, true) => Err(TryRecvError::Disconnected),
            (0, false) => Err(TryRecvError::Empty),
            _ => Ok(self.queued.pop_front().or_else(|| self.offered.pop_front()).unwrap()),
        }
    }

    fn poll_send(&mut self, id: usize, first: bool) -> Poll<Result<(), usize>> {
        if self.capacity == 0 && first {
            self.offered.push_back(id);
        }
        if self.capacity == 0 && !self.offered.contains(&id) {
            return Poll::Ready(Ok(()));
        }
        match self.try_send(id) {
            Err(TrySendError::Full(_)) => Poll::Pending,
            other => Poll::Ready(other.map_err(TrySendError::into_inner)),
        }
    }

    fn poll_recv(&mut self) -> Poll<Option<usize>> {
        match self.try_recv() {
            Err(TryRecvError::Empty) => Poll::Pending,
            other => Poll::Ready(other.ok()),
        }
    }
}

struct Run<'a, 'l> {
    ledger: &'l Ledger,
    sender: &'a Sender<Tracked<'l>>,
    receiver: &'a Receiver<Tracked<'l>>,
    sends: Vec<(usize, Task<SendFuture<'a, Tracked<'l>>>)>,
    receives: Vec<Task<RecvFuture<'a, Tracked<'l>>>>,
    model: Model,
}

impl Run<'_, '_> {
    /// The call may issue the ids from `id` to `id + LONGEST_BATCH`.
    fn call(&mut self, call: Call, id: usize) {
        let Self { ledger, sender, receiver, model, .. } = self;
        let refusal = |error: TrySendError<usize>| (error.is_disconnected(), error.into_inner());
        match call {
            Call::TrySend => assert_eq!(
                sender
                    .try_send(ledger.item(id))
                    .map_err(|e| (e.is_disconnected(), e.into_inner().id)),
                model.try_send(id).map_err(refusal)
            ),
            Call::SendTimeout => assert_eq!(
                (sender.send_timeout(ledger.item(id), Duration::ZERO))
                    .map_err(|e| (e.is_disconnected(), e.into_inner().id)),
                model.try_send(id).map_err(refusal)
            ),
            Call::ForceSend => {
                let expected = if model.closed {
                    Err(id)
                } else {
                    model.queued.push_back(id);
                    Ok((model.queued.len() > model.capacity)
                        .then(|| model.queued.pop_front().unwrap()))
                };
                let forced = sender.force_send(ledger.item(id));
                assert_eq!(forced.map(|old| old.map(|old| old.id)).map_err(|e| e.0.id), expected);
            }
            Call::SendBatch(count) => {
                let ids = id..id + if model.closed { count } else { count.min(model.room()) };
                let mut batch = Vec::from_iter(ids.clone().map(|id| ledger.item(id)));
                let unsent = Vec::from_iter(ids.filter(|&id| model.try_send(id).is_err()));
                assert_eq!(sender.send_batch(&mut batch).is_ok(), unsent.is_empty());
                assert!(batch.iter().map(|item| item.id).eq(unsent));
            }
            Call::TryRecv => assert_eq!(receiver.try_recv().map(|item| item.id), model.try_recv()),
            Call::RecvTimeout => assert_eq!(
                receiver
                    .recv_timeout(Duration::ZERO)
                    .map(|item| item.id)
                    .map_err(|e| e.is_timeout()),
                model.try_recv().map_err(|e| e.is_empty())
            ),
            // That one would wait for ever.
            Call::RecvBatch(1..) if model.available() == 0 && !model.closed => {}
            Call::RecvBatch(max) => {
                let expected = Vec::from_iter((0..max).map_while(|_| model.try_recv().ok()));
                let (mut out, fails) = (Vec::new(), max > 0 && expected.is_empty());
                assert_eq!(
                    receiver.recv_batch(&mut out, max).ok(),
                    (!fails).then_some(expected.len())
                );
                assert!(out.iter().map(|item| item.id).eq(expected));
            }
            Call::StartSend => {
                self.sends.push((id, Task::new(sender.send_async(ledger.item(id)))));
                self.poll_send(self.sends.len() - 1, true);
            }
            Call::StartRecv => {
                self.receives.push(Task::new(receiver.recv_async()));
                self.poll_recv(self.receives.len() - 1);
            }
            Call::PollSend(_) | Call::DropSend(_) if self.sends.is_empty() => {}
            Call::PollRecv(_) | Call::DropRecv(_) if self.receives.is_empty() => {}
            Call::PollSend(pick) => self.poll_send(pick % self.sends.len(), false),
            Call::PollRecv(pick) => self.poll_recv(pick % self.receives.len()),
            Call::DropSend(pick) => self.drop_send(pick % self.sends.len()),
            Call::DropRecv(pick) => drop(self.receives.remove(pick % self.receives.len())),
            Call::Close => assert_eq!(sender.close(), !std::mem::replace(&mut model.closed, true)),
        }
    }

    fn poll_send(&mut self, index: usize, first: bool) {
        let (id, task) = &mut self.sends[index];
        let poll = task.poll().map_err(|error| error.0.id);
        assert_eq!(poll, self.model.poll_send(*id, first));
        if poll.is_ready() {
            self.drop_send(index);
        }
    }

    fn drop_send(&mut self, index: usize) {
        let (id, _) = self.sends.remove(index);
        self.model.offered.retain(|&offered| offered != id);
    }

    fn poll_recv(&mut self, index: usize) {
        let poll = self.receives[index].poll().map(|result| result.ok().map(|item| item.id));
        assert_eq!(poll, self.model.poll_recv());
        if poll.is_ready() {
            self.receives.remove(index);
        }
    }

    fn check(&self) {
        let Self { ledger, sender, receiver, sends, receives, model } = self;
        let len = model.queued.len();
        assert_eq!((sender.len(), receiver.len(), receiver.is_empty()), (len, len, len == 0));
        assert_eq!((sender.is_full(), receiver.is_closed()), (model.room() == 0, model.closed));
        let unsent = if model.capacity == 0 { model.offered.len() } else { sends.len() };
        assert_eq!(ledger.live(), len + unsent);

        // No wake-up is lost: as many futures have been woken as could finish now.
        let could = |count: usize, all: usize| if model.closed { all } else { count.min(all) };
        let woken = receives.iter().filter(|task| task.is_woken()).count();
        assert!(woken >= could(model.available(), receives.len()), "a receive was not woken");
        let woken = sends.iter().filter(|(_, task)| task.is_woken()).count();
        let done = if model.capacity == 0 { sends.len() - unsent } else { model.room() };
        assert!(woken >= could(done, sends.len()), "a send was not woken");
    }
}

#[test]
fn any_sequence_of_calls_matches_the_model() {
    let config = Config { cases: 600, failure_persistence: None, ..Config::default() };
    let capacities = prop::option::weighted(0.85, prop_oneof![Just(0), 1..4usize, 1..70usize]);
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
        .run(&(capacities, calls()), |(capacity, calls)| {
            let ledger = Ledger::new(MOST_CALLS * LONGEST_BATCH);
            let (sender, receiver) = channel(capacity);
            assert_eq!((sender.capacity(), receiver.capacity()), (capacity, capacity));
            let (queued, offered) = Default::default();
            let capacity = capacity.unwrap_or(usize::MAX);
            let mut run = Run {
                ledger: &ledger,
                sender: &sender,
                receiver: &receiver,
                sends: Vec::new(),
                receives: Vec::new(),
                model: Model { capacity, queued, offered, closed: false },
            };
            for (step, call) in calls.into_iter().enumerate() {
                run.call(call, step * LONGEST_BATCH);
                run.check();
            }
            drop(run);
            drop(receiver);
            ledger.assert_settled();
            Ok(())
        })
        .unwrap();
}
