//! `ObjectPool` as a subject of the workloads.

use std::time::Duration;

use latchless::object_pool::{Builder, ObjectPool, OwnedPooled, Pooled};

use crate::jobs::{self, Buffer, Job, Kind, ROOM, buffer};
use crate::pool;

fn builder(bytes: usize) -> Builder<Buffer> {
    ObjectPool::builder(move || buffer(bytes)).reset(Vec::clear)
}

pool!(Plain(ObjectPool<Buffer>) -> Pooled<'a, Buffer>, |n| builder(n).build(), ObjectPool::get);
pool!(
    Owned(ObjectPool<Buffer>) -> OwnedPooled<Buffer>,
    |bytes| builder(bytes).build(),
    ObjectPool::get_owned
);
pool!(
    Capped(ObjectPool<Buffer>) -> Pooled<'a, Buffer>,
    |bytes| builder(bytes).max_live(ROOM).build(),
    ObjectPool::get
);

pub fn run(job: &Job, items: u64) -> Duration {
    match job.kind {
        Kind::Plain => jobs::run::<Plain>(job, items),
        Kind::Owned => jobs::run::<Owned>(job, items),
        Kind::Capped => jobs::run::<Capped>(job, items),
    }
}
