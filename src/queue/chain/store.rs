//! Where a queue's segments come from, and where they go.
//!
//! A segment that has left the chain is *retired* while any line pins it, and then becomes a
//! *spare* or is freed. A bounded queue carves its segments from one slab and keeps them all.
//!
//! INV(swept): a segment becomes a spare or is freed only after a scan has found no pin on it.
//!   So a thread that pins the top spare cannot meet it there again, which rules out ABA.
//!
//! Lock-free: a CAS fails only because another thread pushed or popped a segment. A sweeper that
//! stops holds back only the segments that were pinned when it began.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ptr::{self, NonNull};

use super::segment::{Header, Segment};
use super::word::CELL_LIMIT;
use crate::queue::CapacityError;
use crate::reclaim::line::{Line, Memo, Pin, Scan};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicPtr, AtomicU32, const_fn, local, reached, tuned};

/// The longest segment, in cells and in bytes. Longer ones are crossed less often, and cost more
/// to keep as spares and to leave pinned.
const MOST_CELLS: usize = tuned(1024, 3);
const MOST_BYTES: usize = 16 * 1024;
const _: () = assert!(MOST_CELLS <= CELL_LIMIT as usize);

/// The slots of an unbounded queue's first segment, which is all that a quiet queue pays for.
const FIRST_BYTES: usize = tuned(192, 0);

/// Enough cells that crossing segments is a small part of the work, and few enough that thousands
/// of queues stay in cache.
const MODEST_CELLS: u32 = tuned(128, 2) as u32;

/// Spares that an unbounded queue keeps: enough for steady traffic, little after a burst.
const SPARES: u32 = tuned(2, 1) as u32;

local! {
    static LAST_EXTENDED: Cell<usize> = Cell::new(0);
}

pub(super) struct Store<T> {
    spares: AtomicPtr<Header<T>>,
    retired: AtomicPtr<Header<T>>,
    /// Counts `spares`, roughly, unless there is a slab.
    spare_count: AtomicU32,
    /// The length of a new segment. It is zero until the second, and never falls.
    cells: AtomicU32,
    /// The count of ended threads at the last sweep.
    departures: AtomicU32,
    slab_segments: u32,
    slab: Option<NonNull<u8>>,
}

impl<T> Store<T> {
    const LONGEST: u32 = Self::cells_in(MOST_BYTES);

    const fn cells_in(bytes: usize) -> u32 {
        let fit = bytes / Segment::<T>::SLOT_BYTES;
        let cells = if fit < MOST_CELLS { fit as u32 } else { MOST_CELLS as u32 };
        if cells < 2 { 2 } else { cells }
    }

    const_fn! {
        pub(super) fn new() -> Self {
            Self {
                spares: AtomicPtr::new(ptr::null_mut()),
                retired: AtomicPtr::new(ptr::null_mut()),
                spare_count: AtomicU32::new(0),
                cells: AtomicU32::new(0),
                departures: AtomicU32::new(0),
                slab_segments: 0,
                slab: None,
            }
        }
    }

    /// A store with all the segments that `capacity` items need, and the first of them.
    pub(super) fn with_slab(capacity: usize) -> Result<(Self, Segment<T>), CapacityError> {
        let cells = u32::try_from(capacity.saturating_mul(2)).unwrap_or(u32::MAX);
        // A large queue of large items can afford longer segments than one that must shrink again.
        let longest = Self::LONGEST.max((cells / 8).min(MOST_CELLS as u32));
        let cells = cells.max(MODEST_CELLS).min(longest);
        // A quarter more for cells that are reserved and never used, one segment because items
        // straddle them, and one to link while the oldest is still pinned.
        let segments = (capacity as u128 * 5).div_ceil(u128::from(cells) * 4) + 2;
        let segments = u32::try_from(segments).map_err(|_| CapacityError::Overflow)?;
        let layout = Self::slab_layout(cells, segments).ok_or(CapacityError::Overflow)?;
        // SAFETY: the size is not zero.
        let slab =
            NonNull::new(unsafe { alloc::alloc(layout) }).ok_or(CapacityError::OutOfMemory)?;

        let stride = layout.size() / segments as usize;
        // SAFETY: each place is its own part of the slab, which is freed only with the store.
        let carve = |nth| unsafe { Segment::build(slab.add(nth as usize * stride), cells) };
        let spares = (1..segments).rev().map(carve).fold(ptr::null_mut(), |below, segment| {
            segment.link.store(below, Relaxed);
            segment.as_ptr()
        });
        let mut store = Self::new();
        (store.spares, store.cells) = (AtomicPtr::new(spares), AtomicU32::new(cells));
        (store.slab, store.slab_segments) = (Some(slab), segments);
        let first = carve(0);
        // SAFETY: ours. The spares are cleared as they are taken.
        unsafe { first.clear() };
        Ok((store, first))
    }

