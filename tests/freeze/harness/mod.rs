//! Stops a thread at each instruction of a call, and lets another thread run meanwhile.
//!
//! ```text
//! #[test]
//! fn a_stopped_push_holds_nobody_up() {
//!     isolated(|| {
//!         Case {
//!             setup: || { let queue = Arc::new(Queue::new()); (queue.clone(), queue) },
//!             victim: |queue: &mut Arc<Queue>| queue.push(1),
//!             others: |queue: &mut Arc<Queue>| { queue.push(2); queue.pop() },
//!             check: |queue: Arc<Queue>, _, (), popped| { /* assertions */ },
//!         }
//!         .assert_lock_free("push onto an empty queue");
//!     });
//! }
//! ```
//!
//! Each case gets a new process, whose one thread, the *victim*, runs `setup` and then single-steps
//! through `victim`. After each instruction the process forks. In the copy, a new thread runs
//! `others` to its end, then the victim finishes its call and runs `check`. So a stop costs about a
//! millisecond however long the setup or the call is, and a stuck copy is simply thrown away.
//!
//! What follows from that:
//! - The victim has made only the calls that `setup` makes. Do the setup [`elsewhere`] to cover a
//!   thread's first call, and leave it out to cover the process's first call.
//! - A thread that `setup` leaves running is not in the copies: it acts as one that stays idle.
//! - The victim's call must finish unaided, and must not start a thread.
//! - There are no stops inside the C library, and so none inside the allocator.

mod stepper;
mod watch;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::common::heap::alone;
pub use crate::common::threads::elsewhere;

/// Instructions from one stop to the next. A prime does not fall in step with a loop.
fn stride() -> u64 {
    let default = if cfg!(debug_assertions) { 211 } else { 1 };
    std::env::var("LATCHLESS_FREEZE_STRIDE").map_or(default, |n| n.parse().expect("a number"))
}

static ISOLATED: AtomicBool = AtomicBool::new(false);
static CASES: AtomicU64 = AtomicU64::new(0);
static STOPS: AtomicU64 = AtomicU64::new(0);

/// Wraps the whole body of a `#[test]`, and runs it in a process of its own.
///
/// A fork copies the locks that other threads hold, so no other test may be running beside it.
pub fn isolated(body: impl FnOnce()) {
    alone(|| {
        ISOLATED.store(true, Relaxed);
        body();
        eprintln!("{} stops in {} cases", STOPS.load(Relaxed), CASES.load(Relaxed));
    });
}

/// A number that goes up by one from each instruction to the next, and starts elsewhere in each
/// case. `others` may use it to take turns among several scripts, at no cost in stops.
pub fn turn() -> usize {
    (CASES.load(Relaxed) + stepper::STEPS.load(Relaxed)) as usize
}

/// One call from one starting state. Any of the four closures fails the case by panicking.
pub struct Case<Setup, Victim, Others, Check> {
    /// `() -> (V, O)`: builds the state, as the victim's part and the other thread's part.
    pub setup: Setup,
    /// `(&mut V) -> A`: the call to stop in. Every instruction of it costs a stop.
    pub victim: Victim,
    /// `(&mut O) -> B`: what another thread must finish while the victim is stopped.
    pub others: Others,
    /// `(V, O, A, B)`: runs on the victim's thread once its call has finished too.
    pub check: Check,
}

/// How a case can fail.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The other thread slept or spun until it was given up on.
    Blocked,
    /// A closure panicked.
    Panicked,
    /// The process died of this signal. `SIGALRM` or `SIGVTALRM` means that the victim hung.
    Killed(i32),
}

impl<Setup, Victim, Others, Check, V, O, A, B> Case<Setup, Victim, Others, Check>
where
    Setup: FnOnce() -> (V, O),
    Victim: FnOnce(&mut V) -> A,
    Others: FnOnce(&mut O) -> B + Send,
    Check: FnOnce(V, O, A, B),
    O: Send,
    B: Send,
{
    /// Panics, with `name` and the place of the stop, unless the case passes at every stop.
    pub fn assert_lock_free(self, name: &str) {
        self.assert_lock_free_every(stride(), name);
    }

    /// As `assert_lock_free`, with a stop at one instruction in `stride`.
    pub fn assert_lock_free_every(self, stride: u64, name: &str) {
        // Cases that share a call sample different instructions of it.
        let outcome = self.run(CASES.load(Relaxed) % stride, stride);
        if let Some(fault) = outcome.fault {
            let (step, address) = (outcome.steps, outcome.address);
            panic!("{name}: {fault:?} at step {step}, at offset {address:#x} in the executable");
        }
    }

    /// The first fault, for cases that are meant to fail. It stops at every instruction in any build.
    pub fn first_fault(self) -> Option<Fault> {
        self.run(0, 1).fault
    }

    /// A hash of the instructions that the undisturbed call runs, found without stopping. It tells
    /// which starting states lead down a new path.
    pub fn path(self) -> u64 {
        let outcome = self.run(0, u64::MAX);
        assert_eq!(outcome.fault, None, "with no stop in the call");
        outcome.path
    }

    fn run(self, phase: u64, stride: u64) -> stepper::Outcome {
        assert!(ISOLATED.load(Relaxed), "wrap the test's body in `isolated`");
        let outcome = stepper::in_new_process(|| {
            let (mut mine, mut theirs) = (self.setup)();
            let mut seen = None;
            let others = || seen = Some((self.others)(&mut theirs));
            let answer = stepper::step_through(phase, stride, others, || (self.victim)(&mut mine));
            (self.check)(mine, theirs, answer, seen.expect("`others` has run"));
        });
        assert!(outcome.fault.is_some() || outcome.steps > 0, "single-stepping does not work here");
        CASES.fetch_add(u64::from(stride != u64::MAX), Relaxed);
        STOPS.fetch_add(outcome.stops, Relaxed);
        outcome
    }
}
