//! A ring of slots, and the count of tasks that thieves are still reading from it.
//!
//! A thief claims tasks without touching the buffer, so the count is kept in two parts: the owner
//! adds up the claims that it has seen, and thieves subtract theirs from `balance` as they finish.
//! The sum is what is still being read. It is kept for each half of the ring, so that the owner can
//! reuse one half while thieves are busy in the other.
//!
//! INV(counted): a buffer is freed by whoever brings `balance` to zero. It is odd until the owner
//!   retires the buffer, and after that it counts exactly the unfinished claims.
//!
//! A buffer never drops a task: its slots are only bytes. Every call here is wait-free.

use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};

use crate::sync::Ordering::{AcqRel, Acquire};
use crate::sync::{Alive, AtomicU64, reached};

/// The most slots in a buffer, so that a half's count fits its field in a [`Tally`].
pub(super) const MAX_CAPACITY: usize = 1 << 30;

/// A wrapping count of tasks for each half of a ring: the lower in bits 1 to 31, the upper above.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally(u64);

impl Tally {
    #[inline]
    pub(super) fn plus(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

/// The owner's part of `balance`.
const IN_USE: u64 = 1;

/// Comes before the slots, on a cache line that the owner seldom reads.
#[repr(align(128))]
pub(super) struct Header {
    balance: AtomicU64,
    alive: Alive,
    /// One for each slot, so that loom sees the copies to and from it. They have no size otherwise.
    probes: Box<[Alive]>,
}

/// A pointer to a buffer, which may be dangling. Positions wrap round its slots.
pub(super) struct Buffer<T> {
    header: NonNull<Header>,
    mask: usize,
    tasks: PhantomData<*mut T>,
}

impl<T> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Buffer<T> {}

/// Every unsafe method needs the buffer to be alive: not yet retired, or holding a claim of the
/// caller's. A slot must not be written while another thread uses it.
impl<T> Buffer<T> {
    const SLOTS_OFFSET: usize = size_of::<Header>().next_multiple_of(align_of::<T>());

    fn layout(capacity: usize) -> Layout {
        let whole = Layout::array::<T>(capacity).and_then(|s| Layout::new::<Header>().extend(s));
        whole.expect("deque capacity overflow").0
    }

    /// `capacity` is a power of two, from 2 to [`MAX_CAPACITY`].
    pub(super) fn allocate(capacity: usize) -> Self {
        let layout = Self::layout(capacity);
        // SAFETY: the header gives the layout a size.
        let Some(header) = NonNull::new(unsafe { alloc::alloc(layout) }.cast::<Header>()) else {
            alloc::handle_alloc_error(layout)
        };
        let probes = (0..capacity * usize::from(cfg!(loom))).map(|_| Alive::new()).collect();
        // SAFETY: the allocation starts with room for a header.
        unsafe {
            header.write(Header { balance: AtomicU64::new(IN_USE), alive: Alive::new(), probes });
        }
        Self { header, mask: capacity - 1, tasks: PhantomData }
    }

    /// # Safety
    /// The arguments are the `as_raw` and the `capacity` of one `Buffer<T>`.
    #[inline(always)]
    pub(super) unsafe fn from_raw(header: *mut Header, capacity: usize) -> Self {
        // SAFETY: the caller's promise.
        let header = unsafe { NonNull::new_unchecked(header) };
        Self { header, mask: capacity - 1, tasks: PhantomData }
    }

    pub(super) fn as_raw(self) -> *mut Header {
        self.header.as_ptr()
    }

    #[inline(always)]
    pub(super) fn capacity(self) -> usize {
        self.mask + 1
    }

    /// How many slots lie from `position` to the end of the ring.
    #[inline(always)]
    pub(super) fn run_from(self, position: usize) -> usize {
        self.capacity() - (position & self.mask)
    }

    /// The first of `count` adjacent slots, which the caller is about to read, or else to write.
    #[inline(always)]
    unsafe fn slots(self, position: usize, count: usize, write: bool) -> *mut T {
        let index = position & self.mask;
        if cfg!(loom) {
            // SAFETY: the buffer is alive.
            let header = unsafe { self.header.as_ref() };
            header.alive.check();
            for probe in &header.probes[index..index + count] {
                if write { probe.set(true) } else { probe.check() }
            }
        }
        // SAFETY: the buffer is alive, and the index is below its capacity.
        unsafe { self.header.byte_add(Self::SLOTS_OFFSET).cast::<T>().add(index).as_ptr() }
    }

    /// Where to write `count` tasks, which is at most `run_from(position)`.
    #[inline(always)]
    pub(super) unsafe fn vacant(self, position: usize, count: usize) -> *mut T {
        // SAFETY: the caller's promise.
        unsafe { self.slots(position, count, true) }
    }

    /// Moves out a task that belongs to the caller.
    #[inline(always)]
    pub(super) unsafe fn read(self, position: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.slots(position, 1, false).read() }
    }

    /// Copies the bytes of `count` slots from `from` on, to another buffer's from `to` on.
    #[inline]
    pub(super) unsafe fn copy_to(self, from: usize, dest: Self, to: usize, count: usize) {
        let mut done = 0;
        while done < count {
            let (from, to) = (from.wrapping_add(done), to.wrapping_add(done));
            let run = (count - done).min(self.run_from(from)).min(dest.run_from(to));
            // SAFETY: the caller's promise, and neither run passes the end of its ring.
            unsafe {
                ptr::copy_nonoverlapping(self.slots(from, run, false), dest.vacant(to, run), run);
            }
            done += run;
        }
    }

    /// Reverses the order of `count` tasks from `position` on.
    #[inline]
    pub(super) unsafe fn reverse(self, position: usize, count: usize) {
        for i in 0..count / 2 {
            let (a, b) = (position.wrapping_add(i), position.wrapping_add(count - 1 - i));
            // SAFETY: the caller's promise, and the two slots differ.
            unsafe { ptr::swap_nonoverlapping(self.vacant(a, 1), self.vacant(b, 1), 1) };
        }
    }

    /// Counts `count` tasks from `position` on, which are at most one lap.
    #[inline]
    pub(super) fn tally(self, position: usize, count: usize) -> Tally {
        let half = self.capacity() / 2;
        // Of the first `n` slots of two laps, those in an upper half.
        let upper_before = |n: usize| (n & !self.mask) / 2 + (n & self.mask).saturating_sub(half);
        let start = position & self.mask;
        let upper = upper_before(start + count) - upper_before(start);
        Tally((((count - upper) as u64) << 1) | ((upper as u64) << 32))
    }

    /// Whether thieves have finished reading from the half that holds `position`.
    ///
    /// `claimed` must count every claim that was made before it is called.
    pub(super) unsafe fn is_quiet(self, position: usize, claimed: impl FnOnce() -> Tally) -> bool {
        // ORDER(finish): Acquire, from the Release in `settle`; carries the thieves' reads, and
        // their claims, so that no finished claim can stand in for an unfinished one below.
        // SAFETY: the buffer is alive.
        let balance = unsafe { self.header.as_ref() }.balance.load(Acquire);
        let unfinished = balance.wrapping_add(claimed().0) - IN_USE;
        let upper = position & (self.capacity() / 2) != 0;
        (if upper { unfinished >> 32 } else { unfinished & u64::from(u32::MAX) }) == 0
    }

    /// Ends a thief's claim on `count` tasks from `position` on.
    #[inline]
    pub(super) unsafe fn finish(self, position: usize, count: usize) {
        // SAFETY: the claim keeps the buffer alive until this call.
        if unsafe { self.settle(self.tally(position, count).0.wrapping_neg()) } {
            reached("buffer freed by a thief");
        }
    }

    /// Ends the owner's use. `claimed` counts every claim ever made, and no more can be.
    pub(super) unsafe fn retire(self, claimed: Tally) {
        // SAFETY: `IN_USE` keeps the buffer alive until this call.
        if unsafe { self.settle(claimed.0.wrapping_sub(IN_USE)) } {
            reached("buffer freed by the owner");
        }
    }

    /// Adds `amount` to the balance, and says whether that freed the buffer.
    #[inline]
    unsafe fn settle(self, amount: u64) -> bool {
        // ORDER(finish): Release, to the Acquire here and in `is_quiet`; carries every use of the
        // buffer to whoever frees it, or writes those slots again.
        // SAFETY: the caller's promise.
        let before = unsafe { (*self.as_raw()).balance.fetch_add(amount, AcqRel) };
        let last = before.wrapping_add(amount) == 0;
        if last {
            // SAFETY: INV(counted).
            unsafe { self.free() };
        }
        last
    }

    /// Frees a buffer that nobody will use again.
    #[cold]
    pub(super) unsafe fn free(self) {
        // SAFETY: the caller's promise; `allocate` used the same layout.
        unsafe {
            self.header.as_ref().alive.set(false);
            self.header.drop_in_place();
            alloc::dealloc(self.as_raw().cast(), Self::layout(self.capacity()));
        }
    }
}
