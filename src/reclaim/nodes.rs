//! The life of a linked structure's nodes, under any scheme.
//!
//! Nodes are handed out in order from a block, each with two *claims* on it: one for its value and
//! one for its place in the list. The block counts them down, and whoever gives up the last claim
//! retires the block. So the allocator and the scheme are called once a block, not once a node.
//!
//! The first few nodes come from a small *starter* row instead, so that a structure which is
//! barely used stays small. They are used once, and freed with the structure.
//!
//! INV(claimed): a block is retired only when all its nodes have been handed out and every claim
//!   on them has been given up. So whoever holds a claim may use the node without a guard.
//!
//! Lock-free: a CAS fails only because another thread took a node.

use std::alloc::Layout;
use std::mem::MaybeUninit;
use std::ptr;

use super::block::{Block, Header, allocate};
use super::scheme::{End, Link, Reclaim, Spares};
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::{AtomicPtr, CachePadded, UnsafeCell, free, pause, prefetch, reached, tuned};
use crate::tagged::TaggedPtr;

/// The size of the starter row. More puts off the first block; less makes a new queue cheaper.
const STARTER_BYTES: usize = tuned(512, 0);

/// The most that a block grows to for the sake of a scheme's `BLOCK_NODES`.
const GROWN_BYTES: usize = 128 << 10;

/// A block ends this far short of a cache line, so that an allocator's header fills the line and the
/// next block can follow at once. glibc skips a whole span rather than leave a sliver between them.
const ALLOCATOR_BYTES: usize = 16;

/// How much of a node a pop asks for early. Past this, the CPU's own prefetcher has caught on.
const PREFETCH_BYTES: usize = 1 << 10;

/// Spins after a lost CAS. Longer lets the winner keep its cache lines for a run of calls;
/// shorter delays the loser less.
const BACKOFF_SPINS: u32 = 64;

/// Called by the loser of a CAS.
#[cold]
pub(crate) fn back_off() {
    pause(BACKOFF_SPINS);
}

#[repr(C)]
pub(crate) struct Node<T, R: Reclaim> {
    pub(crate) next: R::Link<Self>,
    pub(crate) value: UnsafeCell<MaybeUninit<T>>,
}

impl<T, R: Reclaim> Node<T, R> {
    /// Starts to fetch the front of a node that may be neither protected nor claimed.
    #[inline(always)]
    pub(crate) fn prefetch(node: *mut Self) {
        let last = size_of::<Self>().min(PREFETCH_BYTES) - 1;
        for offset in (0..last).step_by(64).chain([last]) {
            prefetch(node.wrapping_byte_add(offset));
        }
    }
}

/// One structure's supply of nodes.
pub(crate) struct Nodes<T, R: Reclaim> {
    /// The next node to hand out, or null if the last row is used up.
    fresh: CachePadded<AtomicPtr<Node<T, R>>>,
    starter: *mut Node<T, R>,
    spares: R::Spares,
}

impl<T, R: Reclaim> Nodes<T, R> {
    const NODE_BYTES: usize = size_of::<Node<T, R>>();
    const STARTER_NODES: usize = STARTER_BYTES / Self::NODE_BYTES + 1;
    /// A hazard on a starter node names the start of its span. If some block is there, that only
    /// holds the block back, but loom could not replay it, so there the row has a span to itself.
    const STARTER: Layout =
        layout(Self::STARTER_NODES * Self::NODE_BYTES, tuned(align_of::<Node<T, R>>(), Self::SPAN));

    /// Where a block's first node is.
    const FIRST: usize = size_of::<Header>().next_multiple_of(align_of::<Node<T, R>>());
    /// A block's alignment, which is at least its size.
    const SPAN: usize = {
        let grown = Self::NODE_BYTES.saturating_mul(R::BLOCK_NODES);
        let wanted = max(R::BLOCK_BYTES, if grown <= GROWN_BYTES { grown } else { 0 });
        let least = Self::FIRST + tuned(1, 2) * Self::NODE_BYTES + ALLOCATOR_BYTES;
        max(tuned(wanted, 0), least).next_power_of_two()
    };
    const BLOCK_NODES: usize =
        tuned((Self::SPAN - Self::FIRST - ALLOCATOR_BYTES) / Self::NODE_BYTES, 2);
    const BLOCK: Layout = {
        let used = Self::FIRST + Self::BLOCK_NODES * Self::NODE_BYTES + ALLOCATOR_BYTES;
        layout(used.next_multiple_of(align_of::<Header>()) - ALLOCATOR_BYTES, Self::SPAN)
    };

