//! The time that a cache line takes from one core to another.

use crate::workloads::team::{Padded, cores, together};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// Legs in one timed stretch: enough to hide the clock, and few enough to miss most interrupts.
const LEGS: u64 = 200;
const STRETCHES: u64 = 5;

/// Nanoseconds for one hop between the first two cores, or 0 on a single core.
pub(crate) fn measure() -> f64 {
    if cores() < 2 {
        return 0.0;
    }
    let (turn, best) = (Padded(AtomicU64::new(0)), AtomicU64::new(u64::MAX));
    together(2, 0, &|seat| {
        seat.start();
        for stretch in 0..STRETCHES {
            let began = Instant::now();
            for leg in (stretch * LEGS + seat.index as u64..(stretch + 1) * LEGS).step_by(2) {
                // No spin hint: on some cores it takes longer than the hop.
                #[allow(clippy::missing_spin_loop)]
                while turn.0.load(Relaxed) != leg {}
                turn.0.store(leg + 1, Relaxed);
            }
            best.fetch_min(began.elapsed().as_nanos() as u64, Relaxed);
        }
        0
    });
    best.into_inner() as f64 / LEGS as f64
}
