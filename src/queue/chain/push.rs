//! The producer's side: reserve cells, write, publish, and link a segment when they run out.

use std::cell::Cell;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr;

use super::cursor::Back;
use super::pace::{Backoff, Pacer};
use super::segment::{Header, Segment};
use super::word::Entry;
use super::{Chain, ReaderSeat, UNBOUNDED, WriterSeat, with_seats};
use crate::reclaim::line::{Line, Memo, Table};
use crate::reclaim::roster::roster;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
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
    cell: Cell<u32>,
    end: Cell<u32>,
    /// Indices below this are known to be within the capacity.
    limit: Cell<u32>,
    /// Cells reserved, halved at each new segment that another thread linked.
    appetite: Cell<u32>,
    pacer: Pacer,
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
    fn leave_segment(&self) {
        self.cell.set(0);
        self.end.set(0);
        self.limit.set(0);
    }

    #[inline]
    fn whet(&self, cells: u32) {
        self.appetite.set((self.appetite.get() + cells).min(LONGEST_RUN * RUN_FRACTION));
    }

    /// How many of `wanted` cells this thread has, after reserving more if it had none.
    #[inline]
    fn reserve<T>(&self, segment: Segment<T>, wanted: u32) -> u32 {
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
    /// Hands the item back if the queue is full or sealed.
    #[inline(always)]
    pub(crate) fn push(&self, item: T) -> Result<(), T> {
        self.push_or(item, Self::push_slowly, Ok(()))
    }

    /// Pushes `item` and gives `done` if that takes just one CAS. Otherwise it calls `slow`, and
    /// tells it whether that CAS was lost.
    ///
    /// Both paths begin with one write, so that the compiler can build a large item in its cell.
    #[inline(always)]
    pub(super) fn push_or<R>(&self, item: T, slow: fn(&Self, T, bool) -> R, done: R) -> R {
        let mut aside = MaybeUninit::uninit();
        let ready = self.ready_cell();
        // SAFETY: the cell is reserved. The item is either published, or moved on to `slow`.
        unsafe {
            let place = ready.as_ref().map(|(_, back, cell)| back.segment.place(*cell));
            place.unwrap_or(aside.as_mut_ptr()).write_unaligned(item);
            let mut lost = false;
            if let Some((line, back, cell)) = ready {
                let Err(found) = back.publish(cell, 1) else {
                    line.memo.cell.set(cell + 1);
                    return done;
                };
                aside.write(back.segment.read(cell));
                lost = found != Entry::CLOSED;
            }
            slow(self, aside.assume_init(), lost)
        }
    }

    /// This thread's line, a likely place within the capacity, and a cell that it has reserved.
    #[inline(always)]
    fn ready_cell(&self) -> Option<(&Line<Writer>, Back<T>, u32)> {
        let line = self.writers.cached().filter(|line| line.memo.cell != line.memo.end)?;
        // SAFETY: a line with reserved cells holds their segment (INV(pinned)).
        let segment = unsafe { Segment::<T>::new(line.held()).unwrap_unchecked() };
        let back = Back::guess(segment);
        let fits =
            back.index() < line.memo.limit.get() || back.index() < self.nearby_limit(line, segment);
        fits.then(|| (line, back, line.memo.cell.get()))
    }

    #[cold]
    #[inline(never)]
    fn push_slowly(&self, item: T, lost: bool) -> Result<(), T> {
        let item = ManuallyDrop::new(item);
        // SAFETY: the item is not used again if it went in.
        match unsafe { self.push_from(&*item, 1, lost) } {
            0 => Err(ManuallyDrop::into_inner(item)),
            _ => Ok(()),
        }
    }

    /// Moves items from the front of `items`, as many as fit, and returns how many.
    #[inline]
    pub(crate) fn push_batch(&self, items: &mut Vec<T>) -> usize {
        let len = items.len();
        // SAFETY: the items that went in are overwritten by the rest or left past the length.
        unsafe {
            items.set_len(0);
            let front = items.as_mut_ptr();
            let pushed = self.push_from(front, len, false);
            front.copy_from(front.add(pushed), len - pushed);
            items.set_len(len - pushed);
            pushed
        }
    }

    /// Copies items in until the queue is full, and returns how many.
    ///
    /// # Safety
    /// `items` is readable for `count`, and the caller gives up those that went in.
    pub(super) unsafe fn push_from(&self, items: *const T, count: usize, lost: bool) -> usize {
        with_seats(|writer, reader| {
            let mut pusher = Pusher::new(self, writer, lost);
            let mut pushed = 0;
            while pushed < count {
                let wanted = u32::try_from(count - pushed).unwrap_or(u32::MAX);
                let room = |line: &_, back: &_| match self.room(line, reader, back, wanted) {
                    0 if pushed == 0 && self.stood_aside(line, back) => {
                        self.room(line, reader, back, wanted)
                    }
                    room => room,
                };
                // SAFETY: the caller's promise.
                match unsafe { pusher.attempt(items.add(pushed), room) } {
                    Attempt::Pushed { count, .. } => pushed += count as usize,
                    Attempt::Full | Attempt::Sealed => break,
                    Attempt::Again => {}
                }
            }
            pushed
        })
    }

    /// As `push`, and mostly with no read-modify-write.
    #[inline]
    pub(crate) fn push_mut(&mut self, item: T) -> Result<(), T> {
        // SAFETY: nobody else is in a call, so nothing is retired, and `tail` is the last segment.
        let ends = unsafe {
            (Segment::new(self.head.load(Relaxed)), Segment::new(self.tail.load(Relaxed)))
        };
        if let (Some(head), Some(tail)) = ends {
            let back = Back::find(tail);
            if back.position() - head.base() - u64::from(head.taken()) >= self.capacity {
                return Err(item);
            }
            // SAFETY: nobody else is in a call. The original is forgotten.
            unsafe {
                if let Some(cell) = (!back.is_closed()).then(|| tail.reserve_alone()).flatten() {
                    tail.write(cell, &*ManuallyDrop::new(item), 1);
                    back.publish_alone(cell);
                    return Ok(());
                }
            }
        }
        self.push_slowly(item, false)
    }

    /// How many of `wanted` items fit at `back`. Zero means that the queue was full.
    #[inline]
    fn room(&self, line: &Line<Writer>, reader: ReaderSeat, back: &Back<T>, wanted: u32) -> u32 {
        let left = || line.memo.limit.get().saturating_sub(back.index());
        if self.capacity == UNBOUNDED {
            line.memo.limit.set(u32::MAX);
        } else if left() < wanted && self.nearby_limit(line, back.segment) == 0 {
            // LINEARIZES: a push that finds the queue full, as does `nearby_limit`.
            let head = self.head_position(self.readers.visit(reader));
            line.memo.limit.set(clamp((head + self.capacity).saturating_sub(back.segment.base())));
        }
        wanted.min(left())
    }

    /// Paces a producer that found no room at `back`. True if it paused.
    #[cold]
    fn stood_aside(&self, line: &Line<Writer>, back: &Back<T>) -> bool {
        let (pacer, position) = (&line.memo.pacer, back.position());
        pacer.is_due(position) && pacer.caught_up(position, self.capacity, self.readers.is_home())
    }

    /// Renews the line's limit if the head is in its own segment. Otherwise it returns zero.
    #[inline(always)]
    fn nearby_limit(&self, line: &Line<Writer>, segment: Segment<T>) -> u32 {
        match segment.taken() {
            0 => 0,
            taken => {
                line.memo.limit.set(clamp(self.capacity.saturating_add(taken.into())));
                line.memo.limit.get()
            }
        }
    }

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
    fn follow(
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

    /// Gives an unbounded queue its first segment, unless another thread does.
    #[cold]
    pub(super) fn start(&self) {
        // ORDER(node): Acquire, from the Release below; carries the segment on to `tail`.
        let mut first = self.head.load(Acquire);
        if first.is_null() {
            let ours = self.store.allocate();
            // ORDER(node): Release, to the Acquire in `Line::protect`. On failure, as above.
            first = match self.head.compare_exchange(first, ours.as_ptr(), Release, Acquire) {
                Ok(_) => ours.as_ptr(),
                Err(theirs) => {
                    reached("lost the first segment");
                    // SAFETY: nobody else has seen it.
                    unsafe { ours.free() };
                    theirs
                }
            };
        }
        // While `tail` is null nothing has been pushed, so `first` is still the head.
        // ORDER(node): Release, to the Acquire in `Line::protect`.
        let _ = self.tail.compare_exchange(ptr::null_mut(), first, Release, Relaxed);
    }
}

#[inline(always)]
fn clamp(limit: u64) -> u32 {
    u32::try_from(limit).unwrap_or(u32::MAX)
}

pub(super) enum Attempt {
    /// `count` items went in, from `position` on.
    Pushed {
        position: u64,
        count: u32,
    },
    Full,
    Sealed,
    /// Nothing went in, and the allocator may have run: every line must be looked up again.
    Again,
}

/// The state of a push that takes more than one CAS.
pub(super) struct Pusher<'a, T> {
    chain: &'a Chain<T>,
    seat: WriterSeat,
    backoff: Backoff,
    /// An empty segment of our own. It is fetched before closing the old one, so that other
    /// producers can use their cells meanwhile.
    fresh: Option<Segment<T>>,
}

