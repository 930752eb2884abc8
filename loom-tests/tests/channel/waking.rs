//! No wake-up is lost on a channel with room for messages.

use latchless_loom_tests::{Item, explore_long, spawn_with};

use crate::tasks::Task;
use crate::{EMPTY, FULL, LIMIT, World, last, race, settle, start};

#[test]
fn a_send_wakes_a_receiver_that_is_falling_asleep() {
    for start in EMPTY {
        explore_long(move || {
            let world = World::new(start);
            race(&world, || world.recv(), |world| world.send(7))
        })
        .saw_exactly([(Some(7), true)])
        .reached("slept");
    }
}

#[test]
fn a_receive_wakes_a_sender_that_is_falling_asleep() {
    for start in FULL {
        explore_long(move || {
            let world = World::new(start);
            (race(&world, || world.send(7), World::recv), world.rest())
        })
        .saw_exactly([((true, Some(0)), vec![7])])
        .reached("slept");
    }
}

/// The sender is first here, so that it can be stopped between closing a segment and linking one.
#[test]
fn a_receiver_that_comes_in_the_middle_of_a_send_is_woken() {
    for start in EMPTY {
        explore_long(move || {
            let world = World::new(start);
            race(&world, || world.send(7), World::recv)
        })
        .saw_exactly([(true, Some(7))])
        .reached("slept");
    }
}

#[test]
fn a_sender_that_comes_in_the_middle_of_a_receive_is_woken() {
    for start in FULL {
        explore_long(move || {
            let world = World::new(start);
            race(&world, || world.recv(), |world| world.send(7))
        })
        .saw_exactly([(Some(0), true)])
        .reached("slept");
    }
}

#[test]
fn a_future_that_is_being_polled_is_woken() {
    explore_long(|| {
        let world = World::new(EMPTY[1]);
        let mut task = Task::new(world.receiver.recv_async());
        let (polled, _) = race(&world, || task.poll(), |world| world.send(7));
        (polled.is_ready(), settle(task, polled).unwrap().id())
    })
    .saw_exactly([(false, 7), (true, 7)]);
    explore_long(|| {
        let world = World::new(FULL[0]);
        let mut task = Task::new(world.sender.send_async(world.ledger.item(7)));
        let (polled, _) = race(&world, || task.poll(), World::recv);
        (polled.is_ready(), settle(task, polled).is_ok(), world.rest())
    })
    .saw_exactly([(false, true, vec![7]), (true, true, vec![7])]);
}

/// Only the first send swaps the entry that the receivers watched. The second, on a thread that
/// began before they enlisted, must still see that one of them is left.
#[test]
fn a_second_sender_sees_the_second_waiter() {
    explore_long(|| {
        let world = World::new(start(Some(3), 0, 0));
        let sender = spawn_with(&world, |world| world.send(2));
        let tasks = unexplored(|| [(); 2].map(|()| Task::pending(world.receiver.recv_async())));
        assert!(world.send(1) && last(sender));
        tasks.map(|task| task.finish().unwrap().id())
    })
    .saw_exactly([[1, 2], [2, 1]]);
}

#[test]
fn a_second_receiver_sees_the_second_waiter() {
    explore_long(|| {
        let world = World::new(start(Some(2), 0, 2));
        let receiver = spawn_with(&world, World::recv);
        let send = |id| Task::pending(world.sender.send_async(world.ledger.item(id)));
        let tasks = unexplored(|| [7, 8].map(send));
        let received = [world.recv(), last(receiver)];
        assert!(tasks.into_iter().all(|task| task.finish().is_ok()));
        received
    })
    .saw_exactly([[Some(0), Some(1)], [Some(1), Some(0)]]);
}

/// Runs `steps` with no other thread in between.
fn unexplored<R>(steps: impl FnOnce() -> R) -> R {
    loom::stop_exploring();
    let result = steps();
    loom::explore();
    result
}

