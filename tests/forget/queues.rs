use std::mem::{self, ManuallyDrop};

use latchless::queue::spsc;

use crate::assert_leaked;
use crate::common::ledger::{Ledger, Tracked};
use crate::common::queues::{Array, Kind, MsEpoch, MsHazard, MsTagged, Queue, Ring, Seg};
use crate::common::threads::Puppet;

const ITEMS: usize = 600;

fn forget_queues<K: Kind>() {
    let (ledger, guest) = (Ledger::new(4 * ITEMS), Puppet::new());
    // Each queue has the address of the one before, which the guest has cached.
    let mut place;
    for round in 0..4 {
        place = ManuallyDrop::new(K::make(ITEMS));
        let ids = round * ITEMS..(round + 1) * ITEMS;
        assert!(guest.run(|| place.pop().is_none()));
        guest.run(|| ids.clone().for_each(|id| place.put(ledger.item(id))));
        let taken = guest.run(|| Vec::from_iter(place.drain().take(ITEMS / 2)));
        assert!(taken.into_iter().map(Tracked::into_id).eq(ids.take(ITEMS / 2)));
        if round == 3 {
            let mut rest = ManuallyDrop::into_inner(place).into_items();
            assert!(rest.next().is_some());
            mem::forget(rest);
        }
    }
    // Enough other traffic to evict each cache, and to run each collector.
    guest.run(|| {
        for queue in Vec::from_iter((0..70).map(|_| K::make(1))) {
            (0..100).for_each(|n| assert_eq!((queue.push(n), queue.pop()), (Ok(()), Some(n))));
        }
    });
    drop(guest);
    assert_leaked(ledger, 2 * ITEMS - 1);
}

#[test]
fn a_forgotten_queue_or_iterator_keeps_its_items_to_itself() {
    forget_queues::<Seg>();
    forget_queues::<Array>();
    forget_queues::<Ring>();
    forget_queues::<MsEpoch>();
    forget_queues::<MsHazard>();
    forget_queues::<MsTagged>();
}

#[test]
fn a_forgotten_end_of_a_ring_counts_as_idle() {
    let ledger = Ledger::new(4);
    let (mut producer, mut consumer) = spsc::ring(2);
    (0..2).for_each(|id| producer.push(ledger.item(id)).unwrap());
    mem::forget(producer);
    assert_eq!((consumer.pop().map(Tracked::into_id), consumer.is_abandoned()), (Some(0), false));
    drop(consumer);

    let (mut producer, consumer) = spsc::ring(1);
    mem::forget(consumer);
    assert!(producer.push(ledger.item(2)).is_ok() && producer.push(ledger.item(3)).is_err());
    drop(producer);
    assert_leaked(ledger, 2);
}
