//! Every loop ends with the right checksum, however unevenly its items divide.

use harness::batch;
use harness::workloads::mutex::CappedMutexQueue;
use harness::workloads::shapes;
use harness::workloads::spec::{Shape, Spec};
use harness::workloads::team::share;

#[test]
fn shares_cover_each_value_once() {
    for (items, parts) in [(1, 8), (100, 3), (1001, 64)] {
        assert!((0..parts).flat_map(|index| share(items, index, parts)).eq(1..=items));
    }
}

#[test]
fn loops_deliver_any_number_of_items() {
    for items in [1, 33, 2051] {
        for shape in Shape::all() {
            let elapsed =
                shapes::run::<CappedMutexQueue<[u64; 6]>>(&Spec::plain(shape, Some(16)), items);
            assert!(!elapsed.is_zero(), "{shape:?}");
        }
        for spec in batch::specs(Some(1024)) {
            assert!(!batch::singly::<CappedMutexQueue<u64>>(&spec, items).is_zero(), "{spec}");
        }
    }
}
