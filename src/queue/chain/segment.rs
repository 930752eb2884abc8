//! A segment's memory: a header, then `cells + 1` slots of an entry and a cell each.
//!
//! Entry `i` sits beside cell `i`. A lone producer uses them together, so that an item travels in
//! one cache line. The last entry is closed from the start, and the last cell is never used.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ops::{Deref, Range};
use std::ptr::{self, NonNull};

use super::word::{Entry, Head};
use crate::reclaim::line::Pin;
use crate::sync::Ordering::{Relaxed, Release, SeqCst};
use crate::sync::{Alive, AtomicPtr, AtomicU32, UnsafeCell};

/// Items are only copied in and out, never borrowed, so they need no alignment of their own. That
/// makes the slot of a `u64` 12 bytes instead of 16.
#[repr(C, packed(4))]
struct Packed<T>(T);

#[repr(C)]
struct Slot<T> {
    entry: AtomicU32,
    cell: UnsafeCell<MaybeUninit<Packed<T>>>,
}

/// The gaps keep consumers, producers and slots on different cache lines. Alignment would too, but
/// it makes the allocator several times slower.
#[repr(C)]
pub(super) struct Header<T> {
    pub(super) head: AtomicU32,
    _after_head: MaybeUninit<[u8; 60]>,

    /// How many items the queue took before this segment's first.
    base: UnsafeCell<u64>,
    pub(super) cells: u32,
    /// Null, `SEALED`, or the next segment.
    next: AtomicPtr<Self>,
    /// The next on the spare or the retired list.
    pub(super) link: AtomicPtr<Self>,
    /// What kept it retired at the last sweep. It belongs to whoever is sweeping.
    pub(super) pin: Cell<Pin>,
    pub(super) alive: Alive,
    _after_links: MaybeUninit<[u8; 24]>,

    /// The index of some entry at or before the first empty one, and never one inside a run.
    pub(super) hint: AtomicU32,
    reserved: AtomicU32,
    _after_hint: MaybeUninit<[u8; 56]>,

    slots: [Slot<T>; 0],
}

impl<T> Header<T> {
    const SEALED: *mut Self = ptr::without_provenance_mut(1);

    /// The next segment, or null.
    #[inline]
    pub(super) fn next(&self) -> *mut Self {
        // ORDER(link): from the CAS in `link_to`; carries the new segment.
        let next = self.next.load(SeqCst);
        if next == Self::SEALED { ptr::null_mut() } else { next }
    }

    /// The next on the spare or the retired list.
    ///
    /// The pointer may have been stored for an earlier segment at the same address, by a push whose
    /// CAS could not tell them apart. So only its address is used.
    pub(super) fn below(&self) -> *mut Self {
        ptr::with_exposed_provenance_mut(self.link.load(Relaxed).addr())
    }

    /// Sets what follows a closed segment. False if another thread did.
    pub(super) fn link_to(&self, next: *mut Self) -> bool {
        // ORDER(link): to the load in `next`; carries the segment and its items. It also acquires
        // from `watch_next`.
        self.next.compare_exchange(ptr::null_mut(), next, SeqCst, Relaxed).is_ok()
    }

    /// Says that nothing will follow a closed segment. False if another thread got there first.
    pub(super) fn seal(&self) -> bool {
        self.link_to(Self::SEALED)
    }

    /// Exact once the caller has tried to link, seal or watch.
    pub(super) fn is_sealed(&self) -> bool {
        self.next.load(Relaxed) == Self::SEALED
    }

    /// True if nothing follows yet, and so any link or seal happens after this call.
    pub(super) fn watch_next(&self) -> bool {
        let none = ptr::null_mut();
        // ORDER(watch): Release, to the CAS in `link_to`; carries the waiter's enlisting.
        self.next.compare_exchange(none, none, Release, Relaxed).is_ok()
    }
}

/// # Safety
/// As `ptr::copy_nonoverlapping` of one item, except that neither side need be aligned.
#[inline(always)]
pub(super) unsafe fn copy<T>(from: *const T, to: *mut T) {
    // SAFETY: the caller's promise.
    unsafe { to.cast::<u8>().copy_from_nonoverlapping(from.cast(), size_of::<T>()) }
}

