//! The memory that a ring's two handles share, and how it is made and freed.

use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::mem::{self, MaybeUninit};
use std::ptr::NonNull;

use crate::queue::CapacityError;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed};
use crate::sync::{AtomicBool, AtomicUsize, CachePadded, UnsafeCell, prefetch, tuned};

/// Bytes of slots beyond the capacity. They keep the producer of a full ring off the cache lines
/// that the consumer is reading.
const SLACK_BYTES: usize = tuned(256, 0);

/// How much of a new ring is written to, so that its pushes take no page faults. More would make
/// a huge ring slow to create, and commit memory that it may never use.
const TOUCHED_BYTES: usize = 16 << 20;

/// The smallest page size in common use.
const PAGE_BYTES: usize = 4 << 10;

/// How far ahead a push asks for memory. Further hides a longer miss, but is wasted more often
/// past the end of a small ring.
const AHEAD_BYTES: usize = 128;

/// Where both counts begin: close to wrapping, so that every test and model crosses that point.
pub(super) const START: usize = usize::MAX - 1;

pub(super) type Slot<T> = UnsafeCell<MaybeUninit<T>>;

/// The start of the allocation. The slots follow it.
pub(super) struct Counts {
    /// Items ever popped, wrapping. Only the consumer writes it.
    pub(super) head: CachePadded<AtomicUsize>,
    /// Items ever pushed, wrapping. Only the producer writes it.
    pub(super) tail: CachePadded<AtomicUsize>,
    /// The slot of the oldest item, which the consumer leaves here as it goes.
    pub(super) front: AtomicUsize,
    abandoned: AtomicBool,
}

/// One handle's share of the buffer. The second to be dropped drops the items and frees it.
pub(super) struct Buffer<T> {
    counts: NonNull<Counts>,
    first: NonNull<Slot<T>>,
    pub(super) slots: usize,
    pub(super) capacity: usize,
    items: PhantomData<T>,
}

impl<T> Buffer<T> {
    pub(super) fn pair(capacity: usize) -> Result<(Self, Self), CapacityError> {
        if capacity == 0 {
            return Err(CapacityError::Zero);
        }
        if capacity > isize::MAX as usize {
            return Err(CapacityError::Overflow);
        }
        let slots = capacity + SLACK_BYTES.checked_div(size_of::<T>()).unwrap_or(0);
        let (layout, offset) = Self::layout(slots).ok_or(CapacityError::Overflow)?;
        // SAFETY: the layout holds `Counts`, so its size is not zero.
        let memory = NonNull::new(unsafe { alloc::alloc(layout) });
        let memory = memory.ok_or(CapacityError::OutOfMemory)?;

        for offset in (0..layout.size().min(TOUCHED_BYTES)).step_by(PAGE_BYTES) {
            // SAFETY: the byte is inside the new allocation.
            unsafe { memory.add(offset).write_volatile(0) };
        }

        let count = || CachePadded::new(AtomicUsize::new(START));
        let (front, abandoned) = (AtomicUsize::new(0), AtomicBool::new(false));
        let counts = memory.cast();
        // SAFETY: the layout has room for the counts, and for the slots at `offset`.
        let first = unsafe {
            counts.write(Counts { head: count(), tail: count(), front, abandoned });
            let first = memory.add(offset).cast::<Slot<T>>();
            // Only loom's cells need making.
            (0..tuned(0, slots)).for_each(|index| Slot::init_empty(first.add(index).as_ptr()));
            first
        };
        let share = || Self { counts, first, slots, capacity, items: PhantomData };
        Ok((share(), share()))
    }

    fn layout(slots: usize) -> Option<(Layout, usize)> {
        Layout::new::<Counts>().extend(Layout::array::<Slot<T>>(slots).ok()?).ok()
    }

    #[inline(always)]
    pub(super) fn counts(&self) -> &Counts {
        // SAFETY: the buffer lives until both shares are dropped.
        unsafe { self.counts.as_ref() }
    }

    /// # Safety
    /// `index` is less than `self.slots`.
    #[inline(always)]
    pub(super) unsafe fn slot(&self, index: usize) -> &Slot<T> {
        // SAFETY: the caller's promise.
        unsafe { self.first.add(index).as_ref() }
    }

    /// Starts to fetch the slots that follow `index`. Small items miss too seldom to repay that.
    #[inline(always)]
    pub(super) fn look_ahead(&self, index: usize) {
        if size_of::<T>() > 16 {
            prefetch(self.first.as_ptr().wrapping_add(index + 1).wrapping_byte_add(AHEAD_BYTES));
        }
    }

    /// Lends `len` slots from `index` on to `copy`, with their offset in the run and their number.
    /// They go all together, except that loom must be told of each.
    ///
    /// # Safety
    /// `index + len` is at most `self.slots`.
    #[inline(always)]
    pub(super) unsafe fn run(&self, index: usize, len: usize, copy: impl Fn(*mut T, usize, usize)) {
        // SAFETY: the caller's promise.
        unsafe {
            if cfg!(loom) {
                (0..len).for_each(|at| self.slot(index + at).with_mut(|to| copy(to.cast(), at, 1)));
            } else {
                copy(self.first.add(index).cast().as_ptr(), 0, len);
            }
        }
    }

    /// Whether the other share has been dropped.
    #[inline]
    pub(super) fn is_abandoned(&self) -> bool {
        // ORDER(abandon): Acquire, from the swap in `drop`; carries the other handle's last count.
        self.counts().abandoned.load(Acquire)
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        // ORDER(abandon): AcqRel, with the other share's swap; carries all that its handle did.
        if self.counts().abandoned.swap(true, AcqRel) {
            let Counts { head, tail, front, .. } = self.counts();
            let len = tail.load(Relaxed).wrapping_sub(head.load(Relaxed));
            Remains { buffer: self, index: front.load(Relaxed), len }.drop_items();
        }
    }
}

/// An abandoned buffer. Dropping it finishes the job, even if an item's `Drop` has panicked.
struct Remains<'a, T> {
    buffer: &'a Buffer<T>,
    index: usize,
    len: usize,
}

impl<T> Remains<'_, T> {
    fn drop_items(&mut self) {
        while mem::needs_drop::<T>() && self.len > 0 {
            let index = self.index % self.buffer.slots;
            (self.index, self.len) = (index + 1, self.len - 1);
            // SAFETY: the slot holds an item, and both handles have gone.
            unsafe { self.buffer.slot(index).with_mut(|slot| slot.cast::<T>().drop_in_place()) };
        }
    }
}

impl<T> Drop for Remains<'_, T> {
    fn drop(&mut self) {
        self.drop_items();
        let (layout, _) = Buffer::<T>::layout(self.buffer.slots).expect("`pair` made this layout");
        // SAFETY: `pair` allocated the buffer with this layout, and both handles have gone.
        unsafe { alloc::dealloc(self.buffer.counts.as_ptr().cast(), layout) }
    }
}
