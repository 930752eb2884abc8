//! The wait list, under a semaphore. A lost wake-up shows as a deadlock or an uncalled waiter.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed, Release};
use std::task::{Poll, Wake, Waker};
use std::time::Duration;

use latchless::wait::{Check, Deadline, WaitList, Waiter};
use latchless_loom_tests::{Explored, explore, explore_long, spawn_with};
use loom::sync::atomic::{AtomicBool, AtomicUsize};

#[derive(Default)]
struct Semaphore {
    permits: AtomicUsize,
    /// Stored to before each access, so that loom tries every order of them.
    shadow: AtomicBool,
    list: WaitList,
}

impl Semaphore {
    fn permits(&self) -> &AtomicUsize {
        self.shadow.store(false, Relaxed);
        &self.permits
    }

    fn post(&self) {
        self.permits().fetch_add(1, AcqRel);
        self.list.notify_one();
    }

    fn attempt(&self, check: Check) -> Option<()> {
        if check == Check::Final {
            self.permits().fetch_add(0, Release);
        }
        self.permits().fetch_update(Relaxed, Relaxed, |n| n.checked_sub(1)).ok().map(drop)
    }

    fn take(&self, deadline: Deadline) -> bool {
        self.list.wait(deadline, |check| self.attempt(check)).is_some()
    }
}

/// Counts wake-ups behind loom's back, so that it orders nothing.
#[derive(Default)]
struct Wakes(std::sync::atomic::AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Relaxed);
    }
}

/// A future that takes one permit.
struct Take {
    place: Option<Waiter<&'static WaitList>>,
    semaphore: Arc<Semaphore>,
    wakes: Arc<Wakes>,
}

impl Take {
    fn new(semaphore: &Arc<Semaphore>) -> Self {
        Self { semaphore: Arc::clone(semaphore), place: None, wakes: Arc::default() }
    }

    fn pending(semaphore: &Arc<Semaphore>) -> Self {
        let mut take = Self::new(semaphore);
        assert!(take.poll().is_pending());
        take
    }

    /// Polls with a new waker.
    fn poll(&mut self) -> Poll<()> {
        self.wakes = Arc::default();
        Waiter::poll_until(
            &mut self.place,
            &Waker::from(Arc::clone(&self.wakes)),
            || enlist(&self.semaphore),
            |check| self.semaphore.attempt(check),
        )
    }

    fn woken(&self) -> bool {
        self.wakes.0.load(Relaxed) > 0
    }
}

/// Not `Waiter::enlist_in`, whose `Arc` loom would see, and which could then hide a race.
fn enlist(semaphore: &Arc<Semaphore>) -> Waiter<&'static WaitList> {
    // SAFETY: `around` keeps the semaphore until the model has dropped its waiters.
    unsafe { &*Arc::as_ptr(semaphore) }.list.enlist()
}

/// With `chained`, a called waiter keeps the front slot, so that the model's go to the chain.
fn around<O>(chained: bool, model: fn(&Arc<Semaphore>) -> O) -> O {
    let semaphore = Arc::<Semaphore>::default();
    let blocker = chained.then(|| semaphore.list.enlist());
    semaphore.list.notify_one();
    let outcome = model(&semaphore);
    blocker.map(Waiter::leave);
    assert!(!semaphore.list.has_waiters());
    outcome
}

fn run<O: Ord + Send + 'static>(chained: bool, model: fn(&Arc<Semaphore>) -> O) -> Explored<O> {
    explore_long(move || around(chained, model))
}

fn in_both_places<O: Ord + Send + 'static>(model: fn(&Arc<Semaphore>) -> O) -> [Explored<O>; 2] {
    [explore(move || around(false, model)), run(true, model)]
}

#[test]
fn a_sleeper_is_woken() {
    for explored in in_both_places(|semaphore| {
        let poster = spawn_with(semaphore, Semaphore::post);
        let taken = semaphore.take(Deadline::NEVER);
        poster.join().unwrap();
        taken
    }) {
        explored.saw_exactly([true]).reached("slept");
    }
}

