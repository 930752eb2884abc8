//! How much heap the queues use. `-- --nocapture` prints the figures.

mod common;
#[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
#[allow(dead_code, unused_imports)]
#[path = "freeze/harness/mod.rs"]
mod harness;

use std::fmt::Display;

use common::heap::{Counting, Meter, alone};
use common::queues::{Array, Kind, MsEpoch, MsHazard, MsTagged, Queue, Ring, Seg};
use common::threads::{Puppet, elsewhere, together};
use latchless::queue::{ArrayQueue, SegQueue, spsc};

#[global_allocator]
static HEAP: Counting = Counting;

const KIB: isize = 1024;
const BURST: u64 = if cfg!(debug_assertions) { 2_000_000 } else { 8_000_000 };
/// The most that a segment of `u64` may take.
const SEGMENT: isize = 17 * KIB;

/// Prints a figure, and holds it to its limit.
#[track_caller]
fn at_most<N: Display + PartialOrd>(what: &str, measured: N, limit: N) {
    eprintln!("\n    {what}: {measured:.4} (limit {limit})");
    assert!(measured <= limit, "{what}: {measured} is over {limit}");
}

/// Gives the calling thread its tables, which belong to no queue.
fn warm_up<K: Kind>() {
    pass(&K::make(1), 1);
}

/// Threads that have their tables, and whose channels have done their own allocating.
fn puppets(count: usize) -> Vec<Puppet> {
    let puppets = Vec::from_iter((0..count).map(|_| Puppet::new()));
    for puppet in &puppets {
        for _ in 0..2 {
            std::thread::sleep(std::time::Duration::from_millis(1));
            puppet.run(|| {
                warm_up::<Seg>();
                warm_up::<Array>();
                std::thread::sleep(std::time::Duration::from_millis(1));
            });
        }
    }
    puppets
}

fn pass(queue: &impl Queue<u64>, items: u64) {
    (0..items).for_each(|n| assert!(queue.push(n).is_ok() && queue.pop().is_some()));
}

#[test]
fn a_new_seg_queue_has_no_heap_and_little_after_its_first_item() {
    alone(|| {
        warm_up::<Seg>();
        let meter = Meter::start();
        let queue = SegQueue::new();
        assert_eq!((queue.pop(), queue.len(), queue.is_empty()), (None, 0, true));
        at_most("allocations by a new queue", meter.allocations(), 0);
        queue.push(1_u64);
        at_most("bytes after the first item", meter.bytes(), 511);
        drop(queue);
        at_most("bytes after the drop", meter.bytes(), 0);
    });
}

#[test]
fn a_burst_is_stored_tightly_and_given_back() {
    alone(|| {
        warm_up::<Seg>();
        let (queue, meter) = (SegQueue::new(), Meter::start());
        (0..BURST).for_each(|n| queue.push(n));
        at_most("bytes a queued u64", meter.peak() as f64 / BURST as f64, 16.5);
        assert!(queue.drain().eq(0..BURST));
        at_most("bytes kept once drained", meter.bytes(), 64 * KIB);
    });
}

#[test]
fn a_burst_in_batches_is_stored_tightly_and_given_back() {
    alone(|| {
        warm_up::<Seg>();
        for size in [1, 3, 32, 700, 5000] {
            let mut batch = Vec::with_capacity(size);
            let (queue, meter) = (SegQueue::new(), Meter::start());
            let mut items = 0;
            while items < BURST as usize / 4 {
                batch.resize(size, 0_u64);
                items += queue.push_batch(&mut batch);
            }
            at_most(
                &format!("bytes a u64, {size} at a time"),
                meter.peak() as f64 / items as f64,
                16.5,
            );
            while queue.pop_batch(&mut batch, size) > 0 {
                batch.clear();
            }
            at_most("bytes kept once drained", meter.bytes(), 64 * KIB);
        }
    });
}

/// Each producer reserves cells that the others then leave behind, as on a machine of many cores.
#[test]
fn sixty_four_producers_taking_turns_waste_little() {
    alone(|| {
        warm_up::<Seg>();
        let producers = puppets(64);
        // Short turns cost a thread switch for every few items, so they get fewer items.
        for (turn, items) in [(1, 20_000), (5, 50_000), (70, BURST / 4), (1000, BURST / 4)] {
            let (queue, meter) = (SegQueue::new(), Meter::start());
            for producer in producers.iter().cycle().take((items / turn) as usize) {
                producer.run(|| (0..turn).for_each(|n| queue.push(n)));
            }
            let each = meter.peak() as f64 / queue.len() as f64;
            at_most(&format!("bytes a u64, {turn} a turn"), each, 16.5);
            queue.drain().for_each(drop);
            at_most("bytes kept once drained", meter.bytes(), 64 * KIB + 64 * 2 * SEGMENT);
        }
    });
}

