//! A market-data pipeline, built from this crate and again from mutexes.
//!
//! ```text
//! feeds --rings--> gateway --channel--> dispatcher --> pool: orders first, analytics last
//!   ^                                                    |--> I/O pool: the log
//!   '----------------------- object pool ----------------'
//! ```
//!
//! `cargo run --release --example market_events` runs each version at a steady pace and then flat
//! out. Analytics are cancelled when too many are queued, and orders never are.

#[path = "market_events/books.rs"]
mod books;
#[path = "market_events/mutex.rs"]
mod mutex;

use std::thread;
use std::time::Instant;

use books::{Analysis, Books, Event, FEEDS, IN_FLIGHT, LINK, Load, OVERLOAD, Version};
use latchless::channel::{self, Receiver, Sender};
use latchless::object_pool::{ObjectPool, OwnedPooled};
use latchless::spsc::{self, Consumer, Producer};
use latchless::thread_pool::{CancelToken, Priority, ThreadPool};

type Pooled = OwnedPooled<Event>;

fn feed(index: usize, load: Load, events: &ObjectPool<Event>, mut ring: Producer<Pooled>) {
    load.generate(index, |id| {
        let born = Instant::now();
        let mut event = events.get_owned();
        event.fill(id, born);
        while let Err(refused) = ring.push(event) {
            event = refused;
            thread::yield_now();
        }
    });
}

/// Merges the feeds' rings into one channel.
fn gateway(mut rings: Vec<Consumer<Pooled>>, sender: &Sender<Pooled>) {
    let mut batch = Vec::new();
    while !rings.is_empty() {
        rings.retain_mut(|ring| {
            // Asked first, so that nothing can arrive after the last pop.
            let ended = ring.is_abandoned();
            ring.pop_batch(&mut batch, LINK) != 0 || !ended
        });
        if batch.is_empty() {
            thread::yield_now();
        }
        sender.send_batch(&mut batch).expect("the dispatcher outlives the gateway");
    }
}

fn dispatch(receiver: Receiver<Pooled>, pool: &ThreadPool, io: &ThreadPool, books: &'static Books) {
    let orders = pool.task().priority(Priority::High);
    let (mut token, mut unchecked) = (CancelToken::new(), 0);
    for event in receiver {
        if event.is_order() {
            if let Some(line) = event.log_line() {
                io.execute(move || books.log(&line)).unwrap();
            }
            orders.execute(move || books.order(&event)).unwrap();
            continue;
        }
        let analysis = Analysis::new(event, books);
        pool.task().priority(Priority::Low).token(&token).execute(|| analysis.run()).unwrap();
        unchecked += 1;
        if unchecked == OVERLOAD {
            unchecked = 0;
            if pool.metrics().queued > OVERLOAD as u64 {
                std::mem::take(&mut token).cancel();
            }
        }
    }
}

fn run(load: Load, books: &'static Books) {
    let events = ObjectPool::builder(Event::new).max_live(IN_FLIGHT).prefill(IN_FLIGHT).build();
    let pool = ThreadPool::default();
    let io = ThreadPool::builder().for_io(4.0).thread_name("log").build().unwrap();
    let (sender, receiver) = channel::bounded(LINK);
    thread::scope(|scope| {
        let start_feed = |index| {
            let ((producer, consumer), events) = (spsc::ring(LINK), &events);
            scope.spawn(move || feed(index, load, events, producer));
            consumer
        };
        let rings = (0..FEEDS).map(start_feed).collect();
        scope.spawn(move || gateway(rings, &sender));
        dispatch(receiver, &pool, &io, books);
    });
    // Dropping the pools runs what is still queued.
}

const VERSIONS: [(&str, Version); 2] = [("latchless", run), ("mutex", mutex::run)];

fn main() -> std::io::Result<()> {
    println!("{:<22}{}", "", books::HEADING);
    for (pace, load) in [("paced", Load::paced(100_000)), ("flat out", Load::flat_out(1_000_000))] {
        for (version, run) in VERSIONS {
            println!("{pace:<10}{version:<12}{}", Books::keep(load, run)?);
        }
    }
    println!("Every event was handled or cancelled once. Delays are from feed to order filled.");
    Ok(())
}

#[test]
fn both_versions_account_for_every_event() {
    for (_, run) in VERSIONS {
        for load in [Load::paced(2000), Load::flat_out(20_000)] {
            assert_eq!(Books::keep(load, run).unwrap().events, load.events);
        }
    }
}
