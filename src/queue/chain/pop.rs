//! The consumer's side: take from the head, and retire a segment once it is drained.

use std::mem::MaybeUninit;

use super::cursor::Front;
use super::pace::{Backoff, Pacer, Step};
use super::segment::{Header, Segment, copy};
use super::{Chain, ReaderSeat, clamp};
use crate::reclaim::line::{Line, Lines, Memo, Table};
use crate::reclaim::roster::{Seat, roster};
use crate::sync::Ordering::{Relaxed, SeqCst};
use crate::wait::WaitList;

/// How many items `pop_batch` makes room for at least, when its vector is full.
const BATCH_RESERVE: usize = 32;

/// What a consumer remembers.
pub(super) struct Reader {
    pacer: Pacer,
}

roster!(Table<Reader>);

impl Memo for Reader {
    const BLANK: Self = Self { pacer: Pacer::new() };

    fn forget(&self) {
        self.pacer.forget();
    }
}

/// `Lines::claim` or `Lines::visit`.
type LineOf = fn(&Lines<Reader>, ReaderSeat) -> &Line<Reader>;

impl<T> Chain<T> {
    /// Both paths end in one read, so that the compiler can move a large item straight from its
    /// cell to where it is used.
    #[inline(always)]
    pub(crate) fn pop(&self) -> Option<T> {
        let mut aside = MaybeUninit::uninit();
        let item = self.claim(&mut aside)?;
        // SAFETY: nothing has run since the claim.
        Some(unsafe { item.read_unaligned() })
    }

    /// Pops an item and returns it, if there is a chain, it has one, and its list has no waiters.
    /// Otherwise `finish` gets what was popped. As in `pop`, both paths end in one read.
    #[inline(always)]
    pub(crate) fn pop_or<E>(
        from: Option<(&Self, &WaitList)>,
        finish: impl FnOnce(Option<T>) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut aside = MaybeUninit::uninit();
        let claimed = match from {
            Some((chain, waiters)) => chain.claim(&mut aside).map(|item| (item, waiters)),
            None => None,
        };
        #[expect(clippy::question_mark, reason = "a debug build would copy a large item more")]
        let item = match claimed {
            Some((item, waiters)) if !waiters.has_waiters() => item,
            // SAFETY: nothing has run since the claim.
            _ => match finish(claimed.map(|(item, _)| unsafe { item.read_unaligned() })) {
                Ok(item) => aside.write(item),
                Err(error) => return Err(error),
            },
        };
        // SAFETY: as above, or it has just been put aside.
        Ok(unsafe { item.read_unaligned() })
    }

    /// Takes the oldest item, and says where it is: in `aside`, or in a cell that stays pinned until
    /// outside code runs.
    #[inline(always)]
    fn claim(&self, aside: &mut MaybeUninit<T>) -> Option<*const T> {
        let mut backoff = Backoff::NEW;
        if let Some((line, front)) = self.cached_front() {
            if let Some(item) = front.take() {
                return Some(item);
            }
            if front.is_empty() {
                if !self.stood_back(line, &front, Step::Single) {
                    self.tidy();
                    return None;
                }
            } else if front.has_item() {
                backoff = front.segment.lost_pop(backoff);
            }
        }
        self.pop_slowly(aside, backoff).then_some(aside.as_ptr())
    }

    #[inline(always)]
    fn cached_front(&self) -> Option<(&Line<Reader>, Front<T>)> {
        let line = self.readers.cached()?;
        // SAFETY: INV(pinned).
        Some((line, Front::of(unsafe { Segment::new(line.held()) }?)))
    }

    /// Paces a consumer that found nothing at `front`. True if it paused.
    #[inline(always)]
    fn stood_back(&self, line: &Line<Reader>, front: &Front<T>, step: Step) -> bool {
        let position = front.position();
        line.memo.pacer.is_due(position) && self.stand_back(&line.memo.pacer, position, step)
    }

    #[cold]
    #[inline(never)]
    fn stand_back(&self, pacer: &Pacer, position: u64, step: Step) -> bool {
        pacer.caught_up(position, clamp(self.capacity), step, self.writers.is_home())
    }

    /// True if it has moved an item to `out`.
    #[cold]
    #[inline(never)]
    fn pop_slowly(&self, out: &mut MaybeUninit<T>, mut backoff: Backoff) -> bool {
        Seat::with(|seat| {
            while let Some(front) = self.front(seat, Lines::claim) {
                if let Some(item) = front.take() {
                    // SAFETY: it was claimed, and the line still pins it.
                    unsafe { copy(item, out.as_mut_ptr()) };
                    return true;
                }
                backoff = front.segment.lost_pop(backoff);
            }
            false
        })
    }

    /// Appends up to `max` items to `out`, and returns how many.
    #[inline]
    pub(crate) fn pop_batch(&self, out: &mut Vec<T>, max: usize) -> usize {
        let mut popped = 0;
        if let Some((line, front)) = self.cached_front() {
            let room = max.min(out.capacity() - out.len());
            if front.has_item() && room != 0 {
                // SAFETY: there is room for that many, and the new length covers those written.
                unsafe {
                    let place = out.as_mut_ptr().add(out.len());
                    if let Some((count, drained)) = front.take_up_to(clamp(room as u64), place) {
                        out.set_len(out.len() + count);
                        if count == max || drained {
                            return count;
                        }
                        popped = count;
                    }
                }
            } else if front.is_empty() && !self.stood_back(line, &front, Step::Batch) {
                self.tidy();
                return 0;
            }
        }
        popped + self.pop_batch_slowly(out, max - popped)
    }

