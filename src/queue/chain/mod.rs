//! The one structure behind `SegQueue`, `ArrayQueue` and the channels: a Michael-Scott list of
//! segments.
//!
//! Nobody holds a place in line while writing. A push first copies its item into a *cell* that it
//! has reserved, and then takes its place with one CAS, on the first empty *entry*, that names the
//! cell. A pop reads the entry at the head, moves the head with one CAS, and copies the item out.
//! A thread that stops anywhere leaves at most an unused cell behind.
//!
//! A producer that finds no cell left closes the first empty entry, and links a new segment that
//! already holds its item. Each thread pins the segment that it last used with a cached hazard
//! pointer, its *line*, so that the usual call has one read-modify-write and no fence.
//!
//! INV(order): a segment's entries fill in order, and never change but to gain `EVICTED`. Only a
//!   closed segment has a `next`, whose base is the position of the closed entry.
//! INV(fits): a run takes as many indices as cells, and no cell is reserved twice. So no head,
//!   hint or end of a run is past the last entry.
//! INV(once): the head only moves forward, and an item belongs to whoever moves the head past it.
//!   The exception is a marked item: see `force.rs`.
//! INV(behind): `tail` leaves a segment before `head` does, and `head` leaves it only when it is
//!   closed and drained. After that no new pin on it succeeds.
//! INV(room): an item is published at position `p` only if `p < head + capacity`, again but for
//!   `force.rs`. Positions are 64-bit on every target, and so do not wrap.
//!
//! Lock-free: a CAS fails only because another thread pushed, popped, or closed a segment. Closing
//! happens once a segment, and is followed by a link, which is a push.

mod cursor;
mod force;
mod pace;
mod pop;
mod push;
mod pusher;
mod seal;
mod segment;
mod store;
#[cfg(all(test, not(loom)))]
mod tests;
mod watch;
mod word;
mod writer;

use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::{mem, ptr};

pub(crate) use self::pace::Backoff;
use self::pop::Reader;
use self::segment::{Header, Segment};
use self::store::Store;
use self::writer::Writer;
use super::CapacityError;
use crate::reclaim::line::{Lines, Table};
use crate::reclaim::roster::Seat;
use crate::sync::Ordering::{Relaxed, Release};
use crate::sync::{AtomicBool, AtomicPtr, const_fn};

const UNBOUNDED: u64 = u64::MAX;

type WriterSeat = &'static Seat<Table<Writer>>;
type ReaderSeat = &'static Seat<Table<Reader>>;

/// Takes both seats before any line is looked up, since a thread's first seat is allocated.
#[inline(always)]
fn with_seats<R>(f: impl FnOnce(WriterSeat, ReaderSeat) -> R) -> R {
    Seat::with(|writer| Seat::with(|reader| f(writer, reader)))
}

#[inline(always)]
fn clamp(count: u64) -> u32 {
    u32::try_from(count).unwrap_or(u32::MAX)
}

pub(crate) struct Chain<T> {
    writers: Lines<Writer>,
    readers: Lines<Reader>,
    /// The oldest segment. Null until an unbounded queue's first push.
    head: AtomicPtr<Header<T>>,
    /// The newest segment, or the one before it. It is set after `head`.
    tail: AtomicPtr<Header<T>>,
    capacity: u64,
    sealed: AtomicBool,
    store: Store<T>,
    items: PhantomData<T>,
}

// SAFETY: items are moved in and out whole, and never shared.
unsafe impl<T: Send> Send for Chain<T> {}
// SAFETY: as above.
unsafe impl<T: Send> Sync for Chain<T> {}

// No code of the user's runs part-way through a change, and items are never pinned.
impl<T> UnwindSafe for Chain<T> {}
impl<T> RefUnwindSafe for Chain<T> {}
impl<T> Unpin for Chain<T> {}

impl<T> Chain<T> {
    const_fn! {
        pub(crate) fn unbounded() -> Self {
            Self::starting_at(ptr::null_mut(), UNBOUNDED, Store::new())
        }
    }

    pub(crate) fn bounded(capacity: usize) -> Result<Self, CapacityError> {
        if capacity == 0 {
            return Err(CapacityError::Zero);
        }
        let (store, first) = Store::with_slab(capacity)?;
        Ok(Self::starting_at(first.as_ptr(), capacity as u64, store))
    }

    const_fn! {
        fn starting_at(first: *mut Header<T>, capacity: u64, store: Store<T>) -> Self {
            Self {
                writers: Lines::new(),
                readers: Lines::new(),
                head: AtomicPtr::new(first),
                tail: AtomicPtr::new(first),
                capacity,
                sealed: AtomicBool::new(false),
                store,
                items: PhantomData,
            }
        }
    }

    /// `None` if unbounded.
    #[inline]
    pub(crate) fn capacity(&self) -> Option<usize> {
        (self.capacity != UNBOUNDED).then_some(self.capacity as usize)
    }

    pub(crate) fn len(&self) -> usize {
        self.tidy();
        with_seats(|writer, reader| {
            let (reader, writer) = (self.readers.visit(reader), self.writers.visit(writer));
            let mut head = self.head_position(reader);
            loop {
                // LINEARIZES: len, if the head is the same on either side.
                let tail = self.back(writer).map_or(0, |back| back.position());
                let before = mem::replace(&mut head, self.head_position(reader));
                if before == head {
                    // A forced item that has not yet displaced another is not counted.
                    return usize::try_from((tail - head).min(self.capacity)).unwrap_or(usize::MAX);
                }
            }
        })
    }

    /// Moves `tail` off a closed segment, if it is still there.
    fn move_tail(&self, from: Segment<T>, next: *mut Header<T>) {
        // `from` is pinned, so if `tail` still holds its address, `next` is still in the chain.
        if self.tail.load(Relaxed) == from.as_ptr() {
            // ORDER(node): Release, to the Acquire in `Line::protect`; carries the new segment.
            let _ = self.tail.compare_exchange(from.as_ptr(), next, Release, Relaxed);
        }
    }

    /// Retires `newest`, and recycles what nobody pins. It may call the allocator.
    ///
    /// # Safety
    /// The caller moved `head` off `newest`, or owns it and never linked it.
    #[inline(never)]
    unsafe fn sweep(&self, newest: Option<Segment<T>>) {
        // SAFETY: INV(behind), and these are all of the queue's lines.
        unsafe {
            self.store.sweep(newest, self.departures(), |node, scan| {
                self.writers.pin_on(node, scan).or_else(|| self.readers.pin_on(node, scan))
            });
        }
    }

    /// Gives back what ended threads had pinned, for a queue too quiet to cross a segment. It may
    /// call the allocator.
    #[inline]
    fn tidy(&self) {
        if self.store.has_retired() && self.store.swept_before(self.departures()) {
            // SAFETY: it retires nothing.
            unsafe { self.sweep(None) };
        }
    }

    #[inline]
    fn departures(&self) -> u32 {
        self.writers.departures().wrapping_add(self.readers.departures()) as u32
    }
}

impl<T> Drop for Chain<T> {
    fn drop(&mut self) {
        let drop_items =
            |chain: &mut Self| while mem::needs_drop::<T>() && chain.pop_mut().is_some() {};
        // Finishes the job, also when an item's `drop` panics.
        let mut chain = mem::DropGuard::new(self, |chain| {
            drop_items(chain);
            // SAFETY: lines that still name these are never used again (INV(keyed)).
            unsafe { chain.store.free_list(chain.head.load(Relaxed), Header::next) };
        });
        drop_items(&mut chain);
    }
}
