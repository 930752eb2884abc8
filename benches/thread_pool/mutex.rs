//! The pool that people write themselves: boxed closures behind a `Mutex` and a `Condvar`.

use super::jobs::Pool;
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

#[derive(Default)]
struct State {
    tasks: VecDeque<Box<dyn FnOnce() + Send>>,
    /// Spares a submitter the system call while every worker is busy.
    sleepers: usize,
}

/// Its threads last as long as the process.
pub struct MutexPool(Arc<(Mutex<State>, Condvar)>);

impl Pool for MutexPool {
    fn new(threads: usize) -> Self {
        let shared = Arc::new((Mutex::new(State::default()), Condvar::new()));
        for _ in 0..threads {
            let shared = Arc::clone(&shared);
            thread::spawn(move || {
                loop {
                    next_task(&shared.0, &shared.1)();
                }
            });
        }
        Self(shared)
    }

    fn execute(&self, task: impl FnOnce() + Send + 'static) {
        let (task, (state, ready)) = (Box::new(task), &*self.0);
        let mut state = state.lock().unwrap();
        state.tasks.push_back(task);
        let wake = state.sleepers > 0;
        drop(state);
        if wake {
            ready.notify_one();
        }
    }
}

fn next_task(state: &Mutex<State>, ready: &Condvar) -> Box<dyn FnOnce() + Send> {
    let mut state = state.lock().unwrap();
    loop {
        if let Some(task) = state.tasks.pop_front() {
            return task;
        }
        state.sleepers += 1;
        state = ready.wait(state).unwrap();
        state.sleepers -= 1;
    }
}
