//! Boxes that live as long as the process.

/// Declares that a box will never be freed.
///
/// # Safety
/// `value` came from `Box::into_raw`, nothing else frees it, and no thread-local's destructor uses it.
#[cfg(not(loom))]
pub(crate) unsafe fn immortal<T: 'static>(_value: *mut T) {}

/// Frees the box as the schedule ends, because loom fails a model that leaks one of its `Arc`s.
#[cfg(loom)]
pub(crate) unsafe fn immortal<T: 'static>(value: *mut T) {
    use std::any::Any;
    use std::cell::RefCell;

    struct Kept(*mut dyn Any);

    impl Drop for Kept {
        fn drop(&mut self) {
            if !std::thread::panicking() {
                // SAFETY: the caller's promise, and the model has joined its threads by now.
                drop(unsafe { Box::from_raw(self.0) });
            }
        }
    }

    loom::lazy_static! {
        static ref KEPT: RefCell<Vec<Kept>> = RefCell::default();
    }
    KEPT.borrow_mut().push(Kept(value));
}
