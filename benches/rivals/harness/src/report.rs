//! The Markdown tables.

use crate::Target;
use crate::family::is_ours;
use crate::options::Options;
use crate::rounds::Measured;
use crate::stats::{geometric_mean, median, range};
use crate::workloads::team::cores;

pub(crate) fn print(
    title: &str,
    unit: &str,
    names: &[&str],
    results: &[Measured],
    targets: &[Target],
    options: &Options,
) {
    let report = Report::new(names, results, targets);
    let rounds = || results.iter().flat_map(|result| &result.rounds);
    let hops = || rounds().flat_map(|round| round.hops.iter().copied());
    println!("## {title}\n");
    print!(
        "{} cores, which say nothing about more. Medians of {} rounds.",
        cores(),
        options.rounds
    );
    if let Some(hop) = median(hops()).filter(|&hop| hop > 0.0) {
        let (low, high) = range(hops());
        let moved = rounds().filter(|round| !round.is_steady()).count();
        print!(" A cache line hops in {hop:.0} ns ({low:.0} to {high:.0});");
        print!(" that moved within {moved} of {} rounds.", rounds().count());
    }
    println!("\n");
    report.switches();
    report.figures(unit);
    report.failures();
    report.targets();
}

struct Report<'a> {
    names: &'a [&'a str],
    results: &'a [Measured],
    /// The subjects that ran.
    subjects: Vec<usize>,
    /// The targets that have a ratio on some row.
    comparisons: Vec<Comparison<'a>>,
}

/// A target, narrowed to the subjects that ran.
struct Comparison<'a> {
    target: &'a Target,
    ours: usize,
    rivals: Vec<usize>,
}

impl Comparison<'_> {
    /// The ratio to the rival that does best on this row, and that rival.
    fn ratio(&self, result: &Measured, row: usize) -> Option<(f64, usize)> {
        (self.rivals.iter())
            .filter(|_| result.rows[row].contains(self.target.within))
            .filter_map(|&rival| Some((result.ratio(row, self.ours, rival)?, rival)))
            .min_by(|a, b| a.0.total_cmp(&b.0))
    }
}

fn rows(results: &[Measured]) -> impl Iterator<Item = (&Measured, usize)> {
    results.iter().flat_map(|result| (0..result.rows.len()).map(move |row| (result, row)))
}

fn failed(result: &Measured, subject: usize) -> bool {
    result.failures.iter().any(|failure| failure.0 == subject)
}

