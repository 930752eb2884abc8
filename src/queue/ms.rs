//! The Michael-Scott queue: a singly linked list that grows at its tail and shrinks at its head.
//!
//! ```text
//!  head                      tail
//!   |                         |
//!   v                         v
//! [dummy] --> [ 1 ] -------> [ 2 ] --> null
//! ```
//!
//! The first node is a *dummy*, whose value has gone. So the list is never without a node, and
//! pushes and pops work on different pointers.
//!
//! - A push takes two steps: link the node after the last one, then move `tail` to it. The first
//!   is the push. The second is tidying, and any thread that finds it undone does it. That
//!   *helping* is what makes the queue lock-free: nobody waits for a thread that stopped half way.
//! - A pop moves `head` to the dummy's successor and takes that node's value, which makes it the
//!   new dummy.
//!
//! The hard part is the old dummy, since slower threads may still be looking at it. If it were
//! freed they would read freed memory. If it were reused, `head` could come to point at it again,
//! and their stale CAS would succeed: the ABA problem. Preventing both is the job of `R`, and all
//! that this file does about it is to `protect` a node before use and `release` it after.
//!
//! INV(linked): a node's `next` changes once while it is in the list, from null to its successor.
//! INV(lag): `tail` is the last node or the one before it, because a push links only after `tail`.
//! INV(winner): the pop that moves `head` from one node to the next gets two claims: on the first
//!   node's place in the list, and on the second node's value. No node is reused while claimed.
//! INV(unreachable): a node is reclaimed only when both `head` and `tail` have left it.
//!
//! Lock-free: a thread goes round again only because another one linked a node or moved an end.

use std::fmt;
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::mem::{DropGuard, ManuallyDrop};
use std::panic::{RefUnwindSafe, UnwindSafe};

use crate::reclaim::nodes::{Node, Nodes, back_off};
use crate::reclaim::scheme::{End, Link};
use crate::reclaim::{Epoch, Reclaim};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{CachePadded, reached};
use crate::tagged::TaggedPtr;

/// What a link held when it was read. `swing` changes the link only if it still holds that.
type Seen<T, R> = TaggedPtr<Node<T, R>>;

/// An unbounded lock-free queue for any number of threads, with a node for each item.
///
/// This is Michael and Scott's algorithm. `R` chooses how its nodes are [reclaimed](crate::reclaim).
///
/// # Examples
/// ```
/// use latchless::MsQueue;
///
/// let queue = MsQueue::<u32>::new();
/// std::thread::scope(|scope| {
///     scope.spawn(|| queue.push(1));
///     scope.spawn(|| queue.push(2));
/// });
/// assert_eq!(queue.into_iter().sum::<u32>(), 3);
/// ```
pub struct MsQueue<T, R: Reclaim = Epoch> {
    head: CachePadded<R::Link<Node<T, R>>>,
    tail: CachePadded<R::Link<Node<T, R>>>,
    nodes: Nodes<T, R>,
    items: PhantomData<T>,
}

// SAFETY: the queue owns its items, and its other state is tied to no thread.
unsafe impl<T: Send, R: Reclaim> Send for MsQueue<T, R> {}
// SAFETY: items move between threads, but only one ever touches each (INV(winner)).
unsafe impl<T: Send, R: Reclaim> Sync for MsQueue<T, R> {}

impl<T, R: Reclaim> MsQueue<T, R> {
    /// Makes an empty queue.
    ///
    /// # Examples
    /// ```
    /// use latchless::{MsQueue, reclaim::Hazard};
    ///
    /// let by_epochs = MsQueue::<String>::new();
    /// let by_hazard_pointers = MsQueue::<String, Hazard>::new();
    /// assert!(by_epochs.is_empty() && by_hazard_pointers.is_empty());
    /// ```
    pub fn new() -> Self {
        let (nodes, dummy) = Nodes::new();
        let end = || CachePadded::new(Link::to(dummy));
        Self { head: end(), tail: end(), nodes, items: PhantomData }
    }

