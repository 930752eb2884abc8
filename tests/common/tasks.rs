//! A minimal executor, and futures polled by hand.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Runs a future on this thread, which sleeps whenever it is pending.
pub fn block_on<F: Future>(future: F) -> F::Output {
    let (mut future, waker) = (pin!(future), Waker::from(Arc::new(Unpark(thread::current()))));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}

/// A waker that counts its calls.
#[derive(Default)]
pub struct Bell(AtomicUsize);

impl Bell {
    pub fn rings(&self) -> usize {
        self.0.load(Relaxed)
    }
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Relaxed);
    }
}

/// A future, with a waker of its own.
pub struct Task<F> {
    future: F,
    bell: Arc<Bell>,
    rings_seen: usize,
}

impl<F: Future + Unpin> Task<F> {
    pub fn new(future: F) -> Self {
        Self { future, bell: Arc::default(), rings_seen: 0 }
    }

    /// Polls the future once, and panics if that finishes it.
    #[track_caller]
    pub fn pending(future: F) -> Self {
        let mut task = Self::new(future);
        assert!(task.poll().is_pending(), "the future did not wait");
        task
    }

    pub fn poll(&mut self) -> Poll<F::Output> {
        self.rings_seen = self.bell.rings();
        let waker = Waker::from(Arc::clone(&self.bell));
        Pin::new(&mut self.future).poll(&mut Context::from_waker(&waker))
    }

    /// Whether it has been woken since its last poll began.
    pub fn is_woken(&self) -> bool {
        self.bell.rings() > self.rings_seen
    }

    /// The output of a future that must have been woken, and must now be ready.
    #[track_caller]
    pub fn finish(mut self) -> F::Output {
        assert!(self.is_woken(), "the future was not woken");
        let Poll::Ready(output) = self.poll() else { panic!("the future is still pending") };
        output
    }
}
