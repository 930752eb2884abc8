//! Hazard-pointer reclamation, on haphazard.
//!
//! A thread publishes the block that it is about to read, and a retired block is reclaimed only
//! when no thread publishes it. A hazard stays set between calls, so the fence that publishing
//! needs is paid once a block and not once a call.
//!
//! haphazard keeps dropped hazard pointers behind a spin lock. Ours are in a private domain and
//! are never dropped: they pass from thread to thread with their seat, so that lock is never taken.
//!
//! INV(fenced): if `held` is not null, the hazard has named that block since before a fence.
//!
//! Lock-free: `covers` says no twice running only because another thread moved the pointer.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr;

use haphazard::raw::Pointer;
use haphazard::{Domain, HazardPointer};

use super::block::{Block, Header};
use super::roster::{Record, Seat, roster};
use super::scheme::{End, Reclaim, Scheme};
use super::spare::{self, Spare};
use crate::sync::Ordering::SeqCst;
use crate::sync::{AtomicPtr, UnsafeCell, fence, global};

/// Reclaims by hazard pointers, with haphazard.
///
/// Memory is given back after a burst, and stays bounded even while a thread is stopped inside a
/// call. The trade-off is that an idle thread may hold back the last two blocks of nodes it used.
///
/// # Examples
/// ```
/// use latchless::{MsQueue, reclaim::Hazard};
///
/// let queue = MsQueue::<_, Hazard>::new();
/// queue.push("job");
/// assert_eq!(queue.pop(), Some("job"));
/// ```
#[derive(Debug, Clone, Copy, Default)]
pub struct Hazard;

impl Reclaim for Hazard {}

// SAFETY: `covers` says yes only if the hazard was set, and fenced, before the caller's load
// (INV(fenced)). So the scan that follows the block's retirement sees the hazard.
unsafe impl Scheme for Hazard {
    const BLOCK_BYTES: usize = 16 << 10;
    /// haphazard allocates twice for each block, and this keeps that under 0.001 an item.
    const BLOCK_NODES: usize = 2200;

    type Link<N> = AtomicPtr<N>;
    type Guard = Shields;
    type Spares = Spare;

    #[inline(always)]
    fn guarded<U>(f: impl FnOnce(&Shields) -> U) -> U {
        Seat::with(|seat| f(seat.record()))
    }

    #[inline(always)]
    fn covers(shields: &Shields, end: End, block: *mut ()) -> bool {
        let shield = &shields.0[end as usize];
        let covered = shield.held.get() == block;
        if !covered {
            shield.raise(block);
        }
        covered
    }

    unsafe fn retire(block: Block, spares: &Spare) {
        // SAFETY: the block is unreachable, is retired once, and its readers use this domain.
        unsafe { domain().retire_ptr::<Header, Retired>(spares.send_away(block)) };
        scan();
    }

    fn collect(spares: &Spare) {
        spares.recall(scan);
    }
}

/// Reclaims every retired block that no other thread protects. Left to itself, haphazard would
/// wait for a thousand.
fn scan() {
    Hazard::guarded(Shields::vacate);
    domain().eager_reclaim();
}

struct Family;

fn domain() -> &'static Domain<Family> {
    global!(Domain<Family> = Domain::new(&Family))
}

/// One thread's hazard pointers, one for each [`End`].
pub(crate) struct Shields([Shield; 2]);

roster!(Shields);

impl Record for Shields {
    fn new() -> Self {
        Self([Shield::new(), Shield::new()])
    }

    fn vacate(&self) {
        self.0.iter().for_each(Shield::lower);
    }
}

struct Shield {
    /// A copy of the hazard, which haphazard does not let us read.
    held: Cell<*mut ()>,
    hazard: UnsafeCell<HazardPointer<'static, Family>>,
}

impl Shield {
    fn new() -> Self {
        let hazard = UnsafeCell::new(HazardPointer::new_in_domain(domain()));
        Self { held: Cell::new(ptr::null_mut()), hazard }
    }

    #[inline]
    fn raise(&self, block: *mut ()) {
        self.publish(block);
        // ORDER(hazard): SeqCst, with the fence that begins haphazard's scan. Either that scan
        // sees the hazard, or the caller's next load sees that the block has been unlinked.
        fence(SeqCst);
    }

    fn lower(&self) {
        if !self.held.get().is_null() {
            self.publish(ptr::null_mut());
        }
    }

    #[inline]
    fn publish(&self, block: *mut ()) {
        self.held.set(block);
        // SAFETY: only the seat's occupant gets here, and `protect_raw` calls nothing.
        self.hazard.with_mut(|hazard| unsafe { (*hazard).protect_raw(block) });
    }
}

/// A retired block, as haphazard owns it. haphazard drops it when no hazard names it.
struct Retired(*mut Header);

// SAFETY: the pointer stays valid until the `Retired` is dropped.
unsafe impl Pointer<Header> for Retired {
    fn into_raw(self) -> *mut Header {
        ManuallyDrop::new(self).0
    }

    unsafe fn from_raw(header: *mut Header) -> Self {
        Self(header)
    }
}

impl Deref for Retired {
    type Target = Header;

    fn deref(&self) -> &Header {
        // SAFETY: only `drop` lets the block go.
        unsafe { &*self.0 }
    }
}

impl Drop for Retired {
    fn drop(&mut self) {
        // SAFETY: `retire` got the pointer from `send_away`, and the scan found no hazard on it.
        unsafe { spare::come_home(self.0) }
    }
}
