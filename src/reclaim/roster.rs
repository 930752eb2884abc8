//! Per-thread records that outlive their threads.
//!
//! A *seat* holds one record. A thread takes a vacant seat on its first call and leaves it when it
//! ends, so there are only as many seats as there have been threads at once. A call made after
//! that, from a later thread-local destructor, borrows a seat for its duration.
//!
//! INV(immortal): seats are never freed or unlinked, so any thread may walk the roster.
//! INV(occupant): a seat has at most one occupant, and each happens after the one before.
//!
//! Lock-free: a CAS fails only because another thread took a seat or added one.

use std::cell::Cell;
use std::{iter, ptr};

use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{Alive, AtomicBool, AtomicPtr, AtomicUsize, const_fn};

/// What a seat holds. It passes from one occupant to the next.
///
/// Only the occupant may touch the parts of a record that are not `Sync`.
pub(crate) trait Record: Sized + 'static {
    fn new() -> Self;

    /// Runs as an occupant leaves, to let go of whatever a vacant seat should not keep.
    fn vacate(&self) {}
}

/// The statics behind a roster, which cannot be generic. [`roster!`] implements it.
pub(crate) trait Rostered: Record {
    fn roster() -> &'static Roster<Self>;

    /// Runs `f` on a thread-local that has no destructor, and so is one load away.
    fn with_shortcut<R>(f: impl FnOnce(&Shortcut<Self>) -> R) -> Option<R>;

    /// Runs `f` on the thread-local that gives the seat back, unless it has been destroyed.
    fn with_tenancy<R>(f: impl FnOnce(&Tenancy<Self>) -> R) -> Option<R>;
}

/// Gives a [`Record`] type its roster.
macro_rules! roster {
    ($record:ty) => {
        const _: () = {
            use $crate::reclaim::roster::{Roster, Rostered, Shortcut, Tenancy};

            $crate::sync::local!(
                static SHORTCUT: Shortcut<$record> = Shortcut::new(None);
            );
            $crate::sync::local!(
                static TENANCY: Tenancy<$record> = Tenancy::new();
            );

            impl Rostered for $record {
                #[inline]
                fn roster() -> &'static Roster<Self> {
                    $crate::sync::global!(Roster<$record> = Roster::new())
                }

                #[inline(always)]
                fn with_shortcut<R>(f: impl FnOnce(&Shortcut<Self>) -> R) -> Option<R> {
                    SHORTCUT.try_with(f).ok()
                }

                fn with_tenancy<R>(f: impl FnOnce(&Tenancy<Self>) -> R) -> Option<R> {
                    TENANCY.try_with(f).ok()
                }
            }
        };
    };
}
pub(crate) use roster;

pub(crate) type Shortcut<T> = Cell<Option<&'static Seat<T>>>;

/// Holds a thread's seat until the thread ends.
pub(crate) struct Tenancy<T: Rostered>(Cell<Option<Occupied<T>>>);

impl<T: Rostered> Tenancy<T> {
    pub(crate) const fn new() -> Self {
        Self(Cell::new(None))
    }
}

impl<T: Rostered> Drop for Tenancy<T> {
    fn drop(&mut self) {
        T::with_shortcut(|shortcut| shortcut.set(None));
    }
}

/// Aligned so that two threads' records never share a cache line.
#[repr(align(128))]
pub(crate) struct Seat<T: 'static> {
    record: T,
    occupied: AtomicBool,
    /// Written by each occupant, so that loom checks INV(occupant).
    handed_over: Alive,
    next: *const Self,
    roster: &'static Roster<T>,
}

