//! The value that an `AtomicTaggedPtr` holds.

use std::hash::{Hash, Hasher};
use std::{fmt, ptr};

/// A raw pointer and a version tag. Two are equal only if both parts are.
///
/// # Examples
/// ```
/// use latchless::tagged::TaggedPtr;
///
/// let mut value = 7;
/// let first = TaggedPtr::new(&raw mut value, 41);
/// let second = first.successor(first.ptr());
/// assert_eq!((second.ptr(), second.tag()), (first.ptr(), 42));
/// assert_ne!(first, second);
/// ```
pub struct TaggedPtr<T> {
    ptr: *mut T,
    tag: usize,
}

impl<T> TaggedPtr<T> {
    /// Pairs `ptr` with the low [`TAG_BITS`](super::AtomicTaggedPtr::TAG_BITS) bits of `tag`.
    #[inline]
    pub const fn new(ptr: *mut T, tag: u64) -> Self {
        Self { ptr, tag: tag as usize }
    }

    /// A null pointer with tag 0.
    #[inline]
    pub const fn null() -> Self {
        Self::new(ptr::null_mut(), 0)
    }

    /// The pointer.
    #[inline]
    pub const fn ptr(self) -> *mut T {
        self.ptr
    }

    /// The tag.
    #[inline]
    pub const fn tag(self) -> u64 {
        self.tag as u64
    }

    /// Whether the pointer is null, whatever the tag.
    #[inline]
    pub const fn is_null(self) -> bool {
        self.ptr.is_null()
    }

    /// The value to replace this one with: `ptr`, and the next tag. The largest tag wraps to 0.
    #[inline]
    #[must_use]
    pub const fn successor(self, ptr: *mut T) -> Self {
        Self { ptr, tag: self.tag.wrapping_add(1) }
    }
}

// Written out, because deriving them would put bounds on `T`.
impl<T> Clone for TaggedPtr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for TaggedPtr<T> {}

impl<T> PartialEq for TaggedPtr<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.ptr == other.ptr && self.tag == other.tag
    }
}

impl<T> Eq for TaggedPtr<T> {}

impl<T> Hash for TaggedPtr<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.ptr, self.tag).hash(state);
    }
}

impl<T> Default for TaggedPtr<T> {
    fn default() -> Self {
        Self::null()
    }
}

impl<T> fmt::Debug for TaggedPtr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaggedPtr").field("ptr", &self.ptr).field("tag", &self.tag).finish()
    }
}
