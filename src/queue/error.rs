//! Why a bounded queue could not be made.

use std::error::Error;
use std::fmt;

/// A capacity that a bounded queue cannot have.
///
/// The fallible constructors return it, and the others panic with its message.
///
/// # Examples
/// ```
/// use latchless::CapacityError;
///
/// assert_eq!(CapacityError::Zero.to_string(), "capacity must be non-zero");
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CapacityError {
    /// The capacity is 0.
    Zero,
    /// The queue's size in bytes, or its count of items, does not fit in an `isize`.
    Overflow,
    /// The allocator refused the memory.
    OutOfMemory,
}

impl fmt::Display for CapacityError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Zero => "capacity must be non-zero",
            Self::Overflow => "queue capacity is too large",
            Self::OutOfMemory => "not enough memory for a queue of this capacity",
        })
    }
}

impl Error for CapacityError {}
