//! What a deque's owner and thieves share, and the thieves' side of the protocol.
//!
//! It is a Chase-Lev deque: tasks have positions from `front` up to `back`, only the owner moves
//! `back`, and a thief takes tasks by a CAS on `front`. Two things differ. Where Chase-Lev's pop has
//! a fence, ours adds to `front`, so one CAS can safely take a whole batch. And a thief claims first
//! and reads after, so it never reads a slot that may be written, or a buffer that may be freed.
//!
//! INV(claim): a task belongs to the one thread whose change to `front` took it.
//! INV(side): the buffer that `front` names holds every task from `front` to `back`. The pointer on
//!   that side is not written until `front` has changed sides.
//! INV(kept): a claimed slot is not written, nor its buffer freed, until its [`Claim`] is dropped.
//!
//! Lock-free: an attempt fails only because another thread changed `front`, by a pop, a steal or a
//! move to another buffer.

use std::marker::PhantomData;
use std::ptr;

use super::Steal;
use super::buffer::{Buffer, Header};
use super::front::Front;
use crate::sync::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::{AtomicPtr, AtomicU64, AtomicUsize, fence, pause, reached};

/// Spin-loop hints after a lost race. Longer leaves a busy owner its cache line for longer; shorter
/// gets the thief to work sooner.
const BACK_OFF: u32 = 32;

/// One cache line: a pop or a steal needs both ends, and so fetches them together.
#[repr(align(128))]
pub(super) struct Shared<T> {
    pub(super) front: AtomicU64,
    pub(super) back: AtomicUsize,
    pub(super) buffers: [AtomicPtr<Header>; 2],
    /// Owns its tasks, and is invariant in their type.
    tasks: PhantomData<(T, fn(T))>,
}

// SAFETY: by INV(claim), tasks move between threads and are never shared.
unsafe impl<T: Send> Sync for Shared<T> {}

impl<T> Shared<T> {
    /// An empty deque, with both ends at `position`.
    pub(super) fn new(buffer: Buffer<T>, position: usize) -> Self {
        Self {
            front: AtomicU64::new(Front::new(position, buffer.capacity()).0),
            back: AtomicUsize::new(position),
            buffers: [AtomicPtr::new(buffer.as_raw()), AtomicPtr::new(ptr::null_mut())],
            tasks: PhantomData,
        }
    }

    #[inline(always)]
    fn front(&self) -> Front {
        // ORDER(front): Acquire, from the Release of every change to `front`; carries the buffer
        // that it names, and a `back` no older than the one that the change was based on.
        Front(self.front.load(Acquire))
    }

    /// The length, if `front` is still current. Otherwise it may be any number.
    #[inline(always)]
    fn len_from(&self, front: Front) -> usize {
        // ORDER(back): Acquire, from the Release in `Owner::set_back`; carries the tasks, and every
        // change that the owner has made to `front`.
        let look = || front.len(self.back.load(Acquire));
        match look() {
            0 => {
                // ORDER(idle): SeqCst, with the caller's fence after a push. Either this sees the
                // task, or the pusher sees what this thread wrote before, such as "I am asleep".
                fence(SeqCst);
                look()
            }
            len => len,
        }
    }

    pub(super) fn len(&self) -> usize {
        let mut front = self.front();
        loop {
            // LINEARIZES: len, if `front` has not changed.
            let len = self.len_from(front);
            let again = self.front();
            if again == front {
                return len;
            }
            front = again;
        }
    }

    /// Claims the oldest `want(len)` tasks, which is at most `len`. None at all gives `Empty`.
    #[inline]
    pub(super) fn claim(&self, mut want: impl FnMut(usize) -> usize) -> Steal<Claim<T>> {
        let front = self.front();
        self.try_claim(front, &mut want).unwrap_or_else(|_| self.claim_contended(want))
    }

    /// Backs off, then tries twice. A CAS that fails still brings the cache line here, so the one
    /// straight after it beats even an owner that pops every few nanoseconds.
    #[cold]
    fn claim_contended(&self, mut want: impl FnMut(usize) -> usize) -> Steal<Claim<T>> {
        pause(BACK_OFF);
        let outcome = self.try_claim(self.front(), &mut want);
        outcome.or_else(|front| self.try_claim(front, &mut want)).unwrap_or(Steal::Retry)
    }

    /// Fails with a newer front, if there is one.
    #[inline(always)]
    fn try_claim(
        &self,
        front: Front,
        want: &mut impl FnMut(usize) -> usize,
    ) -> Result<Steal<Claim<T>>, Front> {
        // LINEARIZES: an empty steal, if `front` turns out not to have changed.
        let len = self.len_from(front);
        if len == 0 {
            let again = self.front();
            return if again == front { Ok(Steal::Empty) } else { Err(again) };
        }
        let count = want(len);
        if count == 0 {
            return Ok(Steal::Empty);
        }
        let header = self.buffers[front.side()].load(Relaxed);
        // LINEARIZES: a steal. One that beats a LIFO pop to its task comes just before that pop.
        // ORDER(front): Release, to the Acquire in `front`. It also pairs with the owner's Acquire,
        // so that the loads above cannot see what the owner stores after this CAS.
        match self.front.compare_exchange(front.0, front.advanced(count).0, Release, Relaxed) {
            Ok(_) => {
                // SAFETY: INV(fresh) and INV(side).
                let buffer = unsafe { Buffer::from_raw(header, front.capacity()) };
                Ok(Steal::Success(Claim { buffer, start: front.position(), count }))
            }
            Err(_) => {
                reached("steal lost a race");
                Err(self.front())
            }
        }
    }
}

impl<T> Drop for Shared<T> {
    fn drop(&mut self) {
        let front = Front(self.front.load(Relaxed));
        let header = self.buffers[front.side()].load(Relaxed);
        let mut rest = Remains::<T> {
            // SAFETY: INV(side).
            buffer: unsafe { Buffer::from_raw(header, front.capacity()) },
            next: front.position(),
            count: front.len(self.back.load(Relaxed)),
        };
        rest.drop_tasks();
    }
}

/// The last buffer of a deque that has no handles left. Its drop carries on if a task's panics.
struct Remains<T> {
    buffer: Buffer<T>,
    next: usize,
    count: usize,
}

impl<T> Remains<T> {
    fn drop_tasks(&mut self) {
        while self.count > 0 {
            let position = self.next;
            (self.next, self.count) = (position.wrapping_add(1), self.count - 1);
            // SAFETY: nobody claimed this task (INV(side)), and it is no longer counted.
            unsafe { self.buffer.vacant(position, 1).drop_in_place() };
        }
    }
}

impl<T> Drop for Remains<T> {
    fn drop(&mut self) {
        self.drop_tasks();
        // SAFETY: a claim ends within a call on a handle, and there are none.
        unsafe { self.buffer.free() };
    }
}

/// Tasks that a thief owns but has not yet moved out. Dropping it gives their slots back.
pub(super) struct Claim<T> {
    pub(super) buffer: Buffer<T>,
    pub(super) start: usize,
    pub(super) count: usize,
}

impl<T> Drop for Claim<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: INV(kept).
        unsafe { self.buffer.finish(self.start, self.count) };
    }
}