#[test]
fn two_sleepers_are_woken_by_two_posts() {
    run(false, |semaphore| {
        let sleepers = [(); 2].map(|()| spawn_with(semaphore, |s| s.take(Deadline::NEVER)));
        semaphore.post();
        semaphore.post();
        sleepers.map(|sleeper| sleeper.join().unwrap())
    })
    .saw_exactly([[true; 2]])
    .reached("slept")
    .reached("wake-up passed on");
}

#[test]
fn a_wake_up_that_meets_a_time_out_is_used_or_passed_on() {
    run(false, |semaphore| {
        let hasty = spawn_with(semaphore, |s| s.take(Deadline::after(Duration::from_secs(1))));
        let mut patient = Take::pending(semaphore);
        semaphore.post();
        (hasty.join().unwrap(), patient.woken() && patient.poll().is_ready())
    })
    .saw_exactly([(true, false), (false, true)])
    .reached("timed out")
    .reached("wake-up passed on");
}

#[test]
fn a_dropped_future_takes_no_wake_up_with_it() {
    for explored in in_both_places(|semaphore| {
        let (first, mut second) = (Take::pending(semaphore), Take::pending(semaphore));
        let wakes = Arc::clone(&first.wakes);
        let poster = spawn_with(semaphore, Semaphore::post);
        drop(first);
        poster.join().unwrap();
        assert!(second.woken() && second.poll().is_ready());
        assert_eq!(Arc::strong_count(&wakes), 1, "the waker was left behind");
        wakes.0.load(Relaxed)
    }) {
        explored.saw_exactly([0, 1]).reached("wake-up passed on");
    }
}

#[test]
fn the_latest_waker_is_the_one_woken() {
    for explored in in_both_places(|semaphore| {
        let mut take = Take::pending(semaphore);
        let poster = spawn_with(semaphore, Semaphore::post);
        let at_once = take.poll().is_ready();
        poster.join().unwrap();
        assert!(at_once || take.woken() && take.poll().is_ready());
        at_once
    }) {
        explored.saw_exactly([false, true]).reached("waker replaced");
    }
}

#[test]
fn two_notifiers_wake_the_two_oldest() {
    for explored in in_both_places(|semaphore| {
        let takes = [(); 3].map(|()| Take::pending(semaphore));
        let other = spawn_with(semaphore, |semaphore| semaphore.list.notify_one());
        assert!(semaphore.list.notify_one());
        // However far the other notifier has got, it does not keep the oldest waiter asleep.
        assert!(takes[0].woken());
        assert!(other.join().unwrap());
        takes.each_ref().map(Take::woken)
    }) {
        explored.saw_exactly([[true, true, false]]).reached("wake-up repeated");
    }
}

#[test]
fn a_called_waiter_sees_what_its_notifier_did() {
    for explored in in_both_places(|semaphore| {
        let mut waiter = semaphore.list.enlist();
        let notifier = spawn_with(semaphore, |semaphore| {
            semaphore.permits.store(1, Relaxed);
            semaphore.list.notify_one()
        });
        assert!(waiter.sleep(Deadline::NEVER));
        let seen = semaphore.permits.load(Relaxed);
        (seen, waiter.leave(), notifier.join().unwrap())
    }) {
        explored.saw_exactly([(1, true, true)]).reached("slept");
    }
}

#[test]
fn a_slot_passes_from_waiter_to_waiter() {
    for explored in in_both_places(|semaphore| {
        let (first, second) = (Take::pending(semaphore), Take::pending(semaphore));
        let notifier = spawn_with(semaphore, |semaphore| semaphore.list.notify_all());
        drop((first, second));
        let mut next = enlist(semaphore);
        let called = next.poll(Waker::noop()).is_ready();
        notifier.join().unwrap();
        called
    }) {
        explored.saw_exactly([false, true]);
    }
}

