//! The producer's calls: write into a reserved cell, and publish it within the capacity.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr;

use super::cursor::Back;
use super::pace::{Backoff, Step};
use super::pusher::{Attempt, Pusher};
use super::segment::Segment;
use super::word::Entry;
use super::writer::Writer;
use super::{Chain, ReaderSeat, UNBOUNDED, clamp, with_seats};
use crate::reclaim::line::Line;
use crate::sync::Ordering::Relaxed;

impl<T> Chain<T> {
    /// Hands the item back if the queue is full or sealed.
    #[inline(always)]
    pub(crate) fn push(&self, item: T) -> Result<(), T> {
        Self::push_or(Some(self), item, |item, lost| self.push_slowly(item, lost), || Ok(()))
    }

    /// Pushes `item` and calls `done`, if there is a chain and that takes just one CAS. Otherwise it
    /// calls `slow`.
    ///
    /// Both paths begin with one write, so that the compiler can build a large item in its cell.
    #[inline(always)]
    pub(crate) fn push_or<R>(
        chain: Option<&Self>,
        item: T,
        slow: impl FnOnce(T, Backoff) -> R,
        done: impl FnOnce() -> R,
    ) -> R {
        let mut aside = MaybeUninit::uninit();
        let ready = match chain {
            Some(chain) => chain.ready_cell(),
            None => None,
        };
        // SAFETY: the cell is reserved. The item is either published, or moved on to `slow`.
        unsafe {
            let place = ready.as_ref().map(|(_, back, cell)| back.segment.place(*cell as usize));
            place.unwrap_or(aside.as_mut_ptr()).write_unaligned(item);
            let mut backoff = Backoff::NEW;
            if let Some((line, back, cell)) = ready {
                let Err(found) = back.publish(cell, 1) else {
                    line.memo.cell.set(cell + 1);
                    return done();
                };
                back.segment.read_to(cell, aside.as_mut_ptr(), 1);
                backoff = Self::after_losing(back.segment, found);
            }
            slow(aside.assume_init(), backoff)
        }
    }

    #[inline(always)]
    fn after_losing(segment: Segment<T>, found: Entry) -> Backoff {
        if found == Entry::CLOSED { Backoff::NEW } else { segment.lost_push(Backoff::NEW) }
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
    fn push_slowly(&self, item: T, backoff: Backoff) -> Result<(), T> {
        let item = ManuallyDrop::new(item);
        // SAFETY: the item is not used again if it went in.
        match unsafe { self.push_from(&*item, 1, backoff) } {
            0 => Err(ManuallyDrop::into_inner(item)),
            _ => Ok(()),
        }
    }

    /// Moves the item out of `slot`, with no copy on the way, unless the queue is full or sealed.
    #[inline]
    pub(crate) fn push_out_of(&self, slot: &mut Option<T>, backoff: Backoff) -> bool {
        let Some(item) = slot else { return false };
        // SAFETY: an item that went in is overwritten without being dropped.
        unsafe {
            let pushed = self.push_from(item, 1, backoff) == 1;
            if pushed {
                ptr::write(slot, None);
            }
            pushed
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
            let pushed = self
                .push_whole(front, len)
                .unwrap_or_else(|backoff| self.push_from(front, len, backoff));
            if pushed < len {
                front.copy_from(front.add(pushed), len - pushed);
            }
            items.set_len(len - pushed);
            pushed
        }
    }

    /// Pushes all `count` items if that takes just one CAS.
    ///
    /// # Safety
    /// As `push_from`.
    #[inline(always)]
    unsafe fn push_whole(&self, items: *const T, count: usize) -> Result<usize, Backoff> {
        let (line, back, cell) = self.ready_cell().ok_or(Backoff::NEW)?;
        let most = (line.memo.end.get() - cell).min(line.memo.limit.get() - back.index());
        if !(1..=most as usize).contains(&count) {
            return Err(Backoff::NEW);
        }
        // SAFETY: the cells are reserved, and the rest is the caller's promise.
        unsafe {
            back.segment.write(cell, items, count as u32);
            back.publish(cell, count as u32)
                .map_err(|found| Self::after_losing(back.segment, found))?;
        }
        line.memo.cell.set(cell + count as u32);
        Ok(count)
    }

    /// Copies items in until the queue is full, and returns how many.
    ///
    /// # Safety
    /// `items` is readable for `count`, and the caller gives up those that went in.
    #[inline(never)]
    pub(super) unsafe fn push_from(
        &self,
        items: *const T,
        count: usize,
        backoff: Backoff,
    ) -> usize {
        with_seats(|writer, reader| {
            let mut pusher = Pusher::new(self, writer, backoff);
            let mut pushed = 0;
            while pushed < count {
                let wanted = clamp((count - pushed) as u64);
                let room = |line: &_, back: &_| match self.room(line, reader, back, wanted) {
                    0 if pushed == 0 && self.stood_aside(line, back, wanted) => {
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
        self.push_slowly(item, Backoff::NEW)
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
    fn stood_aside(&self, line: &Line<Writer>, back: &Back<T>, wanted: u32) -> bool {
        let (pacer, position) = (&line.memo.pacer, back.position());
        let step = if wanted > 1 { Step::Batch } else { Step::Single };
        pacer.is_due(position)
            && pacer.caught_up(position, clamp(self.capacity), step, self.readers.is_home())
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
}
