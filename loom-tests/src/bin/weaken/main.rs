//! Relaxes each ordering in `src/` in turn, and expects a model to fail. `scripts/weaken` runs it.
//!
//! Arguments: texts, one of which a source file's path must contain, with commas between;
//! then the models' test programs.

mod source;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use latchless_loom_tests::weaken::{LIST, PREFIX, WEAKEN, parse};
use source::Source;

/// The share of orderings that models must catch, when all are tried.
const REQUIRED_PERCENT: usize = 95;

struct Model<'a> {
    program: &'a str,
    name: String,
}

impl Model<'_> {
    /// A process of its own, because most failures abort.
    fn run(&self, variable: &str, value: &str) -> Output {
        let mut command = Command::new(self.program);
        command.args(["--exact", &self.name, "--nocapture"]);
        command.env(variable, value).env("RUST_BACKTRACE", "0").output().unwrap()
    }
}

fn models(program: &str) -> Vec<Model<'_>> {
    let list = Command::new(program).arg("--list").output().unwrap().stdout;
    let list = String::from_utf8(list).unwrap();
    let names = list.lines().filter_map(|line| line.strip_suffix(": test"));
    names.map(|name| Model { program, name: name.into() }).collect()
}

/// For each ordering's name, the models that run it, quickest first.
fn survey<'a>(models: &'a [Model<'a>]) -> BTreeMap<String, Vec<&'a Model<'a>>> {
    let mut runs: Vec<(Duration, &Model, String)> = on_all_cores(models, |model| {
        let start = Instant::now();
        let output = model.run(LIST, "1");
        assert!(output.status.success(), "{} fails with nothing weakened", model.name);
        (start.elapsed(), model, String::from_utf8(output.stdout).unwrap())
    });
    runs.sort_by_key(|run| run.0);
    let mut users = BTreeMap::<_, Vec<_>>::new();
    for (_, model, listed) in runs {
        for name in
            listed.lines().filter_map(|line| line.strip_prefix(PREFIX)).collect::<BTreeSet<_>>()
        {
            users.entry(name.to_owned()).or_default().push(model);
        }
    }
    users
}

fn on_all_cores<'a, T: Sync, R: Send>(jobs: &'a [T], run: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    let jobs = Mutex::new(jobs.iter());
    let next = || jobs.lock().unwrap().next();
    let work = || std::iter::from_fn(next).map(&run).collect::<Vec<_>>();
    thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    })
}

struct Ordering<'a> {
    source: &'a Source,
    line: u32,
    name: &'a str,
    users: &'a [&'a Model<'a>],
}

fn orderings<'a>(
    source: &'a Source,
    users: &'a BTreeMap<String, Vec<&'a Model<'a>>>,
) -> Vec<Ordering<'a>> {
    let (mut found, mut never_run) = (Vec::new(), source.orderings());
    for (name, users) in users {
        let (file, line, column, _) = parse(name).unwrap();
        if Path::new(file) == source.path && !source.line(line).is_empty() {
            let call = (line, column)..source.end_of_call((line, column));
            never_run.retain(|place| !call.contains(place));
            found.push(Ordering { source, line, name, users });
        }
    }
    found.extend(never_run.into_iter().map(|(line, _)| Ordering {
        source,
        line,
        name: "",
        users: &[],
    }));
    found.sort_by_key(|ordering| ordering.line);
    found
}

#[derive(PartialEq)]
enum Verdict {
    Caught,
    Explained,
    Unexplained,
}

/// The file that names the model which last caught an ordering, so that it can be tried first.
fn note_on(ordering: &Ordering) -> PathBuf {
    let Ordering { source, line, name, .. } = *ordering;
    let key = (&source.path, source.line(line - 1), source.line(line), name.ends_with(":1"));
    let notes = env::current_exe().unwrap().with_file_name("catchers");
    fs::create_dir_all(&notes).unwrap();
    notes.join(BuildHasherDefault::<DefaultHasher>::default().hash_one(key).to_string())
}

fn judge(ordering: &Ordering, root: &Path) -> Verdict {
    let Ordering { source, line, name, users } = *ordering;
    let note = note_on(ordering);
    let last_time = fs::read_to_string(&note).unwrap_or_default();
    let mut models = users.to_vec();
    models.sort_by_key(|model| model.name != last_time);
    let catcher = models.iter().find(|model| !model.run(WEAKEN, name).status.success());
    catcher.inspect(|model| fs::write(note, &model.name).unwrap());
    let (verdict, text) = match catcher {
        Some(model) => (Verdict::Caught, format!("caught by {}", model.name)),
        None if source.is_excused(line) => (Verdict::Explained, "not caught, explained".into()),
        None => {
            let text = format!("UNEXPLAINED after {} models: {}", users.len(), source.line(line));
            (Verdict::Unexplained, text)
        }
    };
    let on_failure = if name.ends_with(":1") { " (on failure)" } else { "" };
    println!("{}:{line}{on_failure}: {text}", source.path.strip_prefix(root).unwrap().display());
    verdict
}

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let (filter, programs) = arguments.split_first().expect("run scripts/weaken");
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let mut sources = Source::all(&root.join("src"));
    sources.retain(|source| {
        let path = source.path.strip_prefix(root).unwrap().to_string_lossy();
        filter.split(',').any(|part| path.contains(part))
    });
    if sources.is_empty() {
        eprintln!("error: no path under src/ contains {filter:?}");
        return ExitCode::FAILURE;
    }

    let models: Vec<_> = programs.iter().flat_map(|program| models(program)).collect();
    eprintln!("running {} models, to see which orderings each uses", models.len());
    let users = survey(&models);
    let orderings: Vec<_> = sources.iter().flat_map(|source| orderings(source, &users)).collect();
    let verdicts = on_all_cores(&orderings, |ordering| judge(ordering, root));

    let caught = verdicts.iter().filter(|&verdict| *verdict == Verdict::Caught).count();
    println!("{caught} of {} caught", verdicts.len());
    let enough = !filter.is_empty() || caught * 100 >= verdicts.len() * REQUIRED_PERCENT;
    if enough && !verdicts.contains(&Verdict::Unexplained) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
