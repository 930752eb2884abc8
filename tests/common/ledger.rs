//! Items that prove that they are dropped exactly once.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicUsize};
use std::{fmt, panic, thread};

const UNISSUED: u8 = 0;
const LIVE: u8 = 1;
const DROPPED: u8 = 2;

/// Issues [`Tracked`] items and records their drops. It adds no ordering between threads.
///
/// Dropping it panics if an item is still live.
pub struct Ledger {
    states: Box<[AtomicU8]>,
    live: AtomicUsize,
    /// Second drops. A panic on the spot could be taken for a bomb's, and caught.
    doubled: AtomicUsize,
}

impl Ledger {
    /// A ledger for the ids `0..ids`.
    pub fn new(ids: usize) -> Self {
        let states = (0..ids).map(|_| AtomicU8::new(UNISSUED)).collect();
        Self { states, live: AtomicUsize::new(0), doubled: AtomicUsize::new(0) }
    }

    /// A ledger for items that must be `'static`. Call [`Ledger::assert_settled`] at the end.
    pub fn leaked(ids: usize) -> &'static Self {
        // Kept reachable, so that a leak checker does not report it.
        static KEPT: std::sync::Mutex<Vec<&Ledger>> = std::sync::Mutex::new(Vec::new());
        let ledger = Box::leak(Box::new(Self::new(ids)));
        KEPT.lock().unwrap().push(ledger);
        ledger
    }

    /// The item with this id, which must not be live already.
    pub fn item(&self, id: usize) -> Tracked<'_> {
        assert_ne!(self.states[id].swap(LIVE, Relaxed), LIVE, "item {id} was issued twice");
        self.live.fetch_add(1, Relaxed);
        Tracked { id, ledger: self, bomb: false }
    }

    /// An item whose drop panics, silently, unless the thread is panicking already.
    pub fn bomb(&self, id: usize) -> Tracked<'_> {
        let mut item = self.item(id);
        item.bomb = true;
        item
    }

    /// How many items have been issued and not dropped.
    #[track_caller]
    pub fn live(&self) -> usize {
        assert_eq!(self.doubled.load(Relaxed), 0, "items were dropped twice");
        self.live.load(Relaxed)
    }

    pub fn is_live(&self, id: usize) -> bool {
        self.states[id].load(Relaxed) == LIVE
    }

    /// Panics unless every item issued has been dropped once.
    #[track_caller]
    pub fn assert_settled(&self) {
        if self.live() != 0 {
            let ids: Vec<_> = (0..self.states.len()).filter(|&id| self.is_live(id)).collect();
            panic!("{} items were never dropped: {:?}", ids.len(), &ids[..ids.len().min(20)]);
        }
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        if !thread::panicking() {
            self.assert_settled();
        }
    }
}

/// An item that is neither `Clone` nor, as a rule, `'static`.
pub struct Tracked<'a> {
    pub id: usize,
    ledger: &'a Ledger,
    bomb: bool,
}

impl Tracked<'_> {
    /// Drops the item, without a panic even if it is a bomb.
    pub fn into_id(mut self) -> usize {
        self.bomb = false;
        self.id
    }
}

/// The payload of a bomb's panic.
pub struct Bang;

impl Drop for Tracked<'_> {
    fn drop(&mut self) {
        if self.ledger.states[self.id].swap(DROPPED, Relaxed) == LIVE {
            self.ledger.live.fetch_sub(1, Relaxed);
        } else {
            self.ledger.doubled.fetch_add(1, Relaxed);
        }
        if self.bomb && !thread::panicking() {
            panic::resume_unwind(Box::new(Bang));
        }
    }
}

impl fmt::Debug for Tracked<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.id)
    }
}

/// Runs `work`, and says whether a bomb went off in it. Any other panic carries on.
pub fn went_bang(work: impl FnOnce()) -> bool {
    match panic::catch_unwind(panic::AssertUnwindSafe(work)) {
        Ok(()) => false,
        Err(payload) if payload.is::<Bang>() => true,
        Err(payload) => panic::resume_unwind(payload),
    }
}

/// The message of the panic that `work` must end in.
#[track_caller]
pub fn panic_message<R>(work: impl FnOnce() -> R) -> String {
    let Err(payload) = panic::catch_unwind(panic::AssertUnwindSafe(work)) else {
        panic!("it did not panic");
    };
    let text = payload.downcast_ref::<&str>().map(|text| text.to_string());
    text.or_else(|| payload.downcast_ref().cloned()).expect("the panic has a message")
}
