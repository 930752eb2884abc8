//! Why a send or a receive failed. The names and texts are crossbeam-channel's, for programs that
//! match on them.

use std::error::Error;
use std::fmt;

/// The channel is closed. Holds the message that was not sent.
///
/// # Examples
/// ```
/// let (sender, _) = latchless::channel::unbounded();
/// assert_eq!(sender.send(1).unwrap_err().into_inner(), 1);
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SendError<T>(pub T);

/// Why [`try_send`](super::Sender::try_send) handed its message back.
///
/// # Examples
/// ```
/// let (sender, _receiver) = latchless::channel::bounded(0);
/// assert!(sender.try_send(1).unwrap_err().is_full());
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TrySendError<T> {
    /// There was no room, or on `bounded(0)` no thread waiting to receive.
    Full(T),
    /// The channel is closed.
    Disconnected(T),
}

/// Why a send with a time limit handed its message back.
///
/// # Examples
/// ```
/// let (sender, _receiver) = latchless::channel::bounded(0);
/// assert!(sender.send_timeout(1, std::time::Duration::ZERO).unwrap_err().is_timeout());
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SendTimeoutError<T> {
    /// The time ran out.
    Timeout(T),
    /// The channel is closed.
    Disconnected(T),
}

/// The channel is empty and closed, so no message will ever come.
///
/// # Examples
/// ```
/// use latchless::channel::{RecvError, unbounded};
///
/// let (_, receiver) = unbounded::<u8>();
/// assert_eq!(receiver.recv(), Err(RecvError));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecvError;

/// Why [`try_recv`](super::Receiver::try_recv) gave no message.
///
/// # Examples
/// ```
/// let (_sender, receiver) = latchless::channel::unbounded::<u8>();
/// assert!(receiver.try_recv().unwrap_err().is_empty());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TryRecvError {
    /// There was none, or on `bounded(0)` no sender waiting.
    Empty,
    /// The channel is empty and closed.
    Disconnected,
}

/// Why a receive with a time limit gave no message.
///
/// # Examples
/// ```
/// let (_, receiver) = latchless::channel::unbounded::<u8>();
/// assert!(receiver.recv_timeout(std::time::Duration::MAX).unwrap_err().is_disconnected());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecvTimeoutError {
    /// The time ran out.
    Timeout,
    /// The channel is empty and closed.
    Disconnected,
}

impl<T> SendError<T> {
    /// The message that was not sent.
    pub fn into_inner(self) -> T {
        self.0
    }
}

/// The methods of a send's error whose variants are `$open` and `Disconnected`.
macro_rules! send_error {
    ($name:ident, $open:ident, $is_open:ident, $text:literal) => {
        impl<T> $name<T> {
            #[inline]
            pub(super) fn new(message: T, closed: bool) -> Self {
                if closed { Self::Disconnected(message) } else { Self::$open(message) }
            }

            /// The message that was not sent.
            #[inline]
            pub fn into_inner(self) -> T {
                let (Self::$open(message) | Self::Disconnected(message)) = self;
                message
            }

            #[doc = concat!("Whether this is [`", stringify!($open), "`](Self::", stringify!($open), ").")]
            pub fn $is_open(&self) -> bool {
                matches!(self, Self::$open(_))
            }

            /// Whether the channel was closed.
            pub fn is_disconnected(&self) -> bool {
                matches!(self, Self::Disconnected(_))
            }
        }

        impl<T> From<SendError<T>> for $name<T> {
            fn from(error: SendError<T>) -> Self {
                Self::Disconnected(error.0)
            }
        }

        impl<T> fmt::Display for $name<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                if self.$is_open() { f.pad($text) } else { SendError(()).fmt(f) }
            }
        }

        impl<T> Error for $name<T> {}
    };
}

send_error!(TrySendError, Full, is_full, "sending on a full channel");
send_error!(SendTimeoutError, Timeout, is_timeout, "timed out waiting on send operation");

/// The methods of a receive's error whose variants are `$open` and `Disconnected`.
macro_rules! recv_error {
    ($name:ident, $open:ident, $is_open:ident, $text:literal, $closed_text:expr) => {
        impl $name {
            #[doc = concat!("Whether this is [`", stringify!($open), "`](Self::", stringify!($open), ").")]
            pub fn $is_open(&self) -> bool {
                *self == Self::$open
            }

            /// Whether the channel was empty and closed.
            pub fn is_disconnected(&self) -> bool {
                *self == Self::Disconnected
            }
        }

        impl From<RecvError> for $name {
            fn from(RecvError: RecvError) -> Self {
                Self::Disconnected
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(if self.$is_open() { $text } else { $closed_text })
            }
        }

        impl Error for $name {}
    };
}

const DRAINED: &str = "receiving on an empty and disconnected channel";

recv_error!(TryRecvError, Empty, is_empty, "receiving on an empty channel", DRAINED);
recv_error!(
    RecvTimeoutError,
    Timeout,
    is_timeout,
    "timed out waiting on receive operation",
    "channel is empty and disconnected"
);

impl<T> fmt::Debug for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt("SendError(..)", f)
    }
}

impl<T> fmt::Debug for TrySendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(if self.is_full() { "Full(..)" } else { "Disconnected(..)" }, f)
    }
}

impl<T> fmt::Debug for SendTimeoutError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt("SendTimeoutError(..)", f)
    }
}

impl<T> fmt::Display for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("sending on a disconnected channel")
    }
}

impl fmt::Display for RecvError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(DRAINED)
    }
}

impl<T> Error for SendError<T> {}
impl Error for RecvError {}