    fn slab_layout(cells: u32, segments: u32) -> Option<Layout> {
        let one = Segment::<T>::layout(cells)?;
        Layout::from_size_align(one.size().checked_mul(segments as usize)?, one.align()).ok()
    }

    /// A new, longer segment, if the queue has earned one.
    ///
    /// Past a modest length that takes a `backlog`, or a producer that works on no other queue.
    pub(super) fn grow(&self, backlog: bool) -> Option<Segment<T>> {
        let cells = self.cells.load(Relaxed);
        if self.slab.is_some() || cells == Self::LONGEST {
            return None;
        }
        let me = ptr::from_ref(self).addr();
        let devoted = || LAST_EXTENDED.try_with(|last| last.replace(me) == me).unwrap_or(false);
        (cells < MODEST_CELLS || backlog || devoted()).then(|| {
            let longer = (cells.max(Self::cells_in(FIRST_BYTES)) * 2).min(Self::LONGEST);
            let _ = self.cells.compare_exchange(cells, longer, Relaxed, Relaxed);
            Segment::allocate(longer)
        })
    }

    /// A new segment of the present length.
    pub(super) fn allocate(&self) -> Segment<T> {
        Segment::allocate(self.cells.load(Relaxed).max(Self::cells_in(FIRST_BYTES)))
    }

    /// An empty spare, which the caller then owns. It uses `line`, and leaves it released.
    pub(super) fn take_spare<M: Memo>(&self, line: &Line<M>) -> Option<Segment<T>> {
        loop {
            // SAFETY: INV(pinned) and INV(swept).
            let top = unsafe { Segment::new(line.protect(&self.spares)) }?;
            let below = top.below();
            // `protect` acquired the segment. Being a read-modify-write, this passes on the
            // release of the one below.
            if self.spares.compare_exchange(top.as_ptr(), below, Relaxed, Relaxed).is_ok() {
                reached("spare taken");
                line.release();
                if self.slab.is_none() {
                    self.spare_count.fetch_sub(1, Relaxed);
                }
                // SAFETY: the CAS made it ours. Others who pinned it read only its `link`.
                unsafe { top.clear() };
                return Some(top);
            }
        }
    }

    #[inline(always)]
    pub(super) fn has_retired(&self) -> bool {
        !self.retired.load(Relaxed).is_null()
    }

    /// True if a thread has ended, and so perhaps let go of a segment, since the last sweep.
    #[inline]
    pub(super) fn swept_before(&self, departures: u32) -> bool {
        self.departures.load(Relaxed) != departures
    }

