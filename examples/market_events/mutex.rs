//! The same pipeline, with every link a `Mutex` and two `Condvar`s.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Instant;

use super::books::{Analysis, Books, Event, FEEDS, IN_FLIGHT, LINK, Load, OVERLOAD};

const URGENT: usize = 0;
const ROUTINE: usize = 1;

struct State<T> {
    lanes: [VecDeque<T>; 2],
    closed: bool,
    /// Spares the system call while nobody sleeps.
    sleepers: [usize; 2],
}

/// A blocking queue with two priorities.
struct Queue<T> {
    state: Mutex<State<T>>,
    capacity: usize,
    filled: Condvar,
    emptied: Condvar,
}

impl<T> Queue<T> {
    fn new(capacity: usize) -> Self {
        let state =
            Mutex::new(State { lanes: Default::default(), closed: false, sleepers: [0; 2] });
        Self { state, capacity, filled: Condvar::new(), emptied: Condvar::new() }
    }

    fn push(&self, lane: usize, item: T) {
        let mut state = self.state.lock().unwrap();
        while state.lanes[lane].len() == self.capacity {
            state.sleepers[0] += 1;
            state = self.emptied.wait(state).unwrap();
            state.sleepers[0] -= 1;
        }
        state.lanes[lane].push_back(item);
        let wake = state.sleepers[1] != 0;
        drop(state);
        if wake {
            self.filled.notify_one();
        }
    }

    /// `None` once it is closed and empty.
    fn pop(&self) -> Option<T> {
        let mut state = self.state.lock().unwrap();
        loop {
            let item = state.lanes.iter_mut().find_map(VecDeque::pop_front);
            if item.is_some() || state.closed {
                let wake = state.sleepers[0] != 0;
                drop(state);
                if wake {
                    self.emptied.notify_one();
                }
                return item;
            }
            state.sleepers[1] += 1;
            state = self.filled.wait(state).unwrap();
            state.sleepers[1] -= 1;
        }
    }

    fn close(&self) {
        self.state.lock().unwrap().closed = true;
        self.filled.notify_all();
    }
}

type Tasks = Queue<Box<dyn FnOnce() + Send>>;

/// An event that goes back to its pool when dropped.
struct Pooled(Option<Box<Event>>, Arc<Queue<Box<Event>>>);

impl Deref for Pooled {
    type Target = Event;

    fn deref(&self) -> &Event {
        self.0.as_ref().expect("it is taken only on drop")
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(|event| self.1.push(ROUTINE, event));
    }
}

fn dispatch(link: &Queue<Pooled>, pool: &Tasks, io: &Tasks, books: &'static Books) {
    let mut unchecked = 0;
    while let Some(event) = link.pop() {
        if event.is_order() {
            if let Some(line) = event.log_line() {
                io.push(ROUTINE, Box::new(move || books.log(&line)));
            }
            pool.push(URGENT, Box::new(move || books.order(&event)));
            continue;
        }
        let analysis = Analysis::new(event, books);
        pool.push(ROUTINE, Box::new(|| analysis.run()));
        unchecked += 1;
        if unchecked == OVERLOAD {
            unchecked = 0;
            let mut state = pool.state.lock().unwrap();
            if state.lanes.iter().map(VecDeque::len).sum::<usize>() > OVERLOAD {
                let _cancelled = std::mem::take(&mut state.lanes[ROUTINE]);
                drop(state);
            }
        }
    }
    [pool, io].into_iter().for_each(Queue::close);
}

pub fn run(load: Load, books: &'static Books) {
    let events = &Arc::new(Queue::new(IN_FLIGHT));
    (0..IN_FLIGHT).for_each(|_| events.push(ROUTINE, Box::new(Event::new())));
    let (from_feeds, to_dispatcher) = (&Queue::new(FEEDS * LINK), &Queue::new(LINK));
    let (pool, io) = (&Tasks::new(usize::MAX), &Tasks::new(usize::MAX));
    let feed = move |index| {
        load.generate(index, |id| {
            let born = Instant::now();
            let mut event = events.pop().expect("the pool is never closed");
            event.fill(id, born);
            from_feeds.push(ROUTINE, Pooled(Some(event), Arc::clone(events)));
        });
    };
    thread::scope(|scope| {
        for tasks in [pool, io].repeat(thread::available_parallelism().map_or(1, usize::from)) {
            scope.spawn(|| std::iter::from_fn(|| tasks.pop()).for_each(|task| task()));
        }
        scope.spawn(|| dispatch(to_dispatcher, pool, io, books));
        scope.spawn(|| {
            while let Some(event) = from_feeds.pop() {
                to_dispatcher.push(ROUTINE, event);
            }
            to_dispatcher.close();
        });
        let feeds = Vec::from_iter((0..FEEDS).map(|index| scope.spawn(move || feed(index))));
        feeds.into_iter().for_each(|feed| feed.join().unwrap());
        from_feeds.close();
    });
}
