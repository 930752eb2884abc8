//! The rivals of the queue families, compiled apart from `latchless`.
//!
//! Each function is `#[inline(never)]`, or its subjects could be compiled again in every caller.

mod adapters;
pub mod calls;

use adapters::*;
use harness::delay::{self, Pace};
use harness::workloads::mutex::{CappedMutexQueue, MutexQueue};
use harness::workloads::spec::Spec;
use harness::{Subject, batch, burst, queue_subject};

/// The rivals of `SegQueue`, crossbeam's and the mutex queue first.
#[inline(never)]
pub fn unbounded() -> Vec<Subject<Spec>> {
    vec![
        queue_subject!("crossbeam", CrossbeamSeg),
        queue_subject!("std mutex", MutexQueue),
        queue_subject!("rapidfire", Rapidfire),
        queue_subject!("ubq", Ubq),
        queue_subject!("concurrent-queue", Concurrent),
        queue_subject!("kovan-queue", Kovan),
        queue_subject!("parking_lot", ParkingLot),
    ]
}

/// The rivals of `ArrayQueue`.
#[inline(never)]
pub fn bounded() -> Vec<Subject<Spec>> {
    vec![queue_subject!("crossbeam", CrossbeamArray), queue_subject!("std mutex", CappedMutexQueue)]
}

/// crossbeam's queues an item at a time, and ubq's own batch calls.
#[inline(never)]
pub fn batches() -> Vec<Subject<Spec>> {
    vec![
        queue_subject!("crossbeam Seg", CrossbeamSeg, batch::singly).only(|s| s.capacity.is_none()),
        queue_subject!("crossbeam Array", CrossbeamArray, batch::singly)
            .only(|s| s.capacity.is_some()),
        queue_subject!("ubq", Ubq, batch::in_batches).only(|s| s.capacity.is_none()),
    ]
}

/// crossbeam's queues under a paced load.
#[inline(never)]
pub fn delays() -> Subject<Pace> {
    Subject::new("crossbeam", |pace: &Pace, items| match pace.capacity {
        None => delay::run::<CrossbeamSeg<u64>>(pace, items),
        Some(_) => delay::run::<CrossbeamArray<u64>>(pace, items),
    })
}

/// The queues whose memory is compared.
#[inline(never)]
pub fn bursts() -> Vec<Subject<burst::Heap>> {
    vec![
        Subject::new("crossbeam", burst::run::<CrossbeamSeg<u64>>),
        Subject::new("std mutex", burst::run::<MutexQueue<u64>>),
    ]
}

/// The rival of `spsc::ring`.
#[inline(never)]
pub fn ring() -> Subject<Spec> {
    queue_subject!("rtrb", Rtrb)
}

/// The rival of `MsQueue`.
#[inline(never)]
pub fn linked() -> Subject<Spec> {
    queue_subject!("sdd", Sdd)
}

/// crossbeam's queues in the calls and conditions that have no target.
#[inline(never)]
pub fn other_calls() -> Subject<calls::Call> {
    crate::calls_subject!("crossbeam", crossbeam_queue, CrossbeamSeg, CrossbeamArray)
}
