//! A push that displaces the oldest item of a full queue, as one step.
//!
//! The pusher publishes its item one place past the capacity, where it is *pending*: not yet in
//! the queue, which everyone else still sees as full. It takes effect when the head next moves.
//!
//! - If the pusher moves the head, the oldest item is its own.
//! - If a pop does, that made room just in time, and the pusher displaced nothing.
//! - A second `force_push` may not publish yet and must not wait, so it *marks* the head, which
//!   gives the oldest item to the first. Whoever sees a mark sets `EVICTED` on that item's entry
//!   and then moves the head, so the first pusher can tell this case from a pop however late it
//!   looks. Its line pins the segment until then.
//! - A seal marks the head in the same way before it takes effect.
//!
//! INV(pending): at most one item is past the capacity, so a mark has one possible owner.

use std::mem::ManuallyDrop;

use super::cursor::Back;
use super::pace::Backoff;
use super::pusher::{Attempt, Pusher};
use super::{Chain, with_seats};
use crate::reclaim::line::Lines;

impl<T> Chain<T> {
    /// Pushes `item`, and returns the oldest item if it had to make way. Only a seal refuses it.
    #[inline]
    pub(crate) fn force_push(&self, item: T) -> Result<Option<T>, T> {
        Self::push_or(Some(self), item, |item, lost| self.force_slowly(item, lost), || Ok(None))
    }

    #[inline(never)]
    fn force_slowly(&self, item: T, backoff: Backoff) -> Result<Option<T>, T> {
        // Returned through the seats' layers, a large item would fill a debug build's stack.
        let (item, mut displaced) = (ManuallyDrop::new(item), None);
        let pushed = with_seats(|writer, reader| {
            let (mut pusher, mut backoff) = (Pusher::new(self, writer, backoff), Backoff::NEW);
            loop {
                let Some(oldest) = self.front(reader, Lines::visit) else {
                    // SAFETY: the item is not used again if it went in.
                    match unsafe { self.push_from(&*item, 1, Backoff::NEW) } {
                        0 if self.is_sealed() => return false,
                        0 => continue,
                        _ => return true,
                    }
                };
                let pending = oldest.position().saturating_add(self.capacity);
                let room = |_: &_, back: &Back<T>| u32::from(back.position() <= pending);
                // SAFETY: the item is not used again if it went in. Unless the answer is
                // `Again`, no outside code has run, and `oldest` is still pinned.
                unsafe {
                    match pusher.attempt(&*item, room) {
                        Attempt::Pushed { position, .. } if position < pending => return true,
                        Attempt::Pushed { .. } => {
                            displaced = oldest.evict();
                            return true;
                        }
                        Attempt::Full => {
                            oldest.mark();
                            backoff = oldest.segment.lost_pop(backoff);
                        }
                        Attempt::Sealed => return false,
                        Attempt::Again => {}
                    }
                }
            }
        });
        if pushed { Ok(displaced) } else { Err(ManuallyDrop::into_inner(item)) }
    }

    /// Makes a pending item take effect, since none may do so after a seal. No more can be published.
    pub(super) fn admit_pending(&self) {
        with_seats(|writer, reader| {
            while let Some(oldest) = self.front(reader, Lines::visit) {
                let end = self.back(self.writers.visit(writer)).map_or(0, |back| back.position());
                if end.saturating_sub(oldest.position()) <= self.capacity {
                    return;
                }
                // SAFETY: no outside code has run since `front`, and an item is past the capacity.
                unsafe { oldest.mark() };
            }
        });
    }
}
