//! Finds the orderings that are written in `src/`, so that one which no model runs is not missed.

use std::fs;
use std::path::{Path, PathBuf};

const STRONG: [&str; 4] = ["Acquire", "Release", "AcqRel", "SeqCst"];

/// Starts the comment that says why loom cannot see an ordering.
const EXCUSE: &str = "UNSEEN:";

pub struct Source {
    pub path: PathBuf,
    lines: Vec<String>,
}

/// A line and a column, both from 1.
pub type Place = (u32, u32);

impl Source {
    /// Every shipped file under `directory`.
    pub fn all(directory: &Path) -> Vec<Self> {
        let mut paths: Vec<_> =
            fs::read_dir(directory).unwrap().map(|e| e.unwrap().path()).collect();
        paths.sort();
        let read = |path: PathBuf| {
            let name = path.file_name().unwrap().to_string_lossy();
            if path.is_dir() {
                return Self::all(&path);
            } else if name == "tests.rs" || name.starts_with("model") {
                return vec![];
            }
            let text = fs::read_to_string(&path).unwrap();
            let shipped = text.lines().take_while(|line| !line.starts_with("mod tests {"));
            vec![Self { lines: shipped.map(String::from).collect(), path }]
        };
        paths.into_iter().flat_map(read).collect()
    }

    fn code(&self) -> impl Iterator<Item = (u32, &str)> {
        (1..).zip(&self.lines).map(|(number, line)| (number, line.split("//").next().unwrap()))
    }

    /// Where each ordering but `Relaxed` is named as an argument.
    pub fn orderings(&self) -> Vec<Place> {
        let mut found = Vec::new();
        for (number, code) in self.code().filter(|(_, code)| !code.contains("use ")) {
            for (start, word) in STRONG.iter().flat_map(|word| code.match_indices(word)) {
                let inside = |c: Option<char>| c.is_some_and(char::is_alphanumeric);
                let after = code[start + word.len()..].chars().next();
                if !inside(code[..start].chars().next_back()) && !inside(after) {
                    found.push((number, start as u32 + 1));
                }
            }
        }
        found
    }

    /// The closing bracket of the call that starts at `start`.
    pub fn end_of_call(&self, start: Place) -> Place {
        let characters = self.code().flat_map(|(number, code)| {
            (1..).zip(code.chars()).map(move |(column, c)| ((number, column), c))
        });
        let mut depth = 0;
        let mut closes = |c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ')' && depth == 0
        };
        let mut rest = characters.skip_while(|&(place, _)| place < start);
        rest.find(|&(_, c)| closes(c)).map_or(start, |(place, _)| place)
    }

    pub fn line(&self, number: u32) -> &str {
        self.lines.get(number as usize - 1).map_or("", |line| line.trim())
    }

    /// Whether the comment that stands over the statement at this line gives a reason.
    pub fn is_excused(&self, number: u32) -> bool {
        let above = (1..number).rev().map(|number| self.line(number));
        let is_comment = |line: &&str| line.starts_with("//");
        let mut comment = above
            .skip_while(|line| !is_comment(line) && !line.ends_with([';', '}']))
            .take_while(is_comment);
        comment.any(|line| line.contains(EXCUSE))
    }
}
