//! Those who wait to hear that there is a message.
//!
//! A thread or a future is woken for one message, and passes the wake-up on if it gives up. A
//! stream cannot: nothing tells it that its reader has stopped reading. So streams wait apart, and
//! every one is woken, which takes no wake-up from anybody else.

use crate::wait::WaitList;

#[derive(Default)]
pub(super) struct Audience {
    pub(super) takers: WaitList,
    #[cfg(feature = "futures-core")]
    pub(super) streams: WaitList,
}

impl Audience {
    /// Tells of `messages` new messages.
    #[inline(always)]
    pub(super) fn notify(&self, messages: usize) {
        #[cfg(feature = "futures-core")]
        if self.streams.has_waiters() {
            return self.notify_with_streams(messages);
        }
        self.takers.notify(messages);
    }

    #[cfg(feature = "futures-core")]
    #[cold]
    fn notify_with_streams(&self, messages: usize) {
        let _streams = std::mem::DropGuard::new((), |()| _ = self.streams.notify_all());
        self.takers.notify(messages);
    }

    pub(super) fn notify_all(&self) {
        self.notify(usize::MAX);
    }
}
