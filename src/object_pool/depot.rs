//! The store that threads share: stacks of *magazines*, each a handful of idle objects.
//!
//! A depot has a few *shelves*. A thread fills its own and empties its own first, so threads that
//! reuse their own objects never meet. Each shelf is two Treiber stacks, of loaded and of empty
//! magazines. A loaded magazine records how many objects lie in it and below it, so that a stack
//! knows its size, and keeps to a limit, without a counter.
//!
//! INV(owned): a magazine is on one stack, or belongs to one [`Magazine`] or [`Spares`].
//! INV(alive): magazines are freed only with the depot, so a stale top is still readable.
//! INV(tagged): every change to a top raises its tag, so an equal top has not changed.
//!
//! Lock-free: a CAS fails only because another one succeeded.

use std::ptr::{self, NonNull};
use std::{iter, mem};

use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicPtr, AtomicUsize, CachePadded, UnsafeCell, reached};
use crate::tagged::{AtomicTaggedPtr, TaggedPtr};

struct Node<T> {
    below: AtomicPtr<Self>,
    /// The objects in this magazine and all below it.
    depth: AtomicUsize,
    objects: UnsafeCell<Vec<Box<T>>>,
}

/// A magazine that is on no stack. It must go back to the depot that it came from.
#[must_use = "a magazine that is dropped leaks"]
pub(super) struct Magazine<T>(NonNull<Node<T>>);

impl<T> Magazine<T> {
    fn node(&self) -> &Node<T> {
        // SAFETY: INV(alive).
        unsafe { self.0.as_ref() }
    }

    pub(super) fn with<R>(&mut self, f: impl FnOnce(&mut Vec<Box<T>>) -> R) -> R {
        // SAFETY: INV(owned).
        self.node().objects.with_mut(|objects| f(unsafe { &mut *objects }))
    }
}

/// Empty magazines that one thread keeps at hand. They too must go back to their depot.
pub(super) struct Spares<T> {
    top: *mut Node<T>,
    len: usize,
}

impl<T> Spares<T> {
    pub(super) fn new() -> Self {
        Self { top: ptr::null_mut(), len: 0 }
    }

    pub(super) fn take(&mut self) -> Option<Magazine<T>> {
        let magazine = Magazine(NonNull::new(self.top)?);
        (self.top, self.len) = (magazine.node().below.load(Relaxed), self.len - 1);
        Some(magazine)
    }

    /// Gives the magazine back if there are `limit` already.
    pub(super) fn keep(&mut self, magazine: Magazine<T>, limit: usize) -> Option<Magazine<T>> {
        if self.len >= limit {
            return Some(magazine);
        }
        magazine.node().below.store(self.top, Relaxed);
        (self.top, self.len) = (magazine.0.as_ptr(), self.len + 1);
        None
    }
}

struct Stack<T>(AtomicTaggedPtr<Node<T>>);

impl<T> Stack<T> {
    fn top(&self) -> (TaggedPtr<Node<T>>, Option<&Node<T>>) {
        // ORDER(shelve): Acquire, from the Release in `push`; carries the magazines.
        let top = self.0.load(Acquire);
        // SAFETY: INV(alive).
        (top, unsafe { top.ptr().as_ref() })
    }

    /// The top, and the number of objects on the stack if that is still the top.
    fn top_and_depth(&self) -> (TaggedPtr<Node<T>>, usize) {
        let (top, node) = self.top();
        // ORDER(depth): Acquire, from the Release in `push`. Whoever reads the depth of a magazine
        // that has been reused then sees that the top has changed.
        (top, node.map_or(0, |node| node.depth.load(Acquire)))
    }

    fn depth(&self) -> usize {
        loop {
            let (top, depth) = self.top_and_depth();
            if self.0.load(Relaxed) == top {
                return depth;
            }
        }
    }

    /// Refuses a magazine that would put more than `limit` objects on the stack.
    fn push(&self, mut magazine: Magazine<T>, limit: usize) -> Result<(), Magazine<T>> {
        let (len, pointer) = (magazine.with(|objects| objects.len()), magazine.0.as_ptr());
        loop {
            let (top, depth) = self.top_and_depth();
            if depth + len > limit {
                if self.0.load(Relaxed) == top {
                    return Err(magazine);
                }
                continue;
            }
            magazine.node().below.store(top.ptr(), Relaxed);
            // ORDER(depth): Release, to the Acquire in `top_and_depth`.
            magazine.node().depth.store(depth + len, Release);
            // ORDER(shelve): Release, to the Acquire in `top`.
            if self.0.compare_exchange(top, top.successor(pointer), Release, Relaxed).is_ok() {
                return Ok(());
            }
        }
    }

