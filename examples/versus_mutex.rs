//! Sends the lines of real files from reader threads to word-counting threads, through each queue
//! and through a `Mutex<VecDeque>`, and compares their speeds.
//!
//! ```text
//! cargo run --release --example versus_mutex [PATH...]
//! ```
//!
//! A path is a file or a directory, and the default is this crate's sources. The files are loaded
//! first, so that the disk is not timed. A small input is sent many times over and a large one is
//! cut short, so that a run takes a few seconds either way.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Barrier, Mutex};
use std::time::{Duration, Instant};
use std::{env, iter, thread};

use latchless::queue::{ArrayQueue, MsQueue, SegQueue, spsc};
use latchless::reclaim::{Epoch, Hazard, Reclaim, Tagged};

const MAX_BYTES: usize = 16 << 20;
const MAX_LINES: usize = 1_000_000;
const TIME_TO_LOAD: Duration = Duration::from_secs(3);
const TIME_TO_MEASURE: Duration = Duration::from_secs(4);
const MAX_ROUNDS: usize = 15;
/// A small input is repeated until one thread would take this long to count it.
const TIME_TO_COUNT: Duration = Duration::from_millis(20);
/// Of the bounded queues.
const CAPACITY: usize = 4096;
const BATCH: usize = 32;

/// Bytes, so that a file need not be UTF-8.
type Line<'a> = &'a [u8];
type Subject = (&'static str, fn(&Job) -> Outcome);

/// The first is the baseline.
const SUBJECTS: &[Subject] = &[
    ("Mutex<VecDeque>", mutex_queue),
    ("SegQueue", seg_queue),
    ("SegQueue, batches of 32", seg_queue_in_batches),
    ("ArrayQueue", array_queue),
    ("MsQueue<Epoch>", ms_queue::<Epoch>),
    ("MsQueue<Hazard>", ms_queue::<Hazard>),
    ("MsQueue<Tagged>", ms_queue::<Tagged>),
    ("spsc::ring, one a reader", rings),
];

fn mutex_queue(job: &Job) -> Outcome {
    let queue = Mutex::new(VecDeque::new());
    let send = |lines: &[_]| lines.iter().for_each(|&line| queue.lock().unwrap().push_back(line));
    job.run(|| (send, || queue.lock().unwrap().pop_front()))
}

fn seg_queue(job: &Job) -> Outcome {
    let queue = SegQueue::new();
    let send = |lines: &[_]| lines.iter().for_each(|&line| queue.push(line));
    job.run(|| (send, || queue.pop()))
}

fn seg_queue_in_batches(job: &Job) -> Outcome {
    let queue = &SegQueue::new();
    job.run(|| {
        let (mut outgoing, mut incoming) = (Vec::new(), Vec::new());
        let send = move |lines: &[_]| {
            outgoing.extend_from_slice(lines);
            queue.push_batch(&mut outgoing);
        };
        let receive = move || {
            if incoming.is_empty() {
                queue.pop_batch(&mut incoming, BATCH);
            }
            incoming.pop()
        };
        (send, receive)
    })
}

fn array_queue(job: &Job) -> Outcome {
    let queue = ArrayQueue::new(CAPACITY);
    job.run(|| (|lines: &[_]| send_when_room(lines, |line| queue.push(line)), || queue.pop()))
}

fn ms_queue<R: Reclaim>(job: &Job) -> Outcome {
    let queue = MsQueue::<_, R>::default();
    let send = |lines: &[_]| lines.iter().for_each(|&line| queue.push(line));
    job.run(|| (send, || queue.pop()))
}

fn rings(job: &Job) -> Outcome {
    job.run(|| {
        let (mut producer, mut consumer) = spsc::ring(CAPACITY);
        let send = move |lines: &[_]| send_when_room(lines, |line| producer.push(line));
        (send, move || consumer.pop())
    })
}

fn send_when_room<T: Copy>(items: &[T], mut push: impl FnMut(T) -> Result<(), T>) {
    for &item in items {
        while push(item).is_err() {
            thread::yield_now();
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Counts {
    lines: usize,
    words: usize,
    bytes: usize,
}

impl Counts {
    fn of(line: Line) -> Self {
        // A word ends where a space or a control character follows it, or where the line does.
        let pairs = line.iter().zip(line.get(1..).unwrap_or_default());
        let inner = pairs.filter(|&(&this, &next)| (this > b' ') & (next <= b' ')).count();
        let last = line.last().is_some_and(|&byte| byte > b' ');
        Self { lines: 1, words: inner + usize::from(last), bytes: line.len() }
    }

    fn plus(self, other: Self) -> Self {
        let (lines, words) = (self.lines + other.lines, self.words + other.words);
        Self { lines, words, bytes: self.bytes + other.bytes }
    }

    fn on_one_thread(lines: &[Line]) -> Self {
        lines.iter().map(|line| Self::of(line)).fold(Self::default(), Self::plus)
    }
}

struct Job<'a> {
    lines: Vec<Line<'a>>,
    /// There are this many readers, and as many counters.
    pairs: usize,
}

type Outcome = (Counts, Duration);

impl<'a> Job<'a> {
    /// `connect` gives one reader's way to send lines, and one counter's way to receive them.
    fn run<S, R>(&self, connect: impl Fn() -> (S, R)) -> Outcome
    where
        S: FnMut(&[Line<'a>]) + Send,
        R: FnMut() -> Option<Line<'a>> + Send,
    {
        let (start, reading) = (&Barrier::new(2 * self.pairs), &AtomicUsize::new(self.pairs));
        let read = |pair, send: S| {
            start.wait();
            let began = Instant::now();
            self.lines.chunks(BATCH).skip(pair).step_by(self.pairs).for_each(send);
            reading.fetch_sub(1, Ordering::Release);
            began
        };
        let count = |mut receive: R| {
            let mut counts = Counts::default();
            start.wait();
            loop {
                let all_sent = reading.load(Ordering::Acquire) == 0;
                counts = iter::from_fn(&mut receive).map(Counts::of).fold(counts, Counts::plus);
                if all_sent {
                    return counts;
                }
                thread::yield_now();
            }
        };
        thread::scope(|scope| {
            let spawn = |pair| {
                let (send, receive) = connect();
                (scope.spawn(move || read(pair, send)), scope.spawn(move || count(receive)))
            };
            let (readers, counters): (Vec<_>, Vec<_>) = (0..self.pairs).map(spawn).unzip();
            let began = readers.into_iter().map(|reader| reader.join().unwrap()).min().unwrap();
            let counts = counters.into_iter().map(|counter| counter.join().unwrap());
            (counts.fold(Counts::default(), Counts::plus), began.elapsed())
        })
    }
}

/// The files' contents, each ending in a newline.
#[derive(Default)]
struct Input {
    text: Vec<u8>,
    files: usize,
    cut_short: bool,
}

impl Input {
    fn add(&mut self, path: &Path, deadline: Instant) -> Result<(), String> {
        let explain = |error| format!("cannot read {}: {error}", path.display());
        if !fs::metadata(path).map_err(explain)?.is_dir() {
            return self.add_file(path).map_err(explain);
        }
        for entry in fs::read_dir(path).map_err(explain)? {
            self.cut_short |= Instant::now() > deadline;
            if self.cut_short {
                break;
            }
            let entry = entry.map_err(explain)?;
            let kind = entry.file_type().map_err(explain)?;
            // A link may loop, and a pipe or a device may never end. Those have to be named.
            if kind.is_file() || kind.is_dir() {
                self.add(&entry.path(), deadline)?;
            }
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path) -> io::Result<()> {
        let file = File::open(path)?;
        if !self.cut_short {
            let room = (MAX_BYTES + 1).saturating_sub(self.text.len());
            file.take(room as u64).read_to_end(&mut self.text)?;
            self.cut_short = self.text.len() > MAX_BYTES;
            self.text.extend(self.text.last().is_some_and(|&last| last != b'\n').then_some(b'\n'));
            self.files += 1;
        }
        Ok(())
    }
}

/// Runs the subjects in turns, so that a change in the machine's load falls on all alike.
/// Gives each one's median, in items a second.
fn measure(job: &Job, subjects: &[Subject], rounds: usize) -> Result<Vec<f64>, String> {
    let (expected, began) = (Counts::on_one_thread(&job.lines), Instant::now());
    let mut times = vec![Vec::new(); subjects.len()];
    for _ in 0..rounds {
        for ((name, subject), times) in subjects.iter().zip(&mut times) {
            let (counts, time) = subject(job);
            if counts != expected {
                return Err(format!("{name} gave {counts:?}, but one thread gave {expected:?}"));
            }
            times.push(time);
        }
        if began.elapsed() > TIME_TO_MEASURE {
            break;
        }
    }
    times.iter_mut().for_each(|times| times.sort());
    let medians = times.iter().map(|times| times[times.len() / 2]);
    Ok(medians.map(|time| expected.lines as f64 / time.as_secs_f64()).collect())
}

/// Gives the report, or else what went wrong.
fn compare(paths: &[PathBuf], subjects: &[Subject], rounds: usize) -> Result<String, String> {
    let sources = [Path::new(env!("CARGO_MANIFEST_DIR")).join("src")];
    let (mut input, deadline) = (Input::default(), Instant::now() + TIME_TO_LOAD);
    for path in if paths.is_empty() { &sources } else { paths } {
        input.add(path, deadline)?;
    }
    let mut all_lines = input.text.split_inclusive(|&byte| byte == b'\n');
    let lines = Vec::from_iter(all_lines.by_ref().take(MAX_LINES));
    let cut_short = input.cut_short || all_lines.next().is_some();
    if lines.is_empty() {
        return Err("the input has no lines to send".into());
    }

    let (once, began) = (Counts::on_one_thread(&lines), Instant::now());
    let mut passes = 1;
    while began.elapsed() < TIME_TO_COUNT && (passes + 1) * lines.len() <= MAX_LINES {
        std::hint::black_box(Counts::on_one_thread(std::hint::black_box(&lines)));
        passes += 1;
    }
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let job = Job { lines: lines.repeat(passes), pairs: (cores / 2).clamp(2, 8) };
    let speeds = measure(&job, subjects, rounds)?;

    let mut report =
        format!("files: {}, lines: {}, words: {}\n", input.files, once.lines, once.words);
    if cut_short {
        report += "The input is large, so only its start is used.\n";
    }
    let (sent, pairs) = (job.lines.len(), job.pairs);
    report +=
        &format!("each run: {sent} lines, {pairs} readers, {pairs} counters; cores: {cores}\n\n");
    report += &format!("{:<26}{:>16}{:>14}\n", "queue", "items a second", "versus mutex");
    for ((name, _), speed) in subjects.iter().zip(&speeds) {
        report += &format!("{name:<26}{:>14.2} M{:>13.2}x\n", speed / 1e6, speed / speeds[0]);
    }
    report += "\nEvery run's counts match one thread's.\n";
    if cfg!(debug_assertions) {
        report += "This is a debug build: add --release for speeds that mean something.\n";
    }
    Ok(report)
}

fn main() -> ExitCode {
    let paths = Vec::from_iter(env::args_os().skip(1).map(PathBuf::from));
    let report = if paths.iter().any(|path| path.as_os_str() == "--help") {
        Ok("usage: versus_mutex [FILE or DIRECTORY]...\n".into())
    } else {
        compare(&paths, SUBJECTS, MAX_ROUNDS)
    };
    let print = |report: String| io::stdout().write_all(report.as_bytes());
    match report.and_then(|report| print(report).map_err(|error| error.to_string())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(problem) => {
            eprintln!("versus_mutex: {problem}");
            ExitCode::FAILURE
        }
    }
}

#[cfg(test)]
#[path = "../tests/examples/versus_mutex.rs"]
mod tests;
