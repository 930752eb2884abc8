//! What the queues promise, checked through their public API.
//!
//! `every_queue!` runs a generic test on each queue type, as `module::test::type`.

#[path = "../common/mod.rs"]
mod common;

/// Makes a test of each function, which is generic over a `Kind`, for each queue type.
macro_rules! every_queue {
    ($($test:ident),* $(,)?) => {
        for_kinds!([seg: Seg, array: Array, ring: Ring, ms_epoch: MsEpoch, ms_hazard: MsHazard, ms_tagged: MsTagged] $($test)*);
    };
}

/// As `every_queue!`, for the kinds listed.
macro_rules! for_kinds {
    (@one $test:ident [$($name:ident: $kind:ident),*]) => {
        mod $test {$(
            #[test]
            fn $name() {
                super::$test::<crate::common::queues::$kind>();
            }
        )*}
    };
    ($kinds:tt $($test:ident)*) => {
        $(for_kinds!(@one $test $kinds);)*
    };
}

mod callers;
mod capacity;
mod items;
mod model;
mod order;
mod properties;
mod scenarios;
mod stress;
mod traits;
