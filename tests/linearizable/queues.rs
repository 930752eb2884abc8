//! The queues, the injector and the deque. Large items put a segment's end beside every call.

use std::thread::sleep;
use std::time::Duration;

use crate::common::caller::Call::{self, *};
use crate::common::caller::{Item, Large};
use crate::common::queues::{Array, Kind, MsEpoch, MsHazard, MsTagged, Ring, Seg};
use crate::hands::{self, Hand};
use crate::{THREADS, Trial};

/// About as many items go out as in, so the queue is often empty and often full.
const EVERY_CALL: &[Call] =
    &[Push, Push, ForcePush, PushBatch, Pop, Pop, Pop, Pop, PopBatch, Len, IsEmpty, IsFull];

#[track_caller]
fn check(capacity: usize, menus: &[&[Call]], hands: &dyn Fn() -> Vec<Hand<Call>>) {
    Trial { capacity, hands, menus, interruption: &[] }.assert_linearizable();
}

#[track_caller]
fn check_queue<K: Kind, T: Item + 'static>(capacity: usize) {
    check(K::limit(capacity), &[EVERY_CALL], &|| hands::queue::<K, T>(capacity, THREADS));
}

#[test]
fn seg_queue() {
    check_queue::<Seg, u64>(0);
    check_queue::<Seg, Large>(0);
}

#[test]
fn array_queue() {
    for capacity in [1, 4] {
        check_queue::<Array, u64>(capacity);
        check_queue::<Array, Large>(capacity);
    }
}

#[test]
fn ms_queue_under_each_scheme() {
    check_queue::<MsEpoch, u64>(0);
    check_queue::<MsHazard, u64>(0);
    check_queue::<MsTagged, u64>(0);
}

#[test]
fn ring() {
    let menus: [&[_]; 2] = [&[Push, Push, PushBatch, IsFull], &[Pop, Pop, PopBatch, Len, IsEmpty]];
    for capacity in [1, 5] {
        check(capacity, &menus, &|| hands::queue::<Ring, u64>(capacity, 2));
    }
}

#[test]
fn injector() {
    let menu = &[Push, Push, Push, Pop, Pop, PopBatch, Len, IsEmpty];
    check(usize::MAX, &[menu], &|| hands::injector::<u64>(THREADS));
    check(usize::MAX, &[menu], &|| hands::injector::<Large>(THREADS));
}

#[test]
fn deque() {
    let menus: [&[_]; 2] =
        [&[Push, Push, Push, Push, Pop, Pop, Len, IsEmpty], &[Pop, PopBatch, Len, Len, IsEmpty]];
    for lifo in [true, false] {
        check(usize::MAX, &menus, &|| hands::deque::<u64>(lifo, 3));
        check(usize::MAX, &menus, &|| hands::deque::<Large>(lifo, 3));
    }
}

#[test]
fn a_queue_with_a_false_none_is_rejected() {
    let hands = &|| hands::false_none(THREADS, || sleep(Duration::from_micros(100)));
    let trial = Trial { capacity: usize::MAX, hands, menus: &[&[Push, Pop]], interruption: &[] };
    assert!(trial.find_fault(200).is_some());
}
