//! The command line, which is the same for every family.

use crate::family::is_ours;
use std::error::Error;
use std::process;

const USAGE: &str = "\
usage: scripts/compare [FAMILY...] [OPTIONS]

  -w, --workloads LIST  only workloads that match an entry of the comma-separated LIST; an entry
                        matches if the name contains each of its words: -w '1p1c 008B,burst'
  -s, --subjects LIST   only subjects that match; ours all run unless an entry picks among them
  -q, --quick           3 rounds instead of 7, and none repeated
  -r, --rounds N        N rounds
      --scale N         N times the items and time for each sample
      --back-off        retry with a doubling pause instead of one spin hint
      --silent          no progress lines
  -l, --list            name the subjects and workloads, and measure nothing
  -h, --help";

pub(crate) struct Options {
    workloads: Option<String>,
    subjects: Option<String>,
    pub quick: bool,
    pub rounds: usize,
    pub scale: u32,
    pub back_off: bool,
    pub silent: bool,
    pub list: bool,
    /// In a worker process, the indices of its workload and its subject.
    pub worker: Option<(usize, usize)>,
}

impl Options {
    pub fn from_command_line() -> Self {
        Self::parse(pico_args::Arguments::from_env()).unwrap_or_else(|error| {
            eprintln!("error: {error}\n\n{USAGE}");
            process::exit(2)
        })
    }

    fn parse(mut args: pico_args::Arguments) -> Result<Self, Box<dyn Error>> {
        if args.contains(["-h", "--help"]) {
            println!("{USAGE}");
            process::exit(0);
        }
        let quick = args.contains(["-q", "--quick"]);
        let rounds = args.opt_value_from_str(["-r", "--rounds"])?;
        let workload = args.opt_value_from_str("--worker-workload")?;
        let options = Self {
            workloads: args.opt_value_from_str(["-w", "--workloads"])?,
            subjects: args.opt_value_from_str(["-s", "--subjects"])?,
            quick,
            rounds: rounds.unwrap_or(if quick { 3 } else { 7 }),
            scale: args.opt_value_from_str("--scale")?.unwrap_or(1),
            back_off: args.contains("--back-off"),
            silent: args.contains("--silent"),
            list: args.contains(["-l", "--list"]),
            worker: workload.zip(args.opt_value_from_str("--worker-subject")?),
        };
        if let Some(extra) = args.finish().first() {
            return Err(format!("unexpected argument {extra:?}").into());
        }
        if options.rounds == 0 || options.scale == 0 {
            return Err("--rounds and --scale must be at least 1".into());
        }
        Ok(options)
    }

    pub fn wants_workload(&self, name: &str) -> bool {
        matches(self.workloads.as_deref(), name)
    }

    /// The indices of the subjects to run.
    pub fn choose_subjects(&self, names: &[&str]) -> Vec<usize> {
        let picked = |name: &str| matches(self.subjects.as_deref(), name);
        if !names.iter().any(|name| picked(name)) {
            eprintln!("error: no subject matches; there are: {}", names.join(", "));
            process::exit(2);
        }
        let all_ours = !names.iter().any(|name| is_ours(name) && picked(name));
        (0..names.len()).filter(|&i| picked(names[i]) || (all_ours && is_ours(names[i]))).collect()
    }
}

fn matches(list: Option<&str>, name: &str) -> bool {
    let name = name.to_lowercase();
    list.is_none_or(|list| {
        let has_all = |entry: &str| entry.split_whitespace().all(|word| name.contains(word));
        list.to_lowercase().split(',').any(has_all)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(args: &[&str]) -> Result<Options, Box<dyn Error>> {
        Options::parse(pico_args::Arguments::from_vec(args.iter().map(Into::into).collect()))
    }

    #[test]
    fn a_filter_needs_every_word_of_one_entry() {
        let options = parse(&["-w", "1p1c 008b,burst"]).unwrap();
        assert!(options.wants_workload("1p1c 008B work"));
        assert!(options.wants_workload("burst 512B bare"));
        assert!(!options.wants_workload("1p1c 048B work"));
    }

    #[test]
    fn ours_all_run_unless_the_filter_picks_among_them() {
        let names = ["latchless Epoch", "latchless Tagged", "sdd", "mutex"];
        assert_eq!(parse(&["-s", "sdd"]).unwrap().choose_subjects(&names), [0, 1, 2]);
        assert_eq!(parse(&["-s", "tagged,sdd"]).unwrap().choose_subjects(&names), [1, 2]);
    }

    #[test]
    fn bad_arguments_are_refused() {
        for args in [&["--rounds", "0"][..], &["--scale", "x"], &["--fast"], &["-w"]] {
            assert!(parse(args).is_err(), "{args:?}");
        }
    }
}
