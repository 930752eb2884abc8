//! What a linked structure needs from a reclamation scheme.

use std::ptr;

use super::block::Block;
use crate::sync::AtomicPtr;
use crate::sync::Ordering::{self, Relaxed};
use crate::tagged::TaggedPtr;

/// A way to decide when a node can be reused: [`Epoch`](super::Epoch), [`Hazard`](super::Hazard)
/// or [`Tagged`](super::Tagged).
///
/// The trait is sealed. Name it to write code that works with any scheme.
///
/// # Examples
/// ```
/// use latchless::MsQueue;
/// use latchless::reclaim::{Hazard, Reclaim, Tagged};
///
/// fn total<R: Reclaim>(queue: MsQueue<u32, R>) -> u32 {
///     queue.into_iter().sum()
/// }
///
/// assert_eq!(total::<Hazard>((1..=3).collect()), 6);
/// assert_eq!(total::<Tagged>((1..=3).collect()), 6);
/// ```
#[expect(private_bounds, reason = "this is the seal")]
pub trait Reclaim: Scheme {}

/// The working part of [`Reclaim`].
///
/// # Safety
/// Suppose that a thread loads a pointer into a block, that `covers` then says yes to that block,
/// and that the block is retired only after the place it was loaded from has changed. Then until
/// that guard ends, or is asked about the same [`End`] again:
/// - the block stays allocated, and
/// - either it does not reach the spares, or `Link` is versioned.
pub(crate) unsafe trait Scheme: Sized + Send + Sync + 'static {
    /// The size of a block. Larger ones are retired less often; smaller ones stay in cache.
    const BLOCK_BYTES: usize;
    /// The nodes that a block should hold, if a moderately larger one would.
    const BLOCK_NODES: usize = 4;

    type Link<N>: Link<N>;
    type Guard;
    type Spares: Spares;

    /// Runs `f` with a guard, which it needs in order to follow shared pointers.
    fn guarded<U>(f: impl FnOnce(&Self::Guard) -> U) -> U;

    /// Whether `guard` protected `block` before the caller's last load. If not, it does from now
    /// on, and the caller must load again.
    #[inline(always)]
    fn covers(_guard: &Self::Guard, _end: End, _block: *mut ()) -> bool {
        true
    }

    /// Sends `block` to `spares`, once that can harm no thread that has a pointer into it.
    ///
    /// # Safety
    /// No shared pointer leads into `block` any more, and the caller is not in `guarded`.
    unsafe fn retire(block: Block, spares: &Self::Spares);

    /// Hurries along the retired blocks of a structure that is being dropped.
    fn collect(_spares: &Self::Spares) {}
}

/// The end of a structure that a thread is working at. A guard protects one block at each.
#[derive(Clone, Copy)]
pub(crate) enum End {
    Head,
    Tail,
}

/// One structure's blocks that are ready for reuse. Dropping it frees them.
pub(crate) trait Spares {
    /// Makes an empty set, for blocks of this many nodes and bytes.
    fn new(block_nodes: usize, block_bytes: usize) -> Self;

    fn take(&self) -> Option<Block>;

    fn put(&self, block: Block);
}

/// A shared pointer to a node.
pub(crate) trait Link<N> {
    /// Whether each change advances the tag. If not, the tag is always 0.
    const VERSIONED: bool;

    fn to(node: *mut N) -> Self;

    fn get(&self, order: Ordering) -> TaggedPtr<N>;

    /// Points the link at `node`, if it has not changed since it was `seen`.
    fn swing(&self, seen: TaggedPtr<N>, node: *mut N, success: Ordering) -> bool;

    /// Makes null the link of a node that is starting a new life.
    ///
    /// # Safety
    /// The caller owns the node. A versioned link must be initialized already.
    unsafe fn renew(link: *mut Self);
}

impl<N> Link<N> for AtomicPtr<N> {
    const VERSIONED: bool = false;

    #[inline(always)]
    fn to(node: *mut N) -> Self {
        Self::new(node)
    }

    #[inline(always)]
    #[cfg_attr(loom, track_caller)]
    fn get(&self, order: Ordering) -> TaggedPtr<N> {
        TaggedPtr::new(self.load(order), 0)
    }

    #[inline(always)]
    #[cfg_attr(loom, track_caller)]
    fn swing(&self, seen: TaggedPtr<N>, node: *mut N, success: Ordering) -> bool {
        self.compare_exchange(seen.ptr(), node, success, Relaxed).is_ok()
    }

    #[inline(always)]
    unsafe fn renew(link: *mut Self) {
        // SAFETY: a scheme with plain links reuses a node only when no other thread can reach it.
        unsafe { link.write(Self::new(ptr::null_mut())) }
    }
}