    fn pop(&self) -> Option<Magazine<T>> {
        loop {
            let (top, node) = self.top();
            let below = node?.below.load(Relaxed);
            if self.0.compare_exchange(top, top.successor(below), Relaxed, Relaxed).is_ok() {
                return NonNull::new(top.ptr()).map(Magazine);
            }
            reached("stale pop refused");
        }
    }

    /// Takes every magazine at once, so that pushes cannot keep the caller here.
    fn take_all(&self) -> impl Iterator<Item = Magazine<T>> {
        let mut next = loop {
            let (top, _) = self.top();
            let none = top.successor(ptr::null_mut());
            if top.is_null() || self.0.compare_exchange(top, none, Relaxed, Relaxed).is_ok() {
                break top.ptr();
            }
        };
        iter::from_fn(move || {
            let magazine = Magazine(NonNull::new(next)?);
            next = magazine.node().below.load(Relaxed);
            Some(magazine)
        })
    }
}

struct Shelf<T> {
    loaded: Stack<T>,
    empty: Stack<T>,
}

/// Its methods take a `home`: any number that a thread keeps to, which picks its shelf.
pub(super) struct Depot<T> {
    shelves: Box<[CachePadded<Shelf<T>>]>,
}

impl<T> Depot<T> {
    pub(super) fn new(shelves: usize) -> Self {
        assert!(shelves.is_power_of_two());
        let stack = || Stack(AtomicTaggedPtr::default());
        let shelf = || CachePadded::new(Shelf { loaded: stack(), empty: stack() });
        Self { shelves: iter::repeat_with(shelf).take(shelves).collect() }
    }

    fn shelf(&self, home: usize) -> &Shelf<T> {
        &self.shelves[home & (self.shelves.len() - 1)]
    }

    fn shelves_from(&self, home: usize) -> impl Iterator<Item = &Shelf<T>> {
        (home..home + self.shelves.len()).map(|home| self.shelf(home))
    }

    /// The objects on all shelves.
    pub(super) fn len(&self) -> usize {
        self.shelves.iter().map(|shelf| shelf.loaded.depth()).sum()
    }

    /// The objects on one shelf.
    pub(super) fn depth(&self, home: usize) -> usize {
        self.shelf(home).loaded.depth()
    }

    /// Whether a shelf seemed to have no objects. It is only a hint.
    #[inline]
    pub(super) fn looks_empty(&self, home: usize) -> bool {
        self.shelf(home).loaded.0.load(Relaxed).is_null()
    }

    pub(super) fn take_loaded(&self, home: usize) -> Option<Magazine<T>> {
        self.shelves_from(home).find_map(|shelf| shelf.loaded.pop())
    }

    /// Refuses a magazine that would put more than `limit` objects on its shelf.
    pub(super) fn put_loaded(
        &self,
        home: usize,
        magazine: Magazine<T>,
        limit: usize,
    ) -> Result<(), Magazine<T>> {
        self.shelf(home).loaded.push(magazine, limit)
    }

    /// An empty magazine, which may have no room yet.
    pub(super) fn take_empty(&self, home: usize) -> Magazine<T> {
        self.shelves_from(home).find_map(|shelf| shelf.empty.pop()).unwrap_or_else(|| {
            Magazine(Box::into_non_null(Box::new(Node {
                below: AtomicPtr::new(ptr::null_mut()),
                depth: AtomicUsize::new(0),
                objects: UnsafeCell::new(Vec::new()),
            })))
        })
    }

    pub(super) fn put_empty(&self, home: usize, magazine: Magazine<T>) {
        let refused = self.shelf(home).empty.push(magazine, usize::MAX).is_err();
        debug_assert!(!refused);
    }

    /// Moves every object to `out`, and frees the room in every magazine.
    pub(super) fn clear(&self, out: &mut Vec<Box<T>>) {
        for (home, shelf) in self.shelves.iter().enumerate() {
            for mut magazine in shelf.empty.take_all().chain(shelf.loaded.take_all()) {
                out.extend(magazine.with(mem::take));
                self.put_empty(home, magazine);
            }
        }
    }
}

impl<T> Drop for Depot<T> {
    /// The store has taken the objects out, so that none can panic here.
    fn drop(&mut self) {
        for shelf in &self.shelves {
            for magazine in shelf.empty.take_all().chain(shelf.loaded.take_all()) {
                // SAFETY: `take_empty` boxed it, and no other thread can reach the depot.
                drop(unsafe { Box::from_non_null(magazine.0) });
            }
        }
    }
}
