//! Batches of 32 beside crossbeam's queues an item at a time.

use harness::{Family, Target, batch, queue_subject};
use queues::{Array, Seg};

fn main() {
    let mut subjects = vec![
        queue_subject!("latchless Seg", Seg, batch::in_batches).only(|s| s.capacity.is_none()),
        queue_subject!("latchless Array", Array, batch::in_batches).only(|s| s.capacity.is_some()),
    ];
    subjects.extend(queue_peers::batches());
    Family {
        title: "Batches of 32",
        workloads: [None, Some(1024)].into_iter().flat_map(batch::specs).map(Into::into).collect(),
        subjects,
        targets: vec![
            Target::new("latchless Seg", &["crossbeam Seg"]).mean(5.0).floor(3.0),
            Target::new("latchless Array", &["crossbeam Array"]).mean(5.0).floor(3.0),
            Target::new("latchless Seg", &["ubq"]),
        ],
    }
    .main();
}
