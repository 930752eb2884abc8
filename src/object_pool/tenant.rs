//! Names for threads: a small number that is reused, and a name that is not.
//!
//! The number is that of the thread's seat, and picks its cache in every pool. The name says
//! whether a cache's owner is the caller, another thread, or a thread that has ended.
//!
//! INV(unique): a name belongs to one stay in one seat. It would take 2^40 stays to repeat.

use std::cell::Cell;

use crate::reclaim::roster::{Record, Rostered, Seat, roster};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU64, global, local};

/// A name's low 24 bits are the seat's number, which is room for more threads than an operating
/// system gives a process. The rest count the seat's stays.
pub(super) const SEAT_BITS: u32 = 24;
const STAY: u64 = 1 << SEAT_BITS;

/// The name of a thread that has not asked for one. No cache has this owner.
const UNNAMED: u64 = 0;

/// The owner of a cache that holds nothing and belongs to nobody. No thread has this name.
pub(super) const NOBODY: u64 = 1;

/// A seat's record: the name of its occupant, or of the next one.
pub(super) struct Tenant(AtomicU64);

roster!(Tenant);

local!(
    // A copy of the name in the thread's seat, which saves the fast path a load and a branch.
    static NAME: Cell<u64> = Cell::new(UNNAMED);
);

impl Record for Tenant {
    fn new() -> Self {
        let number = global!(AtomicU64 = AtomicU64::new(0)).fetch_add(1, Relaxed);
        assert!(number < STAY, "too many threads use object pools at once");
        Self(AtomicU64::new(STAY | number))
    }

    fn vacate(&self) {
        let _ = NAME.try_with(|name| name.set(UNNAMED));
        let name = self.name();
        let next = name.checked_add(STAY).unwrap_or(STAY | (name % STAY));
        // ORDER(ended): Release, to the Acquire in `has_left`; carries the thread's caches.
        self.0.store(next, Release);
    }
}

impl Tenant {
    /// Runs `f` with the caller's record, which is a borrowed one if the thread is ending.
    #[inline]
    pub(super) fn with<R>(f: impl FnOnce(&'static Self) -> R) -> R {
        Seat::with(|seat: &'static Seat<Self>| {
            let tenant = seat.record();
            let _ = NAME.try_with(|name| name.set(tenant.name()));
            f(tenant)
        })
    }

    /// For the occupant: its name.
    #[inline]
    pub(super) fn name(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// Whether the occupant called `name` has gone. The caller has seen that it came.
    pub(super) fn has_left(&self, name: u64) -> bool {
        // ORDER(ended): Acquire, from the Release in `vacate`.
        self.0.load(Acquire) != name
    }
}

/// The caller's name, or else one that owns nothing.
#[inline(always)]
pub(super) fn my_name() -> u64 {
    NAME.try_with(Cell::get).unwrap_or(UNNAMED)
}

/// The number of the caller's seat, which it takes if it has none.
#[inline(always)]
pub(super) fn my_seat() -> usize {
    seat_of(match my_name() {
        UNNAMED => Tenant::with(Tenant::name),
        name => name,
    })
}

#[inline(always)]
pub(super) fn seat_of(name: u64) -> usize {
    (name % STAY) as usize
}

/// Changes whenever a thread that has used a pool ends.
pub(super) fn departures() -> usize {
    Tenant::roster().departures()
}
