//! Which job a worker takes next.
//!
//! High tasks come first, then normal ones wherever they are, then low ones. Among normal jobs a
//! worker takes its own newest task, then the oldest from outside, and then steals. Three rules
//! keep any of these from starving the rest: see [`OUTSIDE_EVERY`], [`RESCUE_PAUSE`] and [`Debt`].

use std::cell::Cell;
use std::time::Duration;

use super::job::Job;
use super::options::Priority;
use super::shared::{persist, steal};
use super::station::Station;
use super::worker::Worker;
use crate::deque::{self, Stealer};
use crate::sync::reached;
use crate::wait::Deadline;

/// One pick in this many puts tasks from outside before the worker's own. More often is fairer to
/// them; less often keeps more of a task's data in cache for its children.
const OUTSIDE_EVERY: u32 = 8;

/// One pick in this many reads the clock, to see whether a rescue is due.
const CLOCK_EVERY: u32 = 64;

/// The least time between two rescues, in which a busy worker takes the oldest job of a random
/// one, itself included. Otherwise a job could lie for ever beneath newer ones, or behind a task
/// that never ends. Each rescue may open another branch of a recursion, which costs memory.
const RESCUE_PAUSE: Duration = Duration::from_millis(1);

/// The tasks of one priority that were queued when this worker first passed them over. Once `aging`
/// has gone by, they get one pick in three until as many have been run.
struct Debt {
    tasks: Cell<usize>,
    due: Cell<Deadline>,
}

impl Debt {
    fn new() -> Self {
        Self { tasks: Cell::new(0), due: Cell::new(Deadline::NEVER) }
    }

    fn is_due(&self) -> bool {
        self.tasks.get() != 0 && self.due.get().has_passed()
    }
}

pub(super) struct Picking {
    picks: Cell<u32>,
    random: Cell<u32>,
    next_rescue: Cell<Deadline>,
    /// Whose turn it is to be repaid.
    turn: Cell<usize>,
    /// By lane. That of the high one stays 0.
    debts: [Debt; 3],
}

impl Picking {
    pub(super) fn new(index: usize) -> Self {
        Self {
            picks: Cell::new(0),
            random: Cell::new(index as u32),
            next_rescue: Cell::new(Deadline::after(RESCUE_PAUSE)),
            turn: Cell::new(0),
            debts: std::array::from_fn(|_| Debt::new()),
        }
    }

    /// A linear congruential generator. Only the top bits are used.
    pub(super) fn random(&self) -> u32 {
        self.random.set(self.random.get().wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
        self.random.get()
    }
}

impl Worker<'_> {
    #[inline(always)]
    pub(super) fn pick(&self) -> Option<Job> {
        if self.pool.lanes.is_ranked() { self.pick_ranked() } else { self.pick_normal(false) }
    }

    #[inline(never)]
    fn pick_ranked(&self) -> Option<Job> {
        let Picking { turn, debts, .. } = &self.picking;
        turn.set((turn.get() + 1) % debts.len());
        let aged = debts[turn.get()].is_due().then(|| Priority::ALL[turn.get()]);
        let take = |priority: Priority, aged| {
            let job = match priority {
                Priority::Normal => self.pick_normal(aged),
                _ => self.is_next(priority, aged).then(|| self.pool.lanes.pop(priority)).flatten(),
            };
            let owed = &debts[priority.lane()].tasks;
            if job.is_some() {
                owed.set(owed.get().saturating_sub(1));
                self.pass_over(priority);
            } else if aged || owed.get() != 0 && self.pool.lanes.is_empty(priority) {
                owed.set(0);
            }
            job
        };
        let in_order = || Priority::ALL.into_iter().find_map(|priority| take(priority, false));
        aged.and_then(|priority| take(priority, true)).or_else(in_order)
    }

    /// Whether the lane of `priority` has a task that may start. The higher lanes are looked at
    /// last, so that a task which was submitted before that one is not missed.
    #[inline(always)]
    fn is_next(&self, priority: Priority, aged: bool) -> bool {
        let (lanes, higher) = (&self.pool.lanes, &Priority::ALL[..priority.lane()]);
        !lanes.is_empty(priority) && (aged || higher.iter().all(|&other| lanes.is_empty(other)))
    }

