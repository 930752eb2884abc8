//! Waiters in order of arrival: a linked list that is appended to as in Michael and Scott's queue,
//! and unlinked from anywhere as in Michael's list-based set.
//!
//! A waiter that leaves only marks its slot. Whoever walks past the node later unlinks it: a
//! notifier on its way to the first pending slot, or a newcomer that finds no spare node while half
//! of all nodes are out of use. That walk frees as many nodes as it keeps, so it is paid for.
//!
//! INV(alive): nodes are freed only with the chain, so a stale pointer is still readable.
//! INV(tagged): every change to a link raises its tag, so an equal link has not changed.
//! INV(frozen): a link is frozen before its node is unlinked, and stays so until the node is
//!   appended again. So a node that an unfrozen link points to is in the chain.
//! INV(tail): `tail` is the last node or the one before, and the last node is never unlinked.
//!
//! Lock-free: a step is repeated only because another thread changed a link or a slot.

use std::ptr;

use super::slot::{Slot, State};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{Alive, AtomicUsize, reached, tuned};
use crate::tagged::{AtomicTaggedPtr, TaggedPtr};

/// Nodes allowed beyond two for each visitor. More make sweeps rarer, and take more memory.
const SLACK: usize = tuned(8, 0);

/// The low bit of a link's tag.
const FROZEN: u64 = 1;

type Link = TaggedPtr<Node>;

/// The unfrozen link that replaces `link`.
fn relink(link: Link, node: *mut Node) -> Link {
    Link::new(node, (link.tag() | FROZEN).wrapping_add(1))
}

/// The frozen link that replaces `link`.
fn freeze(link: Link, node: *mut Node) -> Link {
    Link::new(node, relink(link, node).tag() | FROZEN)
}

/// Replaces `current`, unless another thread has.
fn swing(link: &AtomicTaggedPtr<Node>, current: Link, new: Link) -> bool {
    // ORDER(link): Release, to the Acquire in `follow`; carries the node, and every earlier change
    // to the chain that the caller has seen.
    link.compare_exchange(current, new, Release, Relaxed).is_ok()
}

fn follow(link: &AtomicTaggedPtr<Node>) -> Link {
    // ORDER(link): Acquire, from the Release in `swing` and `set`. A thread that reads a recycled
    // node's link therefore sees, when it looks back, that the way there has changed.
    link.load(Acquire)
}

pub(super) struct Node {
    /// The next node in the chain, or in the stack of spares.
    next: AtomicTaggedPtr<Node>,
    /// The allocation's own pointer. Unlike one made from `&self`, it may be used to free the node.
    this: *mut Node,
    pub(super) slot: Slot,
}

impl Node {
    fn allocate() -> *mut Self {
        let next = AtomicTaggedPtr::new(Link::null());
        let node = Box::into_raw(Box::new(Self { next, this: ptr::null_mut(), slot: Slot::new() }));
        // SAFETY: nobody else has the node yet.
        unsafe { (*node).this = node };
        node
    }

    /// Sets the link of a node that is in neither list.
    fn set(&self, how: fn(Link, *mut Node) -> Link, to: *mut Node) {
        // ORDER(link): Release, to the Acquire in `follow`.
        self.next.store(how(self.next.load(Relaxed), to), Release);
    }
}

pub(super) struct Chain {
    head: AtomicTaggedPtr<Node>,
    tail: AtomicTaggedPtr<Node>,
    spares: AtomicTaggedPtr<Node>,
    nodes: AtomicUsize,
    alive: Alive,
}

impl Chain {
    pub(super) fn new() -> Self {
        let last = Link::new(Node::allocate(), 0);
        Self {
            head: AtomicTaggedPtr::new(last),
            tail: AtomicTaggedPtr::new(last),
            spares: AtomicTaggedPtr::new(Link::null()),
            nodes: AtomicUsize::new(1),
            alive: Alive::new(),
        }
    }

    /// How many nodes the chain owns, spares included.
    pub(super) fn nodes(&self) -> usize {
        self.alive.check();
        self.nodes.load(Relaxed)
    }

    fn node(&self, link: Link) -> Option<&Node> {
        self.alive.check();
        // SAFETY: INV(alive).
        unsafe { link.ptr().as_ref() }
    }

