//! A producer's line: the cells that it has reserved, and how it keeps to the last segment.

use std::cell::Cell;
use std::ptr;

use super::Chain;
use super::cursor::Back;
use super::pace::Pacer;
use super::segment::{Header, Segment};
use crate::reclaim::line::{Line, Memo, Table};
use crate::reclaim::roster::roster;
use crate::sync::Ordering::{Relaxed, SeqCst};
use crate::sync::{reached, tuned};

/// The most cells reserved ahead of need. More saves read-modify-writes, and wastes more when
/// another thread closes the segment.
const LONGEST_RUN: u32 = tuned(128, 2) as u32;

/// A thread reserves this fraction of what it has lately used, which bounds the waste however
/// many threads share a segment.
const RUN_FRACTION: u32 = tuned(8, 1) as u32;

/// What a producer remembers about the segment that its line holds.
pub(super) struct Writer {
    /// Its reserved cells are `cell..end`. There are none unless the line holds a segment.
    pub(super) cell: Cell<u32>,
    pub(super) end: Cell<u32>,
    /// Indices below this are known to be within the capacity.
    pub(super) limit: Cell<u32>,
    /// Cells reserved, halved at each new segment that another thread linked.
    appetite: Cell<u32>,
    pub(super) pacer: Pacer,
}

roster!(Table<Writer>);

impl Memo for Writer {
    const BLANK: Self = Self {
        cell: Cell::new(0),
        end: Cell::new(0),
        limit: Cell::new(0),
        appetite: Cell::new(0),
        pacer: Pacer::new(),
    };

    fn forget(&self) {
        self.leave_segment();
        self.appetite.set(0);
        self.pacer.forget();
    }
}

impl Writer {
    /// Must come with every change of what the line holds, or two threads could share a cell.
    #[inline]
    pub(super) fn leave_segment(&self) {
        self.cell.set(0);
        self.end.set(0);
        self.limit.set(0);
    }

    #[inline]
    pub(super) fn whet(&self, cells: u32) {
        self.appetite.set((self.appetite.get() + cells).min(LONGEST_RUN * RUN_FRACTION));
    }

    /// How many of `wanted` cells this thread has, after reserving more if it had none.
    #[inline]
    pub(super) fn reserve<T>(&self, segment: Segment<T>, wanted: u32) -> u32 {
        if self.cell == self.end {
            let share = self.appetite.get() / RUN_FRACTION;
            // A whole number of batches, so that none is split.
            let run = segment.reserve(wanted.max(share - share % wanted));
            self.cell.set(run.start);
            self.end.set(run.end);
            self.whet(run.len() as u32);
        }
        wanted.min(self.end.get() - self.cell.get())
    }
}

impl<T> Chain<T> {
    /// The end of the queue, in the segment that `line` then holds. `None` before the first push.
    #[inline]
    pub(super) fn back(&self, line: &Line<Writer>) -> Option<Back<T>> {
        // SAFETY: INV(pinned).
        let mut segment = unsafe { Segment::new(line.held()) }.or_else(|| self.enter_tail(line))?;
        loop {
            let back = Back::find(segment);
            let next = if back.is_closed() { segment.next() } else { ptr::null_mut() };
            if next.is_null() {
                return Some(back);
            }
            line.memo.appetite.set(line.memo.appetite.get() / 2);
            segment = self.follow(line, segment, next)?;
        }
    }

    #[cold]
    pub(super) fn follow(
        &self,
        line: &Line<Writer>,
        closed: Segment<T>,
        next: *mut Header<T>,
    ) -> Option<Segment<T>> {
        self.move_tail(closed, next);
        self.enter_tail(line)
    }

    #[cold]
    fn enter_tail(&self, line: &Line<Writer>) -> Option<Segment<T>> {
        line.memo.leave_segment();
        // SAFETY: INV(pinned) and INV(behind).
        unsafe { Segment::new(line.protect(&self.tail)) }
    }

    /// A step towards an unbounded queue's first segment. `line` holds nothing.
    #[cold]
    pub(super) fn start(&self, line: &Line<impl Memo>) {
        let first = if self.head.load(Relaxed).is_null() {
            let (none, ours) = (ptr::null_mut(), self.store.allocate());
            // ORDER(node), ORDER(none): to the load in `Line::protect`.
            if self.head.compare_exchange(none, ours.as_ptr(), SeqCst, Relaxed).is_err() {
                reached("lost the first segment");
                // SAFETY: nobody else has seen it.
                return unsafe { ours.free() };
            }
            ours.as_ptr()
        } else {
            // Its maker may have stopped before setting `tail`.
            let theirs = line.protect(&self.head);
            line.release();
            theirs
        };
        // While `tail` is null nothing has been pushed, so `first` is still the head.
        // ORDER(node), ORDER(none): to the load in `Line::protect`.
        let _ = self.tail.compare_exchange(ptr::null_mut(), first, SeqCst, Relaxed);
    }
}
