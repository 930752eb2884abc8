//! Raw memory: giving it back, and asking for it early.

use std::alloc::{self, Layout};

/// Frees memory whose address a protocol compares.
///
/// # Safety
/// As for `alloc::dealloc`.
#[cfg(not(loom))]
#[inline]
pub(crate) unsafe fn free(memory: *mut u8, layout: Layout) {
    // SAFETY: the caller's promise.
    unsafe { alloc::dealloc(memory, layout) }
}

/// Frees it some schedules later. Until then a use after free finds its `Alive` flag intact, and
/// no comparison depends on whether the allocator reuses the address, which loom cannot replay.
#[cfg(loom)]
pub(crate) unsafe fn free(memory: *mut u8, layout: Layout) {
    use std::cell::RefCell;
    use std::collections::VecDeque;

    /// More than one schedule frees.
    const HELD: usize = 64;

    std::thread_local!(static FREED: RefCell<VecDeque<(*mut u8, Layout)>> = RefCell::default());
    FREED.with_borrow_mut(|freed| {
        freed.push_back((memory, layout));
        for (memory, layout) in freed.drain(..freed.len().saturating_sub(HELD)) {
            // SAFETY: the promise of the call that listed it.
            unsafe { alloc::dealloc(memory, layout) }
        }
    });
}

/// Starts to fetch the cache line at `address`, which may be any address. It is a hint and not an
/// access, so it cannot race. Stable Rust has it only on x86-64.
#[inline(always)]
pub(crate) fn prefetch<T>(_address: *const T) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
    // SAFETY: the target has SSE, and a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
}
