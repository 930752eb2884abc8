//! A pointer and its tag, changed as one.
//!
//! The pair is stored as an integer, so its provenance is exposed.

use std::marker::PhantomData;
use std::{fmt, ptr};

use super::TaggedPtr;
use crate::sync::Ordering;
use crate::sync::pair::{AtomicPair, Pair};

/// A [`TaggedPtr`] that threads can share. Orderings mean what they do on `AtomicPtr`.
///
/// # Examples
/// ```
/// use latchless::tagged::{AtomicTaggedPtr, TaggedPtr};
/// use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
///
/// let mut node = 7;
/// let top = AtomicTaggedPtr::new(TaggedPtr::null());
/// let mut seen = top.load(Relaxed);
/// while let Err(newer) =
///     top.compare_exchange_weak(seen, seen.successor(&raw mut node), Release, Relaxed)
/// {
///     seen = newer;
/// }
/// assert_eq!(top.load(Acquire), TaggedPtr::new(&raw mut node, 1));
/// ```
pub struct AtomicTaggedPtr<T> {
    pair: AtomicPair,
    /// Invariant in `T`, and `Send + Sync` whatever `T` is, like `AtomicPtr`.
    pointee: PhantomData<fn(T) -> T>,
}

impl<T> AtomicTaggedPtr<T> {
    /// The width of a tag: 64 on 64-bit targets, and 32 on 32-bit ones.
    pub const TAG_BITS: u32 = usize::BITS;

    /// Makes one that holds `value`.
    #[inline]
    pub fn new(value: TaggedPtr<T>) -> Self {
        Self { pair: AtomicPair::new(pack(value)), pointee: PhantomData }
    }

    /// Whether this CPU has a two-word compare-and-swap, as x86-64, i686 and aarch64 do.
    /// Without one, every call takes a lock.
    pub fn is_lock_free() -> bool {
        AtomicPair::is_lock_free()
    }

    /// Reads the pointer and its tag.
    ///
    /// # Panics
    /// If `order` is `Release` or `AcqRel`.
    #[inline]
    #[cfg_attr(loom, track_caller)]
    pub fn load(&self, order: Ordering) -> TaggedPtr<T> {
        unpack(self.pair.load(order))
    }

    /// Writes the pointer and its tag.
    ///
    /// # Panics
    /// If `order` is `Acquire` or `AcqRel`.
    #[inline]
    #[cfg_attr(loom, track_caller)]
    pub fn store(&self, value: TaggedPtr<T>, order: Ordering) {
        self.pair.store(pack(value), order);
    }

    /// Writes `new` if both pointer and tag equal `current`'s. Either way, gives what it found.
    ///
    /// It does not advance the tag: pass `current.successor(..)` as `new`.
    ///
    /// # Panics
    /// If `failure` is `Release` or `AcqRel`.
    #[inline]
    #[cfg_attr(loom, track_caller)]
    pub fn compare_exchange(
        &self,
        current: TaggedPtr<T>,
        new: TaggedPtr<T>,
        success: Ordering,
        failure: Ordering,
    ) -> Result<TaggedPtr<T>, TaggedPtr<T>> {
        let found = self.pair.compare_exchange(pack(current), pack(new), success, failure);
        found.map(unpack).map_err(unpack)
    }

    /// As [`compare_exchange`](Self::compare_exchange), but it may fail though the values match.
    /// In a loop, that is faster on some CPUs.
    #[inline]
    #[cfg_attr(loom, track_caller)]
    pub fn compare_exchange_weak(
        &self,
        current: TaggedPtr<T>,
        new: TaggedPtr<T>,
        success: Ordering,
        failure: Ordering,
    ) -> Result<TaggedPtr<T>, TaggedPtr<T>> {
        let found = self.pair.compare_exchange_weak(pack(current), pack(new), success, failure);
        found.map(unpack).map_err(unpack)
    }
}

