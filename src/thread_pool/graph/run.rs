//! Running a graph. Each node counts the predecessors that have yet to end, and whoever ends the
//! last of them queues it. A node that fails counts nothing down, which is all that skips its
//! dependants.
//!
//! INV(lent): the caller of `run` lends the nodes until the [`Run`] is dropped, which is when the
//!   last [`Step`] ends.
//! INV(once): a node gets one step in a run: from the start if it is a root, and otherwise from the
//!   thread that takes its count to 0.

use std::cmp::Reverse;
use std::ptr::NonNull;

use super::{Graph, GraphError, NodeId};
use crate::sync::Ordering::{AcqRel, Relaxed};
use crate::sync::{AtomicUsize, CheckedArc, UnsafeCell, reached};
use crate::thread_pool::error::Panic;
use crate::thread_pool::group::{Group, Piece};
use crate::thread_pool::job::{Job, Work};
use crate::thread_pool::site::{Site, WhenFull};
use crate::thread_pool::unwind::while_lending;
use crate::thread_pool::worker::Worker;
use crate::thread_pool::{Priority, ThreadPool};

/// The most nodes that a worker runs one after another without queueing them. More make a long
/// chain faster; fewer give other tasks their turn sooner.
const STREAK: usize = 16;

pub(super) struct Node<'a> {
    work: UnsafeCell<Box<dyn FnMut() + Send + 'a>>,
    pub(super) priority: Priority,
    pub(super) name: Option<Box<str>>,
    pub(super) successors: Vec<usize>,
    pub(super) predecessors: usize,
    /// Predecessors that have not ended in this run.
    awaited: AtomicUsize,
}

// SAFETY: `work` is used only in a run, which has the graph to itself. See INV(once).
unsafe impl Sync for Node<'_> {}

impl<'a> Node<'a> {
    pub(super) fn new(priority: Priority, work: Box<dyn FnMut() + Send + 'a>) -> Self {
        Self {
            work: UnsafeCell::new(work),
            priority,
            name: None,
            successors: Vec::new(),
            predecessors: 0,
            awaited: AtomicUsize::new(0),
        }
    }

    /// Notes that a predecessor has ended. True if it was the last.
    fn release(&self) -> bool {
        // ORDER(edge): AcqRel; carries what each predecessor did to the last of them.
        self.predecessors == 1 || self.awaited.fetch_sub(1, AcqRel) == 1
    }
}

impl ThreadPool {
    /// Runs each node of `graph` once, after all of its predecessors, and waits for the last.
    ///
    /// A worker of this pool that calls it runs nodes of the graph meanwhile, and nothing else.
    /// [`Graph`] has an example.
    ///
    /// # Errors
    /// If the graph has a cycle, a node panics, or the pool has been shut down. The graph can be
    /// run again in each case.
    pub fn run(&self, graph: &mut Graph<'_>) -> Result<(), GraphError> {
        if !graph.acyclic {
            graph.find_cycle().map_or(Ok(()), |cycle| Err(GraphError::Cycle(cycle)))?;
            graph.acyclic = true;
        }
        let mut roots = Vec::new();
        for (index, node) in graph.nodes.iter().enumerate() {
            match node.predecessors {
                0 => roots.push(index),
                count => node.awaited.store(count, Relaxed),
            }
        }
        roots.sort_by_key(|&index| Reverse(graph.nodes[index].priority));
        let Some(priority) = roots.first().map(|&index| graph.nodes[index].priority) else {
            return Ok(());
        };

        let group = Group::new();
        let failure = Site::of(&self.pool, |site| {
            let run = CheckedArc::new(Run {
                nodes: NonNull::from(&graph.nodes[..]).cast(),
                graph: graph.id,
                group: CheckedArc::clone(&group),
                helped: site.worker.is_some(),
            });
            let start = Start { run, roots };
            while_lending(|| {
                match site.worker {
                    Some(worker) => {
                        site.count(|counts| &counts.submitted);
                        start.run(worker);
                    }
                    None => {
                        if site.submit(priority, WhenFull::Wait, start, Job::new).is_err() {
                            group.fail(GraphError::Rejected);
                        }
                    }
                }
                group.wait(site.worker)
            })
        });
        failure.map_or(Ok(()), Err)
    }
}

