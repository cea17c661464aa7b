//! Lines for a terminal, with or without colour. Runs and comparisons both print through this.

use super::table::Grid;
use console::Style;

const WIDTH: usize = 116;

pub struct Screen {
    colour: bool,
    lines: Vec<String>,
}

impl Screen {
    pub fn new(colour: bool) -> Screen {
        Screen { colour, lines: Vec::new() }
    }

    pub fn paint(&self, text: &str, style: Style) -> String {
        style.force_styling(self.colour).apply_to(text).to_string()
    }

    pub fn lines(&mut self, lines: impl IntoIterator<Item = String>) {
        self.lines.extend(lines);
    }

    fn line(&mut self, text: String) {
        self.lines.push(text);
    }

    pub fn gap(&mut self) {
        self.line(String::new());
    }

    pub fn bold(&mut self, text: &str) {
        self.line(self.paint(text, Style::new().bold()));
    }

    /// After a gap, unless it is the first line.
    pub fn heading(&mut self, text: &str) {
        if !self.lines.is_empty() {
            self.gap();
        }
        self.bold(text);
    }

    pub fn indented(&mut self, lines: impl IntoIterator<Item = String>) {
        self.lines.extend(lines.into_iter().map(|text| format!("  {text}")));
    }

    /// A line that starts with a coloured sign.
    pub fn mark(&mut self, sign: &str, style: Style, text: &str) {
        self.line(format!("{} {text}", self.paint(sign, style)));
    }

    /// In as many parts as it takes to fit.
    pub fn table(&mut self, grid: &Grid) {
        for (index, part) in grid.split_by_width(WIDTH).into_iter().enumerate() {
            if index > 0 {
                self.gap();
            }
            // Cells that mix a figure with its interval read best from the left.
            let rows = part.of_words().padded();
            self.head(&rows[0]);
            rows[1..].iter().for_each(|cells| self.row(cells));
        }
    }

    pub fn head(&mut self, cells: &[String]) {
        self.indented([self.paint(&Grid::line(cells), Style::new().dim())]);
    }

    pub fn row(&mut self, cells: &[String]) {
        self.indented([Grid::line(cells)]);
    }

    pub fn text(&self) -> String {
        self.lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
    }
}
