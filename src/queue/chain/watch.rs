//! A waiter's last look before it sleeps, at no cost to those who will wake it.
//!
//! The waiter has enlisted somewhere. It rewrites, unchanged and with Release, the very word that
//! the next push or pop must swap. That call and all later ones then happen after the enlisting, so
//! a relaxed load of the wait list is enough for them to see it.
//!
//! A seal swaps the same words as a push. It does not touch the head, so a waiter for room and the
//! sealer each run a `SeqCst` fence instead.

use super::cursor::Front;
use super::{Chain, ReaderSeat, with_seats};
use crate::reclaim::line::Lines;
use crate::reclaim::roster::Seat;
use crate::sync::Ordering::SeqCst;
use crate::sync::fence;

impl<T> Chain<T> {
    /// True if the queue is empty and not sealed, and every later push happens after this call.
    /// False means only that a pop is worth another try.
    pub(crate) fn watch_items(&self) -> bool {
        !self.is_sealed()
            && Seat::with(|seat: ReaderSeat| {
                if self.front(seat, Lines::claim).is_some() {
                    return false;
                }
                let line = self.readers.claim(seat);
                match self.held_or_head(line).map(Front::of) {
                    Some(front) if front.is_closed() => {
                        let watching = front.segment.watch_next();
                        self.notice_seal(!watching && front.segment.is_sealed());
                        watching
                    }
                    Some(front) => front.watch_entry(),
                    None => {
                        self.start(line);
                        false
                    }
                }
            })
    }

    /// True if the queue is full and not sealed, and every later pop happens after this call.
    /// False means only that a push is worth another try.
    pub(crate) fn watch_room(&self) -> bool {
        // ORDER(last look): SeqCst, with the sealer's fence. Either the sealer sees the waiter, or
        // the waiter sees the seal. It is also the Release of `watch_head`.
        fence(SeqCst);
        !self.is_sealed()
            && with_seats(|writer, reader| {
                let tail = self.back(self.writers.claim(writer)).map_or(0, |back| back.position());
                self.front(reader, Lines::visit).is_some_and(|front| {
                    tail.saturating_sub(front.position()) >= self.capacity && front.watch_head()
                })
            })
    }
}
