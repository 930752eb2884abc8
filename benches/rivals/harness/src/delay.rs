//! The delay from push to pop, between one paced producer and one consumer.

use crate::stats::percentile;
use crate::workloads::queue::Queue;
use crate::workloads::team::{Padded, cores, together};
use crate::{Sample, Workload};
use std::sync::Mutex;
use std::time::Instant;
use std::{hint, mem, thread};

/// A load well under what any subject can carry.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// Items pushed back to back.
    pub burst: u64,
    /// Nanoseconds from the start of one burst to the start of the next.
    pub period: u64,
    /// `None` for an unbounded queue.
    pub capacity: Option<usize>,
}

/// The steady and the bursty loads, with names that start with `prefix`.
pub fn workloads(prefix: &str, capacity: Option<usize>) -> Vec<Workload<Pace>> {
    let loads = [("steady 1us", 1, 1_000), ("steady 4us", 1, 4_000), ("32 every 40us", 32, 40_000)];
    Vec::from(loads.map(|(name, burst, period)| {
        Workload::new(format!("{prefix} {name}"), 20_000, Pace { burst, period, capacity })
    }))
}

/// Sends `items` time stamps. Each delay includes one reading of the clock.
pub fn run<Q: Queue<Item = u64>>(pace: &Pace, items: u64) -> Sample {
    let queue = Padded(Q::new(pace.capacity));
    let (origin, recorded) = (Instant::now(), Mutex::new(Vec::new()));
    let now = move || origin.elapsed().as_nanos() as u64;
    // The producer subtracts the stamps that the consumer adds.
    let elapsed = together(2, 0, &|seat| {
        let (mut sum, retry) = (0u64, seat.retry);
        if seat.index == 0 {
            let (mut sender, mut due) = (queue.0.sender(), 0);
            seat.start();
            for sent in 0..items {
                let mut stamp = now();
                if sent % pace.burst == 0 {
                    while stamp < due {
                        if cores() > 1 {
                            hint::spin_loop()
                        } else {
                            thread::yield_now()
                        }
                        stamp = now();
                    }
                    // Time lost to an interrupt is not made up, since that would be a burst.
                    due = stamp + pace.period;
                }
                Q::send(&mut sender, stamp, retry);
                sum = sum.wrapping_sub(stamp);
            }
        } else {
            // Not zeroes, so that the pages are touched before the clock starts.
            let (mut receiver, mut delays) = (queue.0.receiver(), vec![u64::MAX; items as usize]);
            seat.start();
            for delay in &mut delays {
                let stamp = Q::recv(&mut receiver, retry);
                *delay = now().saturating_sub(stamp);
                sum = sum.wrapping_add(stamp);
            }
            mem::swap(&mut *recorded.lock().unwrap(), &mut delays);
        }
        sum
    });
    Sample { elapsed, figures: percentiles(recorded.into_inner().unwrap()) }
}

/// The median, 99th and 99.9th percentile of `delays`, as a [`Sample`]'s figures.
pub fn percentiles(mut delays: Vec<u64>) -> Vec<(String, f64)> {
    delays.sort_unstable();
    let ranks = [("median", 500), ("p99", 990), ("p99.9", 999)];
    Vec::from(ranks.map(|(name, rank)| (name.to_owned(), percentile(&delays, rank) as f64)))
}
