//! The history of every schedule must be one that a `VecDeque` allows.
//!
//! The clock is an acquire-release counter, so a call that ends before another starts happens
//! before it. Calls that overlap may still see stale values. That ordering could hide a data race,
//! which is for each structure's own models to find.

#[allow(dead_code)]
#[path = "../../tests/common"]
mod common {
    pub mod caller;
    pub mod history;
    pub mod queues;
}
#[path = "../../tests/linearizable/channel_hands.rs"]
mod channel_hands;
#[path = "../../tests/linearizable/hands.rs"]
mod hands;

use std::sync::Arc;
use std::sync::atomic::Ordering::AcqRel;

use channel_hands::ChannelCall::{self, *};
use common::caller::Call::{self, *};
use common::history::{Step, is_linearizable};
use common::queues::{Array, Kind, MsEpoch, MsHazard, MsTagged, Ring, Seg};
use hands::{Hand, record};
use latchless_loom_tests::{Explored, explore_long};
use loom::sync::atomic::AtomicU64;

/// The first hand makes the calls in `before`, and then each hand runs one of the `racing` scripts.
/// The outcome of a schedule is whether its history is linearizable, and whether calls overlapped.
fn race<C: Copy + Send + Sync>(
    capacity: usize,
    hands: impl Fn() -> Vec<Hand<C>> + Send + Sync + 'static,
    before: &'static [C],
    racing: [&'static [C]; 2],
) -> Explored<(bool, bool)> {
    explore_long(move || {
        let Ok([mut ours, mut theirs]) = <[_; 2]>::try_from(hands()) else { panic!("two hands") };
        let clock = Arc::new(AtomicU64::new(1));
        let tick = move || clock.fetch_add(1, AcqRel);
        let prelude = record(&mut ours, before, &tick);
        let their_tick = tick.clone();
        // The hand comes back, so that its drop closes no channel during the race.
        let other =
            loom::thread::spawn(move || (record(&mut theirs, racing[1], their_tick), theirs));
        let own = record(&mut ours, racing[0], tick);
        let (other, _theirs) = other.join().unwrap();
        loom::skip_branch();

        let history = [prelude, own, other];
        let overlaps = |step: &Step| step.end > step.start + 1;
        let passed = is_linearizable(capacity, &history);
        if !passed {
            println!("{history:?}");
        }
        (passed, history.iter().flatten().any(overlaps))
    })
}

const ALWAYS: [(bool, bool); 2] = [(true, false), (true, true)];

#[track_caller]
fn queue<K: Kind>(capacity: usize, before: &'static [Call], racing: [&'static [Call]; 2]) {
    let hands = move || hands::queue::<K, u64>(capacity, 2);
    race(K::limit(capacity), hands, before, racing).saw_exactly(ALWAYS);
}

#[test]
fn seg_queue() {
    queue::<Seg>(0, &[Push], [&[Push, Pop], &[Pop, Push, Len]]);
}

#[test]
fn array_queue() {
    queue::<Array>(1, &[Push], [&[ForcePush, IsFull], &[Pop, Push]]);
}

#[test]
fn ms_queue_under_epochs() {
    queue::<MsEpoch>(0, &[Push, Pop], [&[Push], &[Push, Pop]]);
}

#[test]
fn ms_queue_under_hazards() {
    queue::<MsHazard>(0, &[Push, Pop], [&[Push], &[Push, Pop]]);
}

#[test]
fn ms_queue_under_tags() {
    queue::<MsTagged>(0, &[Push, Pop], [&[Push], &[Push, Pop]]);
}

#[test]
fn ring() {
    queue::<Ring>(2, &[Push], [&[PushBatch, IsFull, Push], &[Pop, Len, PopBatch, IsEmpty]]);
}

#[test]
fn deque() {
    for lifo in [true, false] {
        let hands = move || hands::deque::<u64>(lifo, 2);
        race(usize::MAX, hands, &[Push, Push], [&[Pop, Push, Pop], &[PopBatch, Len, Pop]])
            .saw_exactly(ALWAYS);
    }
}

#[test]
fn injector() {
    race(usize::MAX, || hands::injector::<u64>(2), &[Push], [&[Push, Pop], &[PopBatch, IsEmpty]])
        .saw_exactly(ALWAYS);
}

#[track_caller]
fn channel(
    capacity: Option<usize>,
    before: &'static [ChannelCall],
    racing: [&'static [ChannelCall]; 2],
) {
    let hands = move || channel_hands::channel::<u64>(capacity, 2);
    race(channel_hands::places(capacity), hands, before, racing).saw_exactly(ALWAYS);
}

#[test]
fn unbounded_channel() {
    channel(None, &[TrySend, TryRecv], [&[SendAsync, IsShut], &[Shut, TryRecv, Count]]);
}

#[test]
fn bounded_channel() {
    channel(Some(1), &[TrySend], [&[ForceSend, TrySend], &[TryRecv, Shut]]);
}

#[test]
fn rendezvous() {
    channel(Some(0), &[], [&[SendTimeout, Shut], &[RecvAsync, RecvTimeout]]);
}

#[test]
fn a_queue_with_a_false_none_is_rejected() {
    let hands = || hands::false_none(2, loom::thread::yield_now);
    race(usize::MAX, hands, &[], [&[Push], &[Push, Pop]]).saw_exactly([
        (true, false),
        (true, true),
        (false, true),
    ]);
}