#[test]
fn a_producer_that_has_slowed_down_wastes_little() {
    alone(|| {
        warm_up::<Seg>();
        let producers = puppets(64);
        let queue = SegQueue::new();
        // Long turns first, so that every producer has learnt to reserve long runs.
        producers.iter().for_each(|producer| producer.run(|| pass(&queue, 3000)));
        let meter = Meter::start();
        for producer in producers.iter().cycle().take(15_000) {
            producer.run(|| (0..10_u64).for_each(|n| queue.push(n)));
        }
        at_most("bytes a u64", meter.peak() as f64 / queue.len() as f64, 16.5);
    });
}

#[test]
fn idle_threads_pin_two_segments_each_and_ended_threads_none() {
    alone(|| {
        warm_up::<Seg>();
        let idlers = puppets(8);
        let (queue, meter) = (SegQueue::new(), Meter::start());
        (0..BURST / 4).for_each(|n| queue.push(n));
        for idler in &idlers {
            idler.run(|| pass(&queue, 5000));
        }
        queue.drain().for_each(drop);
        at_most("bytes kept with 8 idle threads", meter.bytes(), 64 * KIB + 8 * 2 * SEGMENT);
        drop(idlers);
        pass(&queue, 5000);
        at_most("bytes kept after they end", meter.bytes(), 64 * KIB);
    });
}

#[test]
fn a_burst_between_threads_that_have_ended_is_given_back() {
    alone(|| {
        together(6, |_| warm_up::<Seg>());
        warm_up::<Seg>();
        let (queue, meter) = (SegQueue::new(), Meter::start());
        together(6, |_| (0..BURST / 6).for_each(|n| queue.push(n)));
        at_most("bytes a u64 from 6 racing threads", meter.bytes() as f64 / BURST as f64, 16.5);
        together(6, |_| queue.drain().for_each(drop));
        assert_eq!(queue.pop(), None);
        at_most("bytes kept once drained", meter.bytes(), 64 * KIB);
    });
}

/// Items go from one thread to another, in handfuls of several sizes.
fn steady_traffic<K: Kind>(limit: f64) {
    alone(|| {
        let (consumer, queue) = (puppets(1).remove(0), K::make(1000));
        let hand_over = |size: u64, items: u64| {
            for _ in 0..items / size {
                (0..size).for_each(|n| queue.put(n));
                consumer.run(|| assert!(queue.drain().eq(0..size)));
            }
        };
        let rate = |what, traffic: &dyn Fn()| {
            traffic();
            let meter = Meter::start();
            traffic();
            at_most(what, meter.allocations() as f64 / 100_000.0, limit);
        };
        rate("allocations an item, one thread", &|| pass(&queue, 100_000));
        rate("allocations an item, 100 at a time", &|| hand_over(100, 100_000));
        rate("allocations an item, 1000 at a time", &|| hand_over(1000, 100_000));
    });
}

/// A thread's memory is reused by the next, and a dropped queue's is freed.
fn churn_leaks_nothing<K: Kind>(limit: isize) {
    alone(|| {
        let lasting = K::make(100);
        let churn = || {
            for _ in 0..300 {
                let brief = K::make(100);
                pass(&brief, 10);
                elsewhere(|| [&lasting, &brief].map(|queue| pass(queue, 150)));
                brief.put(1);
            }
        };
        churn();
        let meter = Meter::start();
        (0..3).for_each(|_| churn());
        at_most("growth over 900 threads and queues", meter.bytes(), limit);
    });
}

macro_rules! tests {
    ($module:ident: $($name:ident = $body:expr;)*) => {
        mod $module {
            use super::*;
            $(
                #[test]
                fn $name() {
                    $body
                }
            )*
        }
    };
}

tests! { steady_traffic_hardly_allocates:
    seg = steady_traffic::<Seg>(0.001);
    array = steady_traffic::<Array>(0.0);
    ring = steady_traffic::<Ring>(0.0);
    ms_epoch = steady_traffic::<MsEpoch>(0.001);
    ms_hazard = steady_traffic::<MsHazard>(0.001);
    ms_tagged = steady_traffic::<MsTagged>(0.001);
}

tests! { threads_and_queues_that_come_and_go_leak_nothing:
    seg = churn_leaks_nothing::<Seg>(2 * SEGMENT);
    array = churn_leaks_nothing::<Array>(2 * SEGMENT);
    ring = churn_leaks_nothing::<Ring>(0);
    ms_epoch = churn_leaks_nothing::<MsEpoch>(64 * KIB);
    ms_hazard = churn_leaks_nothing::<MsHazard>(64 * KIB);
    ms_tagged = churn_leaks_nothing::<MsTagged>(64 * KIB);
}

#[test]
fn an_array_queue_on_one_thread_never_allocates_after_new() {
    alone(|| {
        warm_up::<Array>();
        let mut batch = Vec::with_capacity(64);
        for capacity in [1, 2, 100, 128, 1000, 1024, 5000] {
            let (queue, meter) = (ArrayQueue::new(capacity), Meter::start());
            for _lap in 0..8 {
                while queue.push(0_u64).is_ok() {}
                (0..700).for_each(|n| assert!(queue.force_push(n).is_some()));
                for _ in 0..30 {
                    assert_eq!(queue.pop_batch(&mut batch, 50), queue.push_batch(&mut batch));
                }
                assert_eq!(queue.len(), capacity);
                while queue.pop_batch(&mut batch, 50) > 10 {
                    batch.truncate(10);
                    queue.push_batch(&mut batch);
                }
                batch.clear();
            }
            let allocations = meter.allocations();
            at_most(&format!("allocations at capacity {capacity}"), allocations, 0);
        }
    });
}

