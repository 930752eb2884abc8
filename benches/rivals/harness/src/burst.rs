//! The heap that a queue holds while a burst comes and goes.

use crate::Sample;
use crate::workloads::queue::Queue;
use crate::workloads::team::together;
use std::sync::Mutex;

/// The length of the burst. It is fixed, since the figures are not rates.
pub const ITEMS: u64 = 2_000_000;

const STEPS: u64 = 4;

/// Reads how many bytes the process's threads have allocated and not freed.
pub type Heap = fn() -> isize;

/// Pushes [`ITEMS`] and pops them again. Each figure is the KiB held after a quarter of either.
pub fn run<Q: Queue<Item = u64>>(heap: &Heap, _items: u64) -> Sample {
    let held = Mutex::new(Vec::with_capacity(2 * STEPS as usize));
    let elapsed = together(1, ITEMS, &|seat| {
        let (before, queue) = (heap(), Q::new(None));
        let (mut sender, mut receiver, mut sum) = (queue.sender(), queue.receiver(), 0);
        seat.start();
        for step in 0..2 * STEPS {
            for _ in 0..ITEMS / STEPS {
                if step < STEPS {
                    Q::send(&mut sender, 1, seat.retry);
                } else {
                    sum += Q::recv(&mut receiver, seat.retry);
                }
            }
            held.lock().unwrap().push((heap() - before) as f64 / 1024.0);
        }
        sum
    });
    let name = |step: u64| {
        let verb = if step < STEPS { "pushed" } else { "popped" };
        format!("{}% {verb}", (step % STEPS + 1) * 100 / STEPS)
    };
    Sample { elapsed, figures: (0..).map(name).zip(held.into_inner().unwrap()).collect() }
}
