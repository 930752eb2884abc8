use std::mem;

use latchless::channel::{TryRecvError, bounded, unbounded};

use crate::assert_leaked;
use crate::common::ledger::{Ledger, Tracked};
use crate::common::tasks::Task;

#[test]
fn a_forgotten_handle_keeps_the_channel_open() {
    let ledger = Ledger::new(2);
    let (sender, receiver) = unbounded();
    sender.send(ledger.item(0)).unwrap();
    mem::forget(sender);
    assert_eq!(receiver.try_recv().map(Tracked::into_id), Ok(0));
    assert_eq!(receiver.try_recv().map(Tracked::into_id), Err(TryRecvError::Empty));
    drop(receiver);

    let (sender, receiver) = bounded(1);
    mem::forget(receiver.into_iter());
    sender.send(ledger.item(1)).unwrap();
    drop(sender);
    assert_leaked(ledger, 1);
}

/// Frees the memory that a waiting future was in, without its drop.
fn abandon<F: Future + Unpin>(future: F) {
    let mut task = Box::new(Task::new(future));
    assert!(task.poll().is_pending());
    mem::forget(*task);
}

#[test]
fn nothing_points_into_a_forgotten_future() {
    for capacity in [0, 1] {
        let ledger = Ledger::new(3);
        let (sender, receiver) = bounded(capacity);
        abandon(receiver.recv_async());
        assert_eq!(sender.try_send(ledger.item(0)).is_ok(), capacity == 1);
        abandon(sender.send_async(ledger.item(1)));

        // A rendezvous holds a waiting sender's message itself. Otherwise the future does.
        assert_eq!(receiver.try_recv().map(Tracked::into_id), Ok(1 - capacity));
        assert_eq!(receiver.try_recv().map(Tracked::into_id), Err(TryRecvError::Empty));
        abandon(receiver.recv_async());
        drop((sender, receiver));
        assert_leaked(ledger, capacity);
    }
}
