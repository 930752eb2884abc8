//! Reads back the Markdown tables that the families print.

use std::error::Error;
use std::fs;
use std::path::Path;

pub struct Table {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

/// A report's table of figures is the one with this second column.
const FIGURES: &str = "hop";

/// Its table of targets is the one with this second column.
const TARGETS: &str = "against";

impl Table {
    pub fn figures(report: &Path) -> Result<Self, Box<dyn Error>> {
        Ok(Self::find(report, FIGURES)?.ok_or(format!("{} has no figures", report.display()))?)
    }

    pub fn targets(report: &Path) -> Result<Option<Self>, Box<dyn Error>> {
        Self::find(report, TARGETS)
    }

    fn find(report: &Path, second_column: &str) -> Result<Option<Self>, Box<dyn Error>> {
        let text = fs::read_to_string(report).map_err(|e| format!("{}: {e}", report.display()))?;
        let cells = |line: &str| -> Vec<String> {
            line.trim_matches('|').split('|').map(|cell| cell.trim().to_owned()).collect()
        };
        Ok(text.split("\n\n").find_map(|block| {
            let mut lines = block.lines().map(cells);
            let header = lines.next().filter(|it| it.get(1).is_some_and(|c| c == second_column))?;
            Some(Self { header, rows: lines.skip(1).collect() })
        }))
    }

    /// Each row's cells in these columns.
    pub fn columns<const N: usize>(&self, names: [&str; N]) -> Result<Vec<[&str; N]>, String> {
        let mut indices = [0; N];
        for (index, name) in indices.iter_mut().zip(names) {
            let found = self.header.iter().position(|column| column == name);
            *index = found.ok_or(format!("no column `{name}` among {:?}", self.header))?;
        }
        Ok(self.rows.iter().map(|row| indices.map(|index| &*row[index])).collect())
    }

    /// The name of each row that has a figure for `subject`, and that figure.
    pub fn series(&self, subject: &str) -> Result<Vec<(&str, f64)>, String> {
        let cells = self.columns([&self.header[0], subject])?;
        Ok(cells.into_iter().filter_map(|[name, cell]| Some((name, cell.parse().ok()?))).collect())
    }
}
