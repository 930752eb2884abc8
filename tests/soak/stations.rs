//! Every structure, as a place to put tokens and take them from. `how` picks among its calls.

use std::sync::Mutex;
use std::time::Duration;
use std::{iter, mem};

use latchless::channel::{self, Receiver, Sender};
use latchless::deque::{Injector, Stealer, Worker};
use latchless::queue::{ArrayQueue, MsQueue, SegQueue};
use latchless::reclaim::{Epoch, Hazard, Tagged};

use crate::common::queues::{Kind, Queue, Ring, RingEnds};
use crate::{THREADS, Token};

/// Of the bounded structures, which are therefore often full.
const CAPACITY: usize = 50;
const PATIENCE: Duration = Duration::from_micros(200);

pub struct Stations {
    /// It also takes whatever another structure refuses.
    seg: SegQueue<Token>,
    array: ArrayQueue<Token>,
    ring: RingEnds<Token>,
    epoch: MsQueue<Token, Epoch>,
    hazard: MsQueue<Token, Hazard>,
    tagged: MsQueue<Token, Tagged>,
    injector: Injector<Token>,
    /// One for each lane, whose threads own it in turn.
    workers: Vec<Mutex<Worker<Token>>>,
    stealers: Vec<Stealer<Token>>,
    /// Unbounded, bounded and a rendezvous.
    channels: [(Sender<Token>, Receiver<Token>); 3],
}

fn put_into(queue: &impl Queue<Token>, how: usize, tokens: &mut Vec<Token>) {
    match how % 3 {
        0 => _ = queue.push_batch(tokens),
        1 => each(tokens, |token| queue.push(token).err()),
        _ => each(tokens, |token| queue.force_push(token).unwrap_or_else(Some)),
    }
}

/// Offers each token, and keeps those that come back.
fn each(tokens: &mut Vec<Token>, offer: impl FnMut(Token) -> Option<Token>) {
    *tokens = mem::take(tokens).into_iter().filter_map(offer).collect();
}

fn take_from(queue: &impl Queue<Token>, how: usize, tokens: &mut Vec<Token>) {
    if how % 4 == 0 { _ = queue.pop_batch(tokens, how + 1) } else { tokens.extend(queue.pop()) }
}

impl Stations {
    pub const COUNT: usize = 11;

    pub fn new() -> Self {
        let make = [Worker::new_lifo, Worker::new_fifo];
        let workers = Vec::from_iter((0..THREADS).map(|lane| make[lane % 2]()));
        Self {
            seg: SegQueue::new(),
            array: ArrayQueue::new(CAPACITY),
            ring: Ring::make(CAPACITY),
            epoch: MsQueue::default(),
            hazard: MsQueue::default(),
            tagged: MsQueue::default(),
            injector: Injector::new(),
            stealers: workers.iter().map(Worker::stealer).collect(),
            workers: workers.into_iter().map(Mutex::new).collect(),
            channels: [channel::unbounded(), channel::bounded(CAPACITY), channel::bounded(0)],
        }
    }

    /// Puts away all of `tokens`.
    pub fn put(&self, station: usize, lane: usize, how: usize, tokens: &mut Vec<Token>) {
        match station {
            0 => put_into(&self.seg, how, tokens),
            1 => put_into(&self.array, how, tokens),
            2 => put_into(&self.ring, how, tokens),
            3 => put_into(&self.epoch, how, tokens),
            4 => put_into(&self.hazard, how, tokens),
            5 => put_into(&self.tagged, how, tokens),
            6 => tokens.drain(..).for_each(|token| self.injector.push(token)),
            7 => tokens.drain(..).for_each(|token| self.workers[lane].lock().unwrap().push(token)),
            _ => {
                let sender = self.channels[station - 8].0.clone();
                each(tokens, |token| match how {
                    0 => sender.send_timeout(token, PATIENCE).err().map(|e| e.into_inner()),
                    1..16 => sender.force_send(token).unwrap(),
                    _ => sender.try_send(token).err().map(|error| error.into_inner()),
                });
            }
        }
        self.seg.push_batch(tokens);
    }

    /// Adds some tokens to `tokens`, or perhaps none.
    pub fn take(&self, station: usize, lane: usize, how: usize, tokens: &mut Vec<Token>) {
        let worker = || self.workers[lane].lock().unwrap();
        match station {
            0 => take_from(&self.seg, how, tokens),
            1 => take_from(&self.array, how, tokens),
            2 => take_from(&self.ring, how, tokens),
            3 => take_from(&self.epoch, how, tokens),
            4 => take_from(&self.hazard, how, tokens),
            5 => take_from(&self.tagged, how, tokens),
            6 if how % 4 == 0 => {
                tokens.extend(self.injector.steal_batch_and_pop(&worker()).success())
            }
            6 => tokens.extend(self.injector.steal().success()),
            7 => {
                let victim = &self.stealers[how % THREADS];
                tokens.extend(victim.steal_batch_and_pop(&worker()).success());
                tokens.extend(victim.steal().success());
                tokens.extend(iter::from_fn(|| worker().pop()).take(how));
            }
            _ => {
                let receiver = self.channels[station - 8].1.clone();
                match how {
                    0 => tokens.extend(receiver.recv_timeout(PATIENCE)),
                    _ => tokens.extend(receiver.try_iter().take(1 + how / 8)),
                }
            }
        }
    }

    /// Takes every token, while no other thread is running.
    pub fn drain(&self, tokens: &mut Vec<Token>) {
        loop {
            let before = tokens.len();
            for turn in 0..Self::COUNT * THREADS {
                self.take(turn / THREADS, turn % THREADS, 1, tokens);
            }
            if tokens.len() == before {
                return;
            }
        }
    }
}
