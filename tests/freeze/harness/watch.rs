//! Tells a blocked thread from a slow one, however loaded the machine is.
//!
//! A thread that waits for the stopped victim either spins, which uses CPU time, or sleeps, which
//! the kernel reports. A thread that is only waiting for a core does neither.

use std::time::Duration;
use std::{fs, mem, ptr};

/// Hundreds of times what any case's other thread needs.
const CPU_BUDGET: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(25);
/// A deliberate sleep, such as a time-out under test, must be shorter than this many polls.
const ASLEEP_POLLS: u32 = 40;

/// Joins `thread` and returns true, or returns false once it is plainly blocked.
///
/// # Safety
/// `thread` is joinable, and nobody else joins it.
pub unsafe fn join_unless_blocked(thread: libc::pthread_t) -> bool {
    let start = clock(libc::CLOCK_PROCESS_CPUTIME_ID);
    let mut asleep = 0;
    while asleep < ASLEEP_POLLS && clock(libc::CLOCK_PROCESS_CPUTIME_ID) - start < CPU_BUDGET {
        let until = clock(libc::CLOCK_REALTIME) + POLL;
        let until =
            libc::timespec { tv_sec: until.as_secs() as _, tv_nsec: until.subsec_nanos().into() };
        // SAFETY: the caller's promise.
        if unsafe { libc::pthread_timedjoin_np(thread, ptr::null_mut(), &until) } == 0 {
            return true;
        }
        asleep = if threads_awake() > 1 { 0 } else { asleep + 1 };
    }
    false
}

/// How many of this process's threads are not asleep, the caller included.
fn threads_awake() -> usize {
    let tasks = fs::read_dir("/proc/self/task").expect("/proc is mounted");
    let stats = tasks.filter_map(|task| fs::read_to_string(task.ok()?.path().join("stat")).ok());
    // The state follows the thread's name, which is in brackets.
    stats.filter(|stat| !stat.rsplit(") ").next().is_some_and(|rest| rest.starts_with('S'))).count()
}

fn clock(id: libc::clockid_t) -> Duration {
    // SAFETY: zeroes are a valid `timespec`, and the call only writes to it.
    let now = unsafe {
        let mut now: libc::timespec = mem::zeroed();
        libc::clock_gettime(id, &mut now);
        now
    };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}
