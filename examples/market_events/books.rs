//! What both versions share: the events, the work on them, and the record of what became of each.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{self, Write};
use std::ops::Deref;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};
use std::time::{Duration, Instant};
use std::{env, fmt, process, thread};

pub const FEEDS: usize = 2;
/// The most events that exist at once.
pub const IN_FLIGHT: usize = 8192;
/// The capacity of each link between two threads.
pub const LINK: usize = 1024;
/// Queued tasks at which analytics are cancelled. It is checked once in this many of them.
pub const OVERLOAD: usize = 1024;

const ORDER_EVERY: usize = 4;
const LOG_EVERY: usize = 1024;

#[derive(Clone, Copy)]
pub struct Load {
    pub events: usize,
    paced: bool,
}

impl Load {
    /// Each feed sends 20 events, and then sleeps for 200 µs.
    pub fn paced(events: usize) -> Self {
        Self { events, paced: true }
    }

    pub fn flat_out(events: usize) -> Self {
        Self { events, paced: false }
    }

    /// Calls `emit` with the id of each event of one feed.
    pub fn generate(self, feed: usize, mut emit: impl FnMut(usize)) {
        for id in self.events * feed / FEEDS..self.events * (feed + 1) / FEEDS {
            if self.paced && id % 20 == 0 {
                thread::sleep(Duration::from_micros(200));
            }
            emit(id);
        }
    }
}

pub struct Event {
    id: usize,
    born: Instant,
    prices: Vec<f64>,
}

impl Event {
    pub fn new() -> Self {
        Self { id: 0, born: Instant::now(), prices: Vec::with_capacity(32) }
    }

    pub fn fill(&mut self, id: usize, born: Instant) {
        (self.id, self.born) = (id, born);
        self.prices.clear();
        self.prices.extend((0..32).map(|level| (10_000 + id % 97 + level) as f64 / 100.0));
    }

    pub fn is_order(&self) -> bool {
        self.id.is_multiple_of(ORDER_EVERY)
    }

    pub fn log_line(&self) -> Option<String> {
        self.id
            .is_multiple_of(LOG_EVERY)
            .then(|| format!("order {} at {}\n", self.id, self.prices[0]))
    }
}

/// Analytics for one event. Dropping it unrun records a cancellation.
pub struct Analysis<E: Deref<Target = Event>>(Option<E>, &'static Books);

impl<E: Deref<Target = Event>> Analysis<E> {
    pub fn new(event: E, books: &'static Books) -> Self {
        Self(Some(event), books)
    }

    pub fn run(mut self) {
        let event = self.0.take().expect("it runs once");
        black_box(event.prices.windows(2).map(|pair| (pair[1] / pair[0]).ln()).sum::<f64>());
        self.1.fates[event.id].fetch_add(HANDLED, Relaxed);
    }
}

impl<E: Deref<Target = Event>> Drop for Analysis<E> {
    fn drop(&mut self) {
        if let Some(event) = &self.0 {
            self.1.fates[event.id].fetch_add(CANCELLED, Relaxed);
        }
    }
}

const HANDLED: u8 = 1;
const CANCELLED: u8 = 16;

/// Passes a load through one build of the pipeline.
pub type Version = fn(Load, &'static Books);

pub struct Books {
    fates: Vec<AtomicU8>,
    /// Each order's delay in nanoseconds.
    delays: Vec<AtomicU64>,
    log: File,
}

impl Books {
    pub fn order(&self, event: &Event) {
        self.delays[event.id / ORDER_EVERY].store(event.born.elapsed().as_nanos() as u64, Relaxed);
        self.fates[event.id].fetch_add(HANDLED, Relaxed);
    }

    pub fn log(&self, line: &str) {
        (&self.log).write_all(line.as_bytes()).expect("the log can be written");
    }

    /// Times `run`, and panics unless it accounts for every event and every line of the log.
    pub fn keep(load: Load, run: Version) -> io::Result<Report> {
        let path = env::temp_dir().join(format!("market-events-{}.log", process::id()));
        let books: &Self = Box::leak(Box::new(Self {
            fates: (0..load.events).map(|_| AtomicU8::new(0)).collect(),
            delays: (0..load.events.div_ceil(ORDER_EVERY)).map(|_| AtomicU64::new(0)).collect(),
            log: File::options().append(true).create_new(true).open(&path)?,
        }));
        let start = Instant::now();
        run(load, books);
        let elapsed = start.elapsed();

        let logged = fs::read_to_string(&path)?.lines().count();
        fs::remove_file(path)?;
        assert_eq!(logged, load.events.div_ceil(LOG_EVERY), "lines in the log");
        let mut cancelled = 0;
        for (id, fate) in books.fates.iter().enumerate() {
            match fate.load(Relaxed) {
                HANDLED => {}
                CANCELLED if id % ORDER_EVERY != 0 => cancelled += 1,
                other => panic!("event {id} was lost or doubled: {other:#x}"),
            }
        }
        let mut delays = Vec::from_iter(books.delays.iter().map(|delay| delay.load(Relaxed)));
        delays.sort_unstable();
        let delays = [500, 990, 999].map(|per_mille| delays[delays.len() * per_mille / 1000]);
        Ok(Report { events: books.fates.len(), cancelled, elapsed, delays })
    }
}

pub const HEADING: &str = "    events/s   handled/s   cancelled    p50 µs    p99 µs  p99.9 µs";

pub struct Report {
    pub events: usize,
    cancelled: usize,
    elapsed: Duration,
    delays: [u64; 3],
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for count in [self.events, self.events - self.cancelled] {
            write!(f, "{:12.0}", count as f64 / self.elapsed.as_secs_f64())?;
        }
        write!(f, "{:12}", self.cancelled)?;
        self.delays.iter().try_for_each(|&delay| write!(f, "{:10.1}", delay as f64 / 1e3))
    }
}
