//! The heap that `SegQueue` holds through a burst of `u64`, beside crossbeam's and a mutex queue.

#[allow(dead_code)]
#[path = "../../../../../../tests/common/heap.rs"]
mod heap;

use harness::burst::{self, Heap};
use harness::{Family, Subject, Workload};
use heap::{Counting, Meter};
use queues::Seg;
use std::sync::LazyLock;

#[global_allocator]
static HEAP: Counting = Counting;

fn main() {
    static METER: LazyLock<Meter> = LazyLock::new(|| {
        // A meter starts only once it has seen the allocator at work.
        drop(std::hint::black_box(Box::new(0)));
        Meter::start()
    });
    let mut subjects = vec![Subject::new("latchless", burst::run::<Seg<u64>>)];
    subjects.extend(queue_peers::bursts());
    Family {
        title: "Memory through a burst",
        workloads: vec![Workload::new("2M u64", burst::ITEMS, (|| METER.bytes()) as Heap)],
        subjects,
        targets: Vec::new(),
    }
    .main_in("KiB");
}
