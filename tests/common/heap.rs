//! An allocator that counts. A test crate installs it with
//! `#[global_allocator] static HEAP: Counting = Counting;`.
//!
//! The counts cover the whole process, so a test that reads them runs inside [`alone`].

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ffi::OsStr;
use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize};
use std::{env, thread};

static BYTES: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

pub struct Counting;

/// False on the process's first thread. That is the test runner's, which allocates now and then.
fn is_counted() -> bool {
    static FIRST_IS_KNOWN: AtomicBool = AtomicBool::new(false);
    thread_local!(static IS_FIRST: Cell<bool> = const { Cell::new(false) });
    if !FIRST_IS_KNOWN.load(Relaxed) {
        FIRST_IS_KNOWN.store(true, Relaxed);
        IS_FIRST.set(true);
    }
    !IS_FIRST.get()
}

// SAFETY: it passes every request on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        let block = unsafe { System.alloc(layout) };
        if !block.is_null() && is_counted() {
            let size = layout.size() as isize;
            PEAK.fetch_max(BYTES.fetch_add(size, Relaxed) + size, Relaxed);
            ALLOCATIONS.fetch_add(1, Relaxed);
        }
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if is_counted() {
            BYTES.fetch_sub(layout.size() as isize, Relaxed);
        }
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Measures the heap from the moment it is started. Only the newest meter's `peak` is right.
pub struct Meter {
    bytes: isize,
    allocations: usize,
}

impl Meter {
    pub fn start() -> Self {
        assert!(ALLOCATIONS.load(Relaxed) > 0, "`Counting` is not the global allocator");
        assert!(is_counted(), "the main thread's allocations are not counted");
        let bytes = BYTES.load(Relaxed);
        PEAK.store(bytes, Relaxed);
        Self { bytes, allocations: ALLOCATIONS.load(Relaxed) }
    }

    /// Bytes allocated less bytes freed.
    pub fn bytes(&self) -> isize {
        BYTES.load(Relaxed) - self.bytes
    }

    /// The most that `bytes` has been.
    pub fn peak(&self) -> isize {
        PEAK.load(Relaxed) - self.bytes
    }

    pub fn allocations(&self) -> usize {
        ALLOCATIONS.load(Relaxed) - self.allocations
    }
}

/// Wraps the whole body of a `#[test]`, and runs it in a new process with no other test in it.
/// What the body writes to standard error becomes the test's output.
pub fn alone(body: impl FnOnce()) {
    const ALONE: &str = "LATCHLESS_TEST_ALONE";
    if env::var_os(ALONE).is_some() {
        return body();
    }
    let thread = thread::current();
    let test = thread.name().expect("a test's thread has the test's name");
    // An emulator, when the tests are built for another processor.
    let runner = env::var("LATCHLESS_TEST_RUNNER").unwrap_or_default();
    let program = env::current_exe().unwrap();
    let mut words = runner.split_whitespace().map(OsStr::new).chain([program.as_os_str()]);
    let output = Command::new(words.next().unwrap())
        .args(words)
        .args(["--exact", test, "--nocapture", "--test-threads=1"])
        .env(ALONE, "1")
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    let ran = String::from_utf8_lossy(&output.stdout).contains(" 1 passed");
    assert!(output.status.success() && ran, "{}\n{log}", output.status);
    println!("{test}: {}", log.trim_end());
}
