//! Where a block goes when a collector has finished with it.
//!
//! Each structure keeps enough spare blocks for steady traffic. Any more are freed, which gives the
//! memory of a burst back. A collector may run after the structure has gone, so a retired block
//! holds only a weak reference to the shelf.
//!
//! Wait-free: each call tries each place on the shelf once.

use std::{iter, ptr};

use super::block::{Block, Header};
use super::scheme::Spares;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{Arc, AtomicPtr, Weak, reached, tuned};

/// The nodes in a *round*: what a thread may retire before it collects, and what a structure keeps
/// spare. A collection allocates, so longer rounds allocate less; shorter ones hold less memory.
const ROUND_NODES: usize = tuned(4000, 1);

/// The size past which a round has fewer nodes than that.
const ROUND_BYTES: usize = 960 << 10;

pub(crate) struct Spare(Arc<Shelf>);

/// Places that each own a block or are null.
struct Shelf(Box<[AtomicPtr<Header>]>);

impl Shelf {
    fn take(&self) -> Option<Block> {
        self.0.iter().filter(|place| !place.load(Relaxed).is_null()).find_map(empty)
    }

    /// Frees `block` if there is no room for it.
    fn put(&self, block: Block) {
        let (vacant, header) = (ptr::null_mut(), block.into_raw());
        let shelved = self.0.iter().any(|place| {
            // ORDER(spare): Release, to the Acquire in `empty`; carries the block.
            place.load(Relaxed) == vacant
                && place.compare_exchange(vacant, header, Release, Relaxed).is_ok()
        });
        if !shelved {
            // SAFETY: it is still ours.
            drop(unsafe { Block::from_raw(header) });
        }
    }
}

fn empty(place: &AtomicPtr<Header>) -> Option<Block> {
    // ORDER(spare): Acquire, from the Release in `Shelf::put`.
    let header = place.swap(ptr::null_mut(), Acquire);
    // SAFETY: the place owned the block, and the swap took it out.
    (!header.is_null()).then(|| unsafe { Block::from_raw(header) })
}

impl Drop for Shelf {
    fn drop(&mut self) {
        self.0.iter().filter_map(empty).for_each(drop);
    }
}

impl Spares for Spare {
    fn new(block_nodes: usize, block_bytes: usize) -> Self {
        let round = ROUND_NODES.div_ceil(block_nodes).min(ROUND_BYTES.div_ceil(block_bytes));
        let places = iter::repeat_with(|| AtomicPtr::new(ptr::null_mut())).take(round + 1);
        Self(Arc::new(Shelf(places.collect())))
    }

    fn take(&self) -> Option<Block> {
        self.0.take()
    }

    fn put(&self, block: Block) {
        self.0.put(block);
    }
}

impl Spare {
    /// The blocks in a round.
    pub(super) fn round(&self) -> usize {
        self.0.0.len() - 1
    }

    /// Marks `block` to come back here. The collector passes the result to [`come_home`].
    pub(super) fn send_away(&self, block: Block) -> *mut Header {
        block.note.store(Arc::downgrade(&self.0).into_raw().cast_mut().cast(), Relaxed);
        block.into_raw()
    }

    /// Calls `collect` for as long as blocks are away and it brings some back.
    pub(super) fn recall(&self, collect: impl Fn()) {
        let mut before = usize::MAX;
        loop {
            let away = Arc::weak_count(&self.0);
            if away == 0 || away >= before {
                return;
            }
            before = away;
            collect();
        }
    }
}

/// Shelves a block for its structure, or frees it if the structure has gone.
///
/// # Safety
/// `header` came from [`Spare::send_away`], and no thread can use the block any more.
pub(super) unsafe fn come_home(header: *mut Header) {
    reached("block reclaimed");
    // SAFETY: the caller's promise.
    let block = unsafe { Block::from_raw(header) };
    block.alive.set(false);
    // SAFETY: `send_away` left a weak reference in the note.
    let home = unsafe { Weak::<Shelf>::from_raw(block.note.load(Relaxed).cast()) };
    match home.upgrade() {
        Some(shelf) => shelf.put(block),
        None => reached("block outlived its queue"),
    }
}
