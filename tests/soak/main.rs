//! Short-lived threads move a fixed set of tokens among all the structures. No token may be lost or
//! held twice, and the heap may not grow. `scripts/soak SECONDS` runs it for longer.

#[path = "../common/mod.rs"]
mod common;
mod stations;

use std::panic::{self, AssertUnwindSafe};
use std::sync::Barrier;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{env, iter};

use common::heap::{Counting, Meter};
use common::threads::{elsewhere, together};
use latchless::object_pool::{ObjectPool, OwnedPooled};
use stations::Stations;

#[global_allocator]
static HEAP: Counting = Counting;

const THREADS: usize = 64;
const TOKENS: usize = 5000;
/// After each phase all threads end, and the tokens and the heap are counted.
const PHASES: u32 = 10;
/// The most moves that a thread makes before it ends.
const LIFETIME: usize = if cfg!(debug_assertions) { 200 } else { 4000 };
/// What the caches may still gain in the second half, as rarer schedules turn up.
const SLACK: isize = 1 << 20;

/// Of the second object pool. The first has no limit.
const MAX_LIVE: usize = 200;

type Pool = ObjectPool<Option<usize>>;

/// Whether each token is inside a structure.
static STORED: [AtomicBool; TOKENS] = [const { AtomicBool::new(false) }; TOKENS];

/// Its id is boxed, so that a sanitizer sees a token used twice or leaked. It may carry a pooled
/// object with the same id, which as a rule goes back from another thread.
struct Token(Box<usize>, Option<OwnedPooled<Option<usize>>>);

impl Token {
    fn going_in(self) -> Self {
        assert!(!STORED[*self.0].swap(true, Relaxed), "token {} is held twice", self.0);
        self
    }

    fn coming_out(self) -> Self {
        assert!(STORED[*self.0].swap(false, Relaxed), "token {} came out twice", self.0);
        self
    }

    fn trade_object(&mut self, pool: &Pool) {
        if let Some(object) = self.1.take() {
            assert_eq!(*object, Some(*self.0), "an object was out twice");
        }
        self.1 = pool.try_get_owned();
        if let Some(object) = &mut self.1 {
            assert_eq!(object.replace(*self.0), None, "an object was out twice, or not reset");
        }
    }
}

/// A xorshift generator.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 32) as usize % bound
    }
}

/// One thread's life. It gives the number of tokens moved.
fn live(stations: &Stations, pools: &[Pool; 2], lane: usize, random: &mut Random) -> usize {
    let (mut held, mut moved) = (Vec::new(), 0);
    for _ in 0..=random.below(LIFETIME) {
        stations.take(random.below(Stations::COUNT), lane, random.below(64), &mut held);
        held = held.into_iter().map(Token::coming_out).collect();
        held.iter_mut().for_each(|token| token.trade_object(&pools[random.below(2)]));
        moved += held.len();
        held = held.into_iter().map(Token::going_in).collect();
        stations.put(random.below(Stations::COUNT), lane, random.below(64), &mut held);
    }
    moved
}

#[test]
fn nothing_is_lost_and_memory_stays_flat() {
    let seconds = env::var("LATCHLESS_SOAK_SECONDS").map_or(1, |n| n.parse().expect("seconds"));
    let (meter, stations) = (Meter::start(), Stations::new());
    let pool = || Pool::builder(|| None).reset(|object| *object = None);
    let pools = [pool().build(), pool().max_live(MAX_LIVE).build()];
    let mut tokens = Vec::from_iter((0..TOKENS).map(|id| Token(Box::new(id), None).going_in()));
    let mut heaps = Vec::with_capacity(PHASES as usize);
    let all_alive = Barrier::new(THREADS);

    for phase in 1..=PHASES {
        stations.put(phase as usize % Stations::COUNT, 0, 0, &mut tokens);
        let deadline = Instant::now() + Duration::from_secs(seconds) / PHASES;
        let lanes = together(THREADS, |lane| {
            let seed = (phase as usize * THREADS + lane) as u64;
            let mut random = Random(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
            let mut life = || live(&stations, &pools, lane, &mut random) as u64;
            // The first threads wait for each other, so that every phase reaches the full count.
            let (mut threads, mut moved) = (1_u64, 0);
            elsewhere(|| {
                let outcome = panic::catch_unwind(AssertUnwindSafe(&mut life));
                all_alive.wait();
                moved = outcome.unwrap_or_else(|payload| panic::resume_unwind(payload));
            });
            while Instant::now() < deadline {
                moved += elsewhere(&mut life);
                threads += 1;
            }
            (threads, moved)
        });

        stations.drain(&mut tokens);
        tokens.sort_by_key(|token| *token.0);
        assert!(tokens.iter().map(|token| *token.0).eq(0..TOKENS), "{} tokens", tokens.len());
        tokens.iter_mut().for_each(|token| token.1 = None);
        assert_eq!(pools.each_ref().map(|pool| pool.stats().live), [0, 0]);
        assert_eq!(Vec::from_iter(iter::from_fn(|| pools[1].try_get())).len(), MAX_LIVE);
        heaps.push(meter.bytes());
        let (threads, moved) =
            lanes.iter().fold((0, 0), |sum, lane| (sum.0 + lane.0, sum.1 + lane.1));
        println!("phase {phase}: {threads} threads, {moved} moves, {} KiB", meter.bytes() / 1024);
        assert!(moved > 0);
    }

    // A leak raises every later count. A collector that is behind raises only some.
    let (early, late) = heaps.split_at(heaps.len() / 2);
    let limit = early.iter().max().unwrap() + SLACK;
    assert!(late[2..].iter().any(|&bytes| bytes <= limit), "the heap grew: {heaps:?}");
}