    /// A node for the caller alone. Each of the `visitors`, the caller included, uses at most one.
    pub(super) fn obtain(&self, visitors: usize) -> &Node {
        loop {
            if let Some(node) = self.pop_spare() {
                return node;
            }
            if self.nodes() < visitors.saturating_mul(2).saturating_add(SLACK) || !self.sweep() {
                self.nodes.fetch_add(1, Relaxed);
                // SAFETY: INV(alive).
                return unsafe { &*Node::allocate() };
            }
        }
    }

    fn pop_spare(&self) -> Option<&Node> {
        loop {
            let top = follow(&self.spares);
            let node = self.node(top)?;
            if swing(&self.spares, top, relink(top, follow(&node.next).ptr())) {
                reached("node reused");
                return Some(node);
            }
        }
    }

    /// Takes back a node whose slot the caller has freed.
    pub(super) fn recycle(&self, node: &Node) {
        loop {
            let top = follow(&self.spares);
            node.set(freeze, top.ptr());
            if swing(&self.spares, top, relink(top, node.this)) {
                return;
            }
        }
    }

    /// Puts a node from `obtain` last, with its slot pending and held by the caller.
    pub(super) fn append(&self, node: &Node) {
        node.slot.take_node();
        node.set(relink, ptr::null_mut());
        let node = node.this;
        loop {
            let tail = follow(&self.tail);
            let last = self.node(tail).expect("the chain always has a node");
            let next = follow(&last.next);
            if follow(&self.tail) != tail {
                continue;
            }
            if !next.is_null() {
                swing(&self.tail, tail, relink(tail, next.ptr()));
            // LINEARIZES: enlist, behind the front.
            } else if swing(&last.next, next, relink(next, node)) {
                swing(&self.tail, tail, relink(tail, node));
                return;
            }
        }
    }

    /// Calls the first pending slot that is `wanted`, and gives the state that it was in.
    pub(super) fn call(&self, wanted: impl Fn(State) -> bool) -> Option<(&Node, State)> {
        self.walk(wanted, &mut false)
    }

    /// Unlinks every node that is done with. False if there was none.
    fn sweep(&self) -> bool {
        reached("swept");
        let mut unlinked = false;
        self.walk(|_| false, &mut unlinked);
        unlinked
    }

    fn walk(&self, wanted: impl Fn(State) -> bool, unlinked: &mut bool) -> Option<(&Node, State)> {
        let (mut from, mut link) = (&self.head, follow(&self.head));
        loop {
            let node = self.node(link)?;
            // In this order, a pending slot implies that `next` is not frozen.
            let next = follow(&node.next);
            let state = node.slot.state();
            let doomed = !state.is_pending() && !next.is_null();
            let tail = doomed.then(|| follow(&self.tail));
            // All three were read while the node was in the chain, if the way to it is unchanged.
            if follow(from) != link {
                (from, link) = (&self.head, follow(&self.head));
            } else if let Some(tail) = tail {
                if tail.ptr() == link.ptr() {
                    swing(&self.tail, tail, relink(tail, next.ptr()));
                    // Won or lost, the next round sees that the tail has moved on.
                    continue;
                }
                let past = relink(link, next.ptr());
                if (next.tag() & FROZEN != 0 || swing(&node.next, next, freeze(next, next.ptr())))
                    && swing(from, link, past)
                {
                    (link, *unlinked) = (past, true);
                    if node.slot.unlink() {
                        self.recycle(node);
                    }
                }
            } else if !state.is_pending() || !wanted(state) {
                (from, link) = (&node.next, next);
            } else if node.slot.call(state) {
                return Some((node, state));
            }
        }
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        self.alive.set(false);
        // A node in neither list belongs to a waiter that was forgotten, and leaks with it.
        for list in [&self.head, &self.spares] {
            let mut next = list.load(Relaxed).ptr();
            while !next.is_null() {
                // SAFETY: `Node::allocate` made it, and it is in one list, once.
                let node = unsafe { Box::from_raw(next) };
                next = node.next.load(Relaxed).ptr();
            }
        }
    }
}
