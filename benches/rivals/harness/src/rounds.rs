//! Measures one workload: the subjects warm up, then take turns within each round.

use crate::hop;
use crate::options::Options;
use crate::stats::{median, range};
use crate::worker::{Reply, Worker};
use std::collections::BTreeMap;
use std::time::Duration;

/// A subject too slow to finish a sample in this time gets fewer items. Longer is steadier, but
/// the slowest rival then sets the length of the run.
const SAMPLE_LIMIT: Duration = Duration::from_millis(30);

/// How long a sample may take before the subject counts as hung.
const PATIENCE: Duration = Duration::from_secs(3);

/// A round is steady if its slowest hop is within this factor of its fastest.
const STEADY: f64 = 1.6;

/// A workload, and the subjects that run it.
pub(crate) struct Job<'a> {
    pub workload: usize,
    pub name: &'a str,
    pub items: u64,
    pub subjects: Vec<usize>,
}

/// One turn of every subject.
#[derive(Default)]
pub(crate) struct Round {
    /// Taken before the first turn and after each one.
    pub hops: Vec<f64>,
    /// By subject, a value for each of [`Measured::rows`].
    pub figures: BTreeMap<usize, Vec<f64>>,
    /// By subject, [`Reply::switches`] for each million items.
    pub switches: BTreeMap<usize, [f64; 2]>,
}

impl Round {
    /// The factor by which the hop time moved.
    fn drift(&self) -> f64 {
        let (low, high) = range(self.hops.iter().copied());
        if low > 0.0 { high / low } else { 1.0 }
    }

    pub fn is_steady(&self) -> bool {
        self.drift() <= STEADY
    }
}

/// What one workload gave.
#[derive(Default)]
pub(crate) struct Measured {
    pub name: String,
    /// The name of each figure's row.
    pub rows: Vec<String>,
    pub rounds: Vec<Round>,
    /// The subjects that have no figures, and why.
    pub failures: Vec<(usize, String)>,
}

impl Measured {
    /// A subject's median.
    pub fn figure(&self, row: usize, subject: usize) -> Option<f64> {
        median(self.rounds.iter().filter_map(|round| Some(round.figures.get(&subject)?[row])))
    }

    /// The median of `rival / ours`, each taken within one round and so at one hop time.
    pub fn ratio(&self, row: usize, ours: usize, rival: usize) -> Option<f64> {
        median(self.rounds.iter().filter_map(|round| {
            Some(round.figures.get(&rival)?[row] / round.figures.get(&ours)?[row])
        }))
    }

    fn record(&mut self, round: &mut Round, subject: usize, items: u64, reply: Reply) {
        let Reply { sample, switches } = reply;
        let (rows, figures) = if sample.figures.is_empty() {
            (vec![self.name.clone()], vec![sample.elapsed.as_nanos() as f64 / items as f64])
        } else {
            let label = |(figure, value)| (format!("{} {figure}", self.name), value);
            sample.figures.into_iter().map(label).unzip()
        };
        self.rows = rows;
        round.figures.insert(subject, figures);
        round.switches.insert(subject, switches.map(|count| count * 1e6 / items as f64));
    }
}

struct Runner {
    subject: usize,
    worker: Worker,
    items: u64,
}

impl Runner {
    /// Starts a worker, and warms it up with growing samples that also show how many items it gets.
    fn warm_up(job: &Job<'_>, subject: usize, scale: u32) -> Result<Self, String> {
        let mut worker = Worker::start(job.workload, subject, PATIENCE * scale)
            .map_err(|error| format!("could not be started ({error})"))?;
        let (wanted, limit) = (job.items * u64::from(scale), SAMPLE_LIMIT * scale);
        let mut items = wanted.div_ceil(64);
        loop {
            let sample = worker.run(items)?.sample;
            if !sample.figures.is_empty() {
                // Percentiles are comparable only over the same number of items.
                return Ok(Self { subject, worker, items: wanted });
            }
            let fit = (items as f64 * limit.div_duration_f64(sample.elapsed)) as u64;
            // One stall in a short sample must not pass for slowness, so look at two sizes.
            let settled = items > wanted.div_ceil(64) && sample.elapsed > limit / 4;
            if items == wanted || settled || sample.elapsed > limit * 4 {
                return Ok(Self { subject, worker, items: fit.clamp(1, wanted) });
            }
            items = wanted.min(items * 8).min(fit.max(items * 2));
        }
    }
}

pub(crate) fn measure(job: &Job<'_>, options: &Options) -> Measured {
    let mut result = Measured { name: job.name.to_owned(), ..Measured::default() };
    let mut runners = Vec::new();
    for &subject in &job.subjects {
        match Runner::warm_up(job, subject, options.scale) {
            Ok(runner) => runners.push(runner),
            Err(why) => result.failures.push((subject, why)),
        }
    }
    let spare_rounds = if options.quick { 0 } else { options.rounds.div_ceil(2) };
    while !runners.is_empty()
        && result.rounds.len() < options.rounds + spare_rounds
        && result.rounds.iter().filter(|round| round.is_steady()).count() < options.rounds
    {
        let mut round = Round { hops: vec![hop::measure()], ..Round::default() };
        // Nobody always goes first.
        runners.rotate_left(1);
        runners.retain_mut(|runner| {
            let reply = runner.worker.run(runner.items);
            let survived = reply.is_ok();
            match reply {
                Ok(reply) => {
                    result.record(&mut round, runner.subject, runner.items, reply);
                    round.hops.push(hop::measure());
                }
                Err(why) => result.failures.push((runner.subject, why)),
            }
            survived
        });
        result.rounds.push(round);
    }
    // Rounds are chosen by the hop time alone, never by their results.
    result.rounds.sort_by(|a, b| a.drift().total_cmp(&b.drift()));
    result.rounds.truncate(options.rounds);
    for round in &mut result.rounds {
        for (subject, _) in &result.failures {
            round.figures.remove(subject);
            round.switches.remove(subject);
        }
    }
    result
}
