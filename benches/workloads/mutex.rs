//! The baselines: a `VecDeque` behind the standard mutex, held for one call at a time.

use std::collections::VecDeque;
use std::sync::Mutex;

crate::shared_queue! {
    /// An unbounded mutex queue.
    MutexQueue(Mutex<VecDeque<T>>),
    new: |_| Mutex::default(),
    push: |queue, item| {
        queue.lock().unwrap().push_back(item);
        true
    },
    pop: |queue| queue.lock().unwrap().pop_front(),
}

crate::shared_queue! {
    /// A mutex queue that is allocated up front and refuses items past its capacity.
    CappedMutexQueue((Mutex<VecDeque<T>>, usize)),
    new: |capacity| {
        let capacity = capacity.expect("a bounded workload");
        (Mutex::new(VecDeque::with_capacity(capacity)), capacity)
    },
    push: |queue, item| {
        let mut items = queue.0.lock().unwrap();
        let fits = items.len() < queue.1;
        if fits {
            items.push_back(item);
        }
        fits
    },
    pop: |queue| queue.0.lock().unwrap().pop_front(),
}
