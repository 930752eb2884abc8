//! The list's promises, on real threads and on futures polled by hand.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::task::{Poll, Wake, Waker};
use std::time::{Duration, Instant};
use std::{mem, thread};

use proptest::prelude::*;

use super::{Check, Deadline, WaitList, Waiter};

#[derive(Default)]
struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

/// Gives `waiter` a new waker, and returns its count.
fn arm<O>(waiter: &mut Waiter<O>) -> Arc<Wakes> {
    let wakes = Arc::<Wakes>::default();
    assert!(waiter.poll(&Arc::clone(&wakes).into()).is_pending());
    wakes
}

/// The nodes that `list` has on the heap.
fn nodes(list: &WaitList) -> usize {
    list.overflow.visit().map_or(0, |(chain, _)| {
        // SAFETY: a visit, which ends here.
        unsafe { (chain.as_ref().nodes(), list.overflow.leave()).0 }
    })
}

#[derive(Default)]
struct Semaphore {
    permits: AtomicUsize,
    list: WaitList,
}

impl Semaphore {
    fn post(&self) {
        self.permits.fetch_add(1, AcqRel);
        self.list.notify_one();
    }

    fn attempt(&self, check: Check) -> Option<()> {
        if check == Check::Final {
            self.permits.fetch_add(0, Release);
        }
        self.permits.try_update(Acquire, Relaxed, |n| n.checked_sub(1)).ok().map(drop)
    }

    fn take(&self, deadline: Deadline) -> bool {
        self.list.wait(deadline, |check| self.attempt(check)).is_some()
    }
}

#[derive(Clone, Debug)]
enum Step {
    Enlist,
    Drop(usize),
    Leave(usize),
    NewWaker(usize),
    Notify(usize),
    Claim,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        8 => Just(Step::Enlist),
        3 => any::<usize>().prop_map(Step::Drop),
        3 => any::<usize>().prop_map(Step::Leave),
        2 => any::<usize>().prop_map(Step::NewWaker),
        1 => prop_oneof![0..4usize, Just(usize::MAX)].prop_map(Step::Notify),
        1 => Just(Step::Claim),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..Default::default() })]

    #[test]
    fn behaves_as_a_queue_with_removal(steps in prop::collection::vec(step(), 0..200)) {
        let list = WaitList::new();
        let mut line = VecDeque::new();
        let mut present = Vec::new();
        for (id, step) in steps.into_iter().enumerate() {
            let some = present.len();
            match step {
                Step::Enlist => {
                    let mut waiter = list.enlist();
                    waiter.set_key(id);
                    present.push((id, arm(&mut waiter), waiter));
                    line.push_back(id);
                }
                Step::Drop(which) | Step::Leave(which) if some > 0 => {
                    let (id, wakes, waiter) = present.remove(which % some);
                    let called = !line.contains(&id);
                    line.retain(|&other| other != id);
                    if let Step::Leave(_) = step {
                        prop_assert_eq!(waiter.leave(), called);
                    } else {
                        drop(waiter);
                        line.drain(..line.len().min(called.into()));
                    }
                    prop_assert_eq!(Arc::strong_count(&wakes), 1, "a waker was left behind");
                }
                Step::NewWaker(which) if some > 0 && line.contains(&present[which % some].0) => {
                    let (_, wakes, waiter) = &mut present[which % some];
                    let old = mem::replace(wakes, arm(waiter));
                    prop_assert_eq!(Arc::strong_count(&old), 1, "the old waker was kept");
                }
                Step::Notify(n) => {
                    prop_assert_eq!(list.notify(n), line.drain(..line.len().min(n)).count());
                }
                Step::Claim => prop_assert_eq!(list.claim().map(|c| c.key()), line.pop_front()),
                _ => {}
            }
            prop_assert_eq!(list.has_waiters(), !line.is_empty());
            for (id, wakes, waiter) in &present {
                prop_assert_eq!(waiter.is_called(), !line.contains(id));
                prop_assert_eq!(wakes.0.load(SeqCst), usize::from(waiter.is_called()));
            }
        }
    }
}

#[test]
fn a_list_is_small_and_a_lone_waiter_needs_no_heap() {
    assert!(size_of::<WaitList>() <= 48);
    let list = WaitList::new();
    for _ in 0..10 {
        let _waiter = list.enlist();
        assert!(list.notify_one());
    }
    assert_eq!(nodes(&list), 0);
}

#[test]
fn waiters_that_leave_from_behind_others_leave_nothing() {
    let list = WaitList::new();
    let stayers = [list.enlist(), list.enlist()];
    // Two at a time, so that the one leaving is never last.
    let mut passing = list.enlist();
    for _ in 0..200_000 {
        drop(mem::replace(&mut passing, list.enlist()));
    }
    assert!(nodes(&list) < 20, "{} nodes", nodes(&list));
    assert_eq!(list.notify(2), 2);
    assert!(stayers.iter().all(Waiter::is_called) && !passing.is_called());
}