#[test]
fn a_receiver_whose_message_is_taken_by_another_waits_for_the_next() {
    explore_long(|| {
        let world = World::new(start(Some(2), 0, 0));
        let send_and_steal = |world: &World| {
            world.send(1);
            world.receiver.try_recv().is_ok() && world.send(2)
        };
        race(&world, || world.recv(), send_and_steal)
    })
    .saw_exactly([(Some(1), false), (Some(2), true)]);
}

#[test]
fn a_batch_wakes_a_waiter_for_each_message() {
    explore_long(|| {
        let world = World::new(start(Some(2), 0, 0));
        let first = Task::pending(world.receiver.recv_async());
        let send =
            |world: &World| world.sender.send_batch(&mut world.ledger.items([1, 2])).unwrap();
        let (got, ()) = race(&world, || world.recv(), send);
        (got, first.finish().unwrap().id())
    })
    .saw_exactly([(Some(1), 2)])
    .reached("slept");
}

#[test]
fn batches_wait_for_each_other() {
    explore_long(|| {
        let world = World::new(start(Some(2), 0, 0));
        let receive = |world: &World| {
            let mut out = Vec::new();
            assert_eq!(world.receiver.recv_batch(&mut out, 2), Ok(2));
            Vec::from_iter(out.into_iter().map(Item::id))
        };
        let send = || world.sender.send_batch(&mut world.ledger.items(1..=3)).unwrap();
        (race(&world, send, receive).1, world.rest())
    })
    .saw_exactly([(vec![1, 2], vec![3])])
    .reached("slept");
}

#[test]
fn a_forced_send_wakes_a_receiver() {
    explore_long(|| {
        let world = World::new(start(Some(1), 0, 0));
        let force = |world: &World| {
            [1, 2].map(|id| world.sender.force_send(world.ledger.item(id)).unwrap().map(Item::id))
        };
        (race(&world, || world.recv(), force), world.rest())
    })
    .saw_exactly([((Some(1), [None, None]), vec![2]), ((Some(2), [None, Some(1)]), vec![])])
    .reached("slept");
}

/// The timed waiter may be first in line. Unless it takes the message, the future must be woken.
#[test]
fn a_receiver_that_times_out_loses_no_wake_up() {
    explore_long(|| {
        let world = World::new(start(Some(2), 0, 0));
        let wait_and_send = || (Task::pending(world.receiver.recv_async()), world.send(7)).0;
        let timed = |world: &World| world.receiver.recv_timeout(LIMIT).ok().map(Item::id);
        let (task, got) = race(&world, wait_and_send, timed);
        got.ok_or_else(|| task.finish().unwrap().id())
    })
    .saw_exactly([Ok(7), Err(7)])
    .reached("timed out")
    .reached("wake-up passed on");
}

#[test]
fn a_send_that_times_out_has_its_message_back_or_sent() {
    explore_long(|| {
        let world = World::new(FULL[0]);
        let timed = || world.sender.send_timeout(world.ledger.item(7), LIMIT);
        let (sent, _) = race(&world, timed, World::recv);
        (sent.map_err(|late| (late.is_timeout(), late.into_inner().id())), world.rest())
    })
    .saw_exactly([(Ok(()), vec![7]), (Err((true, 7)), vec![])])
    .reached("timed out");
}

#[test]
fn a_dropped_future_passes_its_wake_up_on() {
    explore_long(|| {
        let world = World::new(start(Some(2), 0, 0));
        let [first, second] = [(); 2].map(|()| Task::pending(world.receiver.recv_async()));
        race(&world, || drop(first), |world| world.send(7));
        second.finish().unwrap().id()
    })
    .saw_exactly([7])
    .reached("wake-up passed on");
    explore_long(|| {
        let world = World::new(FULL[0]);
        let [first, second] =
            [7, 8].map(|id| Task::pending(world.sender.send_async(world.ledger.item(id))));
        race(&world, || drop(first), World::recv);
        (second.finish().is_ok(), world.rest())
    })
    .saw_exactly([(true, vec![8])])
    .reached("wake-up passed on");
}
