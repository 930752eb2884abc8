//! Every call of every queue, from each kind of starting state.

use std::collections::{HashSet, VecDeque};
use std::sync::Mutex;

use crate::common::caller::Call::{self, *};
use crate::common::queues::{Array, Kind, MsEpoch, MsHazard, MsTagged, Queue, Ring, Seg};
use crate::harness::{Fault, isolated};
use crate::script::Role::{self, *};
use crate::script::{Item, Large, Mode, Start, freeze};

const ROLES: [Role; 4] = [Owner, Guest, Stale, Newcomer];

fn start(role: Role, capacity: usize, passed: usize, held: usize) -> Start {
    Start { role, capacity, passed, held, one_thread_an_end: false }
}

/// With two items to a segment: new, on each side of a boundary, and with segments to recycle.
fn at_every_boundary<K: Kind>(calls: &[Call]) {
    let levels: &[_] =
        if K::BOUNDED { &[(3, 0), (3, 2), (3, 3), (1, 1)] } else { &[(3, 0), (3, 1), (3, 4)] };
    isolated(|| {
        for &call in calls {
            for (role, passed) in [
                (Owner, 0),
                (Owner, 1),
                (Owner, 8),
                (Guest, 6),
                (Guest, 7),
                (Stale, 7),
                (Newcomer, 2),
            ] {
                for &(capacity, held) in levels {
                    freeze::<K, Large>(start(role, capacity, passed, held), call, Mode::Assert);
                }
            }
        }
    });
}

/// Tries the call after each number of items up to `items`. Wherever it takes a path not seen
/// before (a new run, a new segment, a round of freeing), stops in it, and in the call before.
fn on_every_path<K: Kind, T: Item>(call: Call, first: Start, items: usize) {
    // Finding a path costs as much as a few stops, of which a debug build makes few.
    let items = if cfg!(debug_assertions) { items.min(8) } else { items };
    let (mut seen, mut stopped_in) = (HashSet::new(), HashSet::new());
    for passed in 0..=items {
        if seen.insert(freeze::<K, T>(Start { passed, ..first }, call, Mode::FindPath).path) {
            for passed in passed.saturating_sub(1)..=passed {
                if stopped_in.insert(passed) {
                    freeze::<K, T>(Start { passed, ..first }, call, Mode::Assert);
                }
            }
        }
    }
}

/// Small items, whose segments are long enough for runs of cells and stale hints.
fn with_small_items<K: Kind>(calls: &[(Call, usize)], items: usize) {
    isolated(|| {
        for &(call, held) in calls {
            on_every_path::<K, u64>(call, start(Owner, 4, 0, held), items);
            for role in &ROLES[1..] {
                freeze::<K, u64>(start(*role, 4, 20, held), call, Mode::Assert);
            }
        }
    });
}

macro_rules! tests {
    ($($name:ident: $body:expr;)*) => {$(
        #[test]
        fn $name() {
            $body
        }
    )*};
}

mod seg_queue {
    use super::*;

    tests! {
        push: at_every_boundary::<Seg>(&[Push]);
        pop: at_every_boundary::<Seg>(&[Pop]);
        push_batch: at_every_boundary::<Seg>(&[PushBatch]);
        pop_batch: at_every_boundary::<Seg>(&[PopBatch]);
        len_and_is_empty: at_every_boundary::<Seg>(&[Len, IsEmpty]);
        small_items: with_small_items::<Seg>(&[(Push, 0), (Pop, 0), (Pop, 1), (Len, 2)], 140);
        small_batches: with_small_items::<Seg>(&[(PushBatch, 1), (PopBatch, 4)], 40);
    }
}

mod array_queue {
    use super::*;

