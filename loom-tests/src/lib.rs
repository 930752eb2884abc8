//! What every model shares: the runner, and an item that notices being lost or doubled.
//!
//! Run `cargo test` in this directory, where `.cargo/config.toml` switches loom on.

pub mod script;
pub mod weaken;

use std::collections::BTreeSet;
use std::env;
use std::fmt::Debug;
use std::sync::{Arc, LazyLock, Mutex};

use loom::cell::UnsafeCell;

/// Preemptions in a schedule, unless `LOOM_MAX_PREEMPTIONS` says otherwise.
const PREEMPTIONS: usize = 2;

/// Stale loads in a schedule of a long model, unless `LOOM_MAX_STALE_LOADS` says otherwise.
const STALE_LOADS: usize = 1;

/// What the schedules of one model did, taken together.
#[must_use = "a model asserts what it saw, or it may have explored nothing"]
pub struct Explored<O> {
    outcomes: BTreeSet<O>,
    reached: BTreeSet<&'static str>,
}

/// Runs `model` under every schedule, and collects what it returns.
pub fn explore<O: Ord + Send + 'static>(
    model: impl Fn() -> O + Send + Sync + 'static,
) -> Explored<O> {
    run(0, usize::MAX, model)
}

/// As [`explore`], for a model too long to try every mix of stale loads.
///
/// Any load may still be stale, but only `STALE_LOADS` of them in one schedule.
pub fn explore_long<O: Ord + Send + 'static>(
    model: impl Fn() -> O + Send + Sync + 'static,
) -> Explored<O> {
    explore_deeper(0, model)
}

/// As [`explore_long`], with `extra` more preemptions and stale loads, for a race that needs them.
pub fn explore_deeper<O: Ord + Send + 'static>(
    extra: usize,
    model: impl Fn() -> O + Send + Sync + 'static,
) -> Explored<O> {
    run(extra.cast_signed(), stale_loads() + extra, model)
}

/// As [`explore_long`], with one preemption fewer, for a model whose threads start more threads.
pub fn explore_briefly<O: Ord + Send + 'static>(
    model: impl Fn() -> O + Send + Sync + 'static,
) -> Explored<O> {
    run(-1, stale_loads(), model)
}

/// How many stale loads a long model allows in one schedule.
pub fn stale_loads() -> usize {
    static BOUND: LazyLock<usize> = LazyLock::new(|| {
        env::var("LOOM_MAX_STALE_LOADS")
            .map_or(STALE_LOADS, |n| n.parse().expect("LOOM_MAX_STALE_LOADS must be a number"))
    });
    *BOUND
}

fn run<O: Ord + Send + 'static>(
    extra_preemptions: isize,
    stale_loads: usize,
    model: impl Fn() -> O + Send + Sync + 'static,
) -> Explored<O> {
    let mut builder = loom::model::Builder::new();
    let bound = builder.preemption_bound.get_or_insert(PREEMPTIONS);
    *bound = bound.saturating_add_signed(extra_preemptions);
    builder.max_branches = 50_000;
    // Either limit would pass a model that it had cut short.
    (builder.max_duration, builder.max_permutations) = (None, None);

    let outcomes = Arc::new(Mutex::new(BTreeSet::new()));
    let seen = Arc::clone(&outcomes);
    latchless::take_reached();
    weaken::install();
    builder.check(move || {
        latchless::allow_stale_loads(stale_loads);
        let outcome = model();
        seen.lock().unwrap().insert(outcome);
    });
    let outcomes = std::mem::take(&mut *outcomes.lock().unwrap());
    Explored { outcomes, reached: latchless::take_reached() }
}

impl<O: Ord + Debug> Explored<O> {
    /// Asserts that each of these outcomes happened, and no other.
    #[track_caller]
    pub fn saw_exactly(&self, expected: impl IntoIterator<Item = O>) -> &Self {
        assert_eq!(self.outcomes, expected.into_iter().collect());
        self
    }

    /// Asserts that some schedule took the path that the library marks with `reached(path)`.
    #[track_caller]
    pub fn reached(&self, path: &str) -> &Self {
        assert!(self.reached.contains(path), "{path:?} is not in {:?}", self.reached);
        self
    }
}

/// Makes items, and checks as it goes out of scope that each was dropped exactly once.
///
/// It counts behind loom's back, so it adds no ordering that could hide a race.
#[derive(Default)]
pub struct Ledger(Arc<Mutex<BTreeSet<u32>>>);

impl Ledger {
    pub fn item(&self, id: u32) -> Item {
        assert!(self.0.lock().unwrap().insert(id), "two items numbered {id}");
        Item { id: UnsafeCell::new(id), live: Arc::clone(&self.0) }
    }

    pub fn items(&self, ids: impl IntoIterator<Item = u32>) -> Vec<Item> {
        ids.into_iter().map(|id| self.item(id)).collect()
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let live = self.0.lock().unwrap();
            assert!(live.is_empty(), "never dropped: {live:?}");
        }
    }
}

/// A numbered item. loom fails a thread that uses one without synchronizing with its maker.
pub struct Item {
    id: UnsafeCell<u32>,
    live: Arc<Mutex<BTreeSet<u32>>>,
}

impl Item {
    /// Consumes the item and gives its number.
    pub fn id(self) -> u32 {
        self.number()
    }

    fn number(&self) -> u32 {
        // SAFETY: loom runs one thread at a time.
        self.id.with_mut(|id| unsafe { *id })
    }
}

impl Drop for Item {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let id = self.number();
            assert!(self.live.lock().unwrap().remove(&id), "item {id} dropped twice");
        }
    }
}

/// Plain memory, which loom fails a thread for using without the ordering that it needs.
#[derive(Default)]
pub struct Plain(UnsafeCell<u32>);

// SAFETY: loom runs one thread at a time, and fails the model on any access that races.
unsafe impl Sync for Plain {}

impl Plain {
    pub fn get(&self) -> u32 {
        // SAFETY: as above.
        self.0.with(|value| unsafe { *value })
    }

    pub fn set(&self, new: u32) {
        // SAFETY: as above.
        self.0.with_mut(|value| unsafe { *value = new });
    }

    /// Adds 1, and gives the new value.
    pub fn bump(&self) -> u32 {
        // SAFETY: as above.
        self.0.with_mut(|value| unsafe { (*value += 1, *value).1 })
    }
}

/// Runs `f` on a new loom thread, with a handle to `shared`.
///
/// The handle is std's `Arc`, which loom cannot see, so that it adds neither orderings nor
/// schedules. The thread drops it before it can be joined.
pub fn spawn_with<S: 'static, R: 'static>(
    shared: &Arc<S>,
    f: impl FnOnce(&S) -> R + 'static,
) -> loom::thread::JoinHandle<R> {
    let shared = Arc::clone(shared);
    loom::thread::spawn(move || f(&shared))
}
