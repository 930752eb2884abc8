//! A global allocator may itself use a queue, even the one that called it.

mod common;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::iter;

use common::threads::Puppet;
use latchless::SegQueue;

/// Large, so that segments reach their full length after a few dozen items.
type Item = [u64; 128];

static QUEUE: SegQueue<Item> = SegQueue::new();

thread_local! {
    static LOGGING: Cell<bool> = const { Cell::new(false) };
    static PUSHED: Cell<u64> = const { Cell::new(0) };
}

fn push() {
    QUEUE.push([PUSHED.replace(PUSHED.get() + 1); 128]);
}

/// Pushes an item for each call that the test's thread makes, but not for its own.
struct Logging;

impl Logging {
    fn log(&self) {
        if LOGGING.replace(false) {
            push();
            LOGGING.set(true);
        }
    }
}

// SAFETY: it passes each call on.
unsafe impl GlobalAlloc for Logging {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.log();
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        self.log();
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static HEAP: Logging = Logging;

fn logged(calls: impl FnOnce()) {
    LOGGING.set(true);
    calls();
    LOGGING.set(false);
}

#[test]
fn an_allocator_may_push_while_a_push_frees_and_fetches_segments() {
    let (idlers, mut popped) = ([(); 3].map(|()| Puppet::new()), Vec::with_capacity(10_000));
    let pop = || QUEUE.pop().map(|item| item[127]);

    // Each idler pins one of the first, short segments, so that it is retired and not yet freed.
    (0..100).for_each(|_| push());
    for (idler, rest) in idlers.iter().zip([1, 3, 9]) {
        popped.extend(idler.run(pop));
        popped.extend(iter::from_fn(pop).take(rest));
    }
    // They move on, which leaves the freeing to the next push that needs a segment.
    idlers.iter().for_each(|idler| popped.extend(idler.run(pop)));
    logged(|| (0..500).for_each(|_| push()));
    logged(|| popped.extend(iter::from_fn(pop)));

    assert!(PUSHED.get() > 600, "the allocator never pushed");
    popped.sort_unstable();
    assert!(popped.into_iter().eq(0..PUSHED.get()));
}
