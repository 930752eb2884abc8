//! The thread that adds places to a pool whose `max_threads` is above its `threads`.
//!
//! No worker could do this, since all of them may be blocked. It sleeps until a job finds every
//! place taken, pauses, and adds one place if jobs are still waiting.

use std::io;

use super::shared::Pool;
use crate::sync::Ordering::SeqCst;
use crate::sync::{fence, reached, thread};
use crate::wait::Deadline;

impl Pool {
    pub(super) fn start_grower(&self) -> io::Result<()> {
        let (pool, name) = (self.clone(), format!("{}-grow", self.settings.thread_name));
        let grower = thread::spawn(name, self.settings.stack_size, move || pool.grow())?;
        self.crew.open_roll().expect("the pool is new").grower = Some(grower);
        Ok(())
    }

    /// Follows a stop, a job that was watched for, and any change that may have left room to grow.
    pub(super) fn alert_grower(&self) {
        if self.settings.max_threads.is_some() {
            // ORDER(grower): SeqCst, with the fence in `doze`.
            fence(SeqCst);
            self.growth.notify_all();
        }
    }

    fn grow(&self) {
        while !self.crew.is_stopped() {
            // With the pool at its largest, a job's arrival is of no interest.
            if self.may_grow() {
                self.census.watch();
            }
            let must_watch_again = || self.may_grow() && !self.census.count().is_watched();
            self.doze(Deadline::NEVER, || must_watch_again() || self.is_short_handed());
            if !self.is_short_handed() {
                continue;
            }
            self.doze(Deadline::after(self.settings.growth_pause), || false);
            if let Some(roll) = self.crew.open_roll().filter(|_| self.is_short_handed()) {
                reached("pool grew");
                self.census.set_places(self.census.count().places() + 1);
                drop(roll);
                self.review();
            }
        }
    }

    /// Sleeps until `done`, the deadline, or the pool's stop. It is in no hurry, and does not spin.
    fn doze(&self, deadline: Deadline, done: impl Fn() -> bool) {
        loop {
            let mut waiter = self.growth.enlist();
            // ORDER(grower): SeqCst, with the fence in `alert_grower`.
            // ORDER(covered): also with those in `signal` and `review`, after a watch.
            fence(SeqCst);
            if self.crew.is_stopped() || done() || !waiter.sleep(deadline) {
                return;
            }
            waiter.leave();
        }
    }

    fn may_grow(&self) -> bool {
        self.settings.max_threads.is_some_and(|most| self.census.count().places() < most)
    }

    fn is_short_handed(&self) -> bool {
        let count = self.census.count();
        self.may_grow()
            && count.searching() == 0
            && count.awake() >= count.places()
            && self.has_work()
    }
}
