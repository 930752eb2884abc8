//! Single-steps the calling thread with the trap flag, and forks at each stop.
//!
//! The `SIGTRAP` handler forks, allocates and starts a thread. That is safe here because it does so
//! only when the interrupted instruction is outside the C library, and the process has one thread.

use std::arch::{asm, global_asm};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, mem, ptr};

use super::{Fault, watch};

const TRAP_FLAG: i64 = 0x100;

/// Exit codes. A process that saw its copy killed exits with `KILLED` plus the signal.
const PASSED: c_int = 0;
const BLOCKED: c_int = 2;
const PANICKED: c_int = 3;
const KILLED: c_int = 128;

/// Ends a process whose victim sleeps for good. Only a failing case waits this long.
const HANG_SECONDS: u32 = 120;
/// Ends a copy whose victim spins for good.
const HANG_CPU_SECONDS: i64 = 10;

unsafe extern "C" {
    /// The linker's marks for the ends of this executable's code.
    safe static __executable_start: u8;
    safe static etext: u8;
    /// A breakpoint that library calls are made to return to, so that they need no stepping.
    safe static freeze_resume: u8;
}

global_asm!(".globl freeze_resume", "freeze_resume:", "int3");

/// How far a case got.
#[derive(Clone, Copy)]
pub struct Outcome {
    pub steps: u64,
    pub stops: u64,
    /// The latest stop, as an offset that `addr2line` understands.
    pub address: usize,
    /// A hash of the instructions that were run.
    pub path: u64,
    pub fault: Option<Fault>,
}

type Others<'a> = &'a mut (dyn FnMut() + Send);

#[derive(Clone, Copy)]
struct Plan {
    phase: u64,
    stride: u64,
    /// Points to an `Others`.
    others: *mut c_void,
}

thread_local! {
    /// Memory that a case's process shares with the test's.
    static OUTCOME: Cell<*mut Outcome> = const { Cell::new(ptr::null_mut()) };
    static PLAN: Cell<Option<Plan>> = const { Cell::new(None) };
    static IS_COPY: Cell<bool> = const { Cell::new(false) };
    /// Where the library call in progress should really return to.
    static RETURN_TO: Cell<i64> = const { Cell::new(0) };
}

/// The steps taken before the latest stop, in a case's process and its copies.
pub static STEPS: AtomicU64 = AtomicU64::new(0);

/// Runs `case` in a forked process, and waits for it.
pub fn in_new_process(case: impl FnOnce()) -> Outcome {
    let (size, access) = (size_of::<Outcome>(), libc::PROT_READ | libc::PROT_WRITE);
    let sharing = libc::MAP_SHARED | libc::MAP_ANONYMOUS;
    // SAFETY: the mapping is new, large enough and checked. This process reads it only after the
    // other has ended.
    unsafe {
        let page = libc::mmap(ptr::null_mut(), size, access, sharing, -1, 0);
        assert_ne!(page, libc::MAP_FAILED, "{}", io::Error::last_os_error());
        OUTCOME.set(page.cast());
        OUTCOME.get().write(Outcome { steps: 0, stops: 0, address: 0, path: 0, fault: None });

        let Some(code) = fork_and_wait() else {
            // A new arena for each copy's new thread would cost more than the fork.
            libc::mallopt(libc::M_ARENA_MAX, 1);
            // Only one thread of a case runs at a time, and handing over is cheapest on one core.
            if let Ok(core @ ..1024) = usize::try_from(libc::sched_getcpu()) {
                let mut cores: libc::cpu_set_t = mem::zeroed();
                libc::CPU_SET(core, &mut cores);
                libc::sched_setaffinity(0, size_of_val(&cores), &cores);
            }
            exit(if catch_unwind(AssertUnwindSafe(case)).is_ok() { PASSED } else { PANICKED })
        };
        let fault = match code {
            PASSED => None,
            BLOCKED => Some(Fault::Blocked),
            KILLED.. => Some(Fault::Killed(code - KILLED)),
            _ => Some(Fault::Panicked),
        };
        let outcome = Outcome { fault, ..OUTCOME.get().read() };
        libc::munmap(page, size);
        outcome
    }
}

/// Steps through `call`, and returns once in each copy, where `others` has run in the middle of
/// it. The original runs `others` after the call, which is its last stop.
pub fn step_through<A>(
    phase: u64,
    stride: u64,
    others: impl FnOnce() + Send,
    call: impl FnOnce() -> A,
) -> A {
    let mut others = Some(others);
    let mut others: Others = &mut || others.take().expect("once in each process")();
    let plan = Plan { phase, stride, others: (&raw mut others).cast() };
    PLAN.set(Some(plan));

    // SAFETY: the action is zeroed but for a handler of the type that its flag asks for. The
    // assembly changes only the trap flag, and leaves the stack as it was.
    let answer = unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = on_trap as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO;
        assert_eq!(libc::sigaction(libc::SIGTRAP, &action, ptr::null_mut()), 0);

        asm!("pushfq", "or qword ptr [rsp], {}", "popfq", const TRAP_FLAG);
        let answer = black_box(call_apart(black_box(call)));
        asm!("pushfq", "and qword ptr [rsp], {}", "popfq", const !TRAP_FLAG);
        answer
    };
    if !IS_COPY.get() {
        run_others(plan);
    }
    answer
}

