//! The channel's calls, with futures waiting on it. A stopped thread must hold up no call of
//! another's, and must cost no waiter its wake-up.

use std::task::Poll;
use std::time::Duration;

use latchless::channel::{Receiver, RecvFuture, SendFuture, Sender, bounded, unbounded};

use crate::common::tasks::Task;
use crate::harness::{Case, Fault, isolated, turn};
use crate::history::{Event, History};
use crate::script::{Item, Large};

/// The ids of the victim's message, and of the first of the other thread's and the waiting sends'.
const VICTIM: u64 = 1000;
const OTHER: u64 = 2000;
const WAITING: u64 = 3000;

#[derive(Clone, Copy, Debug)]
struct Start {
    capacity: Option<usize>,
    /// Messages that have been sent and received.
    passed: u64,
    held: u64,
    /// Futures that wait: to receive if nothing is held, and otherwise to send.
    waiting: u64,
}

#[derive(Clone, Copy, Debug)]
enum Call {
    Send,
    Recv,
    ForceSend,
    SendBatch,
    RecvBatch,
    /// The first poll of a future, which is how any waiter falls asleep.
    PollSend,
    PollRecv,
    /// Drops the future that is first in line.
    Cancel,
    Close,
}

enum Waiting<T: 'static> {
    Send(Task<SendFuture<'static, T>>),
    Recv(Task<RecvFuture<'static, T>>),
}

/// One thread's view of the channel.
struct Side<T: 'static> {
    sender: &'static Sender<T>,
    receiver: &'static Receiver<T>,
    waiting: Vec<Waiting<T>>,
    events: Vec<Event>,
}

impl<T: Item> Side<T> {
    fn try_send(&mut self, id: u64) {
        match self.sender.try_send(T::new(id)) {
            Ok(()) => self.events.push(Event::Pushed(id)),
            Err(error) if error.is_full() => self.events.push(Event::Full(true)),
            Err(error) => assert!(self.sender.is_closed() && error.into_inner().id() == id),
        }
    }

    fn received<E>(&mut self, result: Result<T, E>) {
        self.events.push(result.map_or(Event::Empty(true), |message| Event::Popped(message.id())));
    }

    fn call(&mut self, call: Call, id: u64) {
        match call {
            Call::Send => {
                self.sender.send(T::new(id)).unwrap();
                self.events.push(Event::Pushed(id));
            }
            Call::Recv => self.received(self.receiver.try_recv()),
            Call::ForceSend => {
                self.events.push(match self.sender.force_send(T::new(id)).unwrap() {
                    Some(oldest) => Event::Displaced(id, oldest.id()),
                    None => Event::Pushed(id),
                })
            }
            Call::SendBatch => {
                self.sender.send_batch(&mut vec![T::new(id), T::new(id + 1)]).unwrap();
                self.events.extend([Event::Pushed(id), Event::Pushed(id + 1)]);
            }
            Call::RecvBatch => {
                let mut out = Vec::with_capacity(2);
                self.receiver.recv_batch(&mut out, 2).unwrap();
                self.events.extend(out.iter().map(|message| Event::Popped(message.id())));
            }
            Call::PollSend => {
                let mut task = Task::new(self.sender.send_async(T::new(id)));
                match task.poll() {
                    Poll::Ready(sent) => self.events.extend(sent.map(|()| Event::Pushed(id))),
                    Poll::Pending => self.waiting.push(Waiting::Send(task)),
                }
            }
            Call::PollRecv => {
                let mut task = Task::new(self.receiver.recv_async());
                match task.poll() {
                    Poll::Ready(result) => self.received(result),
                    Poll::Pending => self.waiting.push(Waiting::Recv(task)),
                }
            }
            Call::Cancel => drop(self.waiting.remove(0)),
            Call::Close => assert!(self.sender.close()),
        }
    }

    /// One of four scripts. None adds or takes more than one message in all, so a victim that
    /// started with two to spare never has to wait.
    fn meddle(&mut self, start: Start) {
        let mut ids = OTHER..;
        let mut send = |side: &mut Self| side.try_send(ids.next().unwrap());
        match turn() % 4 {
            0 => send(self),
            1 => self.call(Call::Recv, 0),
            2 => {
                for _ in 0..7 {
                    send(self);
                    self.call(Call::Recv, 0);
                }
            }
            _ => {
                // A time-out that did not keep to its time would be taken for a blocked call.
                self.received(self.receiver.recv_timeout(Duration::from_micros(1)));
                self.call(if start.held == 0 { Call::PollRecv } else { Call::PollSend }, OTHER - 1);
                send(self);
            }
        }
    }
}

fn sides<T: Item>(start: Start) -> (Side<T>, Side<T>) {
    // The case's process ends without dropping it.
    let (sender, receiver) = &*Box::leak(Box::new(start.capacity.map_or_else(unbounded, bounded)));
    let side = || Side {
        sender,
        receiver,
        waiting: Vec::with_capacity(8),
        events: Vec::with_capacity(32),
    };
    let mut victim = side();
    for _ in 0..start.passed {
        victim.try_send(0);
        victim.call(Call::Recv, 0);
    }
    (0..start.held).for_each(|id| victim.try_send(id));
    let wait = if start.held == 0 { Call::PollRecv } else { Call::PollSend };
    (0..start.waiting).for_each(|n| victim.call(wait, WAITING + n));
    victim.events.clear();
    (victim, side())
}

