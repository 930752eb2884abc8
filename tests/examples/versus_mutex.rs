//! The unit tests of `examples/versus_mutex.rs`.

use super::*;

/// A directory that is removed when dropped.
struct Scratch(PathBuf);

impl Scratch {
    fn with(test: &str, files: &[(&str, &[u8])]) -> Self {
        let root = env::temp_dir().join(format!("latchless-{test}-{}", std::process::id()));
        for (name, contents) in files {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), contents).unwrap();
        }
        Self(root)
    }

    fn compare(&self, names: &[&str], subjects: &[Subject]) -> Result<String, String> {
        compare(&Vec::from_iter(names.iter().map(|name| self.0.join(name))), subjects, 1)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.0).unwrap();
    }
}

#[test]
fn by_default_the_crates_sources_go_through_every_queue() {
    let report = compare(&[], SUBJECTS, 1).unwrap();
    let row = |name| report.lines().find_map(|line| line.strip_prefix(name)).expect(name);
    for (name, _) in SUBJECTS {
        let [speed, "M", ratio] = Vec::from_iter(row(*name).split_whitespace())[..] else {
            panic!("{report}");
        };
        assert!(speed.parse::<f64>().is_ok() && ratio.ends_with('x'), "{report}");
    }
    assert!(row("Mutex<VecDeque>").ends_with(" 1.00x"));
}

#[test]
fn directories_and_odd_files_are_counted() {
    let files: [(_, &[u8]); 4] = [
        ("plain", b"one two\r\n\n  three\t four \n"),
        ("sub/unfinished", b"five"),
        ("sub/empty", b""),
        ("sub/sub/binary", b"\xff\xfe\0six\n"),
    ];
    let scratch = Scratch::with("odd", &files);
    #[cfg(unix)]
    std::os::unix::fs::symlink(&scratch.0, scratch.0.join("sub/loop")).unwrap();
    let report = scratch.compare(&["sub", "plain"], SUBJECTS).unwrap();
    assert!(report.starts_with("files: 4, lines: 5, words: 7\neach run"), "{report}");
}

#[test]
fn a_large_input_is_cut_short_and_says_so() {
    let (tall, wide) = (vec![b'\n'; MAX_LINES + 1], vec![b'a'; MAX_BYTES + 9]);
    let scratch = Scratch::with("large", &[("tall", &tall), ("wide", &wide)]);
    for (names, lines) in [(&["tall"][..], MAX_LINES), (&["wide", "tall"], 1)] {
        let report = scratch.compare(names, &SUBJECTS[..1]).unwrap();
        assert!(report.starts_with(&format!("files: 1, lines: {lines},")), "{report}");
        assert!(report.contains("only its start is used"), "{report}");
    }
}

#[test]
fn an_unreadable_path_is_named() {
    let scratch = Scratch::with("unreadable", &[("good", b"a\n")]);
    let problem = scratch.compare(&["good", "missing"], SUBJECTS).unwrap_err();
    let start = format!("cannot read {}: ", scratch.0.join("missing").display());
    assert!(problem.starts_with(&start) && problem.contains("os error"), "{problem}");
}

#[test]
fn an_input_with_no_lines_is_an_error() {
    let scratch = Scratch::with("empty", &[("empty", b"")]);
    assert_eq!(scratch.compare(&["."], SUBJECTS).unwrap_err(), "the input has no lines to send");
}

#[test]
fn a_queue_that_loses_lines_is_caught() {
    fn lossy(job: &Job) -> Outcome {
        let queue = SegQueue::new();
        let send = |lines: &[_]| lines[1..].iter().for_each(|&line| queue.push(line));
        job.run(|| (send, || queue.pop()))
    }
    assert!(compare(&[], &[("lossy", lossy)], 1).unwrap_err().starts_with("lossy gave"));
}
