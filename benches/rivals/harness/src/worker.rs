//! A process for each subject on each workload.
//!
//! A subject that hangs or crashes then costs only its own figure, and none inherits another's
//! heap. The parent writes a number of items to the worker's stdin, a socket, and reads back one
//! line: tab-separated numbers and figures, or `!` and a panic's message.

use crate::Sample;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{self, Child, Command};
use std::time::Duration;
use std::{env, mem, panic};

/// A worker's answer to one request.
pub(crate) struct Reply {
    pub sample: Sample,
    /// Context switches: those in which a thread slept, then those in which it yielded or was
    /// preempted.
    pub switches: [f64; 2],
}

/// The parent's handle. Dropping it ends the process.
pub(crate) struct Worker {
    child: Child,
    socket: BufReader<UnixStream>,
    patience: Duration,
}

impl Worker {
    /// Starts this program again as a worker, which must answer each request within `patience`.
    pub fn start(workload: usize, subject: usize, patience: Duration) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(patience))?;
        let child = Command::new(env::current_exe()?)
            .args(env::args_os().skip(1))
            .args(["--worker-workload", &workload.to_string()])
            .args(["--worker-subject", &subject.to_string()])
            .stdin(OwnedFd::from(theirs))
            .spawn()?;
        Ok(Self { child, socket: BufReader::new(ours), patience })
    }

    /// Runs `items` items, or says how the subject failed.
    pub fn run(&mut self, items: u64) -> Result<Reply, String> {
        let mut line = String::new();
        let asked = writeln!(self.socket.get_mut(), "{items}");
        match asked.and_then(|()| self.socket.read_line(&mut line)) {
            Ok(1..) => decode(line.trim_end())
                .ok_or_else(|| format!("panicked: {}", line.trim_start_matches('!').trim_end())),
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                Err(format!("hung, or waited for a lost item, for {:?}", self.patience))
            }
            Ok(0) | Err(_) => Err(match self.child.wait() {
                Ok(status) => format!("crashed ({status})"),
                Err(error) => format!("crashed ({error})"),
            }),
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Either fails only if the process has already been reaped.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn decode(line: &str) -> Option<Reply> {
    let mut fields = line.split('\t');
    let elapsed = Duration::from_nanos(fields.next()?.parse().ok()?);
    let switches = [fields.next()?.parse().ok()?, fields.next()?.parse().ok()?];
    let mut figures = Vec::new();
    while let Some(name) = fields.next() {
        figures.push((name.to_owned(), fields.next()?.parse().ok()?));
    }
    Some(Reply { sample: Sample { elapsed, figures }, switches })
}

/// The worker's side: answers requests until the parent goes.
pub(crate) fn serve(run: &dyn Fn(u64) -> Sample) {
    // A hung worker must not outlive a parent that was killed.
    #[cfg(target_os = "linux")]
    // SAFETY: this request takes a signal number and touches no memory.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
    }
    let open = || UnixStream::from(io::stdin().as_fd().try_clone_to_owned().expect("stdin"));
    let (mut socket, for_panics) = (open(), open());
    // Exit at once: the other threads may be waiting for the one that panicked.
    panic::set_hook(Box::new(move |info| {
        let message = format!("!{}\n", info.to_string().replace('\n', " "));
        let _ = (&for_panics).write_all(message.as_bytes());
        process::exit(1);
    }));
    for request in io::stdin().lines().map_while(Result::ok) {
        let before = context_switches();
        let sample = run(request.parse().expect("a number of items"));
        let after = context_switches();
        let (slept, preempted) = (after[0] - before[0], after[1] - before[1]);
        let mut line = format!("{}\t{slept}\t{preempted}", sample.elapsed.as_nanos());
        line.extend(sample.figures.iter().map(|(name, value)| format!("\t{name}\t{value}")));
        line.push('\n');
        socket.write_all(line.as_bytes()).expect("the parent is listening");
    }
}

fn context_switches() -> [libc::c_long; 2] {
    // SAFETY: `rusage` is plain integers, and `getrusage` writes only to the one it is given.
    let usage = unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    [usage.ru_nvcsw, usage.ru_nivcsw]
}
