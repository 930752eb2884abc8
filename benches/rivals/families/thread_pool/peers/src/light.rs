//! One task each millisecond: what it costs an idle pool, and how long it waits in a busy one.

use crate::jobs::{Pool, fibonacci, shared, sizes, tally};
use harness::Sample;
use harness::delay::percentiles;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fmt, thread};

/// Low-priority tasks of a few microseconds each, queued before every urgent one.
const BACKLOG: u64 = 500;

#[derive(Clone, Copy, Debug)]
pub struct Job {
    backlog: bool,
    threads: usize,
}

impl Job {
    pub fn all() -> Vec<Self> {
        let at_each = |backlog| sizes().into_iter().map(move |threads| Self { backlog, threads });
        [false, true].into_iter().flat_map(at_each).collect()
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}t", if self.backlog { "urgent" } else { "trickle" }, self.threads)
    }
}

/// The CPU time of all of this process's threads.
fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

pub type Task = Box<dyn FnOnce() + Send>;

/// `submit` queues a task, at high priority if it is told to and can, and otherwise at low.
pub fn run<P: Pool>(job: &Job, items: u64, submit: fn(&P, bool, Task)) -> Sample {
    let (pool, before) = (shared::<P>(job.threads), tally::total());
    let (start, cpu) = (Instant::now(), cpu_time());
    if !job.backlog {
        for _ in 0..items {
            pool.execute(|| tally::add(1));
            thread::sleep(Duration::from_millis(1));
        }
        tally::wait_for(before + items);
        let cpu = (cpu_time() - cpu).as_nanos() as f64 / items as f64;
        return Sample { elapsed: start.elapsed(), figures: vec![("cpu".to_owned(), cpu)] };
    }
    let (sender, delays) = mpsc::channel();
    for round in 1..=items {
        let low = || tally::add(fibonacci(17).min(1));
        (0..BACKLOG).for_each(|_| submit(pool, false, Box::new(low)));
        let (sender, sent) = (sender.clone(), Instant::now());
        submit(
            pool,
            true,
            Box::new(move || sender.send(sent.elapsed().as_nanos() as u64).unwrap()),
        );
        tally::wait_for(before + round * BACKLOG);
    }
    drop(sender);
    let mut figures = percentiles(delays.iter().collect());
    // There are too few delays for the highest percentile.
    figures.pop();
    Sample { elapsed: start.elapsed(), figures }
}
