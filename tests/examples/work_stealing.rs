//! The walk in `examples/work_stealing.rs`, on trees whose totals are known.

use std::{env, fs, io, process};

use super::{totals, walk};

#[test]
fn every_file_is_counted_once() {
    let root = env::temp_dir().join(format!("latchless-work-stealing-{}", process::id()));
    for file in 0..300 {
        let directory = root.join(format!("{}/{}", file % 7, file % 3));
        fs::create_dir_all(&directory).unwrap();
        fs::write(directory.join(file.to_string()), vec![0; file]).unwrap();
    }
    let found = [1, 5].map(|threads| totals(&walk(vec![root.clone()], threads)));
    fs::remove_dir_all(root).unwrap();
    assert_eq!(found, [(300, 300 * 299 / 2); 2]);
}

#[test]
fn a_missing_path_is_reported_and_the_rest_is_counted() {
    let shares = walk(vec!["no such path".into(), env::current_exe().unwrap()], 2);
    let errors = shares.iter().flat_map(|share| &share.errors);
    let errors: Vec<_> = errors.map(|(path, error)| (path.to_str(), error.kind())).collect();
    assert_eq!(errors, [(Some("no such path"), io::ErrorKind::NotFound)]);
    assert_eq!(totals(&shares).0, 1);
}
