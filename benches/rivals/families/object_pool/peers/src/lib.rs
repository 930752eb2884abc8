//! The object pool workloads and rivals, compiled apart from `latchless`.

#[path = "../../../../../object_pool/jobs.rs"]
pub mod jobs;
#[path = "../../../../../object_pool/mutex.rs"]
mod mutex;

pub use harness::workloads;

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use harness::Subject;
use jobs::{Buffer, Job, Kind, Pool, ROOM, buffer, run};
use lockfree_object_pool as lockfree;
use lockfree_object_pool::{LinearObjectPool, SpinLockObjectPool};

pool!(
    Linear(LinearObjectPool<Buffer>) -> lockfree::LinearReusable<'a, Buffer>,
    |bytes| LinearObjectPool::new(move || buffer(bytes), Vec::clear),
    LinearObjectPool::pull
);
pool!(
    LinearOwned(Arc<LinearObjectPool<Buffer>>) -> lockfree::LinearOwnedReusable<Buffer>,
    |bytes| Arc::new(Linear::new(bytes).0),
    LinearObjectPool::pull_owned
);
pool!(
    Spin(SpinLockObjectPool<Buffer>) -> lockfree::SpinLockReusable<'a, Buffer>,
    |bytes| SpinLockObjectPool::new(move || buffer(bytes), Vec::clear),
    SpinLockObjectPool::pull
);
pool!(
    SpinOwned(Arc<SpinLockObjectPool<Buffer>>) -> lockfree::SpinLockOwnedReusable<Buffer>,
    |bytes| Arc::new(Spin::new(bytes).0),
    SpinLockObjectPool::pull_owned
);

struct Bytes(usize);

impl opool::PoolAllocator<Buffer> for Bytes {
    #[inline]
    fn allocate(&self) -> Buffer {
        buffer(self.0)
    }

    #[inline]
    fn reset(&self, buffer: &mut Buffer) {
        buffer.clear();
    }
}

pool!(
    Opool(opool::Pool<Bytes, Buffer>) -> opool::RefGuard<'a, Bytes, Buffer>,
    |bytes| opool::Pool::new(ROOM, Bytes(bytes)),
    opool::Pool::get
);
pool!(
    OpoolOwned(Arc<opool::Pool<Bytes, Buffer>>) -> opool::RcGuard<Bytes, Buffer>,
    |bytes| Opool::new(bytes).0.to_rc(),
    |pool| Arc::clone(pool).get_rc()
);

#[inline(always)]
fn cleared<G: DerefMut<Target = Buffer>>(mut guard: G) -> G {
    guard.clear();
    guard
}

pool!(
    Locked((object_pool::Pool<Buffer>, usize)) -> object_pool::Reusable<'a, Buffer>,
    |bytes| (object_pool::Pool::from_vec(Vec::new()), bytes),
    |(pool, bytes)| cleared(pool.pull(|| buffer(*bytes)))
);
pool!(
    LockedOwned((Arc<object_pool::Pool<Buffer>>, usize)) -> object_pool::ReusableOwned<Buffer>,
    |bytes| (Arc::new(Locked::new(bytes).0.0), bytes),
    |(pool, bytes)| cleared(pool.pull_owned(|| buffer(*bytes)))
);

/// A buffer from no pool: one allocation, and one free.
struct Fresh(Buffer);

impl Deref for Fresh {
    type Target = Buffer;

    #[inline(always)]
    fn deref(&self) -> &Buffer {
        &self.0
    }
}

impl DerefMut for Fresh {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Buffer {
        &mut self.0
    }
}

pool!(Malloc(usize) -> Fresh, |bytes| bytes, |&bytes| Fresh(buffer(bytes)));

/// None of these can make a caller wait for an object, so they sit the capped workloads out.
fn rival<Plain: Pool, Owned: Pool>(name: &'static str) -> Subject<Job> {
    Subject::new(name, |job: &Job, items| match job.kind {
        Kind::Owned => run::<Owned>(job, items),
        _ => run::<Plain>(job, items),
    })
    .only(|job| job.kind != Kind::Capped)
}

/// Every subject but ours.
pub fn rivals() -> Vec<Subject<Job>> {
    vec![
        rival::<Linear, LinearOwned>("lockfree linear"),
        rival::<Spin, SpinOwned>("lockfree spin"),
        rival::<Opool, OpoolOwned>("opool"),
        rival::<Locked, LockedOwned>("object-pool"),
        rival::<Malloc, Malloc>("malloc"),
        Subject::new("std mutex", run::<mutex::MutexPool>).only(|job| job.kind != Kind::Owned),
    ]
}