impl<'a> Report<'a> {
    fn new(names: &'a [&'a str], results: &'a [Measured], targets: &'a [Target]) -> Self {
        let ran = |subject, result: &Measured| {
            failed(result, subject) || result.figure(0, subject).is_some()
        };
        let subjects: Vec<usize> = (0..names.len())
            .filter(|&subject| results.iter().any(|result| ran(subject, result)))
            .collect();
        let find = |name: &str| subjects.iter().copied().find(|&subject| names[subject] == name);
        let comparisons = (targets.iter())
            .filter_map(|target| {
                let rivals = target.rivals.iter().filter_map(|name| find(name)).collect();
                Some(Comparison { target, ours: find(target.ours)?, rivals })
            })
            .filter(|it| rows(results).any(|(result, row)| it.ratio(result, row).is_some()))
            .collect();
        Self { names, results, subjects, comparisons }
    }

    fn figures(&self, unit: &str) {
        // Neighbouring targets that differ only in their rows share a column.
        let columns: Vec<_> =
            self.comparisons.chunk_by(|a, b| (a.ours, &a.rivals) == (b.ours, &b.rivals)).collect();
        let mut header = vec![unit.to_owned(), "hop".to_owned()];
        header.extend(self.subjects.iter().map(|&subject| self.names[subject].to_owned()));
        header.extend(columns.iter().map(|column| {
            let comparison = &column[0];
            let ours = comparison.target.ours.trim_start_matches("latchless");
            let rival = match comparison.rivals[..] {
                [only] => self.names[only],
                _ => "fastest",
            };
            format!("{ours} vs {rival}").trim().to_owned()
        }));
        let body = rows(self.results).map(|(result, row)| {
            let hop = median(result.rounds.iter().flat_map(|round| round.hops.iter().copied()));
            let steady = result.rounds.iter().all(|round| round.is_steady());
            let hop = format!("{}{:.0}", if steady { "" } else { "~" }, hop.unwrap_or(0.0));
            let mut cells = vec![result.rows[row].clone(), hop];
            cells.extend(self.subjects.iter().map(|&subject| match result.figure(row, subject) {
                Some(figure) => format!("{figure:.*}", usize::from(figure < 1000.0)),
                None if failed(result, subject) => "failed".to_owned(),
                None => String::new(),
            }));
            cells.extend(columns.iter().map(|column| {
                let cell = column.iter().find_map(|comparison| {
                    let (ratio, _) = comparison.ratio(result, row)?;
                    let low = comparison.target.floor.is_some_and(|floor| ratio < floor);
                    Some(if low { format!("**{ratio:.2}x**") } else { format!("{ratio:.2}x") })
                });
                cell.unwrap_or_default()
            }));
            cells
        });
        table(header, body);
    }

    /// Context switches of ours and of the mutex baselines, if one of those ran.
    fn switches(&self) {
        let is_mutex = |subject: &usize| self.names[*subject].contains("mutex");
        if !self.subjects.iter().any(is_mutex) {
            return;
        }
        let shown: Vec<usize> = (self.subjects.iter().copied())
            .filter(|subject| is_mutex(subject) || is_ours(self.names[*subject]))
            .collect();
        let mut header = vec!["context switches a million items, slept + preempted".to_owned()];
        header.extend(shown.iter().map(|&subject| self.names[subject].to_owned()));
        let body = self.results.iter().map(|result| {
            let mut cells = vec![result.name.clone()];
            cells.extend(shown.iter().map(|subject| {
                let counts =
                    || result.rounds.iter().filter_map(|round| round.switches.get(subject));
                match [0, 1].map(|kind| median(counts().map(|count| count[kind]))) {
                    [Some(slept), Some(preempted)] => format!("{slept:.0} + {preempted:.0}"),
                    _ => String::new(),
                }
            }));
            cells
        });
        table(header, body);
    }

    fn failures(&self) {
        for result in self.results {
            for (subject, why) in &result.failures {
                println!("- {} on `{}`: {why}", self.names[*subject], result.name);
            }
        }
        if self.results.iter().any(|result| !result.failures.is_empty()) {
            println!();
        }
    }

    fn targets(&self) {
        if self.comparisons.is_empty() {
            return;
        }
        let header =
            ["ours", "against", "rows", "mean", "target", "worst", "floor", "on", "result"];
        let body = self.comparisons.iter().map(|comparison| self.verdict(comparison));
        table(header.map(str::to_owned).to_vec(), body);
    }

    fn verdict(&self, comparison: &Comparison<'_>) -> Vec<String> {
        let Comparison { target, ours, rivals } = comparison;
        let mut ratios: Vec<_> = rows(self.results)
            .filter_map(|(result, row)| Some((comparison.ratio(result, row)?, &result.rows[row])))
            .collect();
        ratios.sort_by(|a, b| a.0.0.total_cmp(&b.0.0));
        let mean = geometric_mean(ratios.iter().map(|((ratio, _), _)| *ratio));
        let ((worst, winner), row) = ratios[0];
        let below = |ratio: f64, goal: Option<f64>| goal.is_some_and(|goal| ratio < goal);
        let verdict = if self.results.iter().any(|result| failed(result, *ours)) {
            "**failed**"
        } else if below(mean, target.mean) || below(worst, target.floor) {
            "**missed**"
        } else if target.mean.or(target.floor).is_some() {
            "met"
        } else {
            ""
        };
        let goal = |goal: Option<f64>| goal.map_or_else(String::new, |goal| format!("{goal}x"));
        let against = rivals.iter().map(|&rival| self.names[rival]).collect::<Vec<_>>().join(", ");
        let (against, row) = match rivals.len() {
            1 => (against, row.clone()),
            _ => (format!("fastest of {against}"), format!("{row} ({})", self.names[winner])),
        };
        vec![
            format!("{} {}", target.ours, target.within).trim_end().to_owned(),
            against,
            ratios.len().to_string(),
            format!("{mean:.2}x"),
            goal(target.mean),
            format!("{worst:.2}x"),
            goal(target.floor),
            row,
            verdict.to_owned(),
        ]
    }
}

/// Prints a table that lines up as plain text too, with all but the first column set right.
fn table(header: Vec<String>, body: impl Iterator<Item = Vec<String>>) {
    let mut lines = vec![header];
    lines.extend(body);
    let widths: Vec<usize> = (0..lines[0].len())
        .map(|column| lines.iter().map(|line| line[column].len()).fold(3, usize::max))
        .collect();
    let mut rule: Vec<_> = widths.iter().map(|width| "-".repeat(width - 1) + ":").collect();
    rule[0] = "-".repeat(widths[0]);
    lines.insert(1, rule);
    for line in lines {
        print!("| {:<1$} |", line[0], widths[0]);
        line.iter().zip(&widths).skip(1).for_each(|(cell, width)| print!(" {cell:>width$} |"));
        println!();
    }
    println!();
}