#[test]
fn an_array_queue_grows_only_with_the_number_of_threads() {
    alone(|| {
        warm_up::<Array>();
        let threads = puppets(16);
        let (queue, meter) = (ArrayQueue::new(1000), Meter::start());
        (0..990).for_each(|n| queue.put(n));
        let rounds = |count: usize| {
            for (turn, thread) in threads.iter().cycle().take(16 * count).enumerate() {
                thread.run(|| pass(&queue, [1, 7, 1500, 70, 300][turn % 5]));
            }
        };
        rounds(20);
        at_most("bytes added for 16 threads", meter.peak(), 16 * 2 * SEGMENT);
        let meter = Meter::start();
        rounds(40);
        at_most("allocations after that", meter.allocations(), 0);
    });
}

#[test]
fn a_ring_never_allocates_once_made() {
    alone(|| {
        let (thread, mut batch) = (puppets(1).remove(0), Vec::with_capacity(64));
        let (mut producer, mut consumer) = spsc::ring(50);
        let meter = Meter::start();
        for n in 0..500_u64 {
            while producer.push(n).is_ok() {}
            thread.run(|| assert_eq!(consumer.pop_batch(&mut batch, 33), 33));
            assert_eq!(producer.push_batch(&mut batch), 33);
            thread.run(|| assert!(consumer.peek().is_some() && consumer.pop().is_some()));
        }
        drop((producer, consumer));
        at_most("allocations", meter.allocations(), 0);
    });
}

/// No address space is this large, so the request fails whatever the system overcommits.
#[test]
#[cfg(target_pointer_width = "64")]
fn a_capacity_that_cannot_be_allocated_is_refused_before_memory_runs_out() {
    alone(|| {
        type Mebibyte = [u8; 1 << 20];
        let (capacity, meter) = (1 << 32, Meter::start());
        let error = ArrayQueue::<Mebibyte>::try_new(capacity).unwrap_err();
        assert_eq!(error, latchless::CapacityError::OutOfMemory);
        assert!(ArrayQueue::<u64>::try_new(1 << 55).is_err());
        at_most("peak bytes", meter.peak(), 1024 * KIB);
        let message = common::ledger::panic_message(|| ArrayQueue::<Mebibyte>::new(capacity));
        assert_eq!(message, error.to_string());
        assert_eq!(common::ledger::panic_message(|| spsc::ring::<Mebibyte>(capacity)), message);
    });
}

#[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
mod a_stopped_thread_holds_back_little {
    use std::sync::Arc;
    use std::sync::atomic::AtomicIsize;
    use std::sync::atomic::Ordering::Relaxed;

    use super::harness::{Case, isolated};
    use super::*;

    /// The most that the heap grows under traffic, wherever in a push or a pop a thread is stopped.
    /// The traffic is enough to pass the limit if nothing is reused.
    fn growth<K: Kind>() -> isize {
        let (access, sharing) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANON);
        // SAFETY: the mapping is checked, zeroed and never unmapped. Forked copies share it.
        let worst = unsafe {
            let page = libc::mmap(std::ptr::null_mut(), size_of::<isize>(), access, sharing, -1, 0);
            assert_ne!(page, libc::MAP_FAILED);
            AtomicIsize::from_ptr(page.cast())
        };
        Case {
            setup: || {
                let queue = Arc::new(K::make(8));
                pass(&*queue, 100);
                (queue.clone(), queue)
            },
            victim: |queue: &mut Arc<K::Of<u64>>| pass(&**queue, 1),
            others: |queue: &mut Arc<K::Of<u64>>| {
                let meter = Meter::start();
                pass(&**queue, 150_000);
                worst.fetch_max(meter.peak(), Relaxed);
            },
            check: |queue: Arc<K::Of<u64>>, _, (), ()| assert!(queue.is_empty()),
        }
        .assert_lock_free_every(if cfg!(debug_assertions) { 307 } else { 2 }, "push, then pop");
        worst.load(Relaxed)
    }

    fn check<K: Kind>() {
        isolated(|| at_most("bytes of growth", growth::<K>(), 1024 * KIB));
    }

    tests! { on:
        seg = check::<Seg>();
        array = check::<Array>();
        ms_hazard = check::<MsHazard>();
        ms_tagged = check::<MsTagged>();
    }

    /// That is the documented price of `Epoch`, and shows that this test can fail.
    #[test]
    fn except_under_epochs() {
        isolated(|| {
            let bytes = growth::<MsEpoch>();
            eprintln!("bytes of growth: {bytes}");
            assert!(bytes > 1024 * KIB);
        });
    }
}