    tests! {
        push: at_every_boundary::<Array>(&[Push]);
        pop: at_every_boundary::<Array>(&[Pop]);
        force_push: at_every_boundary::<Array>(&[ForcePush]);
        push_batch: at_every_boundary::<Array>(&[PushBatch]);
        pop_batch: at_every_boundary::<Array>(&[PopBatch]);
        len_is_empty_and_is_full: at_every_boundary::<Array>(&[Len, IsEmpty, IsFull]);
        small_items: with_small_items::<Array>(&[(Push, 3), (Push, 4), (Pop, 1), (ForcePush, 4)], 300);
        small_batches: with_small_items::<Array>(&[(PushBatch, 2), (PopBatch, 4)], 140);
    }
}

mod ms_queue {
    use super::*;

    const CALLS: &[(Call, usize)] =
        &[(Push, 0), (Push, 1), (Pop, 0), (Pop, 1), (Pop, 2), (IsEmpty, 1)];

    tests! {
        epoch: with_small_items::<MsEpoch>(CALLS, 140);
        hazard: with_small_items::<MsHazard>(CALLS, 140);
        tagged: with_small_items::<MsTagged>(CALLS, 140);
    }
}

#[test]
fn ring() {
    isolated(|| {
        for call in [Push, Pop, PushBatch, PopBatch, Len, IsEmpty, IsFull] {
            for (capacity, held) in [(1, 0), (1, 1), (4, 0), (4, 2), (4, 4)] {
                let first = Start { one_thread_an_end: true, ..start(Owner, capacity, 0, held) };
                on_every_path::<Ring, u64>(call, first, 9);
            }
        }
    });
}

/// A `Mutex<VecDeque>`. If `GIVES_UP`, it never waits for the lock, and `pop` says `None` instead.
struct Locked<const GIVES_UP: bool>;

/// The second list takes what is pushed while the first is locked.
struct LockedQueue<T, const GIVES_UP: bool>(Mutex<VecDeque<T>>, Mutex<Vec<T>>);

impl<const GIVES_UP: bool> Kind for Locked<GIVES_UP> {
    const BOUNDED: bool = false;
    type Of<T: Send> = LockedQueue<T, GIVES_UP>;

    fn make<T: Send>(_: usize) -> Self::Of<T> {
        LockedQueue(Mutex::default(), Mutex::default())
    }
}

impl<T, const GIVES_UP: bool> LockedQueue<T, GIVES_UP> {
    fn with<R>(&self, work: impl FnOnce(&mut VecDeque<T>) -> R) -> Option<R> {
        let items = if GIVES_UP { self.0.try_lock().ok() } else { self.0.lock().ok() };
        items.map(|mut items| work(&mut items))
    }
}

impl<T: Send, const GIVES_UP: bool> Queue<T> for LockedQueue<T, GIVES_UP> {
    fn push(&self, item: T) -> Result<(), T> {
        let mut item = Some(item);
        self.with(|items| items.extend(self.1.lock().unwrap().drain(..).chain(item.take())));
        item.into_iter().for_each(|item| self.1.lock().unwrap().push(item));
        Ok(())
    }

    fn pop(&self) -> Option<T> {
        self.with(|items| {
            items.extend(self.1.lock().unwrap().drain(..));
            items.pop_front()
        })?
    }

    fn is_empty(&self) -> bool {
        self.with(|items| items.is_empty()).unwrap_or(true)
    }

    fn into_items(self) -> impl Iterator<Item = T> {
        self.0.into_inner().unwrap().into_iter().chain(self.1.into_inner().unwrap())
    }
}

#[test]
fn a_mutex_queue_is_flagged() {
    isolated(|| {
        let found = freeze::<Locked<false>, u64>(start(Owner, 4, 0, 1), Push, Mode::FindFault);
        assert_eq!(found.fault, Some(Fault::Blocked));
    });
}

/// It blocks nobody and loses nothing here, so its false answer is all that can give it away.
#[test]
fn a_queue_with_a_false_none_is_flagged() {
    isolated(|| {
        let found = freeze::<Locked<true>, u64>(start(Owner, 4, 0, 1), IsEmpty, Mode::FindFault);
        assert_eq!(found.fault, Some(Fault::Panicked));
    });
}
