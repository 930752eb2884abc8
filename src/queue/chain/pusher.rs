//! A push that takes more than one CAS: it reserves cells, or links a segment when they run out.

use super::cursor::Back;
use super::pace::Backoff;
use super::segment::Segment;
use super::writer::Writer;
use super::{Chain, WriterSeat};
use crate::reclaim::line::Line;
use crate::sync::Ordering::Relaxed;
use crate::sync::reached;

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
    pub(super) fn new(chain: &'a Chain<T>, seat: WriterSeat, backoff: Backoff) -> Self {
        Self { chain, seat, backoff, fresh: None }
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
            self.chain.start(line);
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
            self.backoff = segment.lost_push(self.backoff);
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
        let spare = || {
            // An allocator that pushes may have reserved cells on the line since.
            let line = chain.writers.claim(self.seat);
            line.memo.leave_segment();
            store.take_spare(line)
        };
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
