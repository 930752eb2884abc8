//! The workloads for `join` and `scope`. An item is one leaf.

use crate::jobs::{Pool, fibonacci, shared, sizes, tally, timed};
use std::fmt;
use std::hint::black_box;
use std::time::Duration;

/// A pool with rayon's calls.
pub trait Forks: Pool {
    fn install(&self, work: impl FnOnce() -> u64 + Send) -> u64;

    fn join(a: impl FnOnce() -> u64 + Send, b: impl FnOnce() -> u64 + Send) -> (u64, u64);

    /// One scope whose body spawns `leaves` jobs, each of which adds 1 to the tally.
    fn flat_scope(leaves: u64);

    /// The same leaves, at the ends of a tree of jobs.
    fn nested_scope(leaves: u64);
}

/// Implements [`Forks`] for a wrapper of the `ThreadPool` in `$module`.
#[macro_export]
macro_rules! forks {
    ($pool:ident, $($module:ident)::+) => {
        impl Forks for $pool {
            fn install(&self, work: impl FnOnce() -> u64 + Send) -> u64 {
                self.0.install(work)
            }

            #[inline(always)]
            fn join(a: impl FnOnce() -> u64 + Send, b: impl FnOnce() -> u64 + Send) -> (u64, u64) {
                $($module)::+::join(a, b)
            }

            fn flat_scope(leaves: u64) {
                let leaf = || $crate::jobs::tally::add(1);
                $($module)::+::scope(|s| (0..leaves).for_each(|_| s.spawn(move |_| leaf())));
            }

            fn nested_scope(leaves: u64) {
                fn branch(s: &$($module)::+::Scope<'_>, leaves: u64) {
                    if leaves == 1 {
                        return $crate::jobs::tally::add(1);
                    }
                    s.spawn(move |s| branch(s, leaves / 2));
                    s.spawn(move |s| branch(s, leaves - leaves / 2));
                }
                $($module)::+::scope(|s| branch(s, leaves));
            }
        }
    };
}

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// A tree whose first branch has `sixteenths` of the leaves, each a Fibonacci number.
    Tree {
        sixteenths: u64,
        leaf: u64,
    },
    /// One `install` after another, each a balanced tree of this many such leaves.
    Rounds {
        leaves: u64,
        leaf: u64,
    },
    FlatScope,
    NestedScope,
}

#[derive(Clone, Copy, Debug)]
pub struct Job {
    shape: Shape,
    threads: usize,
}

impl Job {
    pub fn all() -> Vec<Self> {
        let tree = |sixteenths, leaf| Shape::Tree { sixteenths, leaf };
        let shapes = [
            tree(8, 0),
            tree(8, 6),
            tree(1, 0),
            tree(15, 0),
            Shape::Rounds { leaves: 256, leaf: 0 },
            Shape::Rounds { leaves: 8, leaf: 23 },
            Shape::FlatScope,
            Shape::NestedScope,
        ];
        let at_each = |shape| sizes().into_iter().map(move |threads| Self { shape, threads });
        shapes.into_iter().flat_map(at_each).collect()
    }

    pub fn items(&self) -> u64 {
        match self.shape {
            Shape::Rounds { leaf: 1.., .. } => 160,
            _ => 512_000,
        }
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.shape {
            Shape::Tree { sixteenths: 8, leaf } => write!(f, "join balanced fib{leaf:02}"),
            Shape::Tree { sixteenths, leaf } => {
                write!(f, "join {sixteenths}:{} fib{leaf:02}", 16 - sixteenths)
            }
            Shape::Rounds { leaves, leaf } => write!(f, "join {leaves} leaves fib{leaf:02}"),
            Shape::FlatScope => write!(f, "scope flat"),
            Shape::NestedScope => write!(f, "scope nested"),
        }?;
        write!(f, " {}t", self.threads)
    }
}

/// The number of leaves, each of which computes Fibonacci number `leaf` unless that is 0.
fn tree<P: Forks>(leaves: u64, sixteenths: u64, leaf: u64) -> u64 {
    if leaves == 1 {
        black_box(if leaf == 0 { 0 } else { fibonacci(leaf) });
        return 1;
    }
    let first = (leaves * sixteenths / 16).max(1);
    let branch = |leaves| move || tree::<P>(leaves, sixteenths, leaf);
    let (a, b) = P::join(branch(first), branch(leaves - first));
    a + b
}

pub fn run<P: Forks>(job: &Job, items: u64) -> Duration {
    let pool = shared::<P>(job.threads);
    let scoped = |scope: fn(u64)| {
        let before = tally::total();
        pool.install(|| {
            scope(items);
            tally::total() - before
        })
    };
    timed(items, || match job.shape {
        Shape::Tree { sixteenths, leaf } => pool.install(|| tree::<P>(items, sixteenths, leaf)),
        Shape::Rounds { leaves, leaf } => (0..items)
            .step_by(leaves as usize)
            .map(|done| pool.install(|| tree::<P>(leaves.min(items - done), 8, leaf)))
            .sum(),
        Shape::FlatScope => scoped(P::flat_scope),
        Shape::NestedScope => scoped(P::nested_scope),
    })
}
