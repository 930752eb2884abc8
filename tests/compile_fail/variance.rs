//! A handle's item type is invariant. If a lifetime in it could shrink, one handle could put in a
//! short borrow that another takes out as a long one. If it could grow, no second handle is needed.

use latchless::channel::{Receiver, RecvFuture, SendFuture, Sender};
use latchless::deque::{Injector, Stealer, Worker};
use latchless::queue::spsc::{Consumer, Producer};
use latchless::queue::{ArrayQueue, MsQueue, SegQueue};
use latchless::reclaim::{Hazard, Tagged};
use latchless::tagged::AtomicTaggedPtr;

mod shrinks {
    use super::*;

    fn seg_queue<'a>(x: SegQueue<&'static u8>) -> SegQueue<&'a u8> { x } //~ lifetime
    fn array_queue<'a>(x: ArrayQueue<&'static u8>) -> ArrayQueue<&'a u8> { x } //~ lifetime
    fn ms_epoch<'a>(x: MsQueue<&'static u8>) -> MsQueue<&'a u8> { x } //~ lifetime
    fn ms_hazard<'a>(x: MsQueue<&'static u8, Hazard>) -> MsQueue<&'a u8, Hazard> { x } //~ lifetime
    fn ms_tagged<'a>(x: MsQueue<&'static u8, Tagged>) -> MsQueue<&'a u8, Tagged> { x } //~ lifetime
    fn producer<'a>(x: Producer<&'static u8>) -> Producer<&'a u8> { x } //~ lifetime
    fn consumer<'a>(x: Consumer<&'static u8>) -> Consumer<&'a u8> { x } //~ lifetime
    fn worker<'a>(x: Worker<&'static u8>) -> Worker<&'a u8> { x } //~ lifetime
    fn stealer<'a>(x: Stealer<&'static u8>) -> Stealer<&'a u8> { x } //~ lifetime
    fn injector<'a>(x: Injector<&'static u8>) -> Injector<&'a u8> { x } //~ lifetime
    fn sender<'a>(x: Sender<&'static u8>) -> Sender<&'a u8> { x } //~ lifetime
    fn receiver<'a>(x: Receiver<&'static u8>) -> Receiver<&'a u8> { x } //~ lifetime
    fn send_future<'a>(x: SendFuture<'a, &'static u8>) -> SendFuture<'a, &'a u8> { x } //~ lifetime
    fn recv_future<'a>(x: RecvFuture<'a, &'static u8>) -> RecvFuture<'a, &'a u8> { x } //~ lifetime
    fn tagged<'a>(x: AtomicTaggedPtr<&'static u8>) -> AtomicTaggedPtr<&'a u8> { x } //~ lifetime
}

mod grows {
    use super::*;

    fn seg_queue<'a>(x: SegQueue<&'a u8>) -> SegQueue<&'static u8> { x } //~ lifetime
    fn array_queue<'a>(x: ArrayQueue<&'a u8>) -> ArrayQueue<&'static u8> { x } //~ lifetime
    fn ms_epoch<'a>(x: MsQueue<&'a u8>) -> MsQueue<&'static u8> { x } //~ lifetime
    fn ms_hazard<'a>(x: MsQueue<&'a u8, Hazard>) -> MsQueue<&'static u8, Hazard> { x } //~ lifetime
    fn ms_tagged<'a>(x: MsQueue<&'a u8, Tagged>) -> MsQueue<&'static u8, Tagged> { x } //~ lifetime
    fn producer<'a>(x: Producer<&'a u8>) -> Producer<&'static u8> { x } //~ lifetime
    fn consumer<'a>(x: Consumer<&'a u8>) -> Consumer<&'static u8> { x } //~ lifetime
    fn worker<'a>(x: Worker<&'a u8>) -> Worker<&'static u8> { x } //~ lifetime
    fn stealer<'a>(x: Stealer<&'a u8>) -> Stealer<&'static u8> { x } //~ lifetime
    fn injector<'a>(x: Injector<&'a u8>) -> Injector<&'static u8> { x } //~ lifetime
    fn sender<'a>(x: Sender<&'a u8>) -> Sender<&'static u8> { x } //~ lifetime
    fn receiver<'a>(x: Receiver<&'a u8>) -> Receiver<&'static u8> { x } //~ lifetime
    fn send_future<'a>(x: SendFuture<'a, &'a u8>) -> SendFuture<'a, &'static u8> { x } //~ lifetime
    fn recv_future<'a>(x: RecvFuture<'a, &'a u8>) -> RecvFuture<'a, &'static u8> { x } //~ lifetime
    fn tagged<'a>(x: AtomicTaggedPtr<&'a u8>) -> AtomicTaggedPtr<&'static u8> { x } //~ lifetime
}