    /// Notes the tasks below `priority` that have to wait, unless earlier ones are waiting still.
    fn pass_over(&self, priority: Priority) {
        for lower in Priority::ALL.into_iter().skip(priority.lane() + 1) {
            let debt = &self.picking.debts[lower.lane()];
            if debt.tasks.get() == 0 {
                let mut waiting = self.pool.lanes.len(lower);
                if lower == Priority::Normal {
                    let held = |at: &Station| at.tasks.len() + at.inbox.len() + at.forks.len();
                    waiting += self.pool.stations.iter().map(held).sum::<usize>();
                }
                if waiting != 0 {
                    // The other workers owe their shares.
                    debt.tasks.set(waiting.div_ceil(self.pool.census.count().places().max(1)));
                    debt.due.set(Deadline::after(self.pool.settings.aging));
                }
            }
        }
    }

    #[inline(always)]
    fn pick_normal(&self, aged: bool) -> Option<Job> {
        let picks = self.picking.picks.get().wrapping_add(1);
        self.picking.picks.set(picks);
        if picks.is_multiple_of(OUTSIDE_EVERY)
            && let Some(job) = self.pick_overlooked(picks, aged)
        {
            return Some(job);
        }
        let Some(job) = self.deques.tasks.pop().or_else(|| self.deques.inbox.pop()) else {
            return self.pick_elsewhere(aged);
        };
        Some(job)
    }

    #[inline(never)]
    fn pick_overlooked(&self, picks: u32, aged: bool) -> Option<Job> {
        let next_rescue = &self.picking.next_rescue;
        if picks.is_multiple_of(CLOCK_EVERY) && next_rescue.get().has_passed() {
            next_rescue.set(Deadline::after(RESCUE_PAUSE));
            if let Some(job) = self.rescue() {
                return Some(job);
            }
        }
        self.deques.inbox.pop().or_else(|| self.refill(aged))
    }

    fn rescue(&self) -> Option<Job> {
        let seed = self.picking.random();
        self.pool.stations.round_from(seed).find_map(|victim| {
            let mut deques = [&victim.inbox, &victim.tasks, &victim.forks];
            deques.rotate_left((seed >> 8) as usize % 3);
            let job = deques.into_iter().find_map(steal)?;
            self.count_stolen(usize::from(victim.index != self.station.index));
            Some(job)
        })
    }

    #[inline(never)]
    fn pick_elsewhere(&self, aged: bool) -> Option<Job> {
        self.refill(aged).or_else(|| self.others().find_map(|victim| self.steal_from(victim)))
    }

    /// The other workers' stations, from a random one on.
    pub(super) fn others(&self) -> impl Iterator<Item = &Station> {
        let all = self.pool.stations.round_from(self.picking.random());
        all.filter(|other| other.index != self.station.index)
    }

    /// Takes the oldest task from outside. The inbox is empty.
    fn refill(&self, aged: bool) -> Option<Job> {
        let lanes = &self.pool.lanes;
        if !self.is_next(Priority::Normal, aged) {
            return None;
        }
        // With one place, a spare thread must not overtake tasks in the inbox of a waiting worker.
        if lanes.room.is_some() || self.pool.census.count().places() == 1 {
            return lanes.pop(Priority::Normal);
        }
        let job = lanes.pop_batch(&self.deques.inbox)?;
        self.announce_batch(&self.deques.inbox);
        Some(job)
    }

    fn steal_from(&self, victim: &Station) -> Option<Job> {
        let half = |from: &Stealer<Job>, into: &deque::Worker<Job>| {
            let job = persist(|| from.steal_batch_and_pop(into))?;
            self.count_stolen(self.announce_batch(into));
            Some(job)
        };
        // A fork is taken alone, so that it never lies behind a task that it has no part in.
        let job = steal(&victim.forks)
            .or_else(|| half(&victim.inbox, &self.deques.inbox))
            .or_else(|| half(&victim.tasks, &self.deques.tasks))?;
        reached("stolen");
        self.count_stolen(1);
        Some(job)
    }

    /// A batch is in no queue while it moves, so its arrival counts as a push. Gives its length.
    fn announce_batch(&self, arrived_in: &deque::Worker<Job>) -> usize {
        let len = arrived_in.len();
        if len != 0 {
            self.pool.signal();
        }
        len
    }

    pub(super) fn count_stolen(&self, jobs: usize) {
        self.station.tally.counts.stolen.add_alone(jobs as i64);
    }
}
