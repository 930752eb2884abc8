//! What a channel allocates, and what it gives back.

use std::time::Duration;

use latchless::channel::{bounded, unbounded};

use crate::common::heap::{Meter, alone};
use crate::common::tasks::Task;
use crate::{KINDS, channel, full};

#[test]
fn steady_traffic_does_not_allocate() {
    alone(|| {
        for (sender, receiver) in [unbounded(), bounded(16)] {
            let pass = |count| {
                for n in 0..count {
                    sender.send(n).unwrap();
                    assert_eq!(receiver.recv(), Ok(n));
                }
            };
            pass(10_000u64);
            let meter = Meter::start();
            pass(100_000);
            assert_eq!(meter.allocations(), 0);
        }
    });
}

#[test]
fn waiters_that_give_up_leave_nothing_behind() {
    alone(|| {
        for capacity in [0, 1] {
            let ((sender, _receiver), (_sender, receiver)) =
                (full(capacity), bounded::<u8>(capacity));
            // These stay at the front, so that the others leave from the middle of the line.
            let _first =
                (Task::pending(sender.send_async(0)), Task::pending(receiver.recv_async()));
            let give_up = |times| {
                for n in 0..times {
                    drop((
                        Task::pending(sender.send_async(n)),
                        Task::pending(receiver.recv_async()),
                    ));
                    if n % 100 == 0 {
                        sender.send_timeout(n, Duration::from_micros(50)).unwrap_err();
                        receiver.recv_timeout(Duration::from_micros(50)).unwrap_err();
                    }
                }
            };
            give_up(200);
            let meter = Meter::start();
            give_up(10_000);
            assert!(meter.bytes() <= 1024, "{} bytes", meter.bytes());
        }
    });
}

#[test]
fn a_crowd_of_waiters_is_not_remembered() {
    alone(|| {
        let (sender, receiver) = bounded(0);
        let meter = Meter::start();
        let crowd = Vec::from_iter((0..50_000).map(|n| Task::pending(sender.send_async(n))));
        assert!(receiver.try_iter().eq(0..50_000));
        crowd.into_iter().for_each(|send| send.finish().unwrap());
        assert!(meter.bytes() <= 1024, "{} bytes", meter.bytes());
    });
}

#[test]
fn a_dropped_channel_frees_everything() {
    alone(|| {
        let use_each = || {
            for kind in KINDS {
                let (sender, receiver) = channel(kind);
                let _receives = [(); 3].map(|()| Task::pending(receiver.recv_async()));
                let mut sends =
                    Vec::from_iter((0..900).map(|n| Task::new(sender.send_async(Box::new(n)))));
                sends.iter_mut().for_each(|send| _ = send.poll());
            }
        };
        use_each();
        let meter = Meter::start();
        use_each();
        assert_eq!(meter.bytes(), 0);
    });
}
