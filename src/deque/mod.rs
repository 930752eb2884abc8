//! Work-stealing deques, with the API of `crossbeam_deque`.
//!
//! Each thread of a scheduler owns a [`Worker`], which it pushes to and pops from. Other threads
//! take its oldest tasks through a [`Stealer`]. Work from outside enters through an [`Injector`].
//!
//! A thief reads a task only after claiming it, so no slot is read while it may be written. Nobody
//! waits for anybody: [`Steal::Empty`] means that the queue really was empty, and [`Steal::Retry`]
//! that another thread got ahead.
//!
//! As in crossbeam, a steal runs a `SeqCst` fence before it answers `Empty`, and so does a
//! [`Stealer`] before it reports a length of 0. So if one thread announces that it will sleep and
//! then steals, while another pushes, fences and looks for sleepers, one of them sees the other.
//!
//! # Examples
//! ```
//! use latchless::deque::{Injector, Steal, Stealer, Worker};
//!
//! fn next_task<T>(own: &Worker<T>, global: &Injector<T>, peers: &[Stealer<T>]) -> Option<T> {
//!     loop {
//!         if let Some(task) = own.pop() {
//!             return Some(task);
//!         }
//!         let from_peers = || peers.iter().map(|peer| peer.steal_batch_and_pop(own)).collect();
//!         match global.steal_batch_and_pop(own).or_else(from_peers) {
//!             Steal::Retry => continue,
//!             found => return found.success(),
//!         }
//!     }
//! }
//!
//! let (own, peer, global) = (Worker::new_lifo(), Worker::new_lifo(), Injector::new());
//! peer.push("stolen");
//! global.push("injected");
//! let peers = [peer.stealer()];
//! assert_eq!(next_task(&own, &global, &peers), Some("injected"));
//! assert_eq!(next_task(&own, &global, &peers), Some("stolen"));
//! assert_eq!(next_task(&own, &global, &peers), None);
//! ```

mod buffer;
mod front;
mod injector;
mod owner;
mod shared;
mod steal;
mod stealer;
mod worker;

pub use injector::Injector;
pub use steal::Steal;
pub use stealer::Stealer;
pub use worker::Worker;

/// The most tasks that a batch steal moves into a worker, unless the caller names a limit. A larger
/// batch steals less often; a smaller one spreads the work more evenly.
const BATCH: usize = 32;

/// Which end the owner pops from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flavor {
    Fifo,
    Lifo,
}
