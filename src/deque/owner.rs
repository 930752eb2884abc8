//! The owner's side of the protocol in `shared.rs`.
//!
//! The owner keeps its own copy of everything, so a push only stores to shared memory, and a pop is
//! one `fetch_add`, whose result says what thieves have taken meanwhile.
//!
//! INV(seen): `front` is where the shared front was when the owner last looked, and `claimed` counts
//!   what thieves took from this buffer up to there.
//! INV(room): nobody else uses the slots from `back` up to `limit`. The limit passes a slot only once
//!   its last task has been taken and no thief is reading from that half of the ring. If one is, the
//!   owner moves to a fresh buffer.
//!
//! Wait-free, the allocator aside: the one loop that depends on others, in `move_to`, repeats only
//! when a thief takes a task, and no task is added meanwhile.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr;

use super::Flavor;
use super::buffer::{Buffer, MAX_CAPACITY, Tally};
use super::front::Front;
use super::shared::Shared;
use crate::sync::Ordering::{AcqRel, Relaxed, Release};
use crate::sync::{CheckedArc, reached, tuned};

/// The first position. It is just short of wrapping, so that no test can avoid the wrap.
const START: usize = tuned(256, 2).wrapping_neg();

/// A buffer shrinks when one slot in this many is in use. Higher copies less; lower frees sooner.
const SPARSE: usize = tuned(8, 4);

/// The most slots that fit in `bytes`, as a power of two, and at least `least`.
const fn slots_in<T>(bytes: usize, least: usize) -> usize {
    let slots = bytes / if size_of::<T>() == 0 { 1 } else { size_of::<T>() };
    if slots < least { least } else { 1 << slots.ilog2() }
}

pub(super) struct Owner<T> {
    pub(super) shared: CheckedArc<Shared<T>>,
    pub(super) flavor: Flavor,
    buffer: Cell<Buffer<T>>,
    front: Cell<usize>,
    back: Cell<usize>,
    limit: Cell<usize>,
    /// The length at which the buffer shrinks, or 0 if it never does.
    sparse_len: Cell<usize>,
    claimed: Cell<Tally>,
}

// SAFETY: `buffer` is a copy of a pointer in `shared`, and belongs to no thread.
unsafe impl<T: Send> Send for Owner<T> {}

impl<T> Owner<T> {
    /// Slots in a new deque. More grow less often; fewer make an unused deque cheaper.
    const FIRST_CAPACITY: usize = tuned(slots_in::<T>(1024, 4), 2);

    /// Slots that are kept after a burst. More spare the next burst its growth; fewer save memory.
    const KEPT_CAPACITY: usize = tuned(slots_in::<T>(60 * 1024, 64), 2);

