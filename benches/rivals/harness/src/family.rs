//! What a family declares: workloads, subjects and targets.

use crate::options::Options;
use crate::workloads::spec::Spec;
use crate::workloads::team;
use crate::{report, rounds, worker};
use std::process;
use std::time::Duration;

/// One run of one subject on one workload.
#[derive(Clone, Debug)]
pub struct Sample {
    /// How long the items took.
    pub elapsed: Duration,
    /// Named figures, lower being better, a row each. If empty, the row is ns per item.
    pub figures: Vec<(String, f64)>,
}

impl From<Duration> for Sample {
    fn from(elapsed: Duration) -> Self {
        Self { elapsed, figures: Vec::new() }
    }
}

/// A job that every subject is given. `W` is the family's own description of it.
pub struct Workload<W> {
    name: String,
    items: u64,
    spec: W,
}

impl<W> Workload<W> {
    /// A workload of `items` items a sample, which should take a fast subject a few milliseconds.
    ///
    /// A subject may be asked for any number of items from 1 up: fewer while it warms up, or if it
    /// is slow.
    pub fn new(name: impl Into<String>, items: u64, spec: W) -> Self {
        Self { name: name.into(), items, spec }
    }
}

impl From<Spec> for Workload<Spec> {
    fn from(spec: Spec) -> Self {
        Self::new(spec.to_string(), spec.items(), spec)
    }
}

type Run<W> = Box<dyn Fn(&W, u64) -> Sample>;

/// Something measured. The names of ours start with `latchless`.
pub struct Subject<W> {
    name: &'static str,
    run: Run<W>,
    accepts: fn(&W) -> bool,
}

impl<W> Subject<W> {
    /// `run` takes a workload and a number of items, and panics if the result is wrong.
    ///
    /// It runs in a process of its own, and must leave no thread spinning when it returns.
    pub fn new<S: Into<Sample>>(name: &'static str, run: impl Fn(&W, u64) -> S + 'static) -> Self {
        Self { name, run: Box::new(move |spec, items| run(spec, items).into()), accepts: |_| true }
    }

    /// Leaves the subject out of the workloads that it has no calls for.
    pub fn only(self, accepts: fn(&W) -> bool) -> Self {
        Self { accepts, ..self }
    }
}

/// A [`Subject`] that runs `$run::<$queue<T>>`, with the `T` that a [`Spec`] asks for.
///
/// `$run` is [`shapes::run`](crate::workloads::shapes::run) unless given.
#[macro_export]
macro_rules! queue_subject {
    ($name:expr, $queue:ident) => {
        $crate::queue_subject!($name, $queue, $crate::workloads::shapes::run)
    };
    ($name:expr, $queue:ident, $run:path) => {
        $crate::Subject::new($name, |spec: &$crate::workloads::spec::Spec, items| {
            use $run as run;
            match spec.bytes {
                8 => run::<$queue<u64>>(spec, items),
                48 => run::<$queue<[u64; 6]>>(spec, items),
                512 => run::<$queue<[u64; 64]>>(spec, items),
                other => panic!("no item has {other} bytes"),
            }
        })
    };
}

/// A row of ratios: the time of the fastest of some rivals on each workload, over ours.
#[derive(Clone, Debug)]
pub struct Target {
    pub(crate) ours: &'static str,
    pub(crate) rivals: Vec<&'static str>,
    pub(crate) within: &'static str,
    pub(crate) mean: Option<f64>,
    pub(crate) floor: Option<f64>,
}

