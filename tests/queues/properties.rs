//! Random call sequences against the model. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` widen the search.

use std::env;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::common::queues::Kind;
use crate::common::shapes::Shape;
use crate::model::{Step, check, decode_capacity};

every_queue!(behaves_as_a_vec_deque_on_one_thread, behaves_as_a_vec_deque_as_threads_take_turns);

fn behaves_as_a_vec_deque_on_one_thread<K: Kind>() {
    search::<K>(|step| Step { thread: 0, ..step });
}

fn behaves_as_a_vec_deque_as_threads_take_turns<K: Kind>() {
    search::<K>(|step| step);
}

fn search<K: Kind>(place: fn(Step) -> Step) {
    let mut config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    if env::var_os("PROPTEST_CASES").is_none() {
        config.cases = if cfg!(debug_assertions) { 48 } else { 256 };
    }
    if env::var_os("PROPTEST_RNG_SEED").is_none() {
        config.rng_seed = RngSeed::Fixed(1996);
    }
    let steps = vec(any::<[u8; 2]>().prop_map(move |bytes| place(Step::decode(bytes))), 0..120);
    let inputs = (select(&Shape::ALL[..]), any::<u8>().prop_map(decode_capacity), steps);
    let outcome = TestRunner::new(config).run(&inputs, |(shape, capacity, steps)| {
        check::<K>(shape, capacity, &steps);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
