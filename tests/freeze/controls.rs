//! The harness finds each kind of fault, and passes what has none.

use std::hint::spin_loop;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, Once};

use crate::harness::{Case, Fault, elsewhere, isolated};

/// Statics start afresh in each case, since each has its own process.
static COUNT: AtomicU32 = AtomicU32::new(0);

/// Has both threads call `increment`, and expects a count of two.
fn fault_in(increment: fn()) -> Option<Fault> {
    Case {
        setup: || ((), ()),
        victim: |(): &mut ()| increment(),
        others: |(): &mut ()| elsewhere(increment),
        check: |(), (), (), ()| assert_eq!(COUNT.load(SeqCst), 2),
    }
    .first_fault()
}

fn add_one() {
    COUNT.fetch_add(1, SeqCst);
}

#[test]
fn an_atomic_increment_passes() {
    isolated(|| {
        Case {
            setup: || ((), ()),
            victim: |(): &mut ()| COUNT.fetch_add(1, SeqCst),
            others: |(): &mut ()| COUNT.fetch_add(1, SeqCst),
            check: |(), (), mine, theirs| assert_eq!(mine + theirs, 1),
        }
        .assert_lock_free("fetch_add");
        assert_eq!(fault_in(add_one), None);
    });
}

#[test]
fn a_lost_update_is_flagged() {
    let increment = || COUNT.store(COUNT.load(SeqCst) + 1, SeqCst);
    isolated(|| assert_eq!(fault_in(increment), Some(Fault::Panicked)));
}

#[test]
fn a_sleeping_lock_is_flagged() {
    static LOCK: Mutex<()> = Mutex::new(());
    let increment = || {
        let _held = LOCK.lock();
        add_one();
    };
    isolated(|| assert_eq!(fault_in(increment), Some(Fault::Blocked)));
}

#[test]
fn a_spin_lock_is_flagged() {
    static LOCKED: AtomicBool = AtomicBool::new(false);
    let increment = || {
        while LOCKED.swap(true, SeqCst) {
            spin_loop();
        }
        add_one();
        LOCKED.store(false, SeqCst);
    };
    isolated(|| assert_eq!(fault_in(increment), Some(Fault::Blocked)));
}

#[test]
fn a_lock_on_only_the_first_call_of_the_process_is_flagged() {
    static FIRST: Once = Once::new();
    let increment = || {
        FIRST.call_once(|| ());
        add_one();
    };
    isolated(|| assert_eq!(fault_in(increment), Some(Fault::Blocked)));
}

#[test]
fn a_crash_is_flagged() {
    static INSIDE: AtomicBool = AtomicBool::new(false);
    let increment = || {
        if INSIDE.swap(true, SeqCst) {
            // SAFETY: it has no precondition. Unlike most signals, this one leaves no core file.
            unsafe { libc::raise(libc::SIGKILL) };
        }
        add_one();
        INSIDE.store(false, SeqCst);
    };
    isolated(|| assert_eq!(fault_in(increment), Some(Fault::Killed(libc::SIGKILL))));
}
