//! Iterators over a receiver's messages.

use std::fmt;
use std::iter::FusedIterator;

use super::Receiver;

impl<T> Receiver<T> {
    /// An iterator that waits for each message, and ends when the channel is empty and closed.
    ///
    /// # Examples
    /// ```
    /// let (sender, receiver) = latchless::channel::bounded(1);
    /// std::thread::spawn(move || (1..=3).try_for_each(|n| sender.send(n)));
    /// assert_eq!(receiver.iter().collect::<Vec<_>>(), [1, 2, 3]);
    /// ```
    pub fn iter(&self) -> Iter<'_, T> {
        Iter(self)
    }

    /// An iterator that never waits, and ends when the channel is empty.
    ///
    /// # Examples
    /// ```
    /// let (sender, receiver) = latchless::channel::unbounded();
    /// sender.send(1).unwrap();
    /// assert_eq!(receiver.try_iter().collect::<Vec<_>>(), [1]);
    /// ```
    pub fn try_iter(&self) -> TryIter<'_, T> {
        TryIter(self)
    }
}

/// Waits for each message of a borrowed [`Receiver`], until the channel is empty and closed.
///
/// # Examples
/// ```
/// let (sender, receiver) = latchless::channel::unbounded();
/// std::thread::spawn(move || sender.send(1));
/// let mut messages = receiver.iter();
/// assert_eq!((messages.next(), messages.next()), (Some(1), None));
/// ```
pub struct Iter<'a, T>(&'a Receiver<T>);

/// Takes the messages that are there now. After a `None` it may yield more.
///
/// # Examples
/// ```
/// let (sender, receiver) = latchless::channel::unbounded();
/// let mut messages = receiver.try_iter();
/// assert_eq!(messages.next(), None);
/// sender.send(1).unwrap();
/// assert_eq!(messages.next(), Some(1));
/// ```
pub struct TryIter<'a, T>(&'a Receiver<T>);

/// As [`Iter`], but it owns the receiver.
///
/// # Examples
/// ```
/// let (sender, receiver) = latchless::channel::unbounded();
/// std::thread::spawn(move || sender.send(1));
/// assert_eq!(receiver.into_iter().collect::<Vec<_>>(), [1]);
/// ```
pub struct IntoIter<T>(Receiver<T>);

macro_rules! iterator {
    ($name:ident $(<$borrow:lifetime>)?, $call:ident) => {
        impl<T> Iterator for $name<$($borrow,)? T> {
            type Item = T;

            #[inline]
            fn next(&mut self) -> Option<T> {
                self.0.$call().ok()
            }
        }

        impl<T> fmt::Debug for $name<$($borrow,)? T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(concat!(stringify!($name), " { .. }"))
            }
        }
    };
}

iterator!(Iter<'_>, recv);
iterator!(TryIter<'_>, try_recv);
iterator!(IntoIter, recv);

impl<T> FusedIterator for Iter<'_, T> {}
impl<T> FusedIterator for IntoIter<T> {}

impl<'a, T> IntoIterator for &'a Receiver<T> {
    type Item = T;
    type IntoIter = Iter<'a, T>;

    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

impl<T> IntoIterator for Receiver<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    fn into_iter(self) -> IntoIter<T> {
        IntoIter(self)
    }
}
