//! Lock-free queues, channels, a work-stealing deque, an object pool and a thread pool.
//!
//! | you need | use |
//! |---|---|
//! | a queue, for any number of producers and consumers | [`SegQueue`] |
//! | the same, with a capacity | [`ArrayQueue`] |
//! | one producer and one consumer, wait-free | [`spsc::ring`] |
//! | to wait for a message, in a thread or a future | [`channel`] |
//! | work stealing, for a scheduler of your own | [`deque`] |
//! | to reuse buffers across threads | [`object_pool`] |
//! | to run tasks | [`thread_pool`] |
//! | the textbook queue, over a choice of [`reclaim`] schemes | [`MsQueue`] |
//!
//! A call that is not named as waiting finishes even while any other thread is stopped at any
//! instruction. The exceptions are the global allocator, `bounded(0)`, and starting or stopping a
//! pool's threads. "Empty" and "full" are never false answers, and every item is dropped once.
//!
//! The queues, the deque and the channels have the methods and traits of their namesakes in
//! crossbeam. The `futures-core` feature makes a channel's receiver a `Stream`.
//!
//! # Examples
//! ```
//! use latchless::SegQueue;
//!
//! static EVENTS: SegQueue<&str> = SegQueue::new();
//!
//! std::thread::spawn(|| EVENTS.push("started")).join().unwrap();
//! assert_eq!(EVENTS.pop(), Some("started"));
//! ```

mod sync;

pub mod tagged;

pub mod reclaim;

#[cfg(not(loom))]
mod wait;
#[cfg(loom)]
#[doc(hidden)]
pub mod wait;

pub mod queue;

pub mod deque;

pub mod channel;

pub mod object_pool;

pub mod thread_pool;

pub use deque::{Injector, Steal, Stealer, Worker};
pub use queue::{ArrayQueue, CapacityError, MsQueue, SegQueue, spsc};

/// Runs the examples of the manual as tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/channel.md")]
#[doc = include_str!("../docs/deque.md")]
#[doc = include_str!("../docs/object-pool.md")]
#[doc = include_str!("../docs/reclamation.md")]
#[doc = include_str!("../docs/ring.md")]
#[doc = include_str!("../docs/scheduler.md")]
#[doc = include_str!("../docs/segment-queues.md")]
struct Manual;

#[cfg(loom)]
#[doc(hidden)]
pub use sync::{allow_stale_loads, pair::ignore_tags, take_reached, weaken_if};
