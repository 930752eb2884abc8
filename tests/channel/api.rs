//! The blocking calls, the errors, and the traits.

use std::cell::Cell;
use std::error::Error;
use std::iter::FusedIterator;
use std::marker::PhantomPinned;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::rc::Rc;
use std::thread;
use std::time::{Duration, Instant};

use latchless::channel::*;
use static_assertions::{assert_eq_size, assert_impl_all, assert_not_impl_any};

use crate::common::ledger::panic_message;
use crate::{KINDS, MOMENT, PATIENCE, channel, full};

/// Neither `Sync`, `Clone`, `Debug`, `Unpin` nor unwind-safe.
type Awkward = (Box<dyn FnMut() + Send>, Cell<u8>, PhantomPinned);

assert_impl_all!(Sender<Awkward>: Send, Sync, Clone, Unpin, UnwindSafe, RefUnwindSafe, std::fmt::Debug);
assert_impl_all!(Receiver<Awkward>: Send, Sync, Clone, Unpin, UnwindSafe, RefUnwindSafe, std::fmt::Debug);
assert_impl_all!(SendFuture<'static, Awkward>: Send, Unpin, std::fmt::Debug);
assert_impl_all!(RecvFuture<'static, Awkward>: Send, Sync, Unpin, std::fmt::Debug);
assert_impl_all!(Iter<'static, Awkward>: Send, Sync, FusedIterator);
assert_impl_all!(IntoIter<Awkward>: Send, Sync, FusedIterator);
assert_impl_all!(SendError<Awkward>: Error, Send);
assert_impl_all!(TrySendError<u8>: Error, Send, Sync, Copy, Eq);
assert_impl_all!(SendTimeoutError<u8>: Error, Send, Sync, Copy, Eq);
assert_not_impl_any!(Sender<Rc<u8>>: Send, Sync);
assert_not_impl_any!(Receiver<Rc<u8>>: Send, Sync);
assert_not_impl_any!(SendFuture<'static, Rc<u8>>: Send, Sync);
assert_not_impl_any!(RecvFuture<'static, Rc<u8>>: Send, Sync);
assert_eq_size!(Option<Sender<u8>>, usize);

#[test]
fn a_capacity_that_cannot_be_had_panics_with_the_cause() {
    for capacity in [usize::MAX, usize::MAX / 2] {
        let message = panic_message(|| bounded::<u8>(capacity));
        assert_eq!(message, "bounded channel capacity is too large");
    }
    #[cfg(target_pointer_width = "64")]
    assert!(
        panic_message(|| bounded::<[u8; 1 << 20]>(1 << 32)).ends_with("for the available memory")
    );
}

#[test]
fn errors_read_as_crossbeams_do() {
    let texts = |error: &dyn Error| format!("{error:?}: {error}");
    let (closed, drained) =
        ("sending on a disconnected channel", "receiving on an empty and disconnected channel");
    assert_eq!(texts(&SendError(1)), format!("\"SendError(..)\": {closed}"));
    assert_eq!(texts(&TrySendError::Full(1)), "\"Full(..)\": sending on a full channel");
    assert_eq!(texts(&TrySendError::from(SendError(1))), format!("\"Disconnected(..)\": {closed}"));
    assert_eq!(
        texts(&SendTimeoutError::Timeout(1)),
        "\"SendTimeoutError(..)\": timed out waiting on send operation"
    );
    assert_eq!(SendTimeoutError::from(SendError(1)).to_string(), closed);
    assert_eq!(texts(&RecvError), format!("RecvError: {drained}"));
    assert_eq!(texts(&TryRecvError::Empty), "Empty: receiving on an empty channel");
    assert_eq!(texts(&TryRecvError::from(RecvError)), format!("Disconnected: {drained}"));
    assert_eq!(
        texts(&RecvTimeoutError::Timeout),
        "Timeout: timed out waiting on receive operation"
    );
    assert_eq!(
        texts(&RecvTimeoutError::from(RecvError)),
        "Disconnected: channel is empty and disconnected"
    );
}

#[test]
fn handles_and_iterators_print_their_names() {
    let (sender, receiver) = unbounded::<Awkward>();
    assert_eq!(
        format!("{sender:?} {receiver:?} {:?} {:?}", receiver.iter(), receiver.try_iter()),
        "Sender { .. } Receiver { .. } Iter { .. } TryIter { .. }"
    );
    assert_eq!(format!("{:?}", receiver.into_iter()), "IntoIter { .. }");
}

#[test]
fn clones_are_counted_and_know_their_channel() {
    for kind in KINDS {
        let ((sender, receiver), other) = (channel::<u8>(kind), channel(kind));
        let clones = (sender.clone(), receiver.clone(), receiver.clone());
        assert!(sender.same_channel(&clones.0) && receiver.same_channel(&clones.1));
        assert!(!sender.same_channel(&other.0) && !receiver.same_channel(&other.1));
        assert_eq!((receiver.sender_count(), sender.receiver_count()), (2, 3));
        drop(clones);
        assert_eq!((sender.sender_count(), receiver.receiver_count()), (1, 1));
        assert!(!receiver.is_closed());
        drop(sender);
        assert!(receiver.is_closed() && receiver.sender_count() == 0 && !receiver.close());
    }
}

#[test]
fn a_time_out_comes_no_sooner_than_asked_and_returns_the_message() {
    let timed = |call: &dyn Fn(Instant)| {
        let start = Instant::now();
        call(start + MOMENT);
        assert!(start.elapsed() >= MOMENT);
    };
    for kind in KINDS {
        let (_sender, receiver) = channel::<u8>(kind);
        timed(&|_| assert_eq!(receiver.recv_timeout(MOMENT), Err(RecvTimeoutError::Timeout)));
        timed(&|end| assert_eq!(receiver.recv_deadline(end), Err(RecvTimeoutError::Timeout)));
    }
    for capacity in [0, 2] {
        let ((sender, receiver), refused) = (full(capacity), Err(SendTimeoutError::Timeout(9)));
        timed(&|_| assert_eq!(sender.send_timeout(9, MOMENT), refused));
        timed(&|end| assert_eq!(sender.send_deadline(9, end), refused));
        assert!(receiver.try_iter().eq(0..capacity));
    }
}

#[test]
fn a_time_limit_too_long_for_the_clock_is_no_limit() {
    let (sender, receiver) = bounded(0);
    thread::scope(|scope| {
        scope.spawn(|| sender.send_timeout(1, Duration::MAX).unwrap());
        assert_eq!(receiver.recv_timeout(Duration::MAX), Ok(1));
    });
}

#[test]
fn closing_or_dropping_the_senders_wakes_every_receiver() {
    for (kind, by_drop) in KINDS.into_iter().flat_map(|kind| [(kind, false), (kind, true)]) {
        let (sender, receiver) = channel::<u8>(kind);
        thread::scope(|scope| {
            scope.spawn(|| assert_eq!(receiver.recv(), Err(RecvError)));
            scope.spawn(|| assert_eq!(receiver.recv_batch(&mut Vec::new(), 4), Err(RecvError)));
            scope.spawn(|| assert!(receiver.recv_timeout(PATIENCE).unwrap_err().is_disconnected()));
            thread::sleep(MOMENT);
            if by_drop { drop(sender) } else { assert!(receiver.close()) }
        });
    }
}

#[test]
fn closing_or_dropping_the_receivers_gives_every_sender_its_message_back() {
    for (capacity, by_drop) in [(0, false), (0, true), (2, false), (2, true)] {
        let (sender, receiver) = full(capacity);
        thread::scope(|scope| {
            scope.spawn(|| assert_eq!(sender.send(7), Err(SendError(7))));
            scope.spawn(|| assert_eq!(sender.send_timeout(8, PATIENCE), Err(SendError(8).into())));
            scope.spawn(|| {
                let mut batch = Vec::from_iter(0..500);
                assert_eq!(sender.send_batch(&mut batch), Err(SendError(())));
                assert!(batch.into_iter().eq(0..500));
            });
            thread::sleep(MOMENT);
            if by_drop {
                drop(receiver);
            } else {
                assert!(sender.close());
                assert!(receiver.iter().eq(0..capacity));
            }
        });
    }
}

#[test]
fn on_a_rendezvous_the_calls_that_never_wait_meet_a_waiting_thread() {
    let (sender, receiver) = bounded(0);
    let until = |done: &dyn Fn() -> bool| {
        while !done() {
            thread::yield_now();
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            assert_eq!([receiver.recv(), receiver.recv()], [Ok(1), Ok(2)]);
            sender.send(3).unwrap();
        });
        until(&|| sender.try_send(1).is_ok());
        until(&|| sender.force_send(2) == Ok(None));
        until(&|| receiver.try_recv() == Ok(3));
    });
}

#[test]
fn a_long_batch_passes_through_any_channel_in_order() {
    for (kind, count) in [(None, 200_000), (Some(200), 200_000), (Some(1), 1000), (Some(0), 1000)] {
        let ((sender, receiver), mut out) = (channel(kind), Vec::new());
        thread::scope(|scope| {
            scope.spawn(move || {
                let mut batch = Vec::from_iter(0..count);
                sender.send_batch(&mut batch).unwrap();
                assert!(batch.is_empty());
            });
            while let Ok(got) = receiver.recv_batch(&mut out, 100) {
                assert!((1..=100).contains(&got));
            }
        });
        assert!(out.into_iter().eq(0..count));
    }
}

#[test]
fn a_batch_that_is_cut_off_keeps_exactly_what_was_not_sent() {
    for capacity in [0, 1, 5] {
        let ((sender, receiver), mut batch) = (bounded(capacity), Vec::from_iter(0..1000));
        let received = thread::scope(|scope| {
            scope.spawn(|| sender.send_batch(&mut batch).unwrap_err());
            let mut received = Vec::from_iter(receiver.iter().take(150));
            receiver.close();
            received.extend(&receiver);
            received
        });
        assert!(received.into_iter().chain(batch).eq(0..1000));
    }
}
