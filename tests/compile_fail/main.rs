//! Misuse of the API must not compile, and must fail for the intended reason.
//!
//! The other files here are built only with `--cfg misuse`. Each line of theirs that ends in
//! `//~ TEXT` must get an error that contains the text, and no other line may get any.

#![cfg_attr(misuse, allow(unused))]

#[cfg(misuse)]
#[rustfmt::skip]
mod borrows;
#[cfg(misuse)]
#[rustfmt::skip]
mod object_pool;
#[cfg(misuse)]
#[rustfmt::skip]
mod thread_pool;
#[cfg(misuse)]
#[rustfmt::skip]
mod threads;
#[cfg(misuse)]
#[rustfmt::skip]
mod variance;

use std::fs;
use std::process::Command;

#[test]
fn each_misuse_is_refused_for_its_own_reason() {
    let output = Command::new(env!("CARGO"))
        .args(["rustc", "--quiet", "--offline", "--color=never", "--message-format=short"])
        .args(cfg!(feature = "futures-core").then_some("--all-features"))
        .args(["--test", "compile_fail", "--", "--cfg", "misuse"])
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&output.stderr).replace('\\', "/");
    let mut errors = Vec::from_iter(log.lines().filter(|line| line.contains(": error")));

    let mut accepted = Vec::new();
    for file in ["borrows", "object_pool", "thread_pool", "threads", "variance"] {
        let path = format!("tests/compile_fail/{file}.rs");
        for (line, number) in fs::read_to_string(&path).unwrap().lines().zip(1..) {
            let Some((_, reason)) = line.split_once("//~ ") else { continue };
            let (place, before) = (format!("{path}:{number}:"), errors.len());
            errors.retain(|error| !(error.starts_with(&place) && error.contains(reason)));
            if errors.len() == before {
                accepted.push(format!("{place} {line}"));
            }
        }
    }
    assert!(errors.is_empty(), "unexpected errors: {errors:#?}");
    assert!(accepted.is_empty(), "not refused as expected: {accepted:#?}\n{log}");
}
