//! The owner's handle.

use std::fmt;

use super::owner::Owner;
use super::{Flavor, Stealer};

/// A queue that one thread pushes to and pops from, and that others may steal from.
///
/// It grows as needed, up to 2<sup>30</sup> tasks, and shrinks again as it is popped. No call waits
/// for a thief. It is `Send` but not `Sync`: other threads get a [`Stealer`].
///
/// # Examples
/// ```
/// use latchless::deque::{Steal, Worker};
///
/// let worker = Worker::new_lifo();
/// let stealer = worker.stealer();
/// (1..=3).for_each(|task| worker.push(task));
///
/// assert_eq!(worker.pop(), Some(3));
/// assert_eq!(stealer.steal(), Steal::Success(1));
/// ```
pub struct Worker<T> {
    pub(super) owner: Owner<T>,
}

impl<T> Worker<T> {
    /// Makes a queue whose owner pops the oldest task, as thieves do.
    ///
    /// ```
    /// let worker = latchless::deque::Worker::new_fifo();
    /// worker.push('a');
    /// worker.push('b');
    /// assert_eq!(worker.pop(), Some('a'));
    /// ```
    pub fn new_fifo() -> Self {
        Self { owner: Owner::new(Flavor::Fifo) }
    }

    /// Makes a queue whose owner pops the newest task, while thieves take the oldest.
    ///
    /// ```
    /// let worker = latchless::deque::Worker::new_lifo();
    /// worker.push('a');
    /// worker.push('b');
    /// assert_eq!(worker.pop(), Some('b'));
    /// ```
    pub fn new_lifo() -> Self {
        Self { owner: Owner::new(Flavor::Lifo) }
    }

    /// Makes a handle that other threads can steal through, even after the worker is dropped.
    ///
    /// ```
    /// let worker = latchless::deque::Worker::new_lifo();
    /// worker.push(7);
    /// let stealer = worker.stealer();
    /// let thief = std::thread::spawn(move || stealer.steal().success());
    /// assert_eq!(thief.join().unwrap(), Some(7));
    /// ```
    pub fn stealer(&self) -> Stealer<T> {
        Stealer::of(&self.owner)
    }

    /// Returns `true` if the queue holds no task.
    ///
    /// ```
    /// let worker = latchless::deque::Worker::new_lifo();
    /// assert!(worker.is_empty());
    /// worker.push(());
    /// assert!(!worker.is_empty());
    /// ```
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns the number of tasks in the queue.
    ///
    /// ```
    /// let worker = latchless::deque::Worker::new_lifo();
    /// worker.push(());
    /// assert_eq!(worker.len(), 1);
    /// ```
    #[inline]
    pub fn len(&self) -> usize {
        self.owner.len()
    }

    /// Adds a task.
    ///
    /// # Panics
    /// If the queue already holds 2<sup>30</sup> tasks.
    ///
    /// # Examples
    /// ```
    /// let worker = latchless::deque::Worker::new_fifo();
    /// worker.push(String::from("parse"));
    /// assert_eq!(worker.pop().as_deref(), Some("parse"));
    /// ```
    #[inline]
    pub fn push(&self, task: T) {
        self.owner.push(task);
    }

    /// Takes the newest task of a LIFO queue or the oldest of a FIFO one, or `None` if it is empty.
    ///
    /// ```
    /// let worker = latchless::deque::Worker::new_lifo();
    /// worker.push(1);
    /// assert_eq!(worker.pop(), Some(1));
    /// assert_eq!(worker.pop(), None);
    /// ```
    #[inline]
    pub fn pop(&self) -> Option<T> {
        self.owner.pop()
    }
}

impl<T> fmt::Debug for Worker<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("Worker { .. }")
    }
}
