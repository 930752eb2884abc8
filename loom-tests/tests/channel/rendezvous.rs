//! `bounded(0)`.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use latchless_loom_tests::{Item, explore, spawn_with};
use loom::thread::{self, Thread};

use crate::tasks::Task;
use crate::{LIMIT, Start, World, last, race, settle, start};

const RENDEZVOUS: Start = start(Some(0), 0, 0);

/// Runs a future on a loom thread.
fn block_on<F: Future + Unpin>(mut future: F) -> F::Output {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        match Pin::new(&mut future).poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}

#[test]
fn two_threads_meet_whichever_comes_first() {
    explore(|| {
        let world = World::new(RENDEZVOUS);
        race(&world, || world.send(1) && world.send(2), |world| [world.recv(), world.recv()])
    })
    .saw_exactly([(true, [Some(1), Some(2)])])
    .reached("slept");
}

#[test]
fn each_of_two_senders_is_met_once() {
    explore(|| {
        let world = World::new(RENDEZVOUS);
        let first = Task::pending(world.sender.send_async(world.ledger.item(1)));
        let (received, sent) = race(&world, || [world.recv(), world.recv()], |world| world.send(2));
        (received, sent && first.finish().is_ok())
    })
    .saw_exactly([([Some(1), Some(2)], true)]);
}

#[test]
fn two_timed_calls_agree_on_whether_they_met() {
    let send = |world: &World| world.sender.send_timeout(world.ledger.item(7), LIMIT).is_ok();
    let receive = |world: &World| world.receiver.recv_timeout(LIMIT).ok().map(Item::id);
    explore(move || {
        let world = World::new(RENDEZVOUS);
        race(&world, || send(&world), receive)
    })
    .saw_exactly([(true, Some(7)), (false, None)])
    .reached("timed out");
}

#[test]
fn a_try_send_succeeds_only_if_a_timed_receiver_has_the_message() {
    explore(|| {
        let world = World::new(RENDEZVOUS);
        let receive = || world.receiver.recv_timeout(LIMIT).ok().map(Item::id);
        race(&world, receive, |world| world.sender.try_send(world.ledger.item(7)).is_ok())
    })
    .saw_exactly([(Some(7), true), (None, false)]);
}

#[test]
fn a_dropped_send_is_taken_or_withdrawn_and_the_next_is_not_disturbed() {
    explore(|| {
        let world = World::new(RENDEZVOUS);
        let first = Task::pending(world.sender.send_async(world.ledger.item(1)));
        // The second may get the tray that the first gave back.
        let mut second = Task::new(world.sender.send_async(world.ledger.item(2)));
        let replace = || {
            drop(first);
            second.poll()
        };
        let (polled, taken) =
            race(&world, replace, |world| world.receiver.try_recv().ok().map(Item::id));
        let rest = world.rest();
        assert!(settle(second, polled).is_ok());
        (taken, rest)
    })
    .saw_exactly([(Some(1), vec![2]), (None, vec![2]), (Some(2), vec![])]);
}

#[test]
fn a_receiving_future_hears_of_a_sender() {
    explore(|| {
        let world = World::new(RENDEZVOUS);
        let sender = spawn_with(&world, |world| world.send(7));
        let received = block_on(world.receiver.recv_async());
        (received.unwrap().id(), last(sender))
    })
    .saw_exactly([(7, true)]);
}

#[test]
fn a_dropped_receive_leaves_the_sender_to_the_next() {
    explore(|| {
        let world = World::new(RENDEZVOUS);
        let first = Task::pending(world.receiver.recv_async());
        let mut second = world.receiver.recv_async();
        let sender = spawn_with(&world, |world| world.send(7));
        let mut first = Some(first);
        let received = block_on(poll_fn(|context| {
            let poll = Pin::new(&mut second).poll(context);
            first = None;
            poll
        }));
        (received.unwrap().id(), last(sender))
    })
    .saw_exactly([(7, true)])
    .reached("wake-up passed on");
}

#[test]
fn a_close_wakes_either_side() {
    let close = |world: &World| world.sender.close();
    explore(move || {
        let world = World::new(RENDEZVOUS);
        race(&world, || world.send(7), close)
    })
    .saw_exactly([(false, true)])
    .reached("slept");
    explore(move || {
        let world = World::new(RENDEZVOUS);
        race(&world, || world.recv(), close)
    })
    .saw_exactly([(None, true)])
    .reached("slept");
    explore(move || {
        let world = World::new(RENDEZVOUS);
        let mut task = Task::new(world.receiver.recv_async());
        let (polled, _) = race(&world, || task.poll(), close);
        (polled.is_ready(), settle(task, polled).is_err())
    })
    .saw_exactly([(false, true), (true, true)]);
}

#[test]
fn both_sides_agree_on_whether_they_met_before_a_close() {
    explore(|| {
        let world = World::new(RENDEZVOUS);
        let send = Task::pending(world.sender.send_async(world.ledger.item(7)));
        let (received, _) = race(&world, || world.recv(), |world| world.sender.close());
        (send.finish().is_ok(), received)
    })
    .saw_exactly([(true, Some(7)), (false, None)]);
    explore(|| {
        let world = World::new(RENDEZVOUS);
        let send_and_close = |world: &World| {
            let sent = world.sender.try_send(world.ledger.item(7)).is_ok();
            world.sender.close() && sent
        };
        race(&world, || world.recv(), send_and_close)
    })
    .saw_exactly([(Some(7), true), (None, false)]);
}
