//! A receiver as a `Stream`.

use std::future::poll_fn;
use std::pin::Pin;
use std::thread;

use futures_core::{FusedStream, Stream};
use latchless::channel::Receiver;

use crate::common::tasks::{Task, block_on};
use crate::{KINDS, channel};

fn next<T>(stream: &mut Receiver<T>) -> impl Future<Output = Option<T>> + Unpin {
    poll_fn(move |context| Pin::new(&mut *stream).poll_next(context))
}

#[test]
fn a_stream_yields_every_message_and_then_ends() {
    for kind in KINDS {
        let (sender, mut stream) = channel(kind);
        assert!(!stream.is_terminated());
        thread::spawn(move || (0..500).for_each(|n| sender.send(n).unwrap()));
        assert!(std::iter::from_fn(|| block_on(next(&mut stream))).eq(0..500));
        assert!(stream.is_terminated());
    }
}

#[test]
fn a_stream_that_is_no_longer_read_takes_nobodys_wake_up() {
    for kind in KINDS {
        let (sender, mut stream) = channel(kind);
        drop(Task::pending(next(&mut stream)));
        let receive = Task::pending(stream.recv_async());
        let mut send = Task::new(sender.send_async(7));
        let _ = send.poll();
        assert_eq!(receive.finish(), Ok(7));
    }
}

#[test]
fn a_waiting_stream_is_woken_by_closing_and_counts_as_one_receiver() {
    for kind in KINDS {
        let (sender, mut stream) = channel::<u8>(kind);
        let waiting = Task::pending(next(&mut stream));
        assert_eq!(sender.receiver_count(), 1);
        sender.close();
        assert_eq!(waiting.finish(), None);

        let (sender, mut stream) = channel::<u8>(kind);
        drop(Task::pending(next(&mut stream)));
        drop(stream);
        assert!(sender.is_closed());
    }
}
