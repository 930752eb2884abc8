//! Graphs of empty nodes. An item is one node, and building the graph is not timed.

use crate::Rayon;
use crate::jobs::{shared, sizes, tally, timed};
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::AcqRel};
use std::time::Duration;

/// Layers of `width` nodes after one root. A node follows two of the layer before, if there are two.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    width: usize,
    pub threads: usize,
}

impl Job {
    pub fn all() -> Vec<Self> {
        let at_each = |width| sizes().into_iter().map(move |threads| Self { width, threads });
        [1, 64, usize::MAX].into_iter().flat_map(at_each).collect()
    }

    pub fn edges(&self, nodes: usize) -> impl Iterator<Item = (usize, usize)> {
        let width = self.width;
        (1..nodes).flat_map(move |after| {
            let above = after.saturating_sub(width);
            let beside = (above > 1 && width > 1).then(|| above - 1);
            [above].into_iter().chain(beside).map(move |before| (before, after))
        })
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.width {
            1 => write!(f, "deep"),
            usize::MAX => write!(f, "wide"),
            width => write!(f, "layers of {width}"),
        }?;
        write!(f, " {}t", self.threads)
    }
}

/// Times `run`, which must run each of `nodes` nodes, and each of those adds 1 to the tally.
pub fn time(nodes: u64, run: impl FnOnce()) -> Duration {
    timed(tally::total() + nodes, || {
        run();
        tally::total()
    })
}

#[derive(Default)]
struct Node {
    successors: Vec<usize>,
    awaited: AtomicUsize,
}

/// rayon has no graphs, so this is what its users write: a counter for each node, and a scope.
pub(crate) fn with_rayon(job: &Job, items: u64) -> Duration {
    fn start<'s>(scope: &rayon::Scope<'s>, nodes: &'s [Node], index: usize) {
        tally::add(1);
        for &after in &nodes[index].successors {
            if nodes[after].awaited.fetch_sub(1, AcqRel) == 1 {
                scope.spawn(move |scope| start(scope, nodes, after));
            }
        }
    }
    let mut nodes: Vec<_> = (0..items).map(|_| Node::default()).collect();
    for (before, after) in job.edges(nodes.len()) {
        nodes[before].successors.push(after);
        *nodes[after].awaited.get_mut() += 1;
    }
    let pool = shared::<Rayon>(job.threads);
    time(items, || pool.0.scope(|scope| start(scope, &nodes, 0)))
}