    /// Makes a supply, and hands out its first node. That one never has a value, or a claim for it.
    pub(crate) fn new() -> (Self, *mut Node<T, R>) {
        let starter = allocate(Self::STARTER).cast().as_ptr();
        // SAFETY: the row was just allocated with room for that many.
        unsafe { Self::init(starter, Self::STARTER_NODES) };
        let fresh = if Self::STARTER_NODES > 1 { starter.wrapping_add(1) } else { ptr::null_mut() };
        let fresh = CachePadded::new(AtomicPtr::new(fresh));
        let spares = Spares::new(Self::BLOCK_NODES, Self::SPAN);
        (Self { fresh, starter, spares }, starter)
    }

    /// Loads `link`, and protects the node it points to until `guard` is next used at that `end`.
    #[inline(always)]
    pub(crate) fn protect(
        guard: &R::Guard,
        end: End,
        link: &impl Link<Node<T, R>>,
    ) -> TaggedPtr<Node<T, R>> {
        loop {
            // ORDER(end): Acquire, from the Release that pointed `link` here; carries the node.
            let node = link.get(Acquire);
            if R::covers(guard, end, Self::span_of(node.ptr()).cast()) {
                return node;
            }
        }
    }

    /// The link out of `node`.
    ///
    /// # Safety
    /// `node` is from this supply, and is protected or claimed while the result is in use.
    #[inline(always)]
    pub(crate) unsafe fn link(&self, node: *mut Node<T, R>) -> &R::Link<Node<T, R>> {
        if let Some(block) = self.block_of(node) {
            // SAFETY: the caller's promise.
            unsafe { &*block }.alive.check();
        }
        // SAFETY: the caller's promise.
        unsafe { &(*node).next }
    }

    /// Hands out a node with a null link and no value, and both claims on it.
    ///
    /// It may call the allocator, so whatever `guard` protected before must be protected again.
    #[inline(always)]
    pub(crate) fn take(&self, guard: &R::Guard) -> *mut Node<T, R> {
        let node = loop {
            // Protected, so that `after` cannot come from a freed block that had the same address.
            let node = Self::protect(guard, End::Tail, &*self.fresh);
            if node.is_null() {
                match self.take_from_next_block() {
                    Some(node) => break node,
                    None => continue,
                }
            }
            // ORDER(fresh): Acquire, from the Release in `take_from_next_block`; carries the block,
            // which under `Tagged` may have begun another life since the load.
            if self.fresh.swing(node, self.after(node.ptr()), Acquire) {
                break node.ptr();
            }
            back_off();
        };
        // SAFETY: the node is ours, and `take_from_next_block` initialized it if it is versioned.
        unsafe {
            Link::renew(&raw mut (*node).next);
            if !R::Link::<Node<T, R>>::VERSIONED {
                UnsafeCell::init_empty(&raw mut (*node).value);
            }
        }
        node
    }

    /// Starts on another block and takes its first node, unless another thread starts one first.
    #[cold]
    fn take_from_next_block(&self) -> Option<*mut Node<T, R>> {
        let block = self.spares.take().inspect(|_| reached("block reused")).unwrap_or_else(|| {
            let block = Block::new(Self::BLOCK);
            // A plain link is first written when its node is handed out, so unused pages stay clean.
            if R::Link::<Node<T, R>>::VERSIONED {
                // SAFETY: the block was just allocated with room for that many.
                unsafe { Self::init(Self::first_in(block.as_ptr()), Self::BLOCK_NODES) };
            }
            block
        });
        // A versioned block never dies: slow threads may be reading its links right now.
        if !R::Link::<Node<T, R>>::VERSIONED {
            block.alive.set(true);
        }
        block.claims.store(2 * Self::BLOCK_NODES, Relaxed);
        let first = Self::first_in(block.as_ptr());
        // ORDER(fresh): Release, to the Acquire in `take`.
        if self.fresh.swing(TaggedPtr::null(), self.after(first), Release) {
            // The claims own the block from here.
            block.into_raw();
            return Some(first);
        }
        reached("another thread started a block");
        self.spares.put(block);
        None
    }

