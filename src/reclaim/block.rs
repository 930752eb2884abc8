//! The memory that nodes are cut from, and the unit that a scheme protects and reclaims.
//!
//! A block is a header and then a row of nodes. It is aligned to its size, rounded up, so a node's
//! address gives its block without a read. It knows nothing of the item type and holds no item by
//! the time it is retired, so it may outlive both its structure and the items' lifetime.

use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::{self, NonNull};

use crate::sync::{Alive, AtomicPtr, AtomicUsize, free};

/// Has its own cache line, because consumers write it while producers write the nodes.
#[repr(align(64))]
pub(crate) struct Header {
    /// How many claims on this block's nodes have yet to be given up.
    pub(super) claims: AtomicUsize,
    /// The scheme's own, from when the block is retired until it is reused.
    pub(super) note: AtomicPtr<()>,
    pub(super) alive: Alive,
    layout: Layout,
}

/// Owns a block, and frees it when dropped.
pub(crate) struct Block(NonNull<Header>);

impl Block {
    /// Allocates a block whose nodes are uninitialized.
    pub(super) fn new(layout: Layout) -> Self {
        assert!(layout.size() >= size_of::<Header>() && layout.align() >= align_of::<Header>());
        let header = allocate(layout).cast::<Header>();
        let (claims, note) = (AtomicUsize::new(0), AtomicPtr::new(ptr::null_mut()));
        // SAFETY: the assertion shows that a header fits.
        unsafe { header.write(Header { claims, note, alive: Alive::new(), layout }) };
        Self(header)
    }

    pub(super) fn as_ptr(&self) -> *mut Header {
        self.0.as_ptr()
    }

    pub(super) fn into_raw(self) -> *mut Header {
        ManuallyDrop::new(self).as_ptr()
    }

    /// # Safety
    /// `header` came from `into_raw`, and the caller has become the block's one owner.
    pub(super) unsafe fn from_raw(header: *mut Header) -> Self {
        // SAFETY: `into_raw` never gives null.
        Self(unsafe { NonNull::new_unchecked(header) })
    }
}

impl Deref for Block {
    type Target = Header;

    fn deref(&self) -> &Header {
        // SAFETY: `new` wrote the header, and only `drop` frees it.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.alive.set(false);
        // SAFETY: `new` allocated the block with this layout.
        unsafe { free(self.as_ptr().cast(), self.layout) }
    }
}

/// Allocates, or aborts as `Box::new` would.
pub(super) fn allocate(layout: Layout) -> NonNull<u8> {
    assert_ne!(layout.size(), 0);
    // SAFETY: the size is not zero.
    NonNull::new(unsafe { alloc::alloc(layout) })
        .unwrap_or_else(|| alloc::handle_alloc_error(layout))
}
