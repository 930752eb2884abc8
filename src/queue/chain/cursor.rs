//! The races inside one segment: for its first empty entry, and for its oldest item.
//!
//! A cursor is a snapshot. It is only ever made from its own segment's words, which is what keeps
//! every index in range (INV(fits)).
//!
//! Heads and entries are read and swapped `SeqCst`, so that `len`, "full" and "empty" compare the
//! two in one order that all threads agree on. It costs nothing over acquire and release on x86-64
//! or AArch64.

use super::pace::Backoff;
use super::segment::Segment;
use super::word::{Entry, Head};
use crate::sync::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::{AtomicU32, reached};

/// Where the next item would go.
pub(super) struct Back<T> {
    pub(super) segment: Segment<T>,
    index: u32,
    closed: bool,
}

impl<T> Back<T> {
    /// Takes the hint on trust. If it is stale, `publish` fails.
    #[inline(always)]
    pub(super) fn guess(segment: Segment<T>) -> Self {
        // ORDER(hint): Acquire, from the Release in `step_over`; carries the entries it skips.
        Self { segment, index: segment.hint.load(Acquire), closed: false }
    }

    /// Steps from the hint to the first entry that is not a run.
    #[inline]
    pub(super) fn find(segment: Segment<T>) -> Self {
        let mut back = Self::guess(segment);
        loop {
            // ORDER(entry): from the CAS in `fill`; carries the entries before this one.
            let entry = Entry(back.entry().load(SeqCst));
            if entry.len() == 0 {
                back.closed = entry == Entry::CLOSED;
                return back;
            }
            back.index += entry.len();
        }
    }

    #[inline(always)]
    pub(super) fn index(&self) -> u32 {
        self.index
    }

    #[inline(always)]
    pub(super) fn is_closed(&self) -> bool {
        self.closed
    }

    /// How many items the queue took before this place.
    #[inline(always)]
    pub(super) fn position(&self) -> u64 {
        self.segment.base() + u64::from(self.index)
    }

    /// Appends a run, unless another thread has filled or closed this entry.
    ///
    /// # Safety
    /// The caller reserved the `len` cells from `first`, and wrote them. On success it gives up
    /// the cells and their items.
    #[inline(always)]
    pub(super) unsafe fn publish(&self, first: u32, len: u32) -> Result<(), Entry> {
        // LINEARIZES: push.
        self.fill(Entry::run(first, len)).map(|()| self.step_over(len))
    }

    /// As `publish`, with no read-modify-write.
    ///
    /// # Safety
    /// As `publish`. Also, the entry is empty, and no other thread is in a call on the queue.
    #[inline(always)]
    pub(super) unsafe fn publish_alone(&self, cell: u32) {
        self.entry().store(Entry::run(cell, 1).0, Relaxed);
        self.step_over(1);
    }

    /// Ends the segment here. False if another thread got to this entry first.
    pub(super) fn close(&self) -> bool {
        self.closed || {
            reached("closed early");
            self.fill(Entry::CLOSED).is_ok()
        }
    }

    #[inline(always)]
    fn fill(&self, entry: Entry) -> Result<(), Entry> {
        // ORDER(entry): to the loads in `Front::of` and `find`; carries the cells.
        self.entry()
            .compare_exchange(Entry::EMPTY.0, entry.0, SeqCst, Relaxed)
            .map(drop)
            .map_err(Entry)
    }

    #[inline(always)]
    fn step_over(&self, len: u32) {
        // ORDER(hint): Release, to the Acquire in `guess`.
        self.segment.hint.store(self.index + len, Release);
    }

    #[inline(always)]
    fn entry(&self) -> &AtomicU32 {
        // SAFETY: INV(fits).
        unsafe { self.segment.entry(self.index) }
    }
}

/// The head, and the entry that it points to.
pub(super) struct Front<T> {
    pub(super) segment: Segment<T>,
    head: Head,
    entry: Entry,
}

impl<T> Segment<T> {
    /// How many of this segment's items have been taken.
    #[inline(always)]
    pub(super) fn taken(self) -> u32 {
        self.load_head().index()
    }

    /// Backs off after a lost race for the head.
    #[cold]
    #[inline(never)]
    pub(super) fn lost_pop(self, backoff: Backoff) -> Backoff {
        backoff.lost(|| Head(self.head.load(Relaxed)).index())
    }

    /// Backs off after a lost race for an entry.
    #[cold]
    #[inline(never)]
    pub(super) fn lost_push(self, backoff: Backoff) -> Backoff {
        backoff.lost(|| self.hint.load(Relaxed))
    }

    #[inline(always)]
    fn load_head(self) -> Head {
        // ORDER(head): from the CAS in `move_head`; carries the entries up to the head, and to a
        // push that needs the room, whatever came before the pop that made it.
        Head(self.head.load(SeqCst))
    }
}

impl<T> Front<T> {
    #[inline(always)]
    pub(super) fn of(segment: Segment<T>) -> Self {
        Self::at(segment, segment.load_head())
    }

    #[inline(always)]
    fn at(segment: Segment<T>, head: Head) -> Self {
        // LINEARIZES: a pop that finds the entry empty. The head cannot have passed it.
        // ORDER(entry): from the CAS in `Back::fill`; carries the cells.
        // SAFETY: INV(fits).
        let entry = Entry(unsafe { segment.entry(head.run()) }.load(SeqCst));
        Self { segment, head, entry }
    }

    /// False if the entry is empty or closed, or the head is marked.
    #[inline(always)]
    pub(super) fn has_item(&self) -> bool {
        self.head.offset() < self.entry.len()
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.entry == Entry::EMPTY
    }

    #[inline(always)]
    pub(super) fn is_closed(&self) -> bool {
        self.entry == Entry::CLOSED
    }

