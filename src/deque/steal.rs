//! The result of a steal.

use std::fmt;

/// What came of an attempt to steal.
///
/// Attempts on several queues combine with [`or_else`](Self::or_else) or by `collect`. Both stop at
/// the first success, and give `Empty` only if every attempt did.
///
/// # Examples
/// ```
/// use latchless::deque::Steal::{self, Empty, Retry, Success};
///
/// assert_eq!(Steal::from_iter([Empty, Retry, Success(1), Success(2)]), Success(1));
/// assert_eq!(Steal::<u8>::from_iter([Empty, Retry, Empty]), Retry);
/// assert_eq!(Steal::<u8>::from_iter([Empty, Empty]), Empty);
/// ```
#[must_use]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Steal<T> {
    /// The queue was empty at some instant during the call, or `steal_if` declined its task.
    Empty,
    /// At least one task was stolen.
    Success(T),
    /// Another thread changed the queue first, and nothing was stolen. It may still hold tasks.
    Retry,
}

impl<T> Steal<T> {
    /// Returns `true` for [`Empty`](Self::Empty).
    ///
    /// ```
    /// assert!(latchless::deque::Steal::<u8>::Empty.is_empty());
    /// ```
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Empty)
    }

    /// Returns `true` for [`Success`](Self::Success).
    ///
    /// ```
    /// assert!(latchless::deque::Steal::Success(1).is_success());
    /// ```
    pub fn is_success(&self) -> bool {
        matches!(self, Self::Success(_))
    }

    /// Returns `true` for [`Retry`](Self::Retry).
    ///
    /// ```
    /// assert!(latchless::deque::Steal::<u8>::Retry.is_retry());
    /// ```
    pub fn is_retry(&self) -> bool {
        matches!(self, Self::Retry)
    }

    /// Returns what was stolen, if anything.
    ///
    /// ```
    /// use latchless::deque::Steal;
    ///
    /// assert_eq!(Steal::Success(1).success(), Some(1));
    /// assert_eq!(Steal::<u8>::Retry.success(), None);
    /// ```
    pub fn success(self) -> Option<T> {
        if let Self::Success(task) = self { Some(task) } else { None }
    }

    /// Makes a second attempt, `f`, unless this one succeeded.
    ///
    /// If neither succeeds, the result is `Empty` when both were, and `Retry` otherwise.
    ///
    /// ```
    /// use latchless::deque::Steal::{Empty, Retry, Success};
    ///
    /// assert_eq!(Retry.or_else(|| Success(2)), Success(2));
    /// assert_eq!(Retry.or_else(|| Empty::<u8>), Retry);
    /// ```
    pub fn or_else<F>(self, f: F) -> Steal<T>
    where
        F: FnOnce() -> Steal<T>,
    {
        if self.is_success() {
            return self;
        }
        match f() {
            Self::Empty => self,
            second => second,
        }
    }

    #[inline(always)]
    pub(super) fn map<U>(self, f: impl FnOnce(T) -> U) -> Steal<U> {
        match self {
            Self::Empty => Steal::Empty,
            Self::Success(stolen) => Steal::Success(f(stolen)),
            Self::Retry => Steal::Retry,
        }
    }
}

impl<T> fmt::Debug for Steal<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Empty => "Empty",
            Self::Success(_) => "Success(..)",
            Self::Retry => "Retry",
        })
    }
}

impl<T> FromIterator<Steal<T>> for Steal<T> {
    /// Consumes attempts up to the first `Success`, and returns it. With none, the result is
    /// `Retry` if any attempt was, and `Empty` otherwise.
    fn from_iter<I>(iter: I) -> Steal<T>
    where
        I: IntoIterator<Item = Steal<T>>,
    {
        let mut outcome = Self::Empty;
        for attempt in iter {
            outcome = outcome.or_else(|| attempt);
            if outcome.is_success() {
                break;
            }
        }
        outcome
    }
}
