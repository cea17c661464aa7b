//! A table that Markdown and a terminal can both show. Its cells are in their final form already.

use crate::report::text;
use std::fmt::{self, Display};
use unicode_width::UnicodeWidthStr;

/// Between two columns in a terminal.
const GAP: &str = "   ";

/// The first column names the rows.
#[derive(Clone, Default)]
pub struct Grid {
    columns: Vec<Column>,
}

#[derive(Clone)]
struct Column {
    /// It holds figures, which are aligned to the right.
    is_numeric: bool,
    /// Its title, then its cells.
    cells: Vec<String>,
}

impl Grid {
    pub fn words(&mut self, title: String, cells: impl IntoIterator<Item = String>) {
        self.columns.push(Column { is_numeric: false, cells: [title].into_iter().chain(cells).collect() });
    }

    pub fn numbers(&mut self, title: String, cells: impl IntoIterator<Item = String>) {
        self.columns.push(Column { is_numeric: true, cells: [title].into_iter().chain(cells).collect() });
    }

    /// Columns of words, to be filled a row at a time.
    pub fn headed(corner: String, titles: impl IntoIterator<Item = String>) -> Grid {
        let mut grid = Grid::default();
        [corner].into_iter().chain(titles).for_each(|title| grid.words(title, []));
        grid
    }

    /// The same, with figures in every column but the first.
    pub fn of_numbers(mut self) -> Grid {
        self.columns.iter_mut().skip(1).for_each(|column| column.is_numeric = true);
        self
    }

    /// The same, with every column aligned to the left.
    pub fn of_words(mut self) -> Grid {
        self.columns.iter_mut().for_each(|column| column.is_numeric = false);
        self
    }

    pub fn push(&mut self, name: String, cells: impl IntoIterator<Item = String>) {
        for (column, cell) in self.columns.iter_mut().zip([name].into_iter().chain(cells)) {
            column.cells.push(cell);
        }
    }

    /// It has a row, and more than the column that names its rows.
    pub fn says_anything(&self) -> bool {
        self.columns.len() > 1 && self.height() > 1
    }

    /// Rows become columns of words.
    pub fn transposed(&self) -> Grid {
        let column = |row: usize| Column { is_numeric: false, cells: self.row(row).map(str::to_owned).collect() };
        Grid { columns: (0..self.height()).map(column).collect() }
    }

    /// Tables of at most `most` columns beside the first, which each of them repeats.
    pub fn split_by_count(&self, most: usize) -> Vec<Grid> {
        self.split(|part, _| part.columns.len() <= most)
    }

    /// The same, for tables that fit a terminal of this width.
    pub fn split_by_width(&self, width: usize) -> Vec<Grid> {
        self.split(|part, next| {
            part.columns.iter().map(|column| column.width() + GAP.len()).sum::<usize>() + next.width() <= width
        })
    }

    /// Each row, the head first, with its cells padded to the width of their columns.
    pub fn padded(&self) -> Vec<Vec<String>> {
        let widths: Vec<usize> = self.columns.iter().map(Column::width).collect();
        let pad = |(at, cell): (usize, &str)| text::pad(cell, widths[at], self.columns[at].is_numeric);
        (0..self.height()).map(|row| self.row(row).enumerate().map(pad).collect()).collect()
    }

    /// A padded row as one line.
    pub fn line(cells: &[String]) -> String {
        cells.join(GAP).trim_end().to_owned()
    }

    fn split(&self, has_room: impl Fn(&Grid, &Column) -> bool) -> Vec<Grid> {
        let mut parts: Vec<Grid> = Vec::new();
        for column in self.columns.iter().skip(1) {
            match parts.last_mut() {
                Some(part) if has_room(part, column) => part.columns.push(column.clone()),
                _ => parts.push(Grid { columns: vec![self.columns[0].clone(), column.clone()] }),
            }
        }
        parts
    }

    fn height(&self) -> usize {
        self.columns.first().map_or(0, |column| column.cells.len())
    }

    fn row(&self, row: usize) -> impl Iterator<Item = &str> {
        self.columns.iter().map(move |column| column.cells.get(row).map_or("", String::as_str))
    }
}

impl Column {
    fn width(&self) -> usize {
        self.cells.iter().map(|cell| cell.width()).max().unwrap_or(0)
    }
}

/// As Markdown.
impl Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let rules: Vec<&str> =
            self.columns.iter().map(|column| if column.is_numeric { "--:" } else { ":--" }).collect();
        let body = (1..self.height()).map(|row| self.row(row).collect());
        [self.row(0).collect(), rules]
            .into_iter()
            .chain(body)
            .try_for_each(|cells| writeln!(f, "| {} |", cells.join(" | ")))
    }
}
