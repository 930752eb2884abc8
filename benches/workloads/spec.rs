//! Which queue workloads there are, and what they are called.

use super::team::cores;
use std::fmt;

/// The small and the large capacity of the bounded workloads.
pub const CAPACITIES: [usize; 2] = [16, 1024];

/// Who pushes and who pops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One thread pushes 1,000 items, or as many as fit, then pops as many.
    Burst,
    /// One thread pushes four items, then pops until the queue answers empty.
    Drain,
    /// One thread pushes an item to each of this many queues, then pops one from each.
    Round(usize),
    /// This many producers send to this many consumers.
    Stream(usize, usize),
    /// Each of this many threads pushes, then pops.
    Pairs(usize),
    /// Two threads pass one item back and forth through two queues.
    PingPong,
}

impl Shape {
    /// The shapes of the standard set, scaled to the machine.
    pub fn all() -> Vec<Shape> {
        use Shape::*;
        let (many, half) = (cores().max(8), cores() / 2);
        let mut shapes = vec![Burst, Drain, Round(64), Stream(1, 1), Stream(1, 3), Stream(3, 1)];
        shapes.extend([Stream(3, 3), Stream(many, many), Pairs(2), Pairs(many), PingPong]);
        if half > 3 {
            shapes.extend([Stream(half, half), Stream(1, cores() - 1), Stream(cores() - 1, 1)]);
        }
        shapes
    }

    /// Whether each queue has just one producer and one consumer.
    pub fn is_spsc(self) -> bool {
        matches!(self, Self::Stream(1, 1)) || !matches!(self, Self::Stream(..) | Self::Pairs(_))
    }
}

/// One queue workload.
#[derive(Clone, Copy, Debug)]
pub struct Spec {
    /// Who pushes and who pops.
    pub shape: Shape,
    /// The size of an item: 8, 48 or 512.
    pub bytes: usize,
    /// Whether each call is followed by some arithmetic.
    pub work: bool,
    /// `None` for an unbounded queue.
    pub capacity: Option<usize>,
    /// Whether all threads share the first core.
    pub one_core: bool,
}

impl Spec {
    /// `shape` with 8-byte items and no work, on all cores.
    pub fn plain(shape: Shape, capacity: Option<usize>) -> Self {
        Self { shape, bytes: 8, work: false, capacity, one_core: false }
    }

    /// Every shape with 8-byte items, with and without work, and once with each larger size.
    pub fn unbounded() -> Vec<Spec> {
        Self::cross(&[None])
    }

    /// As [`Spec::unbounded`]; 8-byte items meet both capacities, and the larger sizes one each.
    pub fn bounded() -> Vec<Spec> {
        Self::cross(&CAPACITIES.map(Some))
    }

    fn cross(capacities: &[Option<usize>]) -> Vec<Spec> {
        let mut specs = Vec::new();
        for (turn, shape) in Shape::all().into_iter().enumerate() {
            for &capacity in capacities {
                specs.extend(
                    [false, true].map(|work| Spec { work, ..Spec::plain(shape, capacity) }),
                );
            }
            // The larger sizes take work and capacities in turn, so that each meets every pairing.
            for (side, bytes) in [48, 512].into_iter().enumerate() {
                let capacity = capacities[(turn / 2 + side) % capacities.len()];
                let work = (turn + side) % 2 == 1;
                specs.push(Spec { bytes, work, ..Spec::plain(shape, capacity) });
            }
        }
        specs
    }

    /// How many items make a sample of some milliseconds.
    pub fn items(&self) -> u64 {
        match (self.shape, self.bytes, self.work) {
            (Shape::PingPong, ..) => 30_000,
            (_, 512, _) => 50_000,
            (_, 8, false) => 500_000,
            _ => 200_000,
        }
    }

    /// The most cores that the threads may use.
    pub fn cores(&self) -> usize {
        if self.one_core { 1 } else { cores() }
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.shape {
            Shape::Burst => write!(f, "burst"),
            Shape::Drain => write!(f, "drain"),
            Shape::Round(queues) => write!(f, "round{queues}"),
            Shape::Stream(producers, consumers) => write!(f, "{producers}p{consumers}c"),
            Shape::Pairs(threads) => write!(f, "pairs{threads}"),
            Shape::PingPong => write!(f, "pingpong"),
        }?;
        write!(f, " {:03}B {}", self.bytes, if self.work { "work" } else { "bare" })?;
        if let Some(capacity) = self.capacity {
            write!(f, " cap{capacity}")?;
        }
        f.write_str(if self.one_core { " one-core" } else { "" })
    }
}
