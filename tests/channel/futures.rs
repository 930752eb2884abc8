//! Futures polled by hand: who is woken, and what a dropped one leaves.

use std::panic;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::{mem, thread};

use latchless::channel::*;

use crate::common::ledger::{Bang, Ledger, panic_message, went_bang};
use crate::common::tasks::{Bell, Task, block_on};
use crate::{KINDS, MOMENT, PATIENCE, channel, full};

fn poll_with<F: Future + Unpin>(future: &mut F, waker: impl Into<Waker>) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(&waker.into()))
}

#[test]
fn a_dropped_receive_takes_no_message() {
    for kind in KINDS {
        let (sender, receiver) = channel(kind);
        let receive = Task::pending(receiver.recv_async());
        let mut send = Task::new(sender.send_async(7));
        assert_eq!(send.poll().is_pending(), kind == Some(0));
        assert!(receive.is_woken());
        drop(receive);
        assert_eq!(receiver.try_recv(), Ok(7));
    }
}

#[test]
fn a_dropped_receive_passes_its_wake_up_on() {
    for kind in KINDS {
        let (sender, receiver) = channel(kind);
        let [first, second] = [(); 2].map(|()| Task::pending(receiver.recv_async()));
        let mut send = Task::new(sender.send_async(7));
        let _ = send.poll();
        assert!(first.is_woken() && !second.is_woken());
        drop(first);
        assert_eq!(second.finish(), Ok(7));
    }
}

#[test]
fn a_dropped_receive_passes_its_wake_up_on_to_a_thread() {
    let (sender, receiver) = unbounded();
    let first = Task::pending(receiver.recv_async());
    thread::scope(|scope| {
        scope.spawn(|| assert_eq!(receiver.recv(), Ok(7)));
        thread::sleep(MOMENT);
        sender.send(7).unwrap();
        drop(first);
    });
}

#[test]
fn a_dropped_send_passes_its_wake_up_on() {
    let (sender, receiver) = full(1);
    let [first, second] = [1, 2].map(|n| Task::pending(sender.send_async(n)));
    assert_eq!(receiver.recv(), Ok(0));
    assert!(first.is_woken() && !second.is_woken());
    drop(first);
    assert_eq!(second.finish(), Ok(()));
    assert!(receiver.try_iter().eq([2]));
}

#[test]
fn a_dropped_send_drops_its_message_unless_it_was_taken() {
    let ledger = Ledger::new(3);
    let (sender, receiver) = bounded(0);
    let [taken, withdrawn, last] =
        [0, 1, 2].map(|id| Task::pending(sender.send_async(ledger.item(id))));
    let first = receiver.try_recv().unwrap();
    drop((taken, withdrawn));
    assert!(first.id == 0 && ledger.is_live(0) && !ledger.is_live(1));
    assert!(!last.is_woken());
    assert_eq!(receiver.try_recv().unwrap().id, 2);
    assert!(last.finish().is_ok());
}

#[test]
fn a_rendezvous_is_full_while_only_futures_wait() {
    let (sender, receiver) = bounded(0);
    let receive = Task::pending(receiver.recv_async());
    assert_eq!(sender.try_send(1), Err(TrySendError::Full(1)));
    assert_eq!(sender.force_send(2), Ok(Some(2)));
    assert!(!receive.is_woken());
    thread::scope(|scope| {
        scope.spawn(|| assert_eq!(receiver.recv_timeout(PATIENCE), Ok(3)));
        while sender.try_send(3).is_err() {
            thread::yield_now();
        }
    });
}

#[test]
fn waiters_are_woken_in_the_order_they_came() {
    for kind in KINDS {
        let (sender, receiver) = channel(kind);
        let waiting = Vec::from_iter((0..20).map(|_| Task::pending(receiver.recv_async())));
        for (n, receive) in waiting.into_iter().enumerate() {
            assert!(!receive.is_woken());
            let mut send = Task::new(sender.send_async(n));
            let _ = send.poll();
            assert_eq!(receive.finish(), Ok(n));
        }
    }
    for capacity in [0, 1] {
        let (sender, receiver) = full(capacity);
        let waiting = Vec::from_iter((capacity..20).map(|n| Task::pending(sender.send_async(n))));
        for (n, send) in waiting.into_iter().enumerate() {
            assert!(!send.is_woken());
            assert_eq!(receiver.try_recv(), Ok(n));
            assert_eq!(send.finish(), Ok(()));
        }
    }
}

