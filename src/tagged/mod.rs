//! Pointers with a version tag, which defeats the ABA problem.
//!
//! A compare-and-swap on a plain pointer succeeds if the pointer went from A to B and back to A,
//! though everything that the caller read through it may have changed. Give each new value the
//! next tag, with [`TaggedPtr::successor`], and the stale compare-and-swap fails.
//!
//! The tag is a whole word beside the pointer. Sixteen spare address bits would wrap in under a
//! millisecond; 64 bits last for centuries. On 32-bit targets the tag has 32 bits, and is fooled
//! only if a thread sleeps through an exact multiple of 2<sup>32</sup> changes.
//!
//! A tag does not keep memory alive. It suits nodes that are reused but never freed while shared.
//!
//! # Examples
//! ```
//! use latchless::tagged::{AtomicTaggedPtr, TaggedPtr};
//! use std::sync::atomic::Ordering::SeqCst;
//!
//! let (mut a, mut b) = (1, 2);
//! let (a, b) = (&raw mut a, &raw mut b);
//! let top = AtomicTaggedPtr::new(TaggedPtr::new(a, 0));
//! let stale = top.load(SeqCst);
//!
//! top.store(top.load(SeqCst).successor(b), SeqCst);
//! top.store(top.load(SeqCst).successor(a), SeqCst);
//!
//! assert_eq!(top.load(SeqCst).ptr(), stale.ptr());
//! assert!(top.compare_exchange(stale, stale.successor(b), SeqCst, SeqCst).is_err());
//! ```

mod atomic;
mod ptr;

pub use atomic::AtomicTaggedPtr;
pub use ptr::TaggedPtr;
