//! Every structure, as a place to put tokens and take them from. `how` picks among its calls.

use std::sync::Mutex;
use std::time::Duration;
use std::{iter, mem};

use latchless::channel::{self, Receiver, Sender};
use latchless::deque::{Injector, Stealer, Worker};
use latchless::queue::{ArrayQueue, MsQueue, SegQueue};
use latchless::reclaim::{Epoch, Hazard, Tagged};
use latchless::thread_pool::{Priority, ThreadPool, join};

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
    /// It keeps no token: its tasks pass them on.
    pool: ThreadPool,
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
    if how.is_multiple_of(4) {
        _ = queue.pop_batch(tokens, how + 1)
    } else {
        tokens.extend(queue.pop())
    }
}

impl Stations {
    pub const COUNT: usize = 12;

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
            // Its threads come and go too.
            pool: (ThreadPool::builder().threads(2).max_threads(6).idle_timeout(PATIENCE))
                .queue_capacity(CAPACITY)
                .build()
                .unwrap(),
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
            8 => self.pass_through_pool(how, tokens),
            _ => {
                let sender = self.channels[station - 9].0.clone();
                each(tokens, |token| match how {
                    0 => sender.send_timeout(token, PATIENCE).err().map(|e| e.into_inner()),
                    1..16 => sender.force_send(token).unwrap(),
                    _ => sender.try_send(token).err().map(|error| error.into_inner()),
                });
            }
        }
        self.seg.push_batch(tokens);
    }

    fn pass_through_pool(&self, how: usize, tokens: &mut Vec<Token>) {
        let priority = [Priority::High, Priority::Normal, Priority::Low][how % 3];
        let task = self.pool.task().priority(priority);
        match how % 4 {
            0 => each(tokens, |token| task.spawn(|| token).then(Some).join().unwrap()),
            1 => each(tokens, |token| self.pool.install(|| join(|| (), || Some(token)).1)),
            2 => self.pool.scope(|s| {
                tokens.drain(..).for_each(|token| s.spawn(|_| self.seg.push(token)));
            }),
            _ => tokens.drain(..).for_each(|token| {
                let sender = self.channels[0].0.clone();
                task.execute(move || sender.send(token).unwrap()).unwrap();
            }),
        }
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
            6 if how.is_multiple_of(4) => {
                tokens.extend(self.injector.steal_batch_and_pop(&worker()).success())
            }
            6 => tokens.extend(self.injector.steal().success()),
            7 => {
                let victim = &self.stealers[how % THREADS];
                tokens.extend(victim.steal_batch_and_pop(&worker()).success());
                tokens.extend(victim.steal().success());
                tokens.extend(iter::from_fn(|| worker().pop()).take(how));
            }
            8 => {}
            _ => {
                let receiver = self.channels[station - 9].1.clone();
                match how {
                    0 => tokens.extend(receiver.recv_timeout(PATIENCE)),
                    _ => tokens.extend(receiver.try_iter().take(1 + how / 8)),
                }
            }
        }
    }

    /// Takes every token, while no other thread is running.
    pub fn drain(&self, tokens: &mut Vec<Token>) {
        self.pool.wait_idle();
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
