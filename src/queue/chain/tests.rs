//! What only a queue that has carried four billion items would reach.

use std::collections::VecDeque;
use std::ptr::NonNull;

use super::{Chain, Relaxed, Segment};

/// Positions are 64-bit, but limits and pacers keep their low halves.
#[test]
fn positions_cross_two_to_the_thirty_second() {
    for capacity in [None, Some(1), Some(7), Some(1000)] {
        let chain = capacity.map_or_else(Chain::unbounded, |n| Chain::bounded(n).unwrap());
        super::with_seats(|writer, _| chain.start(chain.writers.visit(writer)));
        // SAFETY: the first segment is empty, nobody has used it, and no item is read.
        unsafe {
            let first = Segment::new(chain.head.load(Relaxed)).unwrap();
            first.preload((1 << 32) - 3000, NonNull::dangling().as_ptr(), 0);
        }

        let (mut model, most) = (VecDeque::new(), capacity.unwrap_or(usize::MAX));
        for n in 0..10_000_usize {
            let mut batch = vec![n; n % 5];
            let fit = batch.len().min(most - model.len());
            assert_eq!(chain.push_batch(&mut batch), fit);
            model.extend(vec![n; fit]);
            let oldest = if model.len() == most { model.pop_front() } else { None };
            assert_eq!(chain.force_push(n), Ok(oldest));
            model.push_back(n);
            assert_eq!(chain.len(), model.len());
            for _ in 0..n % 6 {
                assert_eq!(chain.pop(), model.pop_front());
            }
        }
    }
}
