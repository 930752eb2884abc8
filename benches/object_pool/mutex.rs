//! The pool that one would write with the standard library: a `Mutex<Vec>` and a `Condvar`.

use std::mem;
use std::ops::{Deref, DerefMut};
use std::sync::{Condvar, Mutex};

use crate::jobs::{Buffer, Pool, ROOM, buffer};

#[derive(Default)]
struct State {
    idle: Vec<Buffer>,
    out: usize,
    sleepers: usize,
}

/// Lets at most [`ROOM`] buffers out.
pub struct MutexPool {
    state: Mutex<State>,
    returned: Condvar,
    bytes: usize,
}

pub struct Guard<'a>(Buffer, &'a MutexPool);

impl Pool for MutexPool {
    type Guard<'a> = Guard<'a>;

    fn new(bytes: usize) -> Self {
        Self { state: Mutex::default(), returned: Condvar::new(), bytes }
    }

    #[inline]
    fn get(&self) -> Guard<'_> {
        let mut state = self.state.lock().unwrap();
        while state.out == ROOM {
            state.sleepers += 1;
            state = self.returned.wait(state).unwrap();
            state.sleepers -= 1;
        }
        state.out += 1;
        let idle = state.idle.pop();
        drop(state);
        Guard(idle.unwrap_or_else(|| buffer(self.bytes)), self)
    }
}

impl Drop for Guard<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.clear();
        let mut state = self.1.state.lock().unwrap();
        state.idle.push(mem::take(&mut self.0));
        state.out -= 1;
        if state.sleepers > 0 {
            self.1.returned.notify_one();
        }
    }
}

impl Deref for Guard<'_> {
    type Target = Buffer;

    #[inline]
    fn deref(&self) -> &Buffer {
        &self.0
    }
}

impl DerefMut for Guard<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Buffer {
        &mut self.0
    }
}