    /// Gives up the claim on `passed`'s place in the list, and the claim on `emptied`'s value.
    ///
    /// # Safety
    /// The caller holds those claims and is not in `guarded`, and no root of the structure will
    /// point to `passed` by the time that its block has no claims left.
    #[inline(always)]
    pub(crate) unsafe fn release(&self, passed: *mut Node<T, R>, emptied: *mut Node<T, R>) {
        // SAFETY: a block with no claims has no node that a root can reach.
        let retire = |block| unsafe { R::retire(block, &self.spares) };
        // SAFETY: the caller's promise.
        unsafe {
            if self.together(passed, emptied) {
                self.give_up(passed, 2).map(retire);
            } else {
                self.give_up(passed, 1).map(retire);
                self.give_up(emptied, 1).map(retire);
            }
        }
    }

    /// Whether a claim on either node also keeps the other from being reused.
    #[inline(always)]
    pub(crate) fn together(&self, a: *mut Node<T, R>, b: *mut Node<T, R>) -> bool {
        self.block_of(a) == self.block_of(b)
    }

    /// Gives up some claims on `node`'s block, and returns the block if they were the last.
    ///
    /// # Safety
    /// The caller holds those claims.
    #[inline(always)]
    pub(crate) unsafe fn give_up(&self, node: *mut Node<T, R>, claims: usize) -> Option<Block> {
        let block = self.block_of(node)?;
        // ORDER(claim): AcqRel, with the same line in other threads; carries every use of the
        // nodes to whoever gives up the last claim.
        // SAFETY: INV(claimed).
        let left = unsafe { &(*block).claims }.fetch_sub(claims, AcqRel) - claims;
        // SAFETY: the claims owned the block, and ours were the last.
        (left == 0).then(|| unsafe { Block::from_raw(block) })
    }

    /// The node to hand out after `node`, or null. It reads no memory of theirs.
    #[inline(always)]
    fn after(&self, node: *mut Node<T, R>) -> *mut Node<T, R> {
        let end = match self.block_of(node) {
            Some(block) => Self::first_in(block).wrapping_add(Self::BLOCK_NODES),
            None => self.starter.wrapping_add(Self::STARTER_NODES),
        };
        let after = node.wrapping_add(1);
        if after == end { ptr::null_mut() } else { after }
    }

    /// The block that `node` is in, or `None` for a starter node.
    #[inline(always)]
    fn block_of(&self, node: *mut Node<T, R>) -> Option<*mut Header> {
        let in_starter = node.addr().wrapping_sub(self.starter.addr()) < Self::STARTER.size();
        (!in_starter).then_some(Self::span_of(node))
    }

    #[inline(always)]
    fn span_of(node: *mut Node<T, R>) -> *mut Header {
        node.map_addr(|address| address & !(Self::SPAN - 1)).cast()
    }

    #[inline(always)]
    fn first_in(block: *mut Header) -> *mut Node<T, R> {
        block.wrapping_byte_add(Self::FIRST).cast()
    }

    /// Writes `count` empty nodes in place, without passing a `T` over the stack.
    ///
    /// # Safety
    /// `row` is valid for that.
    unsafe fn init(row: *mut Node<T, R>, count: usize) {
        for index in 0..count {
            // SAFETY: the caller's promise.
            unsafe {
                let node = row.add(index);
                (&raw mut (*node).next).write(Link::to(ptr::null_mut()));
                UnsafeCell::init_empty(&raw mut (*node).value);
            }
        }
    }
}

impl<T, R: Reclaim> Drop for Nodes<T, R> {
    /// The structure has given up its claims by now, which leaves those never handed out.
    fn drop(&mut self) {
        let fresh = self.fresh.load(Relaxed);
        if let Some(block) = self.block_of(fresh).filter(|_| !fresh.is_null()) {
            // SAFETY: no other claim is left, and no other thread is using the structure.
            drop(unsafe { Block::from_raw(block) });
        }
        // SAFETY: `new` allocated the row with this layout.
        unsafe { free(self.starter.cast(), Self::STARTER) };
        R::collect(&self.spares);
    }
}

const fn max(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}

const fn layout(size: usize, align: usize) -> Layout {
    match Layout::from_size_align(size, align) {
        Ok(layout) => layout,
        Err(_) => panic!("the item type is too large"),
    }
}
