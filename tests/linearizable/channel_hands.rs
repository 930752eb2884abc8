//! A channel's calls, as steps of a history.
//!
//! A rendezvous is checked as a channel of one place, whose sends also see that place empty again
//! before they return. That holds a send and its receive to a common instant.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use latchless::channel::{self, Receiver, Sender};

use crate::common::caller::Item;
use crate::common::history::Event::{self, *};
use crate::hands::{Hand, first_id};

/// Long enough to fall asleep.
const PATIENCE: Duration = Duration::from_micros(100);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ChannelCall {
    TrySend,
    SendTimeout,
    /// Polls the future once, and drops it. On a rendezvous that would leave the outcome unknown.
    SendAsync,
    ForceSend,
    TryRecv,
    RecvTimeout,
    /// Polls the future once, and drops it.
    RecvAsync,
    Count,
    Shut,
    IsShut,
}

/// The capacity to check a channel's history against.
pub fn places(capacity: Option<usize>) -> usize {
    capacity.map_or(usize::MAX, |capacity| capacity.max(1))
}

pub fn channel<T: Item + 'static>(
    capacity: Option<usize>,
    threads: usize,
) -> Vec<Hand<ChannelCall>> {
    let ends = capacity.map_or_else(channel::unbounded::<T>, channel::bounded);
    let hand = |thread| -> Hand<ChannelCall> {
        let ((sender, receiver), mut id) = (ends.clone(), first_id(thread));
        Box::new(move |call| {
            id += 1;
            steps(&sender, &receiver, call, id)
        })
    };
    (0..threads).map(hand).collect()
}

fn poll_once<F: Future>(future: F) -> Poll<F::Output> {
    pin!(future).poll(&mut Context::from_waker(Waker::noop()))
}

fn steps<T: Item>(
    to: &Sender<T>,
    from: &Receiver<T>,
    call: ChannelCall,
    id: u64,
) -> Vec<Vec<Event>> {
    let rendezvous = to.capacity() == Some(0);
    // An error says whether the channel was closed.
    let sent = |result: Result<(), bool>| match (result, rendezvous) {
        (Ok(()), false) => vec![vec![Pushed(id)]],
        (Ok(()), true) => vec![vec![Pushed(id)], vec![Empty(true)]],
        (Err(false), false) => vec![vec![Full(true), Closed(false)]],
        (Err(closed), _) => vec![vec![Closed(closed)]],
    };
    let received = |result: Result<T, bool>| match result {
        Ok(item) => vec![vec![Popped(item.id())]],
        Err(closed) => vec![vec![Empty(true), Closed(closed)]],
    };
    match call {
        ChannelCall::TrySend => sent(to.try_send(T::new(id)).map_err(|e| e.is_disconnected())),
        ChannelCall::SendTimeout => {
            sent(to.send_timeout(T::new(id), PATIENCE).map_err(|e| e.is_disconnected()))
        }
        ChannelCall::SendAsync => match poll_once(to.send_async(T::new(id))) {
            Poll::Ready(result) => sent(result.map_err(|_| true)),
            Poll::Pending => sent(Err(false)),
        },
        ChannelCall::ForceSend => match to.force_send(T::new(id)) {
            Ok(Some(old)) if rendezvous && old.id() == id => sent(Err(false)),
            Ok(Some(old)) => vec![vec![Displaced(id, old.id())]],
            Ok(None) => sent(Ok(())),
            Err(_) => sent(Err(true)),
        },
        ChannelCall::TryRecv => received(from.try_recv().map_err(|e| e.is_disconnected())),
        ChannelCall::RecvTimeout => {
            received(from.recv_timeout(PATIENCE).map_err(|e| e.is_disconnected()))
        }
        ChannelCall::RecvAsync => match poll_once(from.recv_async()) {
            Poll::Ready(result) => received(result.map_err(|_| true)),
            Poll::Pending => received(Err(false)),
        },
        ChannelCall::Count => vec![vec![Len(from.len())]],
        ChannelCall::Shut => vec![vec![if to.close() { Close } else { Closed(true) }]],
        ChannelCall::IsShut => vec![vec![Closed(from.is_closed())]],
    }
}