#[test]
fn a_batch_wakes_one_waiter_for_each_message() {
    let woken = |flags: [bool; 4]| assert_eq!(flags, [true, true, true, false]);
    let (sender, receiver) = bounded(3);
    let receives = [(); 4].map(|()| Task::pending(receiver.recv_async()));
    sender.send_batch(&mut vec![1, 2, 3]).unwrap();
    woken(receives.each_ref().map(Task::is_woken));
    let sends = [4, 5, 6, 7].map(|n| Task::pending(sender.send_async(n)));
    assert_eq!(receiver.recv_batch(&mut Vec::new(), 9), Ok(3));
    woken(sends.each_ref().map(Task::is_woken));
}

#[test]
fn only_the_latest_waker_is_woken_and_none_is_kept() {
    for kind in KINDS {
        let ((sender, receiver), bells) = (channel::<u8>(kind), [(); 2].map(|()| Arc::default()));
        let mut receive = receiver.recv_async();
        bells.iter().for_each(|bell| _ = poll_with(&mut receive, Arc::<Bell>::clone(bell)));
        drop(sender);
        assert_eq!(bells.each_ref().map(|bell| bell.rings()), [0, 1]);
        drop(receive);
        assert_eq!(bells.each_ref().map(Arc::strong_count), [1, 1]);
    }
}

#[test]
fn a_send_that_is_polled_after_it_finished_panics() {
    for kind in KINDS {
        let (sender, _) = channel(kind);
        let mut send = Task::new(sender.send_async(1));
        assert_eq!(send.poll(), Poll::Ready(Err(SendError(1))));
        assert_eq!(panic_message(|| send.poll()), "`send_async` polled after it finished");
    }
}

#[test]
fn a_forgotten_future_leaves_the_channel_usable() {
    for kind in KINDS {
        let (sender, receiver) = channel(kind);
        let mut receive = receiver.recv_async();
        assert!(poll_with(&mut receive, Waker::noop().clone()).is_pending());
        mem::forget(receive);
        let mut send = sender.send_async(1);
        let _ = poll_with(&mut send, Waker::noop().clone());
        mem::forget(send);
        assert_eq!(block_on(receiver.recv_async()), Ok(1));
    }
}

/// A waker that runs one closure when it is woken, and another when it is dropped.
struct Hooks<W: Fn(), D: Fn()>(W, D);

impl<W: Fn(), D: Fn()> Wake for Hooks<W, D> {
    fn wake(self: Arc<Self>) {
        self.0();
    }
}

impl<W: Fn(), D: Fn()> Drop for Hooks<W, D> {
    fn drop(&mut self) {
        self.1();
    }
}

#[test]
fn a_waker_may_use_the_channel_when_it_is_woken_or_dropped() {
    for capacity in [0, 1] {
        let ((sender, receiver), seen) = (full(capacity), Arc::new(Mutex::new(Vec::new())));
        let look = |name| {
            let (receiver, seen) = (receiver.clone(), Arc::clone(&seen));
            move || seen.lock().unwrap().push((name, receiver.try_recv().is_ok()))
        };
        let mut send = sender.send_async(9);
        assert!(poll_with(&mut send, Arc::new(Hooks(look("woken"), look("dropped")))).is_pending());
        receiver.try_recv().unwrap();
        drop(send);
        assert_eq!(*seen.lock().unwrap(), [("woken", false), ("dropped", false)]);
    }
}

#[test]
fn a_waker_that_panics_does_not_spoil_the_last_receivers_drop() {
    for capacity in [0, 1] {
        let ledger = Ledger::new(3);
        let (sender, receiver) = bounded(capacity);
        drop(sender.try_send(ledger.item(0)));
        let mut first = sender.send_async(ledger.item(1));
        let bomb: fn() = || panic::resume_unwind(Box::new(Bang));
        assert!(poll_with(&mut first, Arc::new(Hooks(bomb, || ()))).is_pending());
        let second = Task::pending(sender.send_async(ledger.item(2)));
        assert!(went_bang(|| drop(receiver)));
        assert!(!ledger.is_live(0));
        assert_eq!(second.finish().unwrap_err().0.id, 2);
        assert_eq!(block_on(first).unwrap_err().0.id, 1);
    }
}