#[inline(always)]
fn pack<T>(value: TaggedPtr<T>) -> Pair {
    (value.ptr().expose_provenance(), value.tag() as usize)
}

#[inline(always)]
fn unpack<T>((address, tag): Pair) -> TaggedPtr<T> {
    TaggedPtr::new(ptr::with_exposed_provenance_mut(address), tag as u64)
}

impl<T> Default for AtomicTaggedPtr<T> {
    fn default() -> Self {
        Self::new(TaggedPtr::null())
    }
}

impl<T> From<TaggedPtr<T>> for AtomicTaggedPtr<T> {
    fn from(value: TaggedPtr<T>) -> Self {
        Self::new(value)
    }
}

impl<T> fmt::Debug for AtomicTaggedPtr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.load(Ordering::Relaxed).fmt(f)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::sync::Ordering::SeqCst;

    type Atomic = AtomicTaggedPtr<u32>;

    const LAST_TAG: u64 = u64::MAX >> (64 - Atomic::TAG_BITS);

    #[test]
    fn every_bit_of_pointer_and_tag_survives() {
        let atomic = Atomic::default();
        for address in (0..usize::BITS).map(|bit| 1 << bit).chain([0, usize::MAX]) {
            for tag in (0..Atomic::TAG_BITS).map(|bit| 1 << bit).chain([0, LAST_TAG]) {
                atomic.store(TaggedPtr::new(ptr::without_provenance_mut(address), tag), SeqCst);
                let loaded = atomic.load(SeqCst);
                assert_eq!((loaded.ptr().addr(), loaded.tag()), (address, tag));
            }
        }
    }

    #[test]
    fn a_loaded_pointer_can_be_written_through() {
        let mut value = 1;
        let atomic = Atomic::from(TaggedPtr::new(&raw mut value, 9));
        // SAFETY: it points to `value`.
        unsafe { *atomic.load(SeqCst).ptr() = 2 };
        assert_eq!(value, 2);
    }

    #[test]
    fn the_last_tag_wraps_to_zero_and_leaves_the_pointer_alone() {
        let mut value = 0;
        let last = TaggedPtr::new(&raw mut value, u64::MAX);
        assert_eq!(last.tag(), LAST_TAG);

        let atomic = Atomic::new(last);
        let wrapped = last.successor(last.ptr());
        assert_eq!(atomic.compare_exchange(last, wrapped, SeqCst, SeqCst), Ok(last));
        assert_eq!(atomic.load(SeqCst), TaggedPtr::new(last.ptr(), 0));
        assert_eq!(atomic.compare_exchange(last, last, SeqCst, SeqCst), Err(wrapped));
    }

    #[test]
    fn a_stale_exchange_still_fails_where_a_16_bit_tag_would_wrap() {
        let stale = TaggedPtr::null();
        let atomic = Atomic::new(stale);
        for _ in 0..1 << 16 {
            atomic.store(atomic.load(SeqCst).successor(stale.ptr()), SeqCst);
        }
        let current = TaggedPtr::new(stale.ptr(), 1 << 16);
        assert_eq!(atomic.compare_exchange(stale, stale, SeqCst, SeqCst), Err(current));
        assert_eq!(atomic.compare_exchange_weak(stale, stale, SeqCst, SeqCst), Err(current));
    }

    #[test]
    fn an_exchange_fails_on_the_right_tag_with_the_wrong_pointer() {
        let mut value = 0;
        let (held, other) = (TaggedPtr::new(&raw mut value, 0), TaggedPtr::null());
        assert_eq!(Atomic::new(held).compare_exchange(other, other, SeqCst, SeqCst), Err(held));
    }

    #[test]
    #[cfg(any(target_arch = "x86_64", target_arch = "x86", target_arch = "aarch64"))]
    fn it_is_lock_free_on_the_main_targets() {
        assert!(Atomic::is_lock_free());
    }
}