    /// Adds `value` at the back.
    ///
    /// # Examples
    /// ```
    /// let queue = latchless::MsQueue::<char>::new();
    /// queue.push('a');
    /// assert_eq!(queue.pop(), Some('a'));
    /// ```
    #[inline]
    pub fn push(&self, value: T) {
        let value = ManuallyDrop::new(value);
        R::guarded(|guard| {
            let node = self.nodes.take(guard);
            // SAFETY: the node is ours until it is linked, and `value` is not used again.
            unsafe {
                (*node).value.with_mut(|slot| slot.cast::<T>().copy_from_nonoverlapping(&*value, 1))
            };
            self.append(guard, node);
        });
    }

    #[inline(always)]
    fn append(&self, guard: &R::Guard, node: *mut Node<T, R>) {
        loop {
            let (tail, next) = self.look(guard, End::Tail);
            if !next.is_null() {
                reached("push helped the tail");
                self.move_tail(tail, next.ptr());
                continue;
            }
            // LINEARIZES: push.
            // ORDER(link): Release, to the Acquire in `look`; carries the node and its value.
            // SAFETY: `look` protected `tail`.
            if unsafe { self.nodes.link(tail.ptr()) }.swing(next, node, Release) {
                return self.move_tail(tail, node);
            }
            back_off();
        }
    }

    /// Takes the item at the front, or gives `None` if the queue is empty.
    ///
    /// # Examples
    /// ```
    /// let queue: latchless::MsQueue<u32> = [1, 2].into_iter().collect();
    /// assert_eq!([queue.pop(), queue.pop(), queue.pop()], [Some(1), Some(2), None]);
    /// ```
    #[inline]
    pub fn pop(&self) -> Option<T> {
        let (dummy, first) = R::guarded(|guard| {
            loop {
                let (head, next) = self.look(guard, End::Head);
                if next.is_null() {
                    return None;
                }
                // The value travels from its producer's cache while the CAS runs.
                Node::prefetch(next.ptr());
                // LINEARIZES: a pop that finds an item.
                // ORDER(end): Release, to the Acquire in `protect`; passes on the node.
                if self.head.swing(head, next.ptr(), Release) {
                    return Some((head.ptr(), next.ptr()));
                }
                back_off();
            }
        })?;

        self.move_tail_off(dummy, first);

        // The 1996 paper copies the value before the CAS, and discards the copy if it loses. That
        // read can race with the node's reuse, so here only the winner reads, under its claims.
        let _claims = Claims { nodes: &self.nodes, dummy, first };
        // SAFETY: INV(winner) gives us the value, and `push` wrote it before linking the node.
        Some(unsafe { (*first).value.with_mut(|slot| slot.cast::<T>().read()) })
    }

    /// Whether the queue was empty at some instant during the call.
    ///
    /// # Examples
    /// ```
    /// let queue = latchless::MsQueue::<u32>::new();
    /// assert!(queue.is_empty());
    /// queue.push(1);
    /// assert!(!queue.is_empty());
    /// ```
    #[inline]
    pub fn is_empty(&self) -> bool {
        R::guarded(|guard| self.look(guard, End::Head).1.is_null())
    }

    /// Gives the node at one end, protected, and its `next`.
    ///
    /// A null `next` is from a moment when the node was that end. Any other is good only for
    /// swinging that end from the node, which fails if it is stale.
    #[inline(always)]
    fn look(&self, guard: &R::Guard, end: End) -> (Seen<T, R>, Seen<T, R>) {
        let root = match end {
            End::Head => &*self.head,
            End::Tail => &*self.tail,
        };
        loop {
            let node = Nodes::protect(guard, end, root);
            // LINEARIZES: `is_empty`, and a pop that finds nothing.
            // ORDER(link): Acquire, from the Release in `append`.
            // ORDER(renew): Acquire, from the Release in `Link::renew`.
            // SAFETY: `node` is protected.
            let next = unsafe { self.nodes.link(node.ptr()) }.get(Acquire);
            // Under `Tagged` the node may be in another life by now, so look again.
            let may_be_reused = R::Link::<Node<T, R>>::VERSIONED;
            if !may_be_reused || !next.is_null() || root.get(Relaxed) == node {
                return (node, next);
            }
        }
    }