/// A segment that its holder has pinned or owns.
pub(super) struct Segment<T>(NonNull<Header<T>>);

impl<T> Clone for Segment<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Segment<T> {}

impl<T> Deref for Segment<T> {
    type Target = Header<T>;

    #[inline(always)]
    fn deref(&self) -> &Header<T> {
        // SAFETY: the promise made to `new`.
        unsafe { self.0.as_ref() }
    }
}

impl<T> Segment<T> {
    pub(super) const SLOT_BYTES: usize = size_of::<Slot<T>>();

    /// # Safety
    /// `header` is null, or a segment that is not freed or reused while the result is in use.
    #[inline(always)]
    pub(super) unsafe fn new(header: *mut Header<T>) -> Option<Self> {
        NonNull::new(header).map(Self)
    }

    #[inline(always)]
    pub(super) fn as_ptr(self) -> *mut Header<T> {
        self.0.as_ptr()
    }

    /// `None` if that is more than the address space.
    pub(super) fn layout(cells: u32) -> Option<Layout> {
        let slots = Layout::array::<Slot<T>>(cells as usize + 1).ok()?;
        Some(Layout::new::<Header<T>>().extend(slots).ok()?.0.pad_to_align())
    }

    /// An empty segment that the caller owns.
    pub(super) fn allocate(cells: u32) -> Self {
        let layout = Self::layout(cells).expect("queue item is too large");
        // SAFETY: a header is not zero-sized.
        let place = NonNull::new(unsafe { alloc::alloc(layout) });
        let place = place.unwrap_or_else(|| alloc::handle_alloc_error(layout));
        // SAFETY: just allocated with that layout.
        let segment = unsafe { Self::build(place, cells) };
        // SAFETY: ours.
        unsafe { segment.clear() };
        segment
    }

    /// Makes a segment in place, which must be cleared before use.
    ///
    /// # Safety
    /// `place` is unused memory that fits `layout(cells)`, and outlives the result.
    pub(super) unsafe fn build(place: NonNull<u8>, cells: u32) -> Self {
        // For `Header::below`.
        place.as_ptr().expose_provenance();
        let segment = Self(place.cast());
        // SAFETY: the caller's promise covers the header and every slot.
        unsafe {
            segment.0.write(Header {
                head: AtomicU32::new(Head::START.0),
                _after_head: MaybeUninit::uninit(),
                base: UnsafeCell::new(0),
                cells,
                next: AtomicPtr::new(ptr::null_mut()),
                link: AtomicPtr::new(ptr::null_mut()),
                pin: Cell::new(Pin::UNKNOWN),
                alive: Alive::new(),
                _after_links: MaybeUninit::uninit(),
                hint: AtomicU32::new(0),
                reserved: AtomicU32::new(0),
                _after_hint: MaybeUninit::uninit(),
                slots: [],
            });
            // Only loom needs this. The compiler removes it, but not with an inclusive range.
            for index in 0..cells as usize + 1 {
                UnsafeCell::init_empty(&raw mut (*segment.slots().add(index)).cell);
            }
        }
        segment
    }

    /// # Safety
    /// It came from `allocate`, and nobody uses it again. Items in it are not dropped.
    pub(super) unsafe fn free(self) {
        self.alive.set(false);
        let layout = Self::layout(self.cells).expect("it was allocated");
        // SAFETY: the caller's promise.
        unsafe { alloc::dealloc(self.as_ptr().cast(), layout) }
    }

    /// Makes a segment empty.
    ///
    /// # Safety
    /// The caller owns it.
    pub(super) unsafe fn clear(self) {
        self.alive.set(true);
        self.head.store(Head::START.0, Relaxed);
        self.next.store(ptr::null_mut(), Relaxed);
        // SAFETY: in range, and nobody else looks at the entries. They may be uninitialized.
        let set = |index, entry: Entry| unsafe {
            (&raw mut (*self.slots().add(index)).entry).write(AtomicU32::new(entry.0));
        };
        (0..self.cells as usize).for_each(|index| set(index, Entry::EMPTY));
        set(self.cells as usize, Entry::CLOSED);
    }

