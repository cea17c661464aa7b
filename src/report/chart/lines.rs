//! The layout of charts whose lines are labelled at their right ends.

use super::axis::{Axis, Tick};
use super::canvas::{self, Canvas, GRID, Heading, LABEL, MARGIN, NOTE, WIDTH, tint};
use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;

/// More lines than this cannot be told apart.
pub const MOST_LINES: usize = 12;
const HEIGHT: i32 = 290;
const LABEL_STEP: i32 = 18;
const MOST_LABEL_WIDTH: i32 = 200;
const TICK_STEP: i32 = 16;
const LEADER: i32 = 18;

pub struct Point {
    pub x: f64,
    pub y: f64,
    pub interval: Option<(f64, f64)>,
}

pub struct Line {
    pub label: String,
    pub colour: RGBColor,
    pub points: Vec<Point>,
    /// It has one value, which does not depend on the level axis.
    pub is_level: bool,
}

pub struct LineChart {
    pub heading: Heading,
    pub x: Axis,
    pub y: Axis,
    pub lines: Vec<Line>,
}

impl LineChart {
    pub fn svg(&self) -> String {
        let labels = self.lines.iter().map(|line| LABEL.width(&line.label)).max().unwrap_or(0).min(MOST_LABEL_WIDTH);
        let ticks = self.y.ticks.iter().map(|(_, label)| NOTE.width(label)).max().unwrap_or(0);
        let across = (MARGIN + ticks + 8, WIDTH - MARGIN - labels - LEADER - 4);
        let marks = self.x.staggered_labels(across, |label| NOTE.width(label));
        let below = 42 + TICK_STEP * marks.iter().map(|mark| mark.2).max().unwrap_or(0);
        canvas::svg(&self.heading, 26 + HEIGHT + below, |canvas, top| {
            canvas.text(&self.y.title, (MARGIN, top + 6), NOTE, HPos::Left);
            let up = (top + 26 + HEIGHT, top + 26);
            self.frame(canvas, across, up, &marks, below);
            let ends = self
                .lines
                .iter()
                .enumerate()
                .filter_map(|(index, line)| Some((self.line(canvas, index, across, up)?, line)));
            let mut ends: Vec<((i32, i32), &Line)> = ends.collect();
            ends.sort_by_key(|(end, _)| end.1);
            for ((end, line), y) in ends.iter().zip(spread(ends.iter().map(|(end, _)| end.1).collect(), up.0)) {
                canvas.line(
                    [(end.0 + 5, end.1), (across.1.max(end.0 + 5), end.1), (across.1 + LEADER, y)],
                    tint(line.colour, 0.4),
                    1,
                );
                let at = (across.1 + LEADER + 4, y);
                canvas.text(&LABEL.fit(&line.label, labels), at, LABEL.coloured(line.colour), HPos::Left);
            }
        })
    }

    fn frame(&self, canvas: &Canvas, across: (i32, i32), up: (i32, i32), marks: &[Tick], below: i32) {
        for (y, label) in self.y.labels(up, |_| 12) {
            canvas.line([(across.0, y), (across.1, y)], GRID, 1);
            label.inspect(|label| canvas.text(label, (across.0 - 8, y), NOTE, HPos::Right));
        }
        for (x, label, row) in marks {
            canvas.line([(*x, up.1), (*x, up.0 + 3)], GRID, 1);
            label.inspect(|label| canvas.text(label, (*x, up.0 + 15 + TICK_STEP * row), NOTE, HPos::Center));
        }
        let title = NOTE.fit(&self.x.title, across.1 - across.0);
        canvas.text(&title, ((across.0 + across.1) / 2, up.0 + below - 7), NOTE, HPos::Center);
    }

    /// Draws a line, and gives its right end. Lines that share a colour differ in their dashes.
    fn line(&self, canvas: &Canvas, index: usize, across: (i32, i32), up: (i32, i32)) -> Option<(i32, i32)> {
        let line = &self.lines[index];
        let place = |point: &Point| (self.x.place(point.x, across), self.y.place(point.y, up));
        let mut path: Vec<(i32, i32)> = line.points.iter().map(place).collect();
        if line.is_level {
            path = vec![(across.0, path.first()?.1), (across.1, path.first()?.1)];
        }
        let is_dense = path.len() > 24;
        match self.lines[..index].iter().filter(|other| other.colour == line.colour).count() % 3 {
            0 => canvas.line(path.clone(), line.colour, if is_dense { 1 } else { 2 }),
            twin => canvas.dashes(path.clone(), line.colour, [8, 2][twin - 1]),
        }
        for (point, (x, y)) in line.points.iter().zip(&path).filter(|_| !line.is_level) {
            if let Some((low, high)) = point.interval {
                canvas.line([(*x, self.y.place(low, up)), (*x, self.y.place(high, up))], line.colour, 1);
            }
            canvas.dot((*x, *y), if is_dense { 2 } else { 3 }, line.colour);
        }
        path.last().copied()
    }
}

/// Moves rising positions apart until labels fit at them, none past `limit`.
fn spread(mut positions: Vec<i32>, limit: i32) -> Vec<i32> {
    for index in 1..positions.len() {
        positions[index] = positions[index].max(positions[index - 1] + LABEL_STEP);
    }
    positions.iter_mut().rev().fold(limit, |limit, position| {
        *position = limit.min(*position);
        *position - LABEL_STEP
    });
    positions
}