fn check<T: Item>(start: Start, victim: Side<T>, other: Side<T>) {
    let (receiver, capacity) = (victim.receiver, start.capacity.unwrap_or(usize::MAX));
    let (len, closed) = (receiver.len(), receiver.is_closed());
    let (mut sends, mut receives) = (Vec::new(), Vec::new());
    for waiting in victim.waiting.iter().chain(&other.waiting) {
        match waiting {
            Waiting::Send(task) => sends.push(task.is_woken()),
            Waiting::Recv(task) => receives.push(task.is_woken()),
        }
    }
    for (woken, could_finish) in [(sends, capacity - len), (receives, len)] {
        let due = if closed { woken.len() } else { could_finish.min(woken.len()) };
        assert!(woken.iter().filter(|&&woken| woken).count() >= due, "a wake-up was lost");
    }
    let (before, after) =
        (Vec::from_iter(0..start.held), Vec::from_iter(receiver.try_iter().map(|m| m.id())));
    let history = History {
        capacity,
        before: &before,
        victim: &victim.events,
        others: &other.events,
        after: &after,
    };
    assert!(history.is_linearizable(), "{history:?}");
}

fn freeze<T: Item + 'static>(call: Call, start: Start) {
    Case {
        setup: || sides::<T>(start),
        victim: |side: &mut Side<T>| side.call(call, VICTIM),
        others: |side: &mut Side<T>| side.meddle(start),
        check: |victim, other, (), ()| check(start, victim, other),
    }
    .assert_lock_free(&format!("{call:?} from {start:?}"));
}

/// Each of `levels` is a capacity, the messages held and the futures waiting. Large messages put
/// the call on each side of a segment's end.
fn from_each(call: Call, levels: &[(Option<usize>, u64, u64)]) {
    isolated(|| {
        for &(capacity, held, waiting) in levels {
            freeze::<u64>(call, Start { capacity, passed: 0, held, waiting });
            for passed in [3, 4] {
                freeze::<Large>(call, Start { capacity, passed, held, waiting });
            }
        }
    });
}

#[test]
fn send() {
    from_each(Call::Send, &[(None, 0, 0), (None, 0, 1), (Some(3), 0, 3)]);
}

#[test]
fn try_recv() {
    from_each(Call::Recv, &[(None, 0, 1), (Some(2), 2, 1), (Some(1), 1, 3)]);
}

#[test]
fn force_send() {
    from_each(Call::ForceSend, &[(Some(1), 0, 2), (Some(2), 2, 1)]);
}

#[test]
fn send_batch() {
    from_each(Call::SendBatch, &[(Some(4), 0, 3)]);
}

#[test]
fn recv_batch() {
    from_each(Call::RecvBatch, &[(Some(3), 3, 3)]);
}

#[test]
fn a_receiver_falling_asleep() {
    from_each(Call::PollRecv, &[(None, 0, 0), (Some(2), 0, 1)]);
}

#[test]
fn a_sender_falling_asleep() {
    from_each(Call::PollSend, &[(Some(1), 1, 0), (Some(2), 2, 2)]);
}

#[test]
fn a_waiter_giving_up() {
    from_each(Call::Cancel, &[(None, 0, 2), (Some(1), 1, 2)]);
}

#[test]
fn close() {
    from_each(Call::Close, &[(None, 0, 2), (Some(2), 2, 2)]);
}

/// The sender is stopped, and the message that another sends must still reach the sleeper.
#[test]
fn a_stopped_send_does_not_keep_a_waiter_from_the_next_message() {
    let start = Start { capacity: None, passed: 1, held: 0, waiting: 1 };
    isolated(|| {
        Case {
            setup: || {
                let (waiting, sending) = sides::<u64>(start);
                (sending, waiting)
            },
            victim: |side: &mut Side<u64>| side.call(Call::Send, VICTIM),
            others: |side: &mut Side<u64>| {
                side.try_send(OTHER);
                let Some(Waiting::Recv(task)) = side.waiting.pop() else { unreachable!() };
                task.finish().unwrap()
            },
            check: |side: Side<u64>, _, (), first: u64| {
                assert_eq!(first + side.receiver.try_recv().unwrap(), VICTIM + OTHER);
            },
        }
        .assert_lock_free("send to a waiter");
    });
}

/// The documented exception, which also shows that these cases can fail.
#[test]
fn a_rendezvous_is_flagged() {
    isolated(|| {
        let fault = Case {
            setup: || bounded::<u8>(0),
            victim: |sender: &mut Sender<u8>| sender.try_send(1),
            others: |receiver: &mut Receiver<u8>| receiver.recv_timeout(Duration::ZERO),
            check: |_, _, _, _| (),
        }
        .first_fault();
        assert_eq!(fault, Some(Fault::Blocked));
    });
}