    pub(super) fn new(flavor: Flavor) -> Self {
        let buffer = Buffer::allocate(Self::FIRST_CAPACITY);
        Self {
            shared: CheckedArc::new(Shared::new(buffer, START)),
            flavor,
            buffer: Cell::new(buffer),
            front: Cell::new(START),
            back: Cell::new(START),
            limit: Cell::new(START.wrapping_add(buffer.capacity() / 2)),
            sparse_len: Cell::new(0),
            claimed: Cell::default(),
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        let stolen = self.look().since(self.front.get(), self.buffer.get().capacity());
        self.seen_len() - stolen
    }

    /// The length, unless thieves have taken some since the owner last looked.
    #[inline(always)]
    fn seen_len(&self) -> usize {
        self.back.get().wrapping_sub(self.front.get())
    }

    #[inline(always)]
    fn look(&self) -> Front {
        Front(self.shared.front.load(Relaxed))
    }

    /// Restores INV(seen).
    #[inline]
    fn catch_up(&self, now: Front) {
        let (buffer, front) = (self.buffer.get(), self.front.get());
        let stolen = now.since(front, buffer.capacity());
        self.claimed.set(self.claimed.get().plus(buffer.tally(front, stolen)));
        self.front.set(front.wrapping_add(stolen));
    }

    #[inline(always)]
    fn set_back(&self, back: usize) {
        self.back.set(back);
        // ORDER(back): Release, to the Acquire in `Shared::len_from`; carries the tasks before it.
        self.shared.back.store(back, Release);
    }

    /// Makes `count` slots ready to be written, and gives the first one's buffer and position.
    #[inline(always)]
    pub(super) fn reserve(&self, count: usize) -> (Buffer<T>, usize) {
        let back = self.back.get();
        if self.room() < count as isize {
            self.make_room(count);
        }
        (self.buffer.get(), back)
    }

    /// It is -1 if a FIFO pop has skipped the slot at the limit.
    #[inline(always)]
    fn room(&self) -> isize {
        self.limit.get().wrapping_sub(self.back.get()) as isize
    }

    /// Adds the first `count` reserved slots to the deque.
    ///
    /// # Safety
    /// They have been filled, and there has been no push or pop since `reserve`.
    #[inline(always)]
    pub(super) unsafe fn publish(&self, count: usize) {
        // LINEARIZES: push, and the arrival of a batch.
        self.set_back(self.back.get().wrapping_add(count));
    }

    #[inline(always)]
    pub(super) fn push(&self, task: T) {
        if self.room() < 1 {
            // A fresh copy, so that `task` itself needs no address and can stay in registers.
            // SAFETY: the original is not used again.
            return self.make_room_and_push(unsafe { ptr::read(&*ManuallyDrop::new(task)) });
        }
        let back = self.back.get();
        // SAFETY: INV(room).
        unsafe { self.buffer.get().vacant(back, 1).write(task) };
        // LINEARIZES: push.
        self.set_back(back.wrapping_add(1));
    }

    #[cold]
    #[inline(never)]
    fn make_room_and_push(&self, task: T) {
        self.make_room(1);
        self.push(task);
    }

    #[inline(always)]
    pub(super) fn pop(&self) -> Option<T> {
        if self.seen_len() <= self.sparse_len.get()
            && (self.sparse_len.get() == 0 || !self.shrink())
        {
            return None;
        }
        // Read before the `fetch_add`, which holds up every load after it.
        let (buffer, front, back) = (self.buffer.get(), self.front.get(), self.back.get());
        let capacity = buffer.capacity();
        let position = match self.flavor {
            Flavor::Lifo => {
                let last = back.wrapping_sub(1);
                // LINEARIZES: a LIFO pop that gets its task.
                self.set_back(last);
                // Every thief that has read the old `back` now fails, or has already succeeded.
                let before = self.add_to_front(Front::version_step(capacity));
                if before.since(front, capacity) != 0 && !self.survives_thieves(before, back) {
                    return None;
                }
                last
            }
            Flavor::Fifo => {
                // LINEARIZES: a FIFO pop.
                let before = self.add_to_front(Front::STEP);
                let mut first = front;
                if before.since(front, capacity) != 0 {
                    if !self.survives_thieves(before, back) {
                        return None;
                    }
                    first = self.front.get();
                }
                self.front.set(first.wrapping_add(1));
                first
            }
        };
        // SAFETY: INV(claim). Only the owner retires its buffer, and it has not done so.
        Some(unsafe { buffer.read(position) })
    }

    #[inline(always)]
    fn add_to_front(&self, step: u64) -> Front {
        // ORDER(front): Release, to the Acquire in `Shared::front`; carries `back`.
        // ORDER(no future): Acquire, from the Release in `Shared::try_claim`, so that a claim made
        // before this cannot rest on a `back` stored after it. loom has no load buffering.
        Front(self.shared.front.fetch_add(step, AcqRel))
    }

    /// Whether thieves, who had moved the front to `before`, left a task for a pop that began with
    /// `back`. If not, the pop has made the length -1, and this puts it back to 0.
    #[cold]
    fn survives_thieves(&self, before: Front, back: usize) -> bool {
        self.catch_up(before);
        if self.front.get() != back {
            return true;
        }
        reached("pop lost the last task");
        // The front never goes back (INV(fresh)), so a FIFO deque skips a position instead.
        let end = back.wrapping_add(usize::from(self.flavor == Flavor::Fifo));
        self.front.set(end);
        self.set_back(end);
        if self.sparse_len.get() != 0 {
            self.shrink();
        }
        false
    }

    /// Moves to a buffer that fits the tasks, and says whether there are any.
    #[cold]
    fn shrink(&self) -> bool {
        self.move_to(Self::KEPT_CAPACITY, 0);
        self.seen_len() != 0
    }

    /// Raises the limit until `count` more tasks fit, in this buffer or another.
    #[cold]
    fn make_room(&self, count: usize) {
        let buffer = self.buffer.get();
        let (capacity, half) = (buffer.capacity(), buffer.capacity() / 2);
        while self.room() < count as isize {
            let limit = self.limit.get();
            let claimed = || {
                self.catch_up(self.look());
                self.claimed.get()
            };
            // SAFETY: only the owner retires its buffer.
            let quiet = unsafe { buffer.is_quiet(limit, claimed) };
            let needed = self.seen_len() + count;
            if needed <= self.sparse_len.get() {
                return self.move_to(Self::KEPT_CAPACITY, count);
            }
            if needed > capacity {
                return self.move_to(capacity, count);
            }
            if !quiet {
                reached("thief in the way");
                // A longer lap gives the next slow thief more time.
                return self.move_to(Self::KEPT_CAPACITY.min(2 * capacity), count);
            }
            reached("slots reused");
            let taken = self.front.get().wrapping_add(capacity).wrapping_sub(limit);
            self.limit.set(limit.wrapping_add(taken.min(half - limit % half)));
        }
    }

    /// Moves the tasks to a new buffer of at least `least` slots, with room for `count` more.
    fn move_to(&self, least: usize, count: usize) {
        let mut now = self.look();
        self.catch_up(now);
        let (old, len) = (self.buffer.get(), self.seen_len());
        assert!(len + count <= MAX_CAPACITY, "deque capacity overflow: more than 2^30 tasks");
        // The spare `len / 2` slots take enough pushes to pay for the copy.
        let capacity = (len + count + len / 2).next_power_of_two().clamp(least, MAX_CAPACITY);
        let new = Buffer::allocate(capacity);
        if capacity != old.capacity() {
            reached(if capacity > old.capacity() { "buffer grew" } else { "buffer shrank" });
        }
        // SAFETY: nobody else has `new`, and nobody else writes to `old`. The copy of a task that
        // a thief takes from `old` stays behind the front, where it is only bytes.
        unsafe { old.copy_to(self.front.get(), new, self.front.get(), len) };
        self.shared.buffers[now.side() ^ 1].store(new.as_raw(), Relaxed);
        loop {
            let moved = now.moved(self.front.get(), capacity);
            // ORDER(front): Release, to the Acquire in `Shared::front`; carries the new buffer.
            // ORDER(no future): Acquire, as in `add_to_front`, and for the next store to `buffers`.
            let Err(newer) = self.shared.front.compare_exchange(now.0, moved.0, AcqRel, Relaxed)
            else {
                break;
            };
            reached("stolen during a move");
            now = Front(newer);
            self.catch_up(now);
        }
        self.buffer.set(new);
        self.sparse_len.set(if capacity > Self::KEPT_CAPACITY { capacity / SPARSE } else { 0 });
        // Stop where a half begins if that leaves room. Anywhere else, a thief that keeps up with
        // the owner would be in the way, though it is reading from the lap after.
        let lap_end = self.front.get().wrapping_add(capacity);
        let overhang = lap_end % (capacity / 2);
        let spare = capacity - self.seen_len() - count;
        self.limit.set(lap_end.wrapping_sub(if overhang <= spare { overhang } else { 0 }));
        // SAFETY: `front` no longer names `old`, and INV(seen) held when it stopped.
        unsafe { old.retire(self.claimed.take()) };
    }
}
