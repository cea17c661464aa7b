//! A table that a terminal and Markdown can both show. Its cells are in their final form already.

use crate::report::table::Grid;
use crate::report::text;
use unicode_width::UnicodeWidthStr;

const GAP: &str = "   ";
const TERMINAL_WIDTH: usize = 116;
const MOST_MARKDOWN_COLUMNS: usize = 6;

pub struct Sheet {
    /// The first row is the head, and the first cell of each row names it.
    pub rows: Vec<Vec<String>>,
    /// All columns but the first hold figures.
    pub is_numeric: bool,
}

impl Sheet {
    pub fn new(corner: String, titles: impl IntoIterator<Item = String>, is_numeric: bool) -> Sheet {
        Sheet { rows: vec![[corner].into_iter().chain(titles).collect()], is_numeric }
    }

    pub fn push(&mut self, name: String, cells: impl IntoIterator<Item = String>) {
        self.rows.push([name].into_iter().chain(cells).collect());
    }

    /// Rows become columns, under another `corner`.
    pub fn transposed(self, corner: String) -> Sheet {
        let mut rows: Vec<Vec<String>> = (0..self.rows[0].len()).map(|column| self.column(column).collect()).collect();
        rows[0][0] = corner;
        Sheet { rows, ..self }
    }

    fn column(&self, column: usize) -> impl Iterator<Item = String> {
        self.rows.iter().map(move |row| row[column].clone())
    }

    /// One table, or several with the same first column where there are many columns.
    pub fn markdown(&self) -> String {
        let table = |columns: &[usize]| {
            let mut grid = Grid::default();
            for column in [0].iter().chain(columns) {
                let add = if self.is_numeric && *column > 0 { Grid::numbers } else { Grid::words };
                add(&mut grid, self.rows[0][*column].clone(), self.column(*column).skip(1));
            }
            grid.to_string()
        };
        let columns: Vec<usize> = (1..self.rows[0].len()).collect();
        Vec::from_iter(columns.chunks(MOST_MARKDOWN_COLUMNS).map(table)).join("\n")
    }

    /// Padded lines, in as many blocks as it takes to fit a terminal. Each block starts with its head.
    pub fn blocks(&self) -> Vec<Vec<String>> {
        let width = |column| self.column(column).map(|cell| cell.width()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..self.rows[0].len()).map(width).collect();
        let mut blocks: Vec<Vec<usize>> = Vec::new();
        for column in 1..widths.len() {
            let used = |block: &[usize]| block.iter().map(|column| widths[*column] + GAP.len()).sum::<usize>();
            match blocks.last_mut() {
                Some(block) if used(block) + widths[column] <= TERMINAL_WIDTH => block.push(column),
                _ => blocks.push(vec![0, column]),
            }
        }
        let line = |row: &[String], block: &[usize]| {
            Vec::from_iter(block.iter().map(|column| text::pad(&row[*column], widths[*column], false))).join(GAP)
        };
        blocks.iter().map(|block| self.rows.iter().map(|row| line(row, block)).collect()).collect()
    }
}