impl<'a, T> Pusher<'a, T> {
    #[inline]
    pub(super) fn new(chain: &'a Chain<T>, seat: WriterSeat, lost: bool) -> Self {
        Self { chain, seat, backoff: Backoff::new(lost), fresh: None }
    }

    /// Tries to publish one run, of at most as many items as `room` allows at a given place.
    ///
    /// # Safety
    /// `items` is readable for whatever `room` returns, and the caller gives up those that went
    /// in. `room` runs no outside code.
    #[inline]
    pub(super) unsafe fn attempt(
        &mut self,
        items: *const T,
        room: impl Fn(&Line<Writer>, &Back<T>) -> u32,
    ) -> Attempt {
        let line = self.chain.writers.claim(self.seat);
        let Some(mut back) = self.chain.back(line) else {
            self.chain.start();
            return Attempt::Again;
        };
        let (segment, mut written) = (back.segment, 0);
        loop {
            let room = room(line, &back).min(segment.cells);
            if room == 0 {
                return Attempt::Full;
            }
            let count = if back.is_closed() { 0 } else { line.memo.reserve(segment, room) };
            if count == 0 {
                // SAFETY: the caller's promise.
                return unsafe { self.link(line, &back, items, room) };
            }
            let first = line.memo.cell.get();
            // SAFETY: the cells are reserved, and the rest is the caller's promise.
            let published = unsafe {
                let unwritten = count.saturating_sub(written);
                segment.write(first + written, items.add(written as usize), unwritten);
                back.publish(first, count)
            };
            if published.is_ok() {
                line.memo.cell.set(first + count);
                return Attempt::Pushed { position: back.position(), count };
            }
            written = written.max(count);
            self.backoff.lost();
            back = Back::find(segment);
            if back.is_closed() {
                reached("closed under a writer");
                return Attempt::Again;
            }
        }
    }

