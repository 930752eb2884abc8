use std::{iter, mem};

use latchless::deque::{Injector, Worker};

use crate::assert_leaked;
use crate::common::ledger::{Ledger, Tracked};
use crate::common::threads::elsewhere;

#[test]
fn a_forgotten_workers_tasks_can_still_be_stolen() {
    let (ledger, worker) = (Ledger::new(1000), Worker::new_lifo());
    let stealer = worker.stealer();
    (0..1000).for_each(|id| worker.push(ledger.item(id)));
    mem::forget(worker);
    elsewhere(move || {
        let stolen = iter::from_fn(|| stealer.steal().success());
        assert!(stolen.take(900).map(Tracked::into_id).eq(0..900));
    });
    assert_leaked(ledger, 100);
}

#[test]
fn a_forgotten_stealer_or_injector_holds_up_no_worker() {
    let ledger = Ledger::new(1002);
    elsewhere(|| {
        let (worker, injector) = (Worker::new_fifo(), Injector::new());
        let stealer = worker.stealer();
        (0..2).for_each(|id| injector.push(ledger.item(id)));
        assert!(injector.steal_batch(&worker).is_success() && stealer.steal().is_success());
        mem::forget((stealer, injector));

        // The buffer that the stealer last saw is replaced as it grows, and again as it shrinks.
        (2..1002).for_each(|id| worker.push(ledger.item(id)));
        assert!(iter::from_fn(|| worker.pop()).map(Tracked::into_id).eq(2..1002));
    });
    assert_leaked(ledger, 1);
}
