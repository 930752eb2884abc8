//! What travels through a queue, and the work done between calls.

/// An item whose every byte counts towards the checksum, so that no copy can be optimized away.
pub trait Item: Copy + Send + Sync + Unpin + 'static {
    /// The item's size in 64-bit words.
    const WORDS: u64;

    /// An item that holds `value` in every word.
    fn new(value: u64) -> Self;

    /// The wrapping sum of the words.
    fn sum(&self) -> u64;
}

impl Item for u64 {
    const WORDS: u64 = 1;

    #[inline(always)]
    fn new(value: u64) -> Self {
        value
    }

    #[inline(always)]
    fn sum(&self) -> u64 {
        *self
    }
}

impl<const N: usize> Item for [u64; N] {
    const WORDS: u64 = N as u64;

    #[inline(always)]
    fn new(value: u64) -> Self {
        [value; N]
    }

    #[inline(always)]
    fn sum(&self) -> u64 {
        self.iter().fold(0, |sum, word| sum.wrapping_add(*word))
    }
}

/// The sum of `T::new(value).sum()` over the values `1..=items`.
pub fn checksum<T: Item>(items: u64) -> u64 {
    let values = u128::from(items) * u128::from(items + 1) / 2;
    (values as u64).wrapping_mul(T::WORDS)
}

/// Either nothing, or about 30 ns of arithmetic that touches no shared memory.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    enabled: bool,
    state: u64,
}

impl Work {
    /// Work that does nothing unless `enabled`.
    #[inline(always)]
    pub fn new(enabled: bool) -> Self {
        Self { enabled, state: 1 }
    }

    /// Does the work once. Each call depends on the last, so two calls cannot overlap.
    #[inline(always)]
    pub fn run(&mut self) {
        if self.enabled {
            self.state = churn(self.state);
        }
    }
}

/// A dependent chain of about 110 cycles, in one copy for all subjects.
#[inline(never)]
fn churn(mut state: u64) -> u64 {
    for _ in 0..22 {
        state = (state ^ (state >> 29)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    }
    std::hint::black_box(state)
}
