//! Epoch-based reclamation, on crossbeam-epoch.
//!
//! A guard pins its thread to the current epoch. The epoch advances only when every pinned thread
//! has seen it, so two advances after a block was retired, nobody still has a pointer into it.
//!
//! `crossbeam_epoch::pin` sets up its collector behind a blocking `Once`. This module has a
//! collector of its own, installed by CAS, which also keeps other crates' pins and destructors out.
//!
//! Lock-free: a thread that stops while pinned holds back memory, but no other thread.

use std::cell::Cell;
use std::ptr;

use crossbeam_epoch::{Collector, Guard, LocalHandle};

use super::block::Block;
use super::roster::{Record, Seat, roster};
use super::scheme::{Reclaim, Scheme};
use super::spare::{self, Spare};
use crate::sync::Ordering::{Acquire, Release};
use crate::sync::{AtomicPtr, global, immortal};

/// Reclaims by epochs, with crossbeam-epoch. It is the default.
///
/// Memory is given back after a burst. The trade-off is that a thread which stops inside a call
/// holds back all that every `Epoch` queue retires, until it runs again.
///
/// # Examples
/// ```
/// use latchless::{MsQueue, reclaim::Epoch};
///
/// let queue = MsQueue::<_, Epoch>::new();
/// queue.push("job");
/// assert_eq!(queue.pop(), Some("job"));
/// ```
#[derive(Debug, Clone, Copy, Default)]
pub struct Epoch;

impl Reclaim for Epoch {}

// SAFETY: a guard is a pin, and a deferred call waits for every pin that began before it.
unsafe impl Scheme for Epoch {
    const BLOCK_BYTES: usize = 16 << 10;

    type Link<N> = AtomicPtr<N>;
    type Guard = Guard;
    type Spares = Spare;

    #[inline(always)]
    fn guarded<U>(f: impl FnOnce(&Guard) -> U) -> U {
        Participant::with(|participant| f(&participant.handle.pin()))
    }

    unsafe fn retire(block: Block, spares: &Spare) {
        let block = spares.send_away(block);
        Participant::with(|participant| {
            // SAFETY: the block is unreachable, so when the call runs nobody can use it. Any thread
            // may run it, at any time, because it touches no item.
            unsafe { participant.handle.pin().defer_unchecked(move || spare::come_home(block)) };
            participant.retired.set(participant.retired.get() + 1);
            if participant.retired.get() >= spares.round() {
                participant.collect();
            }
        });
    }

    fn collect(spares: &Spare) {
        spares.recall(|| Participant::with(Participant::collect));
    }
}

/// A registration with the collector. It passes from thread to thread, unpinned, with its seat.
struct Participant {
    handle: &'static LocalHandle,
    /// Blocks deferred since the last `collect`. Until the next, no other thread can reclaim them.
    retired: Cell<usize>,
}

roster!(Participant);

impl Participant {
    #[inline(always)]
    fn with<U>(f: impl FnOnce(&Self) -> U) -> U {
        Seat::with(|seat| f(seat.record()))
    }

    /// Advances the epoch twice, which reclaims all that this thread has retired, unless another
    /// is pinned. Left to itself, crossbeam would wait for 64 blocks.
    fn collect(&self) {
        self.retired.set(0);
        self.handle.pin().flush();
        self.handle.pin().flush();
    }
}

impl Record for Participant {
    fn new() -> Self {
        let handle = Box::into_raw(Box::new(collector().register()));
        // SAFETY: the box is new. Under loom a round is one block, so `vacate` never needs it.
        unsafe {
            immortal(handle);
            Self { handle: &*handle, retired: Cell::new(0) }
        }
    }

    fn vacate(&self) {
        if self.retired.get() > 0 {
            self.collect();
        }
    }
}

/// The process's collector. Threads that race to be first each make one, and the losers drop theirs.
fn collector() -> &'static Collector {
    let installed = global!(AtomicPtr<Collector> = AtomicPtr::new(ptr::null_mut()));
    // ORDER(collector): Acquire, from the CAS below; carries the collector.
    let mut collector = installed.load(Acquire);
    if collector.is_null() {
        let ours = Box::into_raw(Box::new(Collector::new()));
        // ORDER(collector): Release if ours wins, and Acquire if another did.
        let winner = installed.compare_exchange(collector, ours, Release, Acquire).err();
        match winner {
            // SAFETY: nobody else has seen ours.
            Some(_) => drop(unsafe { Box::from_raw(ours) }),
            // SAFETY: nothing frees an installed collector.
            None => unsafe { immortal(ours) },
        }
        collector = winner.unwrap_or(ours);
    }
    // SAFETY: as above.
    unsafe { &*collector }
}