    /// Closes the segment at `back`, and links one that holds up to `room` of the items.
    #[cold]
    unsafe fn link(
        &mut self,
        line: &Line<Writer>,
        back: &Back<T>,
        items: *const T,
        room: u32,
    ) -> Attempt {
        if self.chain.is_sealed() {
            return Attempt::Sealed;
        }
        let Some(fresh) = self.fresh else {
            self.fresh = Some(self.fetch(line, back.segment));
            return Attempt::Again;
        };
        if !back.close() {
            return Attempt::Again;
        }
        let (position, count) = (back.position(), room.min(fresh.cells));
        // SAFETY: the segment is ours, and the rest is the caller's promise.
        unsafe { fresh.preload(position, items, count) };
        // LINEARIZES: push.
        if !back.segment.link_to(fresh.as_ptr()) {
            reached("lost the link");
            self.chain.notice_seal(back.segment.is_sealed());
            return Attempt::Again;
        }
        self.fresh = None;
        line.memo.whet(count);
        self.chain.follow(line, back.segment, fresh.as_ptr());
        Attempt::Pushed { position, count }
    }

    /// An empty segment to follow `last`. It gives up what `line` holds.
    fn fetch(&self, line: &Line<Writer>, last: Segment<T>) -> Segment<T> {
        let (chain, store) = (self.chain, &self.chain.store);
        line.memo.leave_segment();
        line.release();
        let spare = || store.take_spare(chain.writers.claim(self.seat));
        let swept = || {
            // SAFETY: it retires nothing.
            store.has_retired().then(|| unsafe { chain.sweep(None) }).and_then(|()| spare())
        };
        let backlog = chain.head.load(Relaxed) != last.as_ptr();
        store.grow(backlog).or_else(spare).or_else(swept).unwrap_or_else(|| store.allocate())
    }
}

impl<T> Drop for Pusher<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if self.fresh.is_some() {
            // SAFETY: ours, and never linked. It may be pinned from its time as a spare.
            unsafe { self.chain.sweep(self.fresh) };
        }
    }
}
