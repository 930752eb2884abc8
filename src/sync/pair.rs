//! An atomic pair of machine words.

#[cfg(loom)]
pub use model::*;
#[cfg(not(loom))]
pub(crate) use real::*;

pub(crate) type Pair = (usize, usize);

#[cfg(not(loom))]
mod real {
    use super::Pair;
    use crate::sync::Ordering;

    #[cfg(not(target_pointer_width = "64"))]
    use {portable_atomic::AtomicU64 as AtomicWide, u64 as Wide};
    #[cfg(target_pointer_width = "64")]
    use {portable_atomic::AtomicU128 as AtomicWide, u128 as Wide};

    pub(crate) struct AtomicPair(AtomicWide);

    #[inline(always)]
    fn join((low, high): Pair) -> Wide {
        low as Wide | (high as Wide) << usize::BITS
    }

    #[inline(always)]
    fn split(wide: Wide) -> Pair {
        (wide as usize, (wide >> usize::BITS) as usize)
    }

    impl AtomicPair {
        #[inline]
        pub(crate) fn new(pair: Pair) -> Self {
            Self(AtomicWide::new(join(pair)))
        }

        pub(crate) fn is_lock_free() -> bool {
            AtomicWide::is_lock_free()
        }

        #[inline]
        pub(crate) fn load(&self, order: Ordering) -> Pair {
            split(self.0.load(order))
        }

        #[inline]
        pub(crate) fn store(&self, pair: Pair, order: Ordering) {
            self.0.store(join(pair), order);
        }

        #[inline]
        pub(crate) fn compare_exchange(
            &self,
            current: Pair,
            new: Pair,
            success: Ordering,
            failure: Ordering,
        ) -> Result<Pair, Pair> {
            let result = self.0.compare_exchange(join(current), join(new), success, failure);
            result.map(split).map_err(split)
        }

        #[inline]
        pub(crate) fn compare_exchange_weak(
            &self,
            current: Pair,
            new: Pair,
            success: Ordering,
            failure: Ordering,
        ) -> Result<Pair, Pair> {
            let result = self.0.compare_exchange_weak(join(current), join(new), success, failure);
            result.map(split).map_err(split)
        }
    }
}

#[cfg(loom)]
mod model {
    use std::cell::Cell;
    use std::sync::Mutex;

    use super::Pair;
    use crate::sync::{AtomicUsize, Ordering};

    std::thread_local! {
        /// All threads of a model share one real thread, and so this switch.
        static IGNORE_TAGS: Cell<bool> = const { Cell::new(false) };
    }

    /// Makes every tag in the calling test's models read as 0, to show what tags prevent.
    pub fn ignore_tags(ignore: bool) {
        IGNORE_TAGS.set(ignore);
    }

    /// loom has no atomic this wide, so each distinct pair gets a number and the atomic holds that.
    pub(crate) struct AtomicPair {
        number: AtomicUsize,
        /// Never contended. A use after free may find it locked, and must then fail and not hang.
        pairs: Mutex<Vec<Pair>>,
    }

    fn as_stored((address, tag): Pair) -> Pair {
        (address, if IGNORE_TAGS.get() { 0 } else { tag })
    }

    impl AtomicPair {
        #[track_caller]
        pub(crate) fn new(pair: Pair) -> Self {
            Self { number: AtomicUsize::new(0), pairs: Mutex::new(vec![as_stored(pair)]) }
        }

        pub(crate) fn is_lock_free() -> bool {
            true
        }

        fn number_of(&self, pair: Pair) -> usize {
            let (pair, mut pairs) = (as_stored(pair), self.pairs.try_lock().unwrap());
            pairs.iter().position(|&known| known == pair).unwrap_or_else(|| {
                pairs.push(pair);
                pairs.len() - 1
            })
        }

        fn pair(&self, number: usize) -> Pair {
            self.pairs.try_lock().unwrap()[number]
        }

        #[track_caller]
        pub(crate) fn load(&self, order: Ordering) -> Pair {
            self.pair(self.number.load(order))
        }

        #[track_caller]
        pub(crate) fn store(&self, pair: Pair, order: Ordering) {
            self.number.store(self.number_of(pair), order);
        }

        #[track_caller]
        pub(crate) fn compare_exchange(
            &self,
            current: Pair,
            new: Pair,
            success: Ordering,
            failure: Ordering,
        ) -> Result<Pair, Pair> {
            let (current, new) = (self.number_of(current), self.number_of(new));
            let result = self.number.compare_exchange(current, new, success, failure);
            result.map(|number| self.pair(number)).map_err(|number| self.pair(number))
        }

        #[track_caller]
        pub(crate) fn compare_exchange_weak(
            &self,
            current: Pair,
            new: Pair,
            success: Ordering,
            failure: Ordering,
        ) -> Result<Pair, Pair> {
            self.compare_exchange(current, new, success, failure)
        }
    }
}
