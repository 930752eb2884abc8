//! Each module uses only the layers beneath it, and only `sync` reaches what loom must stand in for.
//!
//! It reads the source as tokens, so comments and doc examples do not count. Nor do unit tests.

use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// From the bottom up. Modules on one line may not use each other.
const LAYERS: [&[&str]; 8] = [
    &["sync"],
    &["tagged"],
    &["reclaim"],
    &["wait"],
    &["queue"],
    &["deque"],
    &["object_pool", "channel"],
    &["thread_pool"],
];

/// The thread pool may name only the public parts of these.
const PUBLIC_TO_THE_POOL: [&str; 4] = ["queue", "deque", "object_pool", "channel"];

/// Runs of names that only `sync` may have in a path.
const FACADE_ONLY: [&[&str]; 11] = [
    &["std", "sync"],
    &["core", "sync"],
    &["std", "thread"],
    &["thread_local"],
    &["spin_loop"],
    &["Instant", "now"],
    &["elapsed"],
    &["SystemTime"],
    &["portable_atomic"],
    &["libc"],
    &["asm"],
];

fn layer(module: &str) -> Option<usize> {
    LAYERS.iter().position(|modules| modules.contains(&module))
}

/// Every path in `tokens`, with `use` lists spelled out after `prefix`. A lone name is a path.
fn find_paths(tokens: TokenStream, prefix: &[String], found: &mut Vec<Vec<String>>) {
    let (mut path, mut after_colons, mut colons) = (Vec::new(), false, 0);
    let mut tokens = tokens.into_iter();
    while let Some(token) = tokens.next() {
        match &token {
            TokenTree::Punct(punct) if punct.as_char() == ':' => {
                colons += 1;
                after_colons = colons == 2;
                continue;
            }
            TokenTree::Ident(name) if after_colons => path.push(name.to_string()),
            TokenTree::Group(list) if after_colons => {
                find_paths(list.stream(), &std::mem::take(&mut path), found);
            }
            _ => {
                found.extend(Some(std::mem::take(&mut path)).filter(|path| !path.is_empty()));
                match token {
                    TokenTree::Ident(name) => path = [prefix, &[name.to_string()]].concat(),
                    TokenTree::Group(group) if is_for_tests(&group) => {
                        tokens.find(ends_an_item);
                    }
                    TokenTree::Group(group) => find_paths(group.stream(), &[], found),
                    _ => {}
                }
            }
        }
        (after_colons, colons) = (false, 0);
    }
    found.extend(Some(path).filter(|path| !path.is_empty()));
}

fn is_for_tests(attribute: &proc_macro2::Group) -> bool {
    let text = attribute.to_string().replace(' ', "");
    text == "[cfg(test)]" || text.starts_with("[cfg(all(test,")
}

fn ends_an_item(token: &TokenTree) -> bool {
    match token {
        TokenTree::Punct(punct) => punct.as_char() == ';',
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        _ => false,
    }
}

/// What is wrong with `source`, as the code of the module at `place`.
fn offences(place: &[&str], source: &str) -> Vec<String> {
    let home = place[0];
    let Some(height) = layer(home) else { return vec![format!("`{home}` is in no layer")] };
    let mut paths = Vec::new();
    find_paths(source.parse().expect("Rust source"), &[], &mut paths);

    let judge = |path: &Vec<String>| {
        let path = Vec::from_iter(path.iter().map(String::as_str));
        let ups = path.iter().take_while(|&&name| name == "super").count();
        let from_root = match &path[..] {
            ["crate", rest @ ..] => rest,
            _ if ups >= place.len() => &path[ups..],
            _ => &[],
        };
        let has = |run: &&[&str]| path.windows(run.len()).any(|names| names == *run);
        let is_loom = path[0] == "loom" && path.len() > 1;
        let why = match *from_root {
            [module, ..] if module != home && layer(module).is_none_or(|its| its >= height) => {
                "is not in a lower layer"
            }
            [module, part, ..] if home == "thread_pool" && is_private(module, part) => "is private",
            [] if home != "sync" && (is_loom || FACADE_ONLY.iter().any(has)) => "belongs in `sync`",
            [] if home == "channel" && path == ["unsafe"] => "has no place in the channels",
            _ => return None,
        };
        Some(format!("`{}` {why}", path.join("::")))
    };
    paths.iter().filter_map(judge).collect()
}

fn is_private(module: &str, part: &str) -> bool {
    PUBLIC_TO_THE_POOL.contains(&module) && {
        let source = fs::read_to_string(format!("src/{module}/mod.rs")).unwrap();
        let item = format!("mod {part};");
        source.lines().any(|line| line.ends_with(&item) && !line.starts_with("pub mod"))
    }
}

/// Adds the offences under `path`, and gives the number of files read.
fn check_tree(path: &Path, found: &mut Vec<String>) -> usize {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap();
        return entries.map(|entry| check_tree(&entry.unwrap().path(), found)).sum();
    }
    let module = path.strip_prefix("src").unwrap().with_extension("");
    let names = module.iter().map(|name| name.to_str().unwrap());
    let place = Vec::from_iter(names.filter(|&name| name != "mod"));
    if place == ["lib"] || place.contains(&"tests") || path.extension() != Some("rs".as_ref()) {
        return 0;
    }
    let offences = offences(&place, &fs::read_to_string(path).unwrap());
    found.extend(offences.iter().map(|offence| format!("{}: {offence}", path.display())));
    1
}

#[test]
fn the_source_keeps_to_its_layers() {
    let mut found = Vec::new();
    assert!(check_tree(Path::new("src"), &mut found) >= LAYERS.len());
    assert!(found.is_empty(), "\n{}", found.join("\n"));
}

#[test]
fn each_kind_of_offence_is_found() {
    for (place, source) in [
        ("queue", "use crate::deque::Worker;"),
        ("queue", "use crate::{sync::Arc, channel::{self}};"),
        ("queue", "fn f(_: crate::Worker<u8>) {}"),
        ("queue/seg", "use super::super::deque;"),
        ("queue", "macro_rules! m { () => { $crate::deque::Worker::new_lifo() } }"),
        ("channel", "use crate::object_pool::ObjectPool;"),
        ("channel", "fn f() { unsafe {} }"),
        ("thread_pool", "use crate::queue::chain::Chain;"),
        ("wait", "use std::{cell::Cell, sync::{atomic::AtomicU8}};"),
        ("wait", "fn f() { ::std::thread::yield_now() }"),
        ("wait", "thread_local!(static A: u8 = 0);"),
        ("wait", "fn f(then: Instant) { then.elapsed(); }"),
        ("wait", "#[cfg(test)] mod tests {} use loom::model;"),
        ("extras", ""),
    ] {
        let found = offences(&Vec::from_iter(place.split('/')), source);
        assert_eq!(found.len(), 1, "{source}: {found:?}");
    }
}

#[test]
fn comments_unit_tests_and_lower_layers_pass() {
    let source = "
        //! See [`crate::deque`], and `std::thread::spawn`.
        use {super::iter, crate::sync::{Arc, pause}, std::time::Instant};
        #[cfg(loom)] pub(crate) fn f(deadline: Instant) {} // std::sync::Mutex
        #[cfg(test)] mod tests { use std::thread; }
    ";
    assert_eq!(offences(&["queue", "seg"], source), [""; 0]);
    assert_eq!(offences(&["thread_pool"], "use crate::queue::{spsc::ring, SegQueue};"), [""; 0]);
}