impl Target {
    /// A comparison of subjects, by their exact names, with nothing to reach yet.
    pub fn new(ours: &'static str, rivals: &[&'static str]) -> Self {
        Self { ours, rivals: rivals.to_vec(), within: "", mean: None, floor: None }
    }

    /// The geometric mean to reach.
    pub fn mean(self, ratio: f64) -> Self {
        Self { mean: Some(ratio), ..self }
    }

    /// The ratio that no workload may fall below.
    pub fn floor(self, ratio: f64) -> Self {
        Self { floor: Some(ratio), ..self }
    }

    /// This target, followed by the same comparison with nothing to reach over each part of its rows.
    pub fn and_parts(self, parts: &[&'static str]) -> Vec<Self> {
        let part = |&text| Self::new(self.ours, &self.rivals).within(text);
        [self.clone()].into_iter().chain(parts.iter().map(part)).collect()
    }

    /// Counts only the rows whose names contain `text`.
    pub fn within(self, text: &'static str) -> Self {
        Self { within: text, ..self }
    }
}

/// Subjects that run the same workloads.
pub struct Family<W> {
    /// The heading of the report.
    pub title: &'static str,
    /// The rows.
    pub workloads: Vec<Workload<W>>,
    /// The columns.
    pub subjects: Vec<Subject<W>>,
    /// The ratios to print.
    pub targets: Vec<Target>,
}

impl<W> Family<W> {
    /// Reads the command line, measures, and prints progress to stderr and Markdown to stdout.
    ///
    /// Exits with 1 if one of our subjects failed, and with 2 on a bad command line.
    pub fn main(self) {
        self.main_in("ns");
    }

    /// As [`Family::main`], for figures in another unit.
    pub fn main_in(self, unit: &'static str) {
        let options = Options::from_command_line();
        if options.back_off {
            team::back_off();
        }
        if let Some((workload, subject)) = options.worker {
            let (spec, run) = (&self.workloads[workload].spec, &self.subjects[subject].run);
            return worker::serve(&|items| run(spec, items));
        }
        let names: Vec<_> = self.subjects.iter().map(|subject| subject.name).collect();
        for target in &self.targets {
            for name in target.rivals.iter().chain([&target.ours]) {
                assert!(names.contains(name), "a target names `{name}`, which is no subject");
            }
        }
        let chosen = options.choose_subjects(&names);
        let jobs: Vec<_> = (self.workloads.iter().enumerate())
            .filter(|(_, workload)| options.wants_workload(&workload.name))
            .map(|(index, workload)| rounds::Job {
                workload: index,
                name: &workload.name,
                items: workload.items,
                subjects: (chosen.iter().copied())
                    .filter(|&subject| (self.subjects[subject].accepts)(&workload.spec))
                    .collect(),
            })
            .filter(|job| !job.subjects.is_empty())
            .collect();
        process::exit(run((self.title, unit), &names, &jobs, &self.targets, &options));
    }
}

/// Whether the subject of this name is part of `latchless`.
pub(crate) fn is_ours(name: &str) -> bool {
    name.starts_with("latchless")
}

fn run(
    (title, unit): (&str, &str),
    names: &[&str],
    jobs: &[rounds::Job<'_>],
    targets: &[Target],
    options: &Options,
) -> i32 {
    if jobs.is_empty() {
        eprintln!("{title}: no workload matches; `--list` shows them");
        return 2;
    }
    if options.list {
        println!("{title}\n  subjects: {}", names.join(", "));
        jobs.iter().for_each(|job| println!("  {}", job.name));
        return 0;
    }
    if !options.silent {
        eprintln!("{title}");
    }
    let mut results = Vec::new();
    for (done, job) in jobs.iter().enumerate() {
        let result = rounds::measure(job, options);
        if !options.silent {
            let figures: Vec<_> = (job.subjects.iter())
                .map(|&subject| match result.figure(0, subject) {
                    Some(figure) => format!("{} {figure:.1}", names[subject]),
                    None => format!("{} failed", names[subject]),
                })
                .collect();
            eprintln!("[{}/{}] {}: {}", done + 1, jobs.len(), job.name, figures.join(", "));
        }
        results.push(result);
    }
    report::print(title, unit, names, &results, targets, options);
    let mut failures = results.iter().flat_map(|result| &result.failures);
    i32::from(failures.any(|&(subject, _)| is_ours(names[subject])))
}