#[test]
fn a_notifier_is_not_misled_by_a_node_that_was_reused() {
    run(true, |semaphore| {
        let [first, second, third] = [(); 3].map(|()| enlist(semaphore));
        let notifier = spawn_with(semaphore, |semaphore| semaphore.list.notify_one());
        let first = first.leave();
        // This walk unlinks the first node, and the latecomer takes it.
        assert!(semaphore.list.notify_one());
        let late = enlist(semaphore);
        assert!(notifier.join().unwrap());
        loom::skip_branch();
        [first, second.leave(), third.leave(), late.leave()]
    })
    .saw_exactly([[true, true, false, false], [false, true, true, false]])
    .reached("node reused");
}

/// Two waiters arrive at a chain that has one waiter, and `LEFT` nodes whose waiters have left.
fn arrive_together<const LEFT: usize>(semaphore: &Arc<Semaphore>) -> [bool; 2] {
    let stayer = enlist(semaphore);
    drop([(); LEFT].map(|()| enlist(semaphore)));
    let shared = Arc::clone(semaphore);
    let other = loom::thread::spawn(move || enlist(&shared));
    let late = [enlist(semaphore), other.join().unwrap()];
    loom::skip_branch();
    assert!(semaphore.list.notify_one() && stayer.is_called());
    assert!(semaphore.list.notify_one());
    let first = late.each_ref().map(Waiter::is_called);
    assert_eq!(semaphore.list.notify_all(), 1);
    assert!(late.iter().all(Waiter::is_called));
    first
}

#[test]
fn a_sweep_and_an_append_lose_no_waiter() {
    run(true, arrive_together::<2>)
        .saw_exactly([[true, false], [false, true]])
        .reached("swept")
        .reached("node reused");
}

#[test]
fn two_sweeps_lose_no_waiter() {
    run(true, |semaphore| {
        // Too long for stale loads. The model above has them.
        latchless::allow_stale_loads(0);
        arrive_together::<4>(semaphore)
    })
    .saw_exactly([[true, false], [false, true]])
    .reached("swept")
    .reached("node reused");
}

#[test]
fn two_first_arrivals_share_one_chain() {
    run(true, |semaphore| {
        let shared = Arc::clone(semaphore);
        let other = loom::thread::spawn(move || enlist(&shared));
        let mine = enlist(semaphore);
        assert!(semaphore.list.notify_one());
        let other = other.join().unwrap();
        let first = mine.is_called();
        assert_eq!((semaphore.list.notify_all(), mine.leave(), other.leave()), (1, true, true));
        first
    })
    .saw_exactly([false, true]);
}

#[test]
fn the_chain_is_freed_only_after_its_last_visitor() {
    run(true, |semaphore| {
        let [first, second, last] = [(); 3].map(|()| enlist(semaphore));
        drop((first, second));
        let notifier = spawn_with(semaphore, |semaphore| semaphore.list.notify_one());
        let last = last.leave();
        let next = enlist(semaphore);
        let notified = notifier.join().unwrap();
        let next = next.leave();
        assert_eq!(notified, last || next);
        (last, next)
    })
    .saw_exactly([(false, false), (true, false), (false, true)])
    .reached("chain freed");
}

#[test]
fn a_hand_over_reaches_its_waiter_or_stays_with_the_giver() {
    explore(|| {
        let shared = Arc::new((WaitList::new(), loom::sync::Mutex::new(None)));
        let (list, desk) = &*shared;
        let mut waiter = list.enlist();
        waiter.set_key(7);
        let giver = spawn_with(&shared, |(list, desk)| {
            let mut desk = desk.lock().unwrap();
            let claim = list.claim();
            *desk = claim.as_ref().map(|claim| claim.key());
            drop(desk);
            claim.is_some()
        });
        waiter.sleep(Deadline::after(Duration::from_secs(1)));
        let received = (waiter.leave(), desk.lock().unwrap().take());
        (giver.join().unwrap(), received)
    })
    .saw_exactly([(true, (true, Some(7))), (false, (false, None))]);
}
