//! Adds up the files under some directories, with a small work-stealing scheduler.
//!
//! ```text
//! cargo run --release --example work_stealing [PATH...]
//! ```
//!
//! A task is a path. The arguments enter through an `Injector`, a directory pushes its entries to
//! its thread's `Worker`, and a thread with nothing to do steals a batch from another. Symbolic
//! links are counted and not followed. The default path is this crate.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, fs, thread};

use latchless::deque::{Injector, Steal, Stealer, Worker};

/// What the threads share.
struct Walk {
    roots: Injector<PathBuf>,
    stealers: Vec<Stealer<PathBuf>>,
    /// Tasks that are queued or running. Empty queues do not prove that the walk is over, since a
    /// running task may push more.
    unfinished: AtomicUsize,
}

/// What one thread did.
#[derive(Default)]
struct Share {
    files: u64,
    bytes: u64,
    steals: u64,
    errors: Vec<(PathBuf, io::Error)>,
}

impl Walk {
    fn work(&self, own: &Worker<PathBuf>) -> Share {
        let mut share = Share::default();
        while self.unfinished.load(Relaxed) > 0 {
            let stolen = || self.steal(own).success().inspect(|_| share.steals += 1);
            let Some(path) = own.pop().or_else(stolen) else {
                thread::yield_now();
                continue;
            };
            if let Err(error) = self.visit(&path, own, &mut share) {
                share.errors.push((path, error));
            }
            self.unfinished.fetch_sub(1, Relaxed);
        }
        share
    }

    fn steal(&self, own: &Worker<PathBuf>) -> Steal<PathBuf> {
        let from_peers =
            || self.stealers.iter().map(|peer| peer.steal_batch_and_pop(own)).collect();
        self.roots.steal_batch_and_pop(own).or_else(from_peers)
    }

    fn visit(&self, path: &Path, own: &Worker<PathBuf>, share: &mut Share) -> io::Result<()> {
        let metadata = fs::symlink_metadata(path)?;
        if metadata.is_dir() {
            for entry in fs::read_dir(path)? {
                let child = entry?.path();
                self.unfinished.fetch_add(1, Relaxed);
                own.push(child);
            }
        } else {
            share.files += 1;
            share.bytes += metadata.len();
        }
        Ok(())
    }
}

fn walk(roots: Vec<PathBuf>, threads: usize) -> Vec<Share> {
    // LIFO goes depth first, which keeps the deques short and leaves thieves the larger subtrees.
    let workers: Vec<_> = (0..threads).map(|_| Worker::new_lifo()).collect();
    let walk = &Walk {
        roots: Injector::new(),
        stealers: workers.iter().map(Worker::stealer).collect(),
        unfinished: AtomicUsize::new(roots.len()),
    };
    roots.into_iter().for_each(|root| walk.roots.push(root));
    thread::scope(|scope| {
        let spawn = |own| scope.spawn(move || walk.work(&own));
        let threads: Vec<_> = workers.into_iter().map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().expect("no task panics")).collect()
    })
}

fn totals(shares: &[Share]) -> (u64, u64) {
    shares.iter().fold((0, 0), |(files, bytes), share| (files + share.files, bytes + share.bytes))
}

fn report(shares: &[Share], out: &mut impl Write) -> io::Result<()> {
    for (index, Share { files, steals, .. }) in shares.iter().enumerate() {
        writeln!(out, "thread {index}: {files} files, {steals} batches stolen")?;
    }
    let (files, bytes) = totals(shares);
    writeln!(out, "{files} files, {bytes} bytes")
}

fn main() -> ExitCode {
    let mut roots: Vec<_> = env::args_os().skip(1).map(PathBuf::from).collect();
    if roots.is_empty() {
        roots.push(env!("CARGO_MANIFEST_DIR").into());
    }
    let shares = walk(roots, thread::available_parallelism().map_or(2, usize::from));
    let mut complete = report(&shares, &mut io::stdout()).is_ok();
    for (path, error) in shares.iter().flat_map(|share| &share.errors) {
        eprintln!("error: cannot read {path:?}: {error}");
        complete = false;
    }
    if complete { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[cfg(test)]
#[path = "../tests/examples/work_stealing.rs"]
mod tests;
