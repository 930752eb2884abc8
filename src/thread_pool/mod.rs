//! A work-stealing thread pool with priorities, handles, scopes and task graphs.
//!
//! No lock is taken between submitting a task and running it. A worker that waits runs only the
//! work that it waits for, so a task may wait for another, or call [`join`] while it holds a lock.
//! `docs/scheduler.md` has the design, the limits and advice on tuning.
//!
//! | to | call |
//! |---|---|
//! | run a closure and forget it | [`ThreadPool::execute`], [`ThreadPool::try_execute`] |
//! | get its result, or cancel it | [`ThreadPool::spawn`], [`TaskHandle`] |
//! | give it a [`Priority`] or a [`CancelToken`] | [`ThreadPool::task`] |
//! | borrow from the stack | [`ThreadPool::scope`], [`ThreadPool::install`], [`join`] |
//! | run closures that depend on each other | [`Graph`], [`ThreadPool::run`] |
//!
//! # Examples
//! ```
//! use latchless::thread_pool::{self, Priority, ThreadPool};
//!
//! let pool = ThreadPool::new(2);
//! let urgent = pool.task().priority(Priority::High).spawn(|| 6 * 7);
//! assert_eq!(urgent.then(|answer| answer.to_string()).join()?, "42");
//!
//! let numbers = [1, 2, 3, 4];
//! let sum = |half: &[i32]| half.iter().sum::<i32>();
//! let sums = pool.install(|| thread_pool::join(|| sum(&numbers[..2]), || sum(&numbers[2..])));
//! assert_eq!(sums, (3, 7));
//! # Ok::<(), thread_pool::TaskError>(())
//! ```

mod builder;
mod census;
mod crew;
mod error;
mod fork;
mod graph;
mod group;
mod growth;
mod handle;
mod job;
mod join;
mod lanes;
mod ledger;
mod options;
mod pick;
mod pool;
mod scope;
mod shared;
mod site;
mod station;
mod task;
mod unwind;
mod waiting;
mod worker;

pub use builder::Builder;
pub use error::{BuildError, Panic, Rejected, TaskError};
pub use graph::{Graph, GraphError, NodeId};
pub use handle::TaskHandle;
pub use join::join;
pub use ledger::Metrics;
pub use options::{CancelToken, Priority, TaskBuilder};
pub use pool::ThreadPool;
pub use scope::{Scope, scope};
pub use waiting::blocking;
pub use worker::current_thread_index;
