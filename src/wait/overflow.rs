//! The chain's lifetime: made for the second waiter, and freed again after a crowd has left.
//!
//! One word holds the chain's address and counts its *visitors*: its waiters, and the notifiers at
//! work in it.
//!
//! INV(visited): the chain is freed only by its last visitor, or with the list.
//!
//! Lock-free: a CAS fails only because another visitor came or went.

use std::ptr::{self, NonNull};

use super::chain::Chain;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::{reached, tuned};
use crate::tagged::{AtomicTaggedPtr, TaggedPtr};

/// Nodes kept while nobody waits. More spare a returning crowd the allocator, at 64 bytes each.
const KEPT_NODES: usize = tuned(256, 3);

pub(super) struct Overflow(AtomicTaggedPtr<Chain>);

impl Overflow {
    pub(super) fn new() -> Self {
        Self(AtomicTaggedPtr::default())
    }

    /// Becomes a visitor, if there is a chain. Also gives the number of visitors.
    pub(super) fn visit(&self) -> Option<(NonNull<Chain>, usize)> {
        let mut seen = self.0.load(Relaxed);
        while !seen.is_null() {
            let entered = TaggedPtr::new(seen.ptr(), seen.tag() + 1);
            // ORDER(visit): Acquire, from the Release in `visit_or_make`; carries the chain.
            match self.0.compare_exchange_weak(seen, entered, Acquire, Relaxed) {
                Ok(was) => return NonNull::new(was.ptr()).zip(Some(entered.tag() as usize)),
                Err(now) => seen = now,
            }
        }
        None
    }

    pub(super) fn visit_or_make(&self) -> (NonNull<Chain>, usize) {
        let mut made = None;
        loop {
            if let Some(visit) = self.visit() {
                return visit;
            }
            let chain = Box::into_raw(made.unwrap_or_else(|| Box::new(Chain::new())));
            let first = TaggedPtr::new(chain, 1);
            // ORDER(visit): Release, to the Acquire in `visit`.
            if self.0.compare_exchange(TaggedPtr::null(), first, Release, Relaxed).is_ok() {
                return (NonNull::new(chain).expect("a box is not null"), 1);
            }
            // SAFETY: nobody else has seen it.
            made = Some(unsafe { Box::from_raw(chain) });
        }
    }

    /// # Safety
    /// The caller is a visitor, and uses neither the chain nor its nodes again.
    pub(super) unsafe fn leave(&self) {
        let mut seen = self.0.load(Relaxed);
        let chain = seen.ptr();
        loop {
            // SAFETY: INV(visited).
            let free = seen.tag() == 1 && unsafe { &*chain }.nodes() > KEPT_NODES;
            let left = TaggedPtr::new(if free { ptr::null_mut() } else { chain }, seen.tag() - 1);
            // ORDER(left): AcqRel; carries each visitor's use of the chain to the one that frees it.
            match self.0.compare_exchange_weak(seen, left, AcqRel, Relaxed) {
                Ok(_) if free => break,
                Ok(_) => return,
                Err(now) => seen = now,
            }
        }
        reached("chain freed");
        // SAFETY: INV(visited), and `visit_or_make` boxed it.
        drop(unsafe { Box::from_raw(chain) });
    }
}

impl Drop for Overflow {
    fn drop(&mut self) {
        let chain = self.0.load(Relaxed).ptr();
        if !chain.is_null() {
            // SAFETY: a visitor borrows the list, so any that is still counted was forgotten.
            drop(unsafe { Box::from_raw(chain) });
        }
    }
}
