//! Draining a segment queue by value.

use std::fmt;
use std::iter::FusedIterator;

use super::chain::Chain;

/// The items of a [`SegQueue`](super::SegQueue) or an [`ArrayQueue`](super::ArrayQueue), oldest
/// first. Those not taken are dropped with it.
///
/// # Examples
/// ```
/// let queue = latchless::SegQueue::from_iter(1..=3);
/// assert!(queue.into_iter().eq(1..=3));
/// ```
pub struct IntoIter<T>(pub(super) Chain<T>);

impl<T> Iterator for IntoIter<T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.0.pop_mut()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.0.len();
        (len, Some(len))
    }
}

impl<T> ExactSizeIterator for IntoIter<T> {}

impl<T> FusedIterator for IntoIter<T> {}

impl<T> fmt::Debug for IntoIter<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("IntoIter { .. }")
    }
}