struct Run {
    /// The first node. Neither it nor what it borrows is really `'static`: see INV(lent).
    nodes: NonNull<Node<'static>>,
    graph: u64,
    group: CheckedArc<Group<Step, 3>>,
    /// The caller is a worker, which must be able to run any ready node.
    helped: bool,
}

// SAFETY: nodes are `Sync`.
unsafe impl Send for Run {}
// SAFETY: as above.
unsafe impl Sync for Run {}

impl Run {
    /// `index` is a root's or a successor's.
    fn node(&self, index: usize) -> &Node<'static> {
        // SAFETY: INV(lent), and `Graph::index_of` has checked every edge.
        unsafe { self.nodes.add(index).as_ref() }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.group.count_down(1);
    }
}

/// A node that is ready.
struct Step {
    run: CheckedArc<Run>,
    index: usize,
}

impl Step {
    fn priority(&self) -> Priority {
        self.run.node(self.index).priority
    }

    /// Queues a node that has been counted as a task.
    fn enqueue(run: &CheckedArc<Run>, index: usize, site: Site<'_>) {
        let step = Self { run: CheckedArc::clone(run), index };
        if run.helped {
            Group::offer(&run.group, Some(site), step.priority(), step);
        } else {
            site.enqueue_part(step.priority(), Job::new(step));
        }
    }

    /// Runs the node, and queues the successors that are now ready but for the most urgent.
    fn advance(&self, worker: &Worker<'_>) -> Option<usize> {
        let (run, node) = (&self.run, self.run.node(self.index));
        // SAFETY: INV(once).
        if let Err(payload) = worker.attempt(|| node.work.with_mut(|work| unsafe { (*work)() })) {
            let id = NodeId { graph: run.graph, index: self.index };
            run.group.fail(GraphError::Panicked(id, Panic::new(payload)));
            return None;
        }
        let ready = node.successors.iter().copied().filter(|&after| run.node(after).release());
        let counted = ready.inspect(|_| worker.site().count(|counts| &counts.submitted));
        counted.reduce(|kept, other| {
            let swap = run.node(other).priority > run.node(kept).priority;
            let (kept, other) = if swap { (other, kept) } else { (kept, other) };
            Self::enqueue(run, other, worker.site());
            kept
        })
    }

    /// Whether no queued task has a better claim to the worker.
    fn may_start(&self, worker: &Worker<'_>) -> bool {
        match self.priority() {
            Priority::High => true,
            Priority::Normal => worker.pool.lanes.is_empty(Priority::High),
            Priority::Low => false,
        }
    }
}

impl Work for Step {
    fn run(mut self, worker: &Worker<'_>) {
        for streak in 1.. {
            if worker.pool.is_discarding() {
                self.discard(worker.site());
                return worker.pool.ledger.discarded.increment();
            }
            let Some(next) = self.advance(worker) else { return };
            reached("last edge");
            self.index = next;
            if streak == STREAK || !self.may_start(worker) {
                return Self::enqueue(&self.run, next, worker.site());
            }
        }
    }

    fn discard(self, site: Site<'_>) -> bool {
        site.count(|counts| &counts.cancelled);
        self.run.group.fail(GraphError::Rejected);
        true
    }
}

impl Piece for Step {
    type Failure = GraphError;

    fn run_on(self, worker: Option<&Worker<'_>>) {
        self.run(worker.expect("steps are offered only to a waiter that is a worker"));
    }
}

/// The task of the first root, which also queues the others. So the pool accepts all or none.
struct Start {
    run: CheckedArc<Run>,
    /// The most urgent first.
    roots: Vec<usize>,
}

impl Work for Start {
    fn run(self, worker: &Worker<'_>) {
        for &root in &self.roots[1..] {
            worker.site().count(|counts| &counts.submitted);
            Step::enqueue(&self.run, root, worker.site());
        }
        Step { run: self.run, index: self.roots[0] }.run(worker);
    }

    fn discard(self, site: Site<'_>) -> bool {
        Step { run: self.run, index: self.roots[0] }.discard(site)
    }
}
