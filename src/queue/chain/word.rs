//! The two words that threads race for: a segment's entries and its head.

/// Both words are two 16-bit halves, with a flag at the top of the lower one.
const HALF: u32 = 16;
const FLAG: u32 = 1 << (HALF - 1);

/// The most cells that the words can name.
pub(super) const CELL_LIMIT: u32 = FLAG - 1;

/// Empty, closed, or a *run*: `len` consecutive items, in consecutive cells from `first`.
///
/// A run at index `i` is followed by the entry at `i + len`, so an item's index is its place in
/// the segment whether it came alone or in a batch. The entries in between stay empty.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Entry(pub(super) u32);

impl Entry {
    pub(super) const EMPTY: Self = Self(0);
    pub(super) const CLOSED: Self = Self::run(1, 0);
    /// Set on the entry at an item's index, run or not, when the item is evicted for its pusher.
    pub(super) const EVICTED: u32 = FLAG;

    #[inline(always)]
    pub(super) const fn run(first: u32, len: u32) -> Self {
        Self(first << HALF | len)
    }

    #[inline(always)]
    pub(super) fn first(self) -> u32 {
        self.0 >> HALF
    }

    /// Zero unless this is a run.
    #[inline(always)]
    pub(super) fn len(self) -> u32 {
        self.0 & (FLAG - 1)
    }
}

/// A segment's oldest item: the index of its run, and its offset in that run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Head(pub(super) u32);

impl Head {
    pub(super) const START: Self = Self(0);

    #[inline(always)]
    pub(super) fn run(self) -> u32 {
        self.0 >> HALF
    }

    /// If the head is marked, this is beyond the end of any run.
    #[inline(always)]
    pub(super) fn offset(self) -> u32 {
        self.0 & ((1 << HALF) - 1)
    }

    #[inline(always)]
    pub(super) fn index(self) -> u32 {
        self.run() + self.unmarked().offset()
    }

    /// The head once `taken` more items of its run, `entry`, have gone.
    #[inline(always)]
    pub(super) fn after(self, taken: u32, entry: Entry) -> Self {
        let offset = self.offset() + taken;
        if offset == entry.len() {
            Self((self.run() + offset) << HALF)
        } else {
            Self(self.0 + taken)
        }
    }

    /// The head once its run, of one item, has gone.
    #[inline(always)]
    pub(super) fn after_single(self) -> Self {
        Self(self.0 + (1 << HALF))
    }

    /// The same place, with its item promised to a `force_push`.
    #[inline(always)]
    pub(super) fn marked(self) -> Self {
        Self(self.0 | FLAG)
    }

    #[inline(always)]
    pub(super) fn unmarked(self) -> Self {
        Self(self.0 & !FLAG)
    }
}
