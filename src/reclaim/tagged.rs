//! Reclamation by version tags.
//!
//! Nothing is protected. A retired block goes straight onto a free list, and a slow thread may go
//! on reading its links while they are reused. That does no harm, because:
//!
//! INV(typed): a block is freed only with its structure, so a link stays a link.
//! INV(versioned): every change to a link advances its tag, across the lives of its node too. So a
//!   CAS that rests on a stale read fails.
//!
//! Lock-free: a CAS fails only because another one succeeded.

use std::ptr;

use super::block::{Block, Header};
use super::scheme::{Link, Reclaim, Scheme, Spares};
use crate::sync::Ordering::{self, Acquire, Relaxed, Release};
use crate::sync::reached;
use crate::tagged::{AtomicTaggedPtr, TaggedPtr};

/// Reuses nodes at once, through a free list, and defeats ABA with version tags.
///
/// It keeps no state for each thread, a stopped thread holds back next to nothing, and steady
/// traffic never allocates. The trade-off is that the queue keeps its peak memory until it is
/// dropped. It is lock-free where [`AtomicTaggedPtr::is_lock_free`].
///
/// # Examples
/// ```
/// use latchless::{MsQueue, reclaim::Tagged};
///
/// let queue = MsQueue::<_, Tagged>::new();
/// queue.push("job");
/// assert_eq!(queue.pop(), Some("job"));
/// ```
#[derive(Debug, Clone, Copy, Default)]
pub struct Tagged;

impl Reclaim for Tagged {}

// SAFETY: INV(typed) and INV(versioned).
unsafe impl Scheme for Tagged {
    const BLOCK_BYTES: usize = 4 << 10;
    /// Changing blocks takes two wide CASes, and this makes them rarer for large items.
    const BLOCK_NODES: usize = 12;

    type Link<N> = AtomicTaggedPtr<N>;
    type Guard = ();
    type Spares = FreeList;

    #[inline(always)]
    fn guarded<U>(f: impl FnOnce(&()) -> U) -> U {
        f(&())
    }

    unsafe fn retire(block: Block, spares: &FreeList) {
        reached("block reclaimed");
        spares.put(block);
    }
}

impl<N> Link<N> for AtomicTaggedPtr<N> {
    const VERSIONED: bool = true;

    #[inline(always)]
    fn to(node: *mut N) -> Self {
        Self::new(TaggedPtr::new(node, 0))
    }

    #[inline(always)]
    #[cfg_attr(loom, track_caller)]
    fn get(&self, order: Ordering) -> TaggedPtr<N> {
        self.load(order)
    }

    #[inline(always)]
    #[cfg_attr(loom, track_caller)]
    fn swing(&self, seen: TaggedPtr<N>, node: *mut N, success: Ordering) -> bool {
        self.compare_exchange(seen, seen.successor(node), success, Relaxed).is_ok()
    }

    #[inline(always)]
    unsafe fn renew(link: *mut Self) {
        // SAFETY: the caller's promise.
        let link = unsafe { &*link };
        // ORDER(renew): Release, to the Acquire of a thread that knew the node in its last life;
        // carries the unlinking, so that the thread's second look at the head or tail fails.
        link.store(link.load(Relaxed).successor(ptr::null_mut()), Release);
    }
}

/// A stack of blocks, linked through their notes.
pub(crate) struct FreeList {
    top: AtomicTaggedPtr<Header>,
}

impl Spares for FreeList {
    fn new(_block_nodes: usize, _block_bytes: usize) -> Self {
        Self { top: AtomicTaggedPtr::default() }
    }

    fn take(&self) -> Option<Block> {
        loop {
            // ORDER(free): Acquire, from the Release in `put`; carries the block and its note.
            let top = self.top.get(Acquire);
            // SAFETY: INV(typed).
            let below = unsafe { top.ptr().as_ref() }?.note.load(Relaxed);
            if self.top.swing(top, below.cast(), Relaxed) {
                // SAFETY: the list owned the block, and the CAS took it off (INV(versioned)).
                return Some(unsafe { Block::from_raw(top.ptr()) });
            }
        }
    }

    fn put(&self, block: Block) {
        let block = block.into_raw();
        loop {
            let top = self.top.get(Relaxed);
            // SAFETY: INV(typed).
            unsafe { &*block }.note.store(top.ptr().cast(), Relaxed);
            // ORDER(free): Release, to the Acquire in `take`.
            if self.top.swing(top, block, Release) {
                return;
            }
        }
    }
}

impl Drop for FreeList {
    fn drop(&mut self) {
        while self.take().is_some() {}
    }
}
