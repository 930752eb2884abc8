//! Hazard pointers that stay set between calls.
//!
//! A *line* is one thread's hazard pointer into one structure, with whatever that thread wants to
//! remember about the node. While the thread keeps working on the same node, a call pays a pointer
//! compare where a fresh hazard pointer would cost a fence.
//!
//! The first thread to work on a structure gets its *home line*, which is inside the structure. So
//! a thread may own any number of structures and never miss. Every other thread uses one line of
//! its own small table, picked by the structure's id, and evicts whatever was there. So pinned
//! memory is a sum over structures and threads, not a product.
//!
//! INV(private): only the occupant of a line's seat touches it, except to load its hazard.
//! INV(keyed): ids are never reused, and a table line is used only for the id it is keyed to. So a
//!   structure that is dropped may free its nodes at once, whatever lines still name them.
//! INV(pinned): a node that `protect` returned is not reused until the line lets go of it.
//!
//! A line is lost by any other use of its table, so a caller must look it up again after running
//! outside code: a drop, an iterator, the allocator.
//!
//! Lock-free: `protect` retries only because another thread changed the source.

use std::cell::Cell;
use std::ptr;

use super::roster::{Record, Rostered, Seat};
use crate::sync::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::{Alive, AtomicPtr, AtomicU64, const_fn, fence, global, reached, tuned};

/// Lines in a thread's table. More lines miss less; fewer pin less memory when the thread idles.
const TABLE_LINES: usize = tuned(32, 1);

/// The id of a structure that no table line has been keyed to.
const NO_ID: u64 = 0;

/// What a line remembers beside its hazard. Each such type has tables of its own:
/// `roster!(Table<TheType>)`.
pub(crate) trait Memo: 'static {
    const BLANK: Self;

    /// Goes back to `BLANK`, when the line changes structure or owner.
    fn forget(&self);
}

pub(crate) struct Line<M> {
    /// The occupant's copy of `hazard`.
    held: Cell<*mut ()>,
    pub(crate) memo: M,
    hazard: AtomicPtr<()>,
}

impl<M: Memo> Line<M> {
    const_fn! {
        fn new() -> Self {
            Self {
                held: Cell::new(ptr::null_mut()),
                memo: M::BLANK,
                hazard: AtomicPtr::new(ptr::null_mut()),
            }
        }
    }

    /// The node that this line protects, or null.
    #[inline(always)]
    pub(crate) fn held<N>(&self) -> *mut N {
        self.held.get().cast()
    }

    /// Lets go of the held node, and protects the one that `source` points to.
    pub(crate) fn protect<N>(&self, source: &AtomicPtr<N>) -> *mut N {
        let mut node = source.load(Relaxed);
        loop {
            self.publish(node.cast());
            // ORDER(hazard): SeqCst, with the fence in `Scan::begin`. Either that scan sees the
            // hazard, or the load below sees that the node has been unlinked.
            // ORDER(none): it also gives finding null a place in that order.
            fence(SeqCst);
            // ORDER(node): Acquire, from the Release that put the node in `source`.
            let again = source.load(Acquire);
            if again == node {
                // The address may have been reused in between; `again` has the right provenance.
                self.held.set(again.cast());
                return again;
            }
            node = again;
        }
    }

    /// Lets go of the held node.
    pub(crate) fn release(&self) {
        if !self.held.get().is_null() {
            self.publish(ptr::null_mut());
        }
    }

    fn publish(&self, node: *mut ()) {
        self.held.set(node);
        // ORDER(let go): Release, to the Acquire in `holds`; carries every use of the old node.
        self.hazard.store(node, Release);
    }

    fn reset(&self) {
        self.release();
        self.memo.forget();
    }
}

/// One thread's lines, each with the id that it is keyed to.
pub(crate) struct Table<M>([(Cell<u64>, Line<M>); TABLE_LINES]);

impl<M> Table<M> {
    /// The key of an unused line. It is not `NO_ID`, so that no structure matches it.
    const UNKEYED: u64 = u64::MAX;

    #[inline(always)]
    fn slot(&self, id: u64) -> &(Cell<u64>, Line<M>) {
        &self.0[id as usize % self.0.len()]
    }
}

impl<M: Memo> Record for Table<M> {
    fn new() -> Self {
        Self(std::array::from_fn(|_| (Cell::new(Self::UNKEYED), Line::new())))
    }

    fn vacate(&self) {
        self.0.iter().for_each(|(_, line)| line.reset());
    }
}

/// A structure's side of the bargain: its id and its home line.
///
/// Every thread reads the first cache line, and only the home line's owner writes the second.
#[repr(C, align(64))]
pub(crate) struct Lines<M: 'static> {
    /// Assigned when the first table line is keyed to this structure.
    id: AtomicU64,
    /// The seat that the home line belongs to, or null.
    owner: AtomicPtr<Seat<Table<M>>>,
    home: Home<M>,
}

#[repr(align(64))]
struct Home<M> {
    line: Line<M>,
    /// Stands for the line's cells, which loom cannot see.
    handed_over: Alive,
}

// SAFETY: INV(private) keeps the cells to one thread at a time, and they point to no thread's own data.
unsafe impl<M> Send for Lines<M> {}
// SAFETY: as above.
unsafe impl<M> Sync for Lines<M> {}