impl<T: Rostered> Seat<T> {
    /// The calling thread's seat, if it has one.
    #[inline(always)]
    pub(crate) fn current() -> Option<&'static Self> {
        T::with_shortcut(Cell::get).flatten()
    }

    /// Runs `f` with the caller in a seat: its own, or a borrowed one if the thread is ending.
    #[inline]
    pub(crate) fn with<R>(f: impl FnOnce(&'static Self) -> R) -> R {
        let (seat, _borrowed) = Self::current().map_or_else(Self::settle, |seat| (seat, None));
        f(seat)
    }

    /// Seats the caller for the rest of its life, or else until it drops the second result.
    #[cold]
    fn settle() -> (&'static Self, Option<Occupied<T>>) {
        let occupied = T::roster().occupy();
        let seat = occupied.0;
        let mut occupied = Some(occupied);
        // Making a seat allocates, and an allocator that uses this crate may have seated us.
        if Self::current().is_none()
            && T::with_tenancy(|tenancy| occupied = tenancy.0.replace(occupied.take())).is_some()
        {
            T::with_shortcut(|shortcut| shortcut.set(Some(seat)));
        }
        (seat, occupied)
    }

    /// Takes this seat, if it is vacant.
    pub(crate) fn try_occupy(&'static self) -> Option<Occupied<T>> {
        // ORDER(seat): Acquire, from the Release in `Occupied::drop`; carries the record.
        if self.occupied.load(Relaxed) || self.occupied.swap(true, Acquire) {
            return None;
        }
        self.handed_over.set(true);
        Some(Occupied(self))
    }

    #[inline(always)]
    pub(crate) fn record(&self) -> &T {
        &self.record
    }
}

/// Makes its holder a seat's occupant.
pub(crate) struct Occupied<T: Record>(&'static Seat<T>);

impl<T: Record> Drop for Occupied<T> {
    fn drop(&mut self) {
        let seat = self.0;
        seat.record.vacate();
        seat.handed_over.set(true);
        // ORDER(seat): Release, to the Acquire in `try_occupy`.
        seat.occupied.store(false, Release);
        // ORDER(departure): Release, to the fence in `Scan::begin`; carries the vacating.
        seat.roster.departures.fetch_add(1, Release);
    }
}

/// Every seat for one type of record.
pub(crate) struct Roster<T: 'static> {
    newest: AtomicPtr<Seat<T>>,
    departures: AtomicUsize,
}

impl<T: Rostered> Roster<T> {
    const_fn! {
        pub(crate) fn new() -> Self {
            Self { newest: AtomicPtr::new(ptr::null_mut()), departures: AtomicUsize::new(0) }
        }
    }

    /// All seats, vacant or not.
    pub(crate) fn seats(&self) -> impl Iterator<Item = &'static Seat<T>> {
        // ORDER(enrol): Acquire, from the Release in `occupy`; carries every earlier seat.
        // SAFETY: INV(immortal).
        let newest = unsafe { self.newest.load(Acquire).as_ref() };
        // SAFETY: INV(immortal).
        iter::successors(newest, |seat| unsafe { seat.next.as_ref() })
    }

    /// A wrapping count of the times that a seat has been left. A `Scan` begun after reading it
    /// sees those seats vacated.
    #[inline]
    pub(crate) fn departures(&self) -> usize {
        self.departures.load(Relaxed)
    }

    fn occupy(&'static self) -> Occupied<T> {
        if let Some(occupied) = self.seats().find_map(Seat::try_occupy) {
            return occupied;
        }
        let seat = Box::into_raw(Box::new(Seat {
            record: T::new(),
            occupied: AtomicBool::new(true),
            handed_over: Alive::new(),
            next: ptr::null(),
            roster: self,
        }));
        let mut newest = self.newest.load(Relaxed);
        loop {
            // SAFETY: nobody else has the seat until the CAS succeeds.
            unsafe { (*seat).next = newest };
            // ORDER(enrol): Release, to the Acquire in `seats`; carries the seat.
            match self.newest.compare_exchange_weak(newest, seat, Release, Relaxed) {
                // SAFETY: INV(immortal).
                Ok(_) => return Occupied(unsafe { &*seat }),
                Err(newer) => newest = newer,
            }
        }
    }
}
