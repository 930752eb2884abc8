//! Items that must stay on their thread cannot leave it, and one-thread handles cannot be shared.

use std::sync::MutexGuard;

use latchless::channel::{Receiver, RecvFuture, SendFuture, Sender};
use latchless::deque::{Injector, Stealer, Worker};
use latchless::queue::spsc::{Consumer, Producer};
use latchless::queue::{ArrayQueue, MsQueue, SegQueue};
use latchless::reclaim::{Hazard, Tagged};

/// `Sync` but not `Send`, so it also catches a bound on the wrong trait.
type Stays = MutexGuard<'static, u8>;

fn send(_: impl Send) {}

mod sent {
    use super::*;

    fn seg_queue(x: SegQueue<Stays>) { send(x) } //~ cannot be sent
    fn array_queue(x: ArrayQueue<Stays>) { send(x) } //~ cannot be sent
    fn ms_epoch(x: MsQueue<Stays>) { send(x) } //~ cannot be sent
    fn ms_hazard(x: MsQueue<Stays, Hazard>) { send(x) } //~ cannot be sent
    fn ms_tagged(x: MsQueue<Stays, Tagged>) { send(x) } //~ cannot be sent
    fn producer(x: Producer<Stays>) { send(x) } //~ cannot be sent
    fn consumer(x: Consumer<Stays>) { send(x) } //~ cannot be sent
    fn worker(x: Worker<Stays>) { send(x) } //~ cannot be sent
    fn stealer(x: Stealer<Stays>) { send(x) } //~ cannot be sent
    fn injector(x: Injector<Stays>) { send(x) } //~ cannot be sent
    fn sender(x: Sender<Stays>) { send(x) } //~ cannot be sent
    fn receiver(x: Receiver<Stays>) { send(x) } //~ cannot be sent
    fn send_future(x: SendFuture<'_, Stays>) { send(x) } //~ cannot be sent
    fn recv_future(x: RecvFuture<'_, Stays>) { send(x) } //~ cannot be sent
    fn seg_items(x: SegQueue<Stays>) { send(x.into_iter()) } //~ cannot be sent
    fn ms_items(x: MsQueue<Stays>) { send(x.into_iter()) } //~ cannot be sent
    fn messages(x: Receiver<Stays>) { send(x.into_iter()) } //~ cannot be sent
}

mod shared {
    use super::*;

    fn seg_queue(x: &SegQueue<Stays>) { send(x) } //~ cannot be sent
    fn array_queue(x: &ArrayQueue<Stays>) { send(x) } //~ cannot be sent
    fn ms_epoch(x: &MsQueue<Stays>) { send(x) } //~ cannot be sent
    fn ms_hazard(x: &MsQueue<Stays, Hazard>) { send(x) } //~ cannot be sent
    fn ms_tagged(x: &MsQueue<Stays, Tagged>) { send(x) } //~ cannot be sent
    fn stealer(x: &Stealer<Stays>) { send(x) } //~ cannot be sent
    fn injector(x: &Injector<Stays>) { send(x) } //~ cannot be sent
    fn sender(x: &Sender<Stays>) { send(x) } //~ cannot be sent
    fn receiver(x: &Receiver<Stays>) { send(x) } //~ cannot be sent
    fn worker(x: &Worker<u8>) { send(x) } //~ cannot be shared
    fn peeked(x: &mut Consumer<std::cell::Cell<u8>>) { send(x.peek().map(|item| &*item)) } //~ cannot be shared
}

fn two_producers(x: &Producer<u8>) { x.push(1); } //~ E0596
fn two_consumers(x: &Consumer<u8>) { x.pop(); } //~ E0596
fn shared_push_mut(x: &SegQueue<u8>) { x.push_mut(1) } //~ E0596
fn shared_pop_mut(x: &ArrayQueue<u8>) { x.pop_mut(); } //~ E0596
