//! No borrow outlives what it borrows.

use latchless::channel::{self, Receiver, Sender};
use latchless::deque::{Injector, Worker};
use latchless::queue::spsc::{self, Consumer};
use latchless::queue::{ArrayQueue, MsQueue, SegQueue};

/// Its drop reads the borrow.
struct Reader<'a>(&'a u8);

impl Drop for Reader<'_> {
    fn drop(&mut self) {}
}

/// The structure's drop would drop an item after `n` has gone.
mod left_inside {
    use super::*;

    fn seg_queue() { let q = SegQueue::new(); let n = 0; q.push(Reader(&n)); } //~ E0597
    fn array_queue() { let q = ArrayQueue::new(1); let n = 0; q.push(Reader(&n)); } //~ E0597
    fn ms_queue() { let q = MsQueue::<_>::new(); let n = 0; q.push(Reader(&n)); } //~ E0597
    fn items() { let rest; let n = 0; rest = SegQueue::from_iter([Reader(&n)]).into_iter(); } //~ E0597
    fn producer() { let mut p = spsc::ring(1).0; let n = 0; p.push(Reader(&n)); } //~ E0597
    fn consumer() { let (mut p, c) = spsc::ring(1); let n = 0; p.push(Reader(&n)); drop(p); } //~ E0597
    fn worker() { let w = Worker::new_lifo(); let n = 0; w.push(Reader(&n)); } //~ E0597
    fn stealer() { let w = Worker::new_lifo(); let s = w.stealer(); let n = 0; w.push(Reader(&n)); drop(w); } //~ E0597
    fn injector() { let q = Injector::new(); let n = 0; q.push(Reader(&n)); } //~ E0597
    fn receiver() { let (s, r) = channel::unbounded(); let n = 0; s.send(Reader(&n)); drop(s); } //~ E0597
}

fn peek_across_a_pop(c: &mut Consumer<u8>) { let item = c.peek(); c.pop(); drop(item); } //~ E0502
fn peek_past_the_end(mut c: Consumer<u8>) { let item = c.peek(); drop(c); drop(item); } //~ E0505
fn send_past_the_sender(s: Sender<u8>) { let send = s.send_async(1); drop(s); } //~ E0505
fn recv_past_the_receiver(r: Receiver<u8>) { let recv = r.recv_async(); drop(r); } //~ E0505
fn iter_past_the_receiver(r: Receiver<u8>) { let mut all = r.iter(); drop(r); all.next(); } //~ E0505