/// Were any step linear in the crowd, this would take hours.
#[test]
fn a_crowd_comes_churns_and_goes_in_linear_time() {
    const CROWD: usize = 100_000;
    let list = WaitList::new();
    let mut crowd: Vec<_> = (0..CROWD).map(|_| list.enlist()).collect();
    (0..3 * CROWD).for_each(|_| drop(list.enlist()));
    assert!(nodes(&list) < 2 * CROWD + 20);
    crowd.truncate(CROWD / 2);
    for waiter in &crowd {
        assert!(!waiter.is_called() && list.notify_one() && waiter.is_called());
    }
    drop(crowd);
    assert_eq!(nodes(&list), 0);
}

#[test]
fn an_unfinished_wake_up_is_repeated_by_the_next_notifier() {
    let list = WaitList::new();
    let mut waiters = [list.enlist(), list.enlist(), list.enlist()];
    let wakes = waiters.each_mut().map(arm);
    let stopped = [list.claim(), list.claim()];
    assert!(list.notify_one());
    assert_eq!(wakes.each_ref().map(|wakes| wakes.0.load(SeqCst)), [1, 1, 1]);
    drop(waiters);
    drop(stopped);
    assert!(wakes.iter().all(|wakes| Arc::strong_count(wakes) == 1));
}

#[test]
fn a_panicking_waker_keeps_nobody_else_asleep() {
    struct Panics;
    impl Wake for Panics {
        fn wake(self: Arc<Self>) {
            panic!("waker");
        }
    }
    let list = WaitList::new();
    let (mut first, mut second) = (list.enlist(), list.enlist());
    assert!(first.poll(&Arc::new(Panics).into()).is_pending());
    let wakes = arm(&mut second);
    assert!(panic::catch_unwind(AssertUnwindSafe(|| list.notify_all())).is_err());
    assert_eq!(wakes.0.load(SeqCst), 1);
    assert!(!list.has_waiters());
}

#[test]
fn forgotten_waiters_are_harmless() {
    let list = WaitList::new();
    let mut waiters = [list.enlist(), list.enlist()];
    let wakes = waiters.each_mut().map(arm);
    mem::forget(waiters);
    let moved = Box::new(list);
    assert_eq!(moved.notify_all(), 2);
    drop(moved);
    assert!(wakes.iter().all(|wakes| wakes.0.load(SeqCst) == 1 && Arc::strong_count(wakes) == 1));
}

#[test]
fn a_future_that_owns_its_list_takes_what_was_posted() {
    let semaphore = Arc::new(Semaphore::default());
    let mut place = None;
    let mut poll = || {
        let enlist = || Waiter::enlist_in(Arc::clone(&semaphore), |shared| &shared.list);
        Waiter::poll_until(&mut place, Waker::noop(), enlist, |check| semaphore.attempt(check))
    };
    assert_eq!([poll(), poll()], [Poll::Pending; 2]);
    semaphore.post();
    assert_eq!(poll(), Poll::Ready(()));
    assert_eq!(Arc::strong_count(&semaphore), 1);
}

#[test]
fn a_deadline_is_kept_and_a_huge_one_does_not_overflow() {
    let semaphore = Semaphore::default();
    let end = Instant::now() + Duration::from_millis(20);
    assert!(!semaphore.take(Deadline::at(end)));
    assert!(Instant::now() >= end && !semaphore.list.has_waiters());

    for huge in [Duration::MAX, Duration::from_secs(1 << 40)] {
        thread::scope(|scope| {
            scope.spawn(|| assert!(semaphore.take(Deadline::after(huge))));
            while !semaphore.list.has_waiters() {
                thread::yield_now();
            }
            semaphore.post();
        });
    }
}

#[test]
fn a_thread_local_destructor_can_sleep() {
    struct Late(Arc<Semaphore>, mpsc::Sender<bool>);
    impl Drop for Late {
        fn drop(&mut self) {
            self.1.send(self.0.take(Deadline::NEVER)).unwrap();
        }
    }
    thread_local!(static LATE: std::cell::Cell<Option<Late>> = const { std::cell::Cell::new(None) });

    let semaphore = Arc::new(Semaphore::default());
    let (sender, taken) = mpsc::channel();
    let late = Late(Arc::clone(&semaphore), sender);
    thread::spawn(move || {
        LATE.set(Some(late));
        // The thread's parker is made after `LATE`, and so destroyed before it.
        assert!(!Semaphore::default().take(Deadline::after(Duration::from_millis(1))));
    });
    while !semaphore.list.has_waiters() {
        thread::yield_now();
    }
    semaphore.post();
    assert!(taken.recv().unwrap());
}

#[test]
fn no_permit_is_slept_through_while_others_time_out() {
    const ROUNDS: usize = 3_000;
    let (work, done) = (Semaphore::default(), Semaphore::default());
    thread::scope(|scope| {
        for patience in [None, None, None, Some(0), Some(30), Some(100)] {
            let (work, done) = (&work, &done);
            scope.spawn(move || {
                let timeout = patience.map_or(Duration::MAX, Duration::from_micros);
                for _ in 0..ROUNDS {
                    while !work.take(Deadline::after(timeout)) {
                        drop(work.list.enlist());
                        thread::yield_now();
                    }
                    done.post();
                }
            });
        }
        for _ in 0..2 * ROUNDS {
            (0..3).for_each(|_| work.post());
            (0..3).for_each(|_| assert!(done.take(Deadline::NEVER)));
        }
    });
    assert!(!work.list.has_waiters() && nodes(&work.list) < 40);
}