/// Keeps the compiler from moving any of the call out from under the trap flag.
#[inline(never)]
fn call_apart<A>(call: impl FnOnce() -> A) -> A {
    call()
}

extern "C" fn on_trap(_signal: c_int, _info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes the interrupted thread's context, for the handler to change.
    let registers = unsafe { &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs };
    let code = (&raw const __executable_start).addr()..(&raw const etext).addr();
    let resume = (&raw const freeze_resume).addr() as i64;
    if registers[libc::REG_RIP as usize] == resume + 1 {
        registers[libc::REG_RIP as usize] = RETURN_TO.get();
        registers[libc::REG_EFL as usize] |= TRAP_FLAG;
    }
    let next_instruction = registers[libc::REG_RIP as usize] as usize;
    if !code.contains(&next_instruction) {
        let top = ptr::with_exposed_provenance_mut(registers[libc::REG_RSP as usize] as usize);
        // SAFETY: this is a function's first instruction, so its return address is on top.
        RETURN_TO.set(unsafe { ptr::replace(top, resume) });
        registers[libc::REG_EFL as usize] &= !TRAP_FLAG;
        return;
    }
    let plan = PLAN.get().expect("set before the trap flag");
    if std::thread::panicking() {
        // The case has failed, and stepping through the panic's report would take minutes.
        registers[libc::REG_EFL as usize] &= !TRAP_FLAG;
        return;
    }

    // SAFETY: `in_new_process` mapped it, and copies never step, so nothing else touches it.
    let outcome = unsafe { &mut *OUTCOME.get() };
    outcome.steps += 1;
    outcome.path =
        (outcome.path.rotate_left(5) ^ next_instruction as u64).wrapping_mul(0x9e37_79b9);
    if outcome.steps % plan.stride != plan.phase {
        return;
    }
    outcome.stops += 1;
    STEPS.store(outcome.steps, Relaxed);
    outcome.address = next_instruction - code.start;

    // SAFETY: `errno` is this thread's own, and the victim may be about to read it.
    let errno = unsafe { *libc::__errno_location() };
    match fork_and_wait() {
        Some(PASSED) => {}
        Some(failure) => exit(failure),
        None => {
            IS_COPY.set(true);
            registers[libc::REG_EFL as usize] &= !TRAP_FLAG;
            run_others(plan);
        }
    }
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
}

/// Runs the other thread to its end, or else ends the process.
///
/// It is a bare pthread: the victim may be stopped inside the standard library's own thread code.
fn run_others(plan: Plan) {
    extern "C" fn start(others: *mut c_void) -> *mut c_void {
        // SAFETY: `step_through` keeps it alive, and its thread waits for this one.
        let others = unsafe { &mut *others.cast::<Others>() };
        if catch_unwind(AssertUnwindSafe(others)).is_err() {
            exit(PANICKED);
        }
        ptr::null_mut()
    }

    let (mut thread, never) = (0, libc::timeval { tv_sec: 0, tv_usec: 0 });
    let it_value = libc::timeval { tv_sec: HANG_CPU_SECONDS, tv_usec: 0 };
    // SAFETY: every pointer is valid, and `thread` is joined once.
    unsafe {
        let timer = libc::itimerval { it_interval: never, it_value };
        libc::setitimer(libc::ITIMER_VIRTUAL, &timer, ptr::null_mut());
        assert_eq!(libc::pthread_create(&mut thread, ptr::null(), start, plan.others), 0);
        if !watch::join_unless_blocked(thread) {
            exit(BLOCKED);
        }
    }
}

/// Gives `None` in the child, and the child's exit code in the parent.
fn fork_and_wait() -> Option<c_int> {
    // SAFETY: no other thread holds a lock (see the module's header, and `isolated`).
    unsafe {
        let child = libc::fork();
        assert!(child >= 0, "fork: {}", io::Error::last_os_error());
        if child == 0 {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            libc::alarm(HANG_SECONDS);
            return None;
        }
        // Time spent waiting is the child's, so an alarm that is set starts again afterwards.
        let had_alarm = libc::alarm(0) > 0;
        let mut status = 0;
        assert_eq!(libc::waitpid(child, &mut status, 0), child, "{}", io::Error::last_os_error());
        if had_alarm {
            libc::alarm(HANG_SECONDS);
        }
        let killed = libc::WIFSIGNALED(status);
        Some(if killed { KILLED + libc::WTERMSIG(status) } else { libc::WEXITSTATUS(status) })
    }
}

fn exit(code: c_int) -> ! {
    // SAFETY: it has no precondition.
    unsafe { libc::_exit(code) }
}
