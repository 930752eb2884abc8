//! One side's place in the ring.
//!
//! A cursor knows a *run* of slots that are its own and lie side by side. Inside the run a call
//! costs one compare. Only at its end does the cursor wrap, or read the other side's count.
//!
//! INV(run): `index <= end <= slots`, and the slots from `index` up to `end` are this side's.

use super::buffer::START;

pub(super) struct Cursor {
    /// The next slot.
    pub(super) index: usize,
    end: usize,
    /// This side's count when it was last at slot 0.
    lap: usize,
}

impl Cursor {
    pub(super) fn new() -> Self {
        Self { index: 0, end: 0, lap: START }
    }

    /// The items that this side has moved, wrapping.
    #[inline(always)]
    pub(super) fn count(&self) -> usize {
        self.lap.wrapping_add(self.index)
    }

    /// The slots left in the run.
    #[inline(always)]
    pub(super) fn run(&self) -> usize {
        self.end - self.index
    }

    /// Begins a new run, given how many slots from here on are this side's.
    #[inline(always)]
    pub(super) fn renew(&mut self, owned: usize, slots: usize) {
        if self.index == slots {
            (self.lap, self.index) = (self.count(), 0);
        }
        self.end = self.index + owned.min(slots - self.index);
    }

    /// Steps over the next `count` of this side's `owned` slots. It calls `visit` with each run:
    /// its first slot, how many were stepped over before it, and its length.
    #[inline(always)]
    pub(super) fn sweep(
        &mut self,
        count: usize,
        owned: usize,
        slots: usize,
        mut visit: impl FnMut(usize, usize, usize),
    ) {
        let mut done = 0;
        while done < count {
            self.renew(owned - done, slots);
            let len = self.run().min(count - done);
            visit(self.index, done, len);
            self.index += len;
            done += len;
        }
    }
}