    /// Readies an empty segment for linking at position `base`, with `count` items in it.
    ///
    /// # Safety
    /// The caller owns it, `count` is at most `cells`, and `items` is readable for that many.
    pub(super) unsafe fn preload(self, base: u64, items: *const T, count: u32) {
        // SAFETY: the caller's promise.
        unsafe {
            self.base.with_mut(|place| *place = base);
            self.write(0, items, count);
            self.entry(0).store(Entry::run(0, count).0, Relaxed);
        }
        self.hint.store(count, Relaxed);
        self.reserved.store(count, Relaxed);
    }

    #[inline(always)]
    pub(super) fn base(self) -> u64 {
        self.alive.check();
        // SAFETY: written only before the segment is linked.
        self.base.with(|base| unsafe { *base })
    }

    /// Takes up to `count` cells for the caller alone. The range is empty if none is left.
    #[inline]
    pub(super) fn reserve(self, count: u32) -> Range<u32> {
        // Each thread overshoots at most once, so the counter cannot wrap.
        let exhausted = self.reserved.load(Relaxed) >= self.cells;
        let first = if exhausted { self.cells } else { self.reserved.fetch_add(count, Relaxed) };
        first.min(self.cells)..(first + count).min(self.cells)
    }

    /// As `reserve(1)`, with no read-modify-write.
    ///
    /// # Safety
    /// No other thread is in a call on the queue.
    #[inline]
    pub(super) unsafe fn reserve_alone(self) -> Option<u32> {
        let cell = self.reserved.load(Relaxed);
        (cell < self.cells).then(|| {
            self.reserved.store(cell + 1, Relaxed);
            cell
        })
    }

    /// # Safety
    /// `index` is at most `cells`.
    #[inline(always)]
    pub(super) unsafe fn entry(&self, index: u32) -> &AtomicU32 {
        // SAFETY: the caller's promise.
        unsafe { &self.slot(index as usize).entry }
    }

    /// Copies `count` items into the cells from `first` on.
    ///
    /// # Safety
    /// The caller reserved those cells and has not published them. `items` is readable.
    #[inline(always)]
    pub(super) unsafe fn write(self, first: u32, items: *const T, count: u32) {
        for offset in 0..count as usize {
            // SAFETY: the caller's promise.
            unsafe { copy(items.add(offset), self.place(first as usize + offset)) };
        }
    }

    /// Moves `count` items to `out` from the cells from `first` on.
    ///
    /// # Safety
    /// The cells are filled, and their items are the caller's. `out` is writable.
    #[inline(always)]
    pub(super) unsafe fn read_to(self, first: u32, out: *mut T, count: u32) {
        for offset in 0..count as usize {
            // SAFETY: the caller's promise.
            unsafe { copy(self.item(first as usize + offset), out.add(offset)) };
        }
    }

    /// Where to write a cell's item, unaligned. The caller does so at once.
    ///
    /// # Safety
    /// The caller reserved the cell and has not published it.
    #[inline(always)]
    pub(super) unsafe fn place(self, cell: usize) -> *mut T {
        // SAFETY: the caller's promise. `Packed<T>` has the size of `T`.
        unsafe { self.slot(cell).cell.with_mut(|cell| cell.cast()) }
    }

    /// Where to read a cell's item, unaligned. The caller does so at once.
    ///
    /// # Safety
    /// The cell is filled, and its item is the caller's.
    #[inline(always)]
    pub(super) unsafe fn item(self, cell: usize) -> *const T {
        // SAFETY: the caller's promise.
        unsafe { self.slot(cell).cell.with(|cell| cell.cast()) }
    }

    /// Moves an item out.
    ///
    /// # Safety
    /// The cell is filled, and its item is the caller's.
    #[inline(always)]
    pub(super) unsafe fn read(self, cell: u32) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.item(cell as usize).read_unaligned() }
    }

    #[inline(always)]
    unsafe fn slot(&self, index: usize) -> &Slot<T> {
        self.alive.check();
        debug_assert!(index <= self.cells as usize);
        // SAFETY: the caller keeps `index` in range.
        unsafe { &*self.slots().add(index) }
    }

    #[inline(always)]
    fn slots(self) -> *mut Slot<T> {
        // SAFETY: in bounds. It takes no reference, which would not reach past the header.
        unsafe { (&raw mut (*self.as_ptr()).slots).cast() }
    }
}
