//! A waiting thread sleeps. These count a thread's own processor time, which load does not stretch.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{mem, thread};

use latchless::channel::bounded;

use crate::common::threads::{elsewhere, together};
use crate::{KINDS, channel, full};

/// The processor time that `work` takes.
fn cpu_time(work: impl FnOnce()) -> Duration {
    let now = || {
        // SAFETY: `timespec` is plain integers, and the call writes only to the one it is given.
        let time = unsafe {
            let mut time: libc::timespec = mem::zeroed();
            assert_eq!(libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time), 0);
            time
        };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    };
    let start = now();
    work();
    now() - start
}

#[test]
fn a_waiter_uses_no_processor_time() {
    const WAIT: Duration = Duration::from_millis(400);
    let used = together(5, |index| match KINDS.get(index) {
        Some(&kind) => {
            let (_sender, receiver) = channel::<u8>(kind);
            cpu_time(|| _ = receiver.recv_timeout(WAIT).unwrap_err())
        }
        None => {
            let (sender, _receiver) = full(index - KINDS.len());
            cpu_time(|| _ = sender.send_timeout(0, WAIT).unwrap_err())
        }
    });
    assert!(used.iter().all(|&used| used < WAIT / 20), "{used:?}");
}

/// A waiter that spun until it was preempted would use a millisecond or more for each message.
#[test]
fn on_one_core_a_message_costs_no_scheduler_tick() {
    const MESSAGES: u32 = 100_000;
    let core = core_affinity::get_core_ids().unwrap()[0];
    for (capacity, messages) in [(1, MESSAGES), (0, MESSAGES / 10)] {
        let ((ping, pinged), (pong, ponged)) = (bounded(capacity), bounded(capacity));
        let used = elsewhere(move || {
            assert!(core_affinity::set_for_current(core));
            // It inherits the one core.
            thread::spawn(move || pinged.iter().try_for_each(|n| pong.send(n)));
            cpu_time(|| {
                for n in 0..messages / 2 {
                    ping.send(n).unwrap();
                    assert_eq!(ponged.recv(), Ok(n));
                }
            })
        });
        assert!(used / messages < Duration::from_micros(200), "{used:?}");
    }
}

/// A waiter that went on yielding would give the busy thread a time slice for each message.
#[test]
fn beside_a_busy_thread_a_message_costs_no_time_slice() {
    const MESSAGES: u32 = 10_000;
    let core = *core_affinity::get_core_ids().unwrap().last().unwrap();
    for capacity in [0, 1] {
        let ((ping, pinged), (pong, ponged)) = (bounded(capacity), bounded(capacity));
        let done = AtomicBool::new(false);
        let used = together(3, |index| {
            assert!(core_affinity::set_for_current(core));
            cpu_time(|| match index {
                0 => {
                    while !done.load(Relaxed) {
                        std::hint::spin_loop();
                    }
                }
                1 => pinged.iter().for_each(|n| pong.send(n).unwrap()),
                _ => {
                    for n in 0..MESSAGES / 2 {
                        ping.send(n).unwrap();
                        assert_eq!(ponged.recv(), Ok(n));
                    }
                    done.store(ping.close(), Relaxed);
                }
            })
        });
        assert!(used[0] / MESSAGES < Duration::from_micros(200), "{used:?}");
    }
}
