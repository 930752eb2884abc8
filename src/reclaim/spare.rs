//! Where a block goes when a collector has finished with it.
//!
//! Each structure keeps one spare block, which is enough for steady traffic. Any more are freed,
//! which gives the memory of a burst back. A collector may run after the structure has gone, so
//! a retired block holds only a weak reference to the slot.
//!
//! Wait-free: each call is one swap.

use std::ptr;

use super::block::{Block, Header};
use super::scheme::Spares;
use crate::sync::Ordering::{AcqRel, Relaxed};
use crate::sync::{Arc, AtomicPtr, Weak, reached};

/// With at most three allocations for each block retired, an item costs under 0.001.
pub(super) const BLOCK_NODES: usize = 4096;

/// A stopped thread pins up to three blocks, and this keeps them under 1 MiB.
pub(super) const BLOCK_BYTES: usize = 256 << 10;

pub(crate) struct Spare(Arc<Slot>);

struct Slot(AtomicPtr<Header>);

impl Slot {
    fn replace(&self, block: Option<Block>) -> Option<Block> {
        // ORDER(spare): AcqRel, with the other swaps here; carries each block to its next owner.
        let old = self.0.swap(block.map_or(ptr::null_mut(), Block::into_raw), AcqRel);
        // SAFETY: the slot owned the block, and the swap took it out.
        (!old.is_null()).then(|| unsafe { Block::from_raw(old) })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.replace(None);
    }
}

impl Default for Spare {
    fn default() -> Self {
        Self(Arc::new(Slot(AtomicPtr::new(ptr::null_mut()))))
    }
}

impl Spares for Spare {
    fn take(&self) -> Option<Block> {
        self.0.replace(None)
    }

    fn put(&self, block: Block) {
        self.0.replace(Some(block));
    }
}

impl Spare {
    /// Marks `block` to come back here. The collector passes the result to [`come_home`].
    pub(super) fn send_away(&self, block: Block) -> *mut Header {
        block.note.store(Arc::downgrade(&self.0).into_raw().cast_mut().cast(), Relaxed);
        block.into_raw()
    }

    /// Calls `collect` for as long as blocks are away and it brings some back.
    pub(super) fn recall(&self, collect: impl Fn()) {
        let mut before = usize::MAX;
        while let away @ 1.. = Arc::weak_count(&self.0) {
            if away >= before {
                break;
            }
            before = away;
            collect();
        }
    }
}

/// Makes a block its structure's spare, or frees it if the structure has gone.
///
/// # Safety
/// `header` came from [`Spare::send_away`], and no thread can use the block any more.
pub(super) unsafe fn come_home(header: *mut Header) {
    reached("block reclaimed");
    // SAFETY: the caller's promise.
    let block = unsafe { Block::from_raw(header) };
    block.alive.set(false);
    // SAFETY: `send_away` left a weak reference in the note.
    let home = unsafe { Weak::<Slot>::from_raw(block.note.load(Relaxed).cast()) };
    match home.upgrade() {
        Some(slot) => drop(slot.replace(Some(block))),
        None => reached("block outlived its queue"),
    }
}
