//! Closing, by `close` or by the drop of a last handle, against each call.

use std::sync::Arc;

use latchless::channel::{TryRecvError, bounded, unbounded};
use latchless_loom_tests::{Item, Ledger, Plain, explore, explore_long, spawn_with};
use loom::thread;

use crate::tasks::Task;
use crate::{EMPTY, FULL, World, last, race, settle, start};

/// The closer drains at once, so a send that slipped in afterwards would be left over.
#[test]
fn a_send_goes_in_before_a_close_or_is_refused() {
    let close = |world: &World| (world.receiver.close(), world.rest());
    for start in EMPTY {
        explore_long(move || {
            let world = World::new(start);
            (race(&world, || world.send(7), close), world.rest())
        })
        .saw_exactly([((true, (true, vec![7])), vec![]), ((false, (true, vec![])), vec![])]);
        explore_long(move || {
            let world = World::new(start);
            (race(&world, || close(&world), |world| world.send(7)), world.rest())
        })
        .saw_exactly([(((true, vec![7]), true), vec![]), (((true, vec![]), false), vec![])]);
    }
}

#[test]
fn a_try_send_with_room_is_never_told_full() {
    explore_long(|| {
        let world = World::new(start(Some(2), 0, 0));
        let send =
            |world: &World| world.sender.try_send(world.ledger.item(7)).map_err(|e| e.is_full());
        race(&world, || world.sender.close(), send).1
    })
    .saw_exactly([Ok(()), Err(false)]);
}

/// A forced message that is past the capacity at the close must not come out beside the oldest.
#[test]
fn a_closed_channel_gives_no_more_than_its_capacity() {
    for start in FULL {
        explore_long(move || {
            let world = World::new(start);
            let force = || world.sender.force_send(world.ledger.item(7));
            let close = |world: &World| (world.receiver.close(), world.rest()).1;
            let (forced, drained) = race(&world, force, close);
            (forced.map(|old| old.map(Item::id)).map_err(|back| back.0.id()), drained)
        })
        .saw_exactly([(Ok(Some(0)), vec![7]), (Err(7), vec![0])]);
    }
}

#[test]
fn a_forced_send_displaces_before_a_close_or_is_refused() {
    for start in FULL {
        explore_long(move || {
            let world = World::new(start);
            let force = || world.sender.force_send(world.ledger.item(7));
            let (forced, _) = race(&world, force, |world| world.sender.close());
            (forced.map(|old| old.map(Item::id)).map_err(|back| back.0.id()), world.rest())
        })
        .saw_exactly([(Ok(Some(0)), vec![7]), (Err(7), vec![0])]);
    }
}

#[test]
fn a_batch_keeps_what_a_close_refused() {
    explore_long(|| {
        let world = World::new(start(Some(2), 0, 0));
        let mut batch = world.ledger.items(1..=5);
        let send = || world.sender.send_batch(&mut batch).unwrap_err();
        race(&world, send, |world| world.sender.close());
        (world.rest(), Vec::from_iter(batch.into_iter().map(Item::id)))
    })
    .saw_exactly([(vec![], vec![1, 2, 3, 4, 5]), (vec![1, 2], vec![3, 4, 5])])
    .reached("slept");
}

#[test]
fn one_of_two_closes_is_the_first_and_both_leave_it_closed() {
    let close = |world: &World| (world.sender.close(), world.sender.is_closed());
    for start in [EMPTY[0], EMPTY[1]] {
        explore_long(move || {
            let world = World::new(start);
            race(&world, || close(&world), close)
        })
        .saw_exactly([((true, true), (false, true)), ((false, true), (true, true))]);
    }
}

#[test]
fn seeing_the_channel_closed_happens_after_the_close() {
    explore(|| {
        // A thread's first call runs a fence, which would hide a missing Release.
        let (world, note) = (World::new(EMPTY[1]), Arc::new(Plain::default()));
        let read = Arc::clone(&note);
        let close = || (note.set(1), world.sender.close());
        race(&world, close, move |world| world.sender.is_closed().then(|| read.get())).1
    })
    .saw_exactly([None, Some(1)]);
}

#[test]
fn a_close_wakes_a_receiver_that_is_falling_asleep() {
    for start in [EMPTY[0], EMPTY[1]] {
        explore_long(move || {
            let world = World::new(start);
            race(&world, || world.recv(), |world| world.sender.close())
        })
        .saw_exactly([(None, true)])
        .reached("slept");
        explore_long(move || {
            let world = World::new(start);
            race(&world, || world.sender.close(), World::recv)
        })
        .saw_exactly([(true, None)]);
    }
}

#[test]
fn a_close_wakes_a_sender_that_is_falling_asleep() {
    explore_long(|| {
        let world = World::new(FULL[0]);
        (race(&world, || world.send(7), |world| world.sender.close()), world.rest())
    })
    .saw_exactly([((false, true), vec![0])])
    .reached("slept");
}

/// With every stale load allowed, since a missing fence needs one on each side.
#[test]
fn a_close_and_a_poll_do_not_both_miss_each_other() {
    explore(|| {
        let world = World::new(start(Some(1), 0, 0));
        let mut task = Task::new(world.receiver.recv_async());
        let (polled, _) = race(&world, || task.poll(), |world| world.sender.close());
        (polled.is_ready(), settle(task, polled).is_err())
    })
    .saw_exactly([(false, true), (true, true)]);
}

#[test]
fn disconnected_comes_only_after_the_last_message() {
    for start in [EMPTY[0], EMPTY[1], EMPTY[2]] {
        explore_long(move || {
            let world = World::new(start);
            let receive = || world.receiver.try_recv().map(Item::id).map_err(|e| e.is_empty());
            race(&world, receive, |world| world.send(7) && world.sender.close()).0
        })
        .saw_exactly([Ok(7), Err(true)]);
    }
}

#[test]
fn a_message_never_outlives_the_last_receiver() {
    for capacity in [None, Some(1)] {
        explore_long(move || {
            let ((sender, receiver), ledger) =
                (capacity.map_or_else(unbounded, bounded), Ledger::default());
            let thread = thread::spawn(move || drop(receiver));
            let sent = [1, 2].map(|id| sender.send(ledger.item(id)).is_ok());
            last(thread);
            // The sender is still alive.
            drop(ledger);
            sent
        })
        .saw_exactly(
            [[false, false], [true, false]]
                .into_iter()
                .chain(capacity.is_none().then_some([true; 2])),
        );
    }
}

#[test]
fn whoever_is_told_disconnected_sees_all_that_the_senders_did() {
    explore_long(|| {
        let (sender, receiver) = bounded::<()>(1);
        let (other, note) = (sender.clone(), Arc::new(Plain::default()));
        let thread = spawn_with(&note, move |note| {
            note.set(1);
            drop(other);
        });
        drop(sender);
        let seen = (receiver.try_recv() == Err(TryRecvError::Disconnected)).then(|| note.get());
        last(thread);
        seen
    })
    .saw_exactly([None, Some(1)]);
}
