//! Awkward messages and awkward callers.

use std::thread;

use latchless::channel::*;

use crate::common::ledger::{Ledger, Tracked, went_bang};
use crate::common::tasks::{Task, block_on};
use crate::common::threads::{at_thread_exit, elsewhere};
use crate::{KINDS, MOMENT, PATIENCE, channel};

#[test]
fn a_32_kib_message_fits_a_1_mib_stack() {
    const SIZE: usize = 32768;
    fn on_a_small_stack(work: impl FnOnce() + Send + 'static) -> thread::JoinHandle<()> {
        thread::Builder::new().stack_size(1 << 20).spawn(work).unwrap()
    }
    for kind in [None, Some(1), Some(0)] {
        let (sender, receiver) = channel::<[u8; SIZE]>(kind);
        type Call = fn(&Sender<[u8; SIZE]>) -> bool;
        let sends: [Call; 4] = [
            |sender| sender.send([0; SIZE]).is_ok(),
            |sender| sender.send([1; SIZE]).is_ok(),
            |sender| sender.send_timeout([2; SIZE], PATIENCE).is_ok(),
            |sender| sender.send_batch(&mut vec![[3; SIZE]]).is_ok(),
        ];
        let sending =
            on_a_small_stack(move || sends.iter().for_each(|send| assert!(send(&sender))));
        let receiving = on_a_small_stack(move || {
            for n in 0..4 {
                thread::sleep(MOMENT);
                assert!(receiver.recv().is_ok_and(|message| message[SIZE - 1] == n));
            }
            assert!(receiver.recv().is_err());
        });
        sending.join().unwrap();
        receiving.join().unwrap();
    }
    type Call = fn(&Sender<[u8; SIZE]>, &latchless::channel::Receiver<[u8; SIZE]>) -> bool;
    let calls: [Call; 6] = [
        |sender, _| sender.try_send([0; SIZE]).is_ok(),
        |sender, _| sender.force_send([0; SIZE]).is_ok(),
        |_, receiver| receiver.try_recv().is_ok(),
        |sender, _| block_on(sender.send_async([0; SIZE])).is_ok(),
        |_, receiver| block_on(receiver.recv_async()).is_ok(),
        |_, receiver| receiver.recv_timeout(MOMENT).is_err(),
    ];
    let (sender, receiver) = channel(Some(1));
    on_a_small_stack(move || calls.iter().for_each(|call| assert!(call(&sender, &receiver))))
        .join()
        .unwrap();
}

#[test]
fn zero_sized_and_over_aligned_messages_arrive() {
    #[repr(align(512))]
    struct Aligned(u32);

    for kind in KINDS {
        let ((units, unit_receiver), (aligned, aligned_receiver)) = (channel(kind), channel(kind));
        thread::spawn(move || (0..300).for_each(|_| units.send(()).unwrap()));
        thread::spawn(move || (0..300).for_each(|n| aligned.send(Aligned(n)).unwrap()));
        assert_eq!(unit_receiver.iter().count(), 300);
        assert!(aligned_receiver.iter().map(|message| message.0).eq(0..300));
    }
}

struct Looped<'a> {
    _sender: Sender<Looped<'a>>,
    _item: Tracked<'a>,
}

#[test]
fn the_last_receiver_drops_a_message_that_holds_a_sender() {
    for kind in [None, Some(4)] {
        let ledger = Ledger::new(1);
        let (sender, receiver) = channel(kind);
        sender.send(Looped { _sender: sender.clone(), _item: ledger.item(0) }).unwrap();
        drop(receiver.clone());
        assert_eq!((ledger.live(), sender.sender_count()), (1, 2));
        drop(receiver);
        assert_eq!((ledger.live(), sender.sender_count()), (0, 1));
    }
}

#[test]
fn a_withdrawn_message_may_use_its_own_rendezvous_as_it_drops() {
    struct Closer(Sender<Closer>);
    impl Drop for Closer {
        fn drop(&mut self) {
            assert!(self.0.close());
        }
    }
    let (sender, receiver) = bounded(0);
    drop(Task::pending(sender.send_async(Closer(sender.clone()))));
    assert!(receiver.is_closed());
}

#[test]
fn a_panicking_drop_leaves_no_other_message_behind() {
    for kind in [None, Some(300)] {
        let ledger = Ledger::new(300);
        let (sender, receiver) = channel(kind);
        let item = |id| if id % 100 == 7 { ledger.bomb(id) } else { ledger.item(id) };
        (0..300).for_each(|id| sender.send(item(id)).unwrap());
        assert!(went_bang(|| drop(receiver)));
        assert_eq!(ledger.live(), 0);
        assert!(sender.is_closed() && sender.is_empty());
    }
}

#[test]
fn a_withdrawn_message_whose_drop_panics_leaves_the_channel_usable() {
    let ledger = Ledger::new(2);
    let (sender, receiver) = bounded(0);
    assert!(went_bang(|| drop(Task::pending(sender.send_async(ledger.bomb(0))))));
    let send = Task::pending(sender.send_async(ledger.item(1)));
    assert_eq!(block_on(receiver.recv_async()).unwrap().id, 1);
    assert!(send.finish().is_ok());
}

#[test]
fn a_thread_locals_destructor_may_send_and_wait() {
    for (kind, used_before) in KINDS.into_iter().flat_map(|kind| [(kind, false), (kind, true)]) {
        let ((ask, asked), (answer, answered)) = (channel(kind), channel(kind));
        let echo = thread::spawn(move || {
            let question = asked.recv().unwrap();
            thread::sleep(MOMENT);
            answer.send(question + 1).unwrap();
            asked.recv()
        });
        elsewhere(move || {
            let sleep_once = || _ = unbounded::<u8>().1.recv_timeout(MOMENT);
            used_before.then(sleep_once);
            at_thread_exit(move || {
                ask.send(1).unwrap();
                ask.send(answered.recv().unwrap()).unwrap();
            });
            sleep_once();
        });
        assert_eq!(echo.join().unwrap(), Ok(2));
    }
}
