//! Turns the reports in `docs/results` into the charts and the table of targets in
//! `docs/benchmarks.md`. `scripts/compare --docs` runs it, with the path of `docs`.

mod chart;
mod table;

use chart::{Chart, Line};
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};
use table::Table;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The table of targets replaces whatever stands between two of these.
const MARKER: &str = "<!-- targets -->\n";

fn main() -> Result<()> {
    let docs = PathBuf::from(env::args_os().nth(1).ok_or("usage: charts DOCS")?);
    fs::create_dir_all(docs.join("charts"))?;
    charts(&docs)?;
    let page = docs.join("benchmarks.md");
    let text = fs::read_to_string(&page)?;
    let [before, _, after] = text.split(MARKER).collect::<Vec<_>>()[..] else {
        return Err(format!("{} needs {MARKER:?} twice", page.display()).into());
    };
    Ok(fs::write(&page, [before, &targets(&docs.join("results"))?, after].join(MARKER))?)
}

/// Every row of every report that has something to reach.
fn targets(results: &Path) -> Result<String> {
    let mut reports: Vec<_> = fs::read_dir(results)?.flatten().map(|entry| entry.path()).collect();
    reports.sort();
    let mut text = "| family | ours | against | mean | target | worst row | floor | |\n".to_owned();
    text += "|---|---|---|--:|--:|--:|--:|---|\n";
    for report in reports {
        let Some(table) = Table::targets(&report)? else { continue };
        let family = report.file_stem().unwrap_or_default().to_string_lossy();
        let rows =
            table.columns(["ours", "against", "mean", "target", "worst", "floor", "result"])?;
        for row in rows.iter().filter(|row| !row[6].is_empty()) {
            writeln!(text, "| [{family}](results/{family}.md) | {} |", row.join(" | "))?;
        }
    }
    Ok(text)
}

/// The points that `point` makes of each subject's rows.
fn lines<'a>(
    table: &Table,
    subjects: &[&'a str],
    point: impl Fn(&str, f64) -> Option<(String, f64)>,
) -> Result<Vec<Line<'a>>> {
    let line = |&subject| {
        let rows = table.series(subject)?.into_iter();
        Ok((subject, rows.filter_map(|(row, figure)| point(row, figure)).collect()))
    };
    subjects.iter().map(line).collect()
}

fn charts(docs: &Path) -> Result<()> {
    let figures = |family: &str| Table::figures(&docs.join(format!("results/{family}.md")));
    let file = |name: &str| docs.join(format!("charts/{name}.svg"));
    let cores = std::thread::available_parallelism()?;
    let queues = ["latchless", "crossbeam", "std mutex"];

    Chart {
        title: &format!("SegQueue: throughput of 8-byte items on {cores} cores"),
        x_axis: "threads, half of them producers",
        y_axis: "million items a second",
        logarithmic: false,
        lines: lines(&figures("threads")?, &queues, |row, ns| {
            Some((row.strip_suffix(" threads")?.into(), 1e3 / ns))
        })?,
    }
    .draw(&file("throughput"))?;

    Chart {
        title: "SegQueue: push-to-pop delay at one item a microsecond",
        x_axis: "percentile",
        y_axis: "nanoseconds",
        logarithmic: true,
        lines: lines(&figures("delay")?, &queues[..2], |row, ns| {
            Some((row.strip_prefix("SegQueue steady 1us ")?.into(), ns))
        })?,
    }
    .draw(&file("delay"))?;

    let tasks = figures("fibonacci")?;
    let alone = tasks.series("in sequence")?;
    Chart {
        title: &format!("Thread pool: speed-up of 10,000 tasks on {cores} threads"),
        x_axis: "one task, in microseconds",
        y_axis: "times as fast as in sequence",
        logarithmic: false,
        lines: lines(&tasks, &["latchless", "rayon", "threadpool", "mutex pool"], |row, ns| {
            row.strip_suffix(&format!(" {cores}t"))?;
            let (_, alone) = alone.iter().find(|(other, _)| *other == row)?;
            Some((format!("{:.2}", alone / 1e3), alone / ns))
        })?,
    }
    .draw(&file("speed-up"))?;

    Chart {
        title: "SegQueue: heap through a burst of two million u64",
        x_axis: "",
        y_axis: "MiB",
        logarithmic: false,
        lines: lines(&figures("memory")?, &queues, |row, kib| {
            Some((row.strip_prefix("2M u64 ")?.into(), kib / 1024.0))
        })?,
    }
    .draw(&file("memory"))
}
