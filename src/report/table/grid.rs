//! A Markdown table, built a column at a time. Every cell is Markdown already.

use std::fmt::{self, Display};

#[derive(Default)]
pub struct Grid {
    /// Each is its rule, then its title and its cells.
    columns: Vec<(&'static str, Vec<String>)>,
}

impl Grid {
    pub fn words(&mut self, title: String, cells: impl IntoIterator<Item = String>) {
        self.columns.push((":--", [title].into_iter().chain(cells).collect()));
    }

    pub fn numbers(&mut self, title: String, cells: impl IntoIterator<Item = String>) {
        self.columns.push(("--:", [title].into_iter().chain(cells).collect()));
    }

    /// It has a row, and more than the column that names its rows.
    pub fn says_anything(&self) -> bool {
        self.columns.len() > 1 && self.columns[0].1.len() > 1
    }
}

impl Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let row =
            |row: usize| self.columns.iter().map(|(_, cells)| cells.get(row).map_or("", String::as_str)).collect();
        let rules: Vec<&str> = self.columns.iter().map(|(rule, _)| *rule).collect();
        let body = (1..self.columns.first().map_or(0, |(_, cells)| cells.len())).map(row);
        [row(0), rules].into_iter().chain(body).try_for_each(|cells| writeln!(f, "| {} |", cells.join(" | ")))
    }
}
