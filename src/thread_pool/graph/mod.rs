//! Task graphs: closures, and which of them must end before which may start.

mod cycle;
mod dot;
mod run;

use std::error::Error;
use std::fmt;

use self::run::Node;
use super::error::Panic;
use super::options::Priority;
use crate::sync::statistic::unique_number;

/// Closures with dependencies, for [`ThreadPool::run`](super::ThreadPool::run).
///
/// The closures may borrow, and the graph can be run any number of times. Building and running it
/// take time in proportion to its nodes and edges.
///
/// # Examples
/// ```
/// use latchless::thread_pool::{Graph, ThreadPool};
/// use std::sync::Mutex;
///
/// let log = Mutex::new(Vec::new());
/// let mut graph = Graph::new();
/// let link = graph.add(|| log.lock().unwrap().push("link"));
/// for _ in 0..2 {
///     let compile = graph.add(|| log.lock().unwrap().push("compile"));
///     graph.precede(compile, link);
/// }
/// ThreadPool::new(2).run(&mut graph)?;
/// assert_eq!(*log.lock().unwrap(), ["compile", "compile", "link"]);
/// # Ok::<(), latchless::thread_pool::GraphError>(())
/// ```
pub struct Graph<'a> {
    id: u64,
    nodes: Vec<Node<'a>>,
    /// No edge has been added since the last search for a cycle found none.
    acyclic: bool,
}

/// Names a node of one [`Graph`].
///
/// # Examples
/// ```
/// let mut graph = latchless::thread_pool::Graph::new();
/// let (first, second) = (graph.add(|| ()), graph.add(|| ()));
/// assert_eq!((first.index(), second.index()), (0, 1));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId {
    graph: u64,
    index: usize,
}

impl NodeId {
    /// How many nodes were added to the graph before this one.
    pub fn index(self) -> usize {
        self.index
    }
}

impl fmt::Debug for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NodeId({})", self.index)
    }
}

impl<'a> Graph<'a> {
    /// A graph with no nodes.
    pub fn new() -> Self {
        Self { id: unique_number(), nodes: Vec::new(), acyclic: true }
    }

    /// Adds a node of normal priority.
    pub fn add(&mut self, work: impl FnMut() + Send + 'a) -> NodeId {
        self.add_with_priority(Priority::Normal, work)
    }

    /// Adds a node that, once it is ready, starts as a task of this priority would.
    pub fn add_with_priority(
        &mut self,
        priority: Priority,
        work: impl FnMut() + Send + 'a,
    ) -> NodeId {
        self.nodes.push(Node::new(priority, Box::new(work)));
        NodeId { graph: self.id, index: self.nodes.len() - 1 }
    }

    /// Makes `after` wait until `before` has returned.
    ///
    /// # Panics
    /// If either node belongs to another graph. The graph is then unchanged.
    #[track_caller]
    pub fn precede(&mut self, before: NodeId, after: NodeId) {
        let (before, after) = (self.index_of(before), self.index_of(after));
        self.nodes[before].successors.push(after);
        self.nodes[after].predecessors += 1;
        self.acyclic = false;
    }

    /// Labels a node in [`to_dot`](Self::to_dot).
    ///
    /// # Panics
    /// If the node belongs to another graph.
    #[track_caller]
    pub fn name(&mut self, node: NodeId, name: impl Into<String>) {
        let index = self.index_of(node);
        self.nodes[index].name = Some(name.into().into());
    }

    /// The name that a node was given.
    ///
    /// # Panics
    /// If the node belongs to another graph.
    #[track_caller]
    pub fn name_of(&self, node: NodeId) -> Option<&str> {
        self.nodes[self.index_of(node)].name.as_deref()
    }

    /// The number of nodes.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Whether the graph has no nodes.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    #[track_caller]
    fn index_of(&self, node: NodeId) -> usize {
        assert!(node.graph == self.id, "{node:?} belongs to another graph");
        node.index
    }
}

impl Default for Graph<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Graph<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").field("nodes", &self.len()).finish_non_exhaustive()
    }
}

/// Why not every node of a [`Graph`] ran.
///
/// # Examples
/// ```
/// use latchless::thread_pool::{Graph, GraphError, ThreadPool};
///
/// let mut graph = Graph::new();
/// let (egg, hen) = (graph.add(|| ()), graph.add(|| ()));
/// graph.precede(egg, hen);
/// graph.precede(hen, egg);
/// let error = ThreadPool::new(1).run(&mut graph).unwrap_err();
/// std::assert_matches!(error, GraphError::Cycle(nodes) if nodes == [egg, hen]);
/// ```
#[derive(Debug)]
pub enum GraphError {
    /// Each of these nodes precedes the next, and the last precedes the first. Nothing ran.
    Cycle(Vec<NodeId>),
    /// This node was the first to panic. Nodes that do not depend on one that panicked still ran.
    Panicked(NodeId, Panic),
    /// The pool had been shut down, or `shutdown_now` cancelled the nodes that had not started.
    Rejected,
}

impl fmt::Display for GraphError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// The most nodes of a cycle that the message lists.
        const LISTED: usize = 16;

        match self {
            Self::Cycle(nodes) => {
                f.write_str("the graph has a cycle: nodes ")?;
                nodes.iter().take(LISTED).try_for_each(|node| write!(f, "{} -> ", node.index))?;
                if nodes.len() > LISTED {
                    write!(f, "({} more) -> ", nodes.len() - LISTED)?;
                }
                nodes.first().map_or(Ok(()), |first| write!(f, "{}", first.index))
            }
            Self::Panicked(node, panic) => write!(f, "node {} panicked: {panic}", node.index),
            Self::Rejected => f.pad("the graph was rejected: the thread pool has been shut down"),
        }
    }
}

impl Error for GraphError {}