    /// Retires `newest`, and recycles each retired segment on which `pin_on` finds no pin.
    ///
    /// # Safety
    /// No new pin on `newest` can succeed, its items are gone or claimed, and it is retired once.
    /// `pin_on` covers every line of the queue.
    pub(super) unsafe fn sweep(
        &self,
        newest: Option<Segment<T>>,
        departures: u32,
        pin_on: impl Fn(*mut Header<T>, &Scan) -> Option<Pin>,
    ) {
        let mut list = ptr::null_mut();
        if self.has_retired() {
            // ORDER(list): Acquire, from the Release in `push`; carries the links, and the
            // unlinking that the scan must follow.
            // UNSEEN: the scan's fence acquires too, but ThreadSanitizer does not know that.
            list = self.retired.swap(ptr::null_mut(), Acquire);
        }
        if let Some(newest) = newest {
            newest.link.store(list, Relaxed);
            list = newest.as_ptr();
        }

        let scan = Scan::begin();
        let mut pinned: Option<(Segment<T>, Segment<T>)> = None;
        // SAFETY: the list is ours, and only its owner frees a retired segment.
        while let Some(segment) = unsafe { Segment::new(list) } {
            let node = std::mem::replace(&mut list, segment.below());
            let known = Some(segment.pin.get()).filter(|pin| pin.still_holds(node));
            if let Some(pin) = known.or_else(|| pin_on(node, &scan)) {
                reached("segment pinned");
                segment.pin.set(pin);
                let (first, last) = pinned.unwrap_or((segment, segment));
                segment.link.store(first.as_ptr(), Relaxed);
                pinned = Some((segment, last));
            } else {
                // SAFETY: unlinked and unpinned, so ours alone.
                unsafe { self.recycle(segment) };
            }
        }
        if let Some((first, last)) = pinned {
            push(&self.retired, first, last);
            self.departures.store(departures, Relaxed);
        }
    }

    unsafe fn recycle(&self, segment: Segment<T>) {
        if self.slab.is_none() {
            if segment.cells < self.cells.load(Relaxed) || self.spare_count.load(Relaxed) >= SPARES
            {
                reached("segment freed");
                // SAFETY: the caller owns it, and there is no slab.
                return unsafe { segment.free() };
            }
            self.spare_count.fetch_add(1, Relaxed);
        }
        segment.alive.set(false);
        push(&self.spares, segment, segment);
    }

    /// Frees a list of segments, except those that will go with the slab.
    ///
    /// # Safety
    /// They came from this store, and nobody uses them again.
    pub(super) unsafe fn free_list(
        &self,
        mut list: *mut Header<T>,
        follow: impl Fn(&Header<T>) -> *mut Header<T>,
    ) {
        let slab = self.slab().map(|(slab, layout)| slab.addr()..slab.addr() + layout.size());
        // SAFETY: the caller's promise.
        while let Some(segment) = unsafe { Segment::new(list) } {
            list = follow(&segment);
            if !slab.as_ref().is_some_and(|slab| slab.contains(&segment.as_ptr().addr())) {
                // SAFETY: as above, and it was allocated singly.
                unsafe { segment.free() };
            }
        }
    }

    fn slab(&self) -> Option<(*mut u8, Layout)> {
        Some((
            self.slab?.as_ptr(),
            Self::slab_layout(self.cells.load(Relaxed), self.slab_segments)?,
        ))
    }
}

impl<T> Drop for Store<T> {
    fn drop(&mut self) {
        for list in [&self.spares, &self.retired] {
            // SAFETY: lines that still name these are never used again (INV(keyed)).
            unsafe { self.free_list(list.load(Relaxed), Header::below) };
        }
        if let Some((slab, layout)) = self.slab() {
            // SAFETY: allocated in `with_slab`, with this layout.
            unsafe { alloc::dealloc(slab, layout) };
        }
    }
}

/// Pushes the segments from `first` to `last`, which are already linked, onto a list.
fn push<T>(list: &AtomicPtr<Header<T>>, first: Segment<T>, last: Segment<T>) {
    let mut top = list.load(Relaxed);
    loop {
        last.link.store(top, Relaxed);
        // ORDER(list): Release, to the Acquire in `sweep` or in `Line::protect`; carries the links
        // and every earlier use of the segments.
        match list.compare_exchange_weak(top, first.as_ptr(), Release, Relaxed) {
            Ok(_) => return,
            Err(newer) => top = newer,
        }
    }
}