    #[inline(never)]
    fn pop_batch_slowly(&self, out: &mut Vec<T>, max: usize) -> usize {
        let mut popped = 0;
        while popped < max {
            if out.len() == out.capacity() {
                if self.is_empty() {
                    break;
                }
                out.reserve(BATCH_RESERVE.min(max - popped));
            }
            let spare = out.spare_capacity_mut();
            let (room, place) = (spare.len().min(max - popped), spare.as_mut_ptr().cast());
            // SAFETY: there is room for that many, and the new length covers those written.
            let (count, drained) = unsafe { self.take_some(room, place) };
            // SAFETY: as above.
            unsafe { out.set_len(out.len() + count) };
            popped += count;
            if drained {
                break;
            }
        }
        popped
    }

    /// Moves up to `max` items of one segment to `out` in one step. Returns how many, and whether
    /// the queue then had no more.
    ///
    /// # Safety
    /// `max` is not zero, and `out` is writable for that many.
    #[inline]
    pub(crate) unsafe fn take_some(&self, max: usize, out: *mut T) -> (usize, bool) {
        let mut backoff = Backoff::NEW;
        Seat::with(|seat| {
            while let Some(front) = self.front(seat, Lines::claim) {
                // SAFETY: the caller's promise.
                match unsafe { front.take_up_to(clamp(max as u64), out) } {
                    Some(taken) => return taken,
                    None => backoff = front.segment.lost_pop(backoff),
                }
            }
            (0, true)
        })
    }

    /// As `pop`, with no read-modify-write but to cross a segment.
    #[inline]
    pub(crate) fn pop_mut(&mut self) -> Option<T> {
        loop {
            // SAFETY: nobody else is in a call, so only this one retires segments.
            let front = Front::of(unsafe { Segment::new(self.head.load(Relaxed)) }?);
            if front.has_item() {
                // SAFETY: as above.
                return Some(unsafe { front.take_alone() });
            }
            // Whoever marks the head also passes the mark before it returns.
            let next = front.segment.next();
            if next.is_null() {
                return None;
            }
            self.move_head(front.segment, next);
            // SAFETY: with nobody else in a call, the move was ours.
            unsafe { self.sweep(Some(front.segment)) };
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        match self.cached_front() {
            Some((_, front)) if front.has_item() => false,
            _ => Seat::with(|seat| self.front(seat, Lines::visit).is_none()),
        }
    }

    /// The oldest item, pinned by the seat's line. `None` if the queue is empty.
    ///
    /// It may call the allocator, so the caller must look up its other lines afterwards.
    #[inline]
    pub(super) fn front(&self, seat: ReaderSeat, line_of: LineOf) -> Option<Front<T>> {
        loop {
            let line = line_of(&self.readers, seat);
            let front = Front::of(self.held_or_head(line)?);
            if front.has_item() {
                return Some(front);
            }
            if front.is_empty() || !self.unblock(line, &front) {
                self.tidy();
                return None;
            }
        }
    }

    /// Gets past a marked head or a closed entry. False if there is nothing beyond it.
    #[cold]
    fn unblock(&self, line: &Line<Reader>, front: &Front<T>) -> bool {
        if !front.is_closed() {
            front.pass_mark();
            return true;
        }
        // LINEARIZES: a pop that finds no next segment.
        let next = front.segment.next();
        if next.is_null() {
            return false;
        }
        let moved = self.move_head(front.segment, next);
        line.protect(&self.head);
        if moved {
            debug_assert!(self.tail.load(Relaxed) != front.segment.as_ptr(), "INV(behind)");
            // SAFETY: we moved `head` off it.
            unsafe { self.sweep(Some(front.segment)) };
        }
        true
    }

    /// Moves `head` off a drained segment. False if another thread did.
    fn move_head(&self, from: Segment<T>, next: *mut Header<T>) -> bool {
        self.move_tail(from, next);
        // ORDER(node): to the Acquire in `Line::protect`; carries the new segment. It is SeqCst for
        // the load in `head_position`.
        self.head.compare_exchange(from.as_ptr(), next, SeqCst, Relaxed).is_ok()
    }

    /// How many items had left the queue at some instant during the call. It runs no outside code.
    #[inline]
    pub(super) fn head_position(&self, line: &Line<Reader>) -> u64 {
        while let Some(segment) = self.held_or_head(line) {
            let position = segment.base() + u64::from(segment.taken());
            // A drained segment's own head stays behind when the queue's moves on.
            // UNSEEN: it needs only its place in the `SeqCst` order, which loom does not model.
            if self.head.load(SeqCst) == segment.as_ptr() {
                return position;
            }
            line.protect(&self.head);
        }
        0
    }

    /// A segment that is the head, or has been. `None` before the first push.
    #[inline(always)]
    pub(super) fn held_or_head(&self, line: &Line<Reader>) -> Option<Segment<T>> {
        // SAFETY: INV(pinned) and INV(behind).
        unsafe { Segment::new(line.held()).or_else(|| Segment::new(line.protect(&self.head))) }
    }
}
