//! The word that every pop and steal changes.
//!
//! ```text
//!  63                                 6 5           1    0
//! |  version ...  | position mod 2*cap | log2(cap)   | side |
//!  \------------ counter -------------/
//! ```
//! The counter's low bits are the oldest task's position, modulo twice the capacity: enough to tell
//! every length from -1 to the capacity. The bits above are a version, and positions carry into it.
//! `side` says which of two pointers names the buffer.
//!
//! INV(fresh): every change raises the counter, so a CAS that succeeds proves that nothing has been
//!   taken or moved since the word was read. A word recurs only after 2^57 / capacity changes.

const COUNTER_SHIFT: u32 = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Front(pub(super) u64);

impl Front {
    /// What to add to the word to take the oldest task.
    pub(super) const STEP: u64 = 1 << COUNTER_SHIFT;

    /// What to add to the word to change only its version.
    #[inline(always)]
    pub(super) fn version_step(capacity: usize) -> u64 {
        2 * capacity as u64 * Self::STEP
    }

    pub(super) fn new(position: usize, capacity: usize) -> Self {
        Self::pack(position as isize as u64, capacity, 0)
    }

    fn pack(counter: u64, capacity: usize, side: usize) -> Self {
        Self((counter << COUNTER_SHIFT) | (u64::from(capacity.ilog2()) << 1) | side as u64)
    }

    #[inline(always)]
    pub(super) fn side(self) -> usize {
        (self.0 & 1) as usize
    }

    #[inline(always)]
    pub(super) fn capacity(self) -> usize {
        1 << ((self.0 % Self::STEP) >> 1)
    }

    /// The oldest task's position. It is right only modulo twice the capacity.
    #[inline(always)]
    pub(super) fn position(self) -> usize {
        (self.0 >> COUNTER_SHIFT) as usize
    }

    /// How far the front has moved since it was at `earlier`, in a buffer of `capacity` slots.
    #[inline(always)]
    pub(super) fn since(self, earlier: usize, capacity: usize) -> usize {
        self.position().wrapping_sub(earlier) & (2 * capacity - 1)
    }

    /// The number of tasks before `back`. A pop that finds nothing leaves -1 for a moment: also 0.
    #[inline(always)]
    pub(super) fn len(self, back: usize) -> usize {
        let capacity = self.capacity();
        let len = back.wrapping_sub(self.position()) & (2 * capacity - 1);
        if len <= capacity { len } else { 0 }
    }

    /// The word once the oldest `count` tasks have been taken.
    #[inline(always)]
    pub(super) fn advanced(self, count: usize) -> Self {
        Self(self.0.wrapping_add(count as u64 * Self::STEP))
    }

    /// The next word that puts the oldest task at `position` in the other side's buffer.
    pub(super) fn moved(self, position: usize, capacity: usize) -> Self {
        let least = (self.0 >> COUNTER_SHIFT) + 1;
        let gap = (position as u64).wrapping_sub(least) & (2 * capacity as u64 - 1);
        Self::pack(least + gap, capacity, self.side() ^ 1)
    }
}
