//! Our thread pool, as its families use it.

#[path = "../../../../thread_pool/ours.rs"]
mod ours;

pub use ours::Ours;
use thread_pool_peers::forks::Forks;
use thread_pool_peers::{forks, jobs};

forks!(Ours, latchless::thread_pool);