    /// How many items left the queue before this one.
    #[inline(always)]
    pub(super) fn position(&self) -> u64 {
        self.segment.base() + u64::from(self.head.index())
    }

    /// Claims the item, unless there is none or another thread moves the head first. The caller
    /// must read it, unaligned, while the segment is still pinned.
    #[inline(always)]
    pub(super) fn take(&self) -> Option<*const T> {
        // LINEARIZES: pop.
        if self.has_item() && self.move_head(self.head.after(1, self.entry)).is_ok() {
            // SAFETY: the CAS made the item ours (INV(once)).
            return Some(unsafe { self.segment.item(self.cell() as usize) });
        }
        None
    }

    /// Takes the item, with no read-modify-write.
    ///
    /// # Safety
    /// There is an item, and no other thread is in a call on the queue.
    #[inline(always)]
    pub(super) unsafe fn take_alone(&self) -> T {
        self.segment.head.store(self.head.after(1, self.entry).0, Relaxed);
        // SAFETY: INV(once), as nobody else moves the head.
        unsafe { self.read() }
    }

    /// Moves up to `max` items to `out` in one step, unless another thread moves the head first.
    /// Returns how many, and whether the queue was empty after that.
    ///
    /// # Safety
    /// `out` is writable for `max` items.
    #[inline]
    pub(super) unsafe fn take_up_to(&self, max: u32, out: *mut T) -> Option<(usize, bool)> {
        let (count, end) = self.walk(max, |_, _, _| ());
        // LINEARIZES: each pop of a batch, in order.
        self.move_head(end.head).ok()?;
        // SAFETY: the CAS made the items ours (INV(once)), and a run never changes.
        self.walk(count, |before, first, len| unsafe {
            self.segment.read_to(first, out.add(before as usize), len);
        });
        // A push may have come between the walk and the CAS.
        Some((count as usize, end.is_empty() && Self::at(end.segment, end.head).is_empty()))
    }

    /// Passes up to `limit` items, and returns how many and where that ends. For each run, `visit`
    /// gets the count so far, the first cell and the length.
    #[inline(always)]
    fn walk(&self, limit: u32, mut visit: impl FnMut(u32, u32, u32)) -> (u32, Self) {
        let (mut count, mut at) = (0, Self { ..*self });
        while count < limit && at.has_item() {
            let step = (at.entry.len() - at.head.offset()).min(limit - count);
            visit(count, at.cell(), step);
            count += step;
            at.head = at.head.after(step, at.entry);
            while count < limit {
                at = Self::at(at.segment, at.head);
                // Single items get a loop of their own, in which no load waits for the last.
                if at.entry.len() != 1 {
                    break;
                }
                visit(count, at.entry.first(), 1);
                count += 1;
                at.head = at.head.after_single();
            }
        }
        (count, at)
    }

    /// Takes the item for the `force_push` that displaces it, unless a pop got it first.
    ///
    /// # Safety
    /// There is an item, and the caller published the one `capacity` places after it.
    pub(super) unsafe fn evict(&self) -> Option<T> {
        // LINEARIZES: a `force_push` that displaces, unless `mark` came first.
        let ours = self.move_head(self.head.after(1, self.entry)).err().is_none_or(|now| {
            now == self.head.marked() || self.own_entry().load(Relaxed) & Entry::EVICTED != 0
        });
        // SAFETY: the head passed the item by our CAS or by a mark, which is only ever for us.
        ours.then(|| unsafe { self.read() })
    }

    /// Evicts the item on behalf of the `force_push` that displaces it, if it is still there.
    ///
    /// # Safety
    /// There is an item, and the one `capacity` places after it has been published.
    pub(super) unsafe fn mark(&self) {
        // LINEARIZES: the other thread's `force_push`.
        if self.move_head(self.head.marked()).is_ok() {
            reached("evicted for another");
        }
    }

    /// True if the entry is still empty, and so is filled only after this call.
    pub(super) fn watch_entry(&self) -> bool {
        let empty = Entry::EMPTY.0;
        // ORDER(watch): Release, to the CAS in `Back::fill`; carries the waiter's enlisting.
        self.is_empty() && self.own_entry().compare_exchange(empty, empty, Release, Relaxed).is_ok()
    }

    /// True if the head is still here, and so moves only after this call.
    pub(super) fn watch_head(&self) -> bool {
        // ORDER(watch): the fence in `watch_room` releases through this, to the CAS in `move_head`.
        self.segment.head.compare_exchange(self.head.0, self.head.0, Relaxed, Relaxed).is_ok()
    }

    /// Moves a marked head on, leaving a record for the item's new owner.
    pub(super) fn pass_mark(&self) {
        debug_assert!(self.head == self.head.marked());
        // The CAS below carries this to the failed CAS in `evict`.
        self.own_entry().fetch_or(Entry::EVICTED, Relaxed);
        let _ = self.move_head(self.head.unmarked().after(1, self.entry));
    }

    #[inline(always)]
    fn move_head(&self, to: Head) -> Result<(), Head> {
        // ORDER(head): to the load in `load_head`. On failure, Acquire carries `EVICTED`.
        self.segment
            .head
            .compare_exchange(self.head.0, to.0, SeqCst, Acquire)
            .map(drop)
            .map_err(Head)
    }

    fn own_entry(&self) -> &AtomicU32 {
        // SAFETY: INV(fits).
        unsafe { self.segment.entry(self.head.index()) }
    }

    #[inline(always)]
    fn cell(&self) -> u32 {
        self.entry.first() + self.head.offset()
    }

    #[inline(always)]
    unsafe fn read(&self) -> T {
        // SAFETY: the caller owns the item.
        unsafe { self.segment.read(self.cell()) }
    }
}
