//! Reads files in blocks on one thread and counts their lines on others, in a fixed set of buffers.
//!
//! `cargo run --release --example buffer_pool [FILE...]` reads this program's own executable by
//! default. The queue has no bound: `max_live` is what holds the reader back.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc;
use std::{env, thread};

use latchless::object_pool::{ObjectPool, Pooled};

const BLOCK: usize = 16 * 1024;
const BUFFERS: usize = 8;
const COUNTERS: usize = 2;

type Block<'a> = Pooled<'a, Vec<u8>>;

/// Hands each block of the file to `send`.
fn read_blocks<'a>(
    path: &Path,
    pool: &'a ObjectPool<Vec<u8>>,
    mut send: impl FnMut(Block<'a>),
) -> io::Result<()> {
    let file = File::open(path)?;
    loop {
        // This sleeps while the counters have every buffer.
        let mut block = pool.get();
        if (&file).take(BLOCK as u64).read_to_end(&mut block)? == 0 {
            return Ok(());
        }
        send(block);
    }
}

/// Dropping a block returns its buffer, though another thread took it.
fn count_lines(blocks: mpsc::Receiver<Block<'_>>) -> usize {
    blocks.into_iter().map(|block| block.iter().filter(|&&byte| byte == b'\n').count()).sum()
}

fn main() -> ExitCode {
    let mut paths: Vec<_> = env::args_os().skip(1).map(PathBuf::from).collect();
    if paths.is_empty() {
        paths.extend(env::current_exe());
    }
    let pool = ObjectPool::builder(|| Vec::with_capacity(BLOCK))
        .reset(Vec::clear)
        .max_live(BUFFERS)
        .build();

    let (mut blocks, mut status) = (0, ExitCode::SUCCESS);
    let lines: usize = thread::scope(|scope| {
        let spawn = |_| {
            let (sender, receiver) = mpsc::channel();
            (sender, scope.spawn(|| count_lines(receiver)))
        };
        let (senders, counters): (Vec<_>, Vec<_>) = (0..COUNTERS).map(spawn).unzip();
        for path in &paths {
            let send = |block| {
                senders[blocks % COUNTERS].send(block).expect("the counters outlive the senders");
                blocks += 1;
            };
            if let Err(error) = read_blocks(path, &pool, send) {
                eprintln!("error: cannot read {path:?}: {error}");
                status = ExitCode::FAILURE;
            }
        }
        drop(senders);
        counters.into_iter().map(|counter| counter.join().unwrap()).sum()
    });
    println!("{lines} lines in {blocks} blocks, through {} buffers", pool.stats().created);
    status
}