impl<M: Memo> Lines<M>
where
    Table<M>: Rostered,
{
    const_fn! {
        pub(crate) fn new() -> Self {
            Self {
                id: AtomicU64::new(NO_ID),
                owner: AtomicPtr::new(ptr::null_mut()),
                home: Home { line: Line::new(), handed_over: Alive::new() },
            }
        }
    }

    /// The calling thread's line, if it already has one.
    #[inline(always)]
    pub(crate) fn cached(&self) -> Option<&Line<M>> {
        self.find(Seat::current()?)
    }

    /// Whether the calling thread has the home line.
    #[inline]
    pub(crate) fn is_home(&self) -> bool {
        Seat::current().is_some_and(|seat| ptr::eq(self.owner.load(Relaxed), seat))
    }

    #[inline(always)]
    fn find(&self, seat: &'static Seat<Table<M>>) -> Option<&Line<M>> {
        // Only an occupant of `seat` sets `owner` to it or from it, so this load is not stale.
        if ptr::eq(self.owner.load(Relaxed), seat) {
            return Some(&self.home.line);
        }
        let id = self.id.load(Relaxed);
        let (key, line) = seat.record().slot(id);
        (key.get() == id).then_some(line)
    }

    /// The line for `seat`, which the caller occupies. It is the home line if that is free.
    pub(crate) fn claim(&self, seat: &'static Seat<Table<M>>) -> &Line<M> {
        let (nobody, me) = (ptr::null_mut(), ptr::from_ref(seat).cast_mut());
        if self.owner.load(Relaxed).is_null() {
            let table_line = self.find(seat);
            // ORDER(home): Acquire, from the Release in `evict_absent_owner`; carries the line.
            if self.owner.compare_exchange(nobody, me, Acquire, Relaxed).is_ok() {
                self.home.handed_over.set(true);
                table_line.inspect(|line| line.reset());
            }
        }
        self.visit(seat)
    }

    /// As `claim`, for a caller that only looks, and so leaves the home line to another.
    pub(crate) fn visit(&self, seat: &'static Seat<Table<M>>) -> &Line<M> {
        self.find(seat).unwrap_or_else(|| {
            let id = self.id();
            let (key, line) = seat.record().slot(id);
            key.set(id);
            line.reset();
            line
        })
    }

    fn id(&self) -> u64 {
        match self.id.load(Relaxed) {
            NO_ID => {
                // Consecutive ids fall on different lines.
                let fresh = global!(AtomicU64 = AtomicU64::new(NO_ID + 1)).fetch_add(1, Relaxed);
                self.id.compare_exchange(NO_ID, fresh, Relaxed, Relaxed).err().unwrap_or(fresh)
            }
            id => id,
        }
    }

    /// Finds a line that protects `node`, which was unlinked before `scan` began.
    pub(crate) fn pin_on<N>(&self, node: *mut N, _scan: &Scan) -> Option<Pin> {
        if holds(&self.home.line.hazard, node) && !self.evict_absent_owner() {
            return Some(Pin(None));
        }
        let id = self.id.load(Relaxed);
        if id == NO_ID {
            return None;
        }
        let mut hazards = Table::roster().seats().map(|seat| &seat.record().slot(id).1.hazard);
        hazards.find(|hazard| holds(hazard, node)).map(|hazard| Pin(Some(hazard)))
    }

    /// Frees the home line if its thread has ended, which could not reach it on the way out.
    fn evict_absent_owner(&self) -> bool {
        let owner = self.owner.load(Relaxed);
        let seat = Table::<M>::roster().seats().find(|&seat| ptr::eq(seat, owner));
        let Some(_occupied) = seat.and_then(Seat::try_occupy) else { return false };
        let still_owner = self.owner.load(Relaxed) == owner;
        if still_owner {
            reached("absent owner evicted");
            self.home.line.reset();
            self.home.handed_over.set(true);
            // ORDER(home): Release, to the Acquire in `claim`; carries the line.
            self.owner.store(ptr::null_mut(), Release);
        }
        still_owner
    }

    /// Changes whenever a thread that had lines of this kind ends.
    #[inline]
    pub(crate) fn departures(&self) -> usize {
        Table::<M>::roster().departures()
    }
}

/// Proof of the fence that must separate unlinking a node from looking for its pins.
pub(crate) struct Scan(());

impl Scan {
    pub(crate) fn begin() -> Self {
        // ORDER(hazard): SeqCst, with the fence in `Line::protect`.
        fence(SeqCst);
        Self(())
    }
}

/// Where a node was found protected. A home line moves with its structure, and is not remembered.
#[derive(Clone, Copy)]
pub(crate) struct Pin(Option<&'static AtomicPtr<()>>);

impl Pin {
    /// Says nothing about any node.
    pub(crate) const UNKNOWN: Self = Self(None);

    /// True if that line still protects `node`, which saves a walk over every thread.
    pub(crate) fn still_holds<N>(self, node: *mut N) -> bool {
        self.0.is_some_and(|hazard| holds(hazard, node))
    }
}

fn holds<N>(hazard: &AtomicPtr<()>, node: *mut N) -> bool {
    // ORDER(let go): Acquire, from the Release in `Line::publish`.
    hazard.load(Acquire) == node.cast()
}