    /// Moves `tail` one node on. If the CAS fails, another thread has done it.
    #[inline(always)]
    fn move_tail(&self, from: Seen<T, R>, to: *mut Node<T, R>) {
        // ORDER(end): Release, to the Acquire in `protect`; passes on the node.
        self.tail.swing(from, to, Release);
    }

    /// Keeps INV(unreachable) for a pop that has just moved `head` from `dummy` to `first`, in case
    /// the thread that pushed `first` has yet to move `tail`.
    #[inline(always)]
    fn move_tail_off(&self, dummy: *mut Node<T, R>, first: *mut Node<T, R>) {
        // Nodes are reclaimed in blocks. One that shares a block with `first` is safe until `first`
        // is passed in turn, and by then `tail` has reached `first` (INV(lag)). So consumers seldom
        // touch the producers' cache line.
        if self.nodes.together(dummy, first) {
            return;
        }
        let tail = self.tail.get(Relaxed);
        if tail.ptr() == dummy {
            reached("pop helped the tail");
            self.move_tail(tail, first);
        }
    }

    /// Drops the items where they lie, and frees each block as its last node is passed.
    fn drop_items(&mut self) {
        let mut dummy = self.head.get(Relaxed).ptr();
        // SAFETY: `&mut self` gives us every claim that is left, and no other thread is looking.
        unsafe {
            loop {
                let first = self.nodes.link(dummy).get(Relaxed).ptr();
                self.nodes.give_up(dummy, 1);
                if first.is_null() {
                    return;
                }
                *self.head = Link::to(first);
                // A value whose `Drop` panics counts as dropped, and the others follow it.
                let resume = DropGuard::new(&mut *self, |queue| {
                    queue.nodes.give_up(first, 1);
                    queue.drop_items();
                });
                (*first).value.with_mut(|slot| slot.cast::<T>().drop_in_place());
                DropGuard::dismiss(resume);
                self.nodes.give_up(first, 1);
                dummy = first;
            }
        }
    }
}

/// What a pop has won. It is given up only once the value is in the pop's result, which spares a
/// large value a second copy.
struct Claims<'a, T, R: Reclaim> {
    nodes: &'a Nodes<T, R>,
    dummy: *mut Node<T, R>,
    first: *mut Node<T, R>,
}

impl<T, R: Reclaim> Drop for Claims<'_, T, R> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: INV(winner) gave the pop both claims, and it has kept INV(unreachable).
        unsafe { self.nodes.release(self.dummy, self.first) }
    }
}

impl<T, R: Reclaim> Drop for MsQueue<T, R> {
    fn drop(&mut self) {
        self.drop_items();
    }
}

impl<T, R: Reclaim> UnwindSafe for MsQueue<T, R> {}
impl<T, R: Reclaim> RefUnwindSafe for MsQueue<T, R> {}
impl<T, R: Reclaim> Unpin for MsQueue<T, R> {}

impl<T, R: Reclaim> Default for MsQueue<T, R> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T, R: Reclaim> fmt::Debug for MsQueue<T, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("MsQueue { .. }")
    }
}

impl<T, R: Reclaim> Extend<T> for MsQueue<T, R> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        for item in items {
            self.push(item);
        }
    }
}

impl<T, R: Reclaim> FromIterator<T> for MsQueue<T, R> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut queue = Self::new();
        queue.extend(items);
        queue
    }
}

impl<T, R: Reclaim> IntoIterator for MsQueue<T, R> {
    type Item = T;
    type IntoIter = MsIntoIter<T, R>;

    fn into_iter(self) -> MsIntoIter<T, R> {
        MsIntoIter(self)
    }
}

/// The items of an [`MsQueue`], front first.
///
/// # Examples
/// ```
/// let queue: latchless::MsQueue<u32> = (1..=3).collect();
/// assert!(queue.into_iter().eq(1..=3));
/// ```
pub struct MsIntoIter<T, R: Reclaim = Epoch>(MsQueue<T, R>);

impl<T, R: Reclaim> Iterator for MsIntoIter<T, R> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.0.pop()
    }
}

impl<T, R: Reclaim> FusedIterator for MsIntoIter<T, R> {}

impl<T, R: Reclaim> fmt::Debug for MsIntoIter<T, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("MsIntoIter { .. }")
    }
}
