//! The layout of charts whose lines are labelled at their right ends.

use super::axis::{Axis, Tick};
use super::canvas::{self, Canvas, GRID, Heading, LABEL, MARGIN, NOTE, WIDTH};
use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;

/// More lines than this cannot be told apart.
pub const MOST_LINES: usize = 12;
const HEIGHT: i32 = 280;
const TEXT_STEP: i32 = 18;
/// A longer label goes on in a second line, and a third.
const MOST_LABEL_WIDTH: i32 = 130;
const MOST_LABEL_LINES: usize = 3;
const LEADER: i32 = 14;

pub struct Point {
    pub x: f64,
    pub y: f64,
    pub interval: Option<(f64, f64)>,
    /// `y` is only the most that it can be.
    pub is_bound: bool,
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

/// Two axes with their grid, ticks and titles.
pub(super) struct Frame<'a> {
    y: &'a Axis,
    /// The pixels of the level axis's ends.
    pub across: (i32, i32),
    height: i32,
    marks: Vec<Tick<'a>>,
    titles: [Vec<String>; 2],
}

impl<'a> Frame<'a> {
    /// `beside` is the room to leave on its right.
    pub fn new(x: &'a Axis, y: &'a Axis, height: i32, beside: i32) -> Frame<'a> {
        let ticks = y.ticks.iter().map(|(_, label)| NOTE.width(label)).max().unwrap_or(0);
        let overhang = x.ticks.last().map_or(0, |(_, label)| NOTE.width(label) / 2 - MARGIN / 2);
        let across = (MARGIN + ticks + 8, WIDTH - MARGIN - beside.max(overhang));
        let marks = x.staggered_labels(across, |label| NOTE.width(label));
        let titles = [x, y].map(|axis| NOTE.wrap(&axis.title, WIDTH - 2 * MARGIN));
        Frame { y, across, height, marks, titles }
    }

    fn above(&self) -> i32 {
        TEXT_STEP * self.titles[1].len() as i32 + 12
    }

    fn tick_rows(&self) -> i32 {
        1 + self.marks.iter().map(|mark| mark.2).max().unwrap_or(0)
    }

    pub fn whole_height(&self) -> i32 {
        self.above() + self.height + 10 + TEXT_STEP * (self.tick_rows() + self.titles[0].len() as i32)
    }

    /// Gives the pixels of the upright axis's ends, the lower first.
    pub fn draw(&self, canvas: &Canvas, top: i32) -> (i32, i32) {
        let (across, up) = (self.across, (top + self.above() + self.height, top + self.above()));
        for (line, y) in self.titles[1].iter().zip((top + 8..).step_by(TEXT_STEP as usize)) {
            canvas.text(line, (MARGIN, y), NOTE, HPos::Left);
        }
        for (y, label) in self.y.labels(up, |_| 14) {
            canvas.line([(across.0, y), (across.1, y)], GRID, 1);
            label.inspect(|label| canvas.text(label, (across.0 - 8, y), NOTE, HPos::Right));
        }
        for (x, label, row) in &self.marks {
            canvas.line([(*x, up.1), (*x, up.0 + 3)], GRID, 1);
            label.inspect(|label| canvas.text(label, (*x, up.0 + 17 + TEXT_STEP * row), NOTE, HPos::Center));
        }
        let first = up.0 + 20 + TEXT_STEP * self.tick_rows();
        for (line, y) in self.titles[0].iter().zip((first..).step_by(TEXT_STEP as usize)) {
            canvas.centred(line, ((across.0 + across.1) / 2, y), NOTE);
        }
        up
    }
}

impl LineChart {
    /// With a dot at each point.
    pub fn svg(&self) -> String {
        self.draw(true)
    }

    pub fn curves(&self) -> String {
        self.draw(false)
    }

    fn draw(&self, has_dots: bool) -> String {
        let labels: Vec<Vec<String>> =
            self.lines.iter().map(|line| LABEL.fold(&line.label, MOST_LABEL_WIDTH, MOST_LABEL_LINES)).collect();
        let widest = labels.iter().flatten().map(|part| LABEL.width(part)).max().unwrap_or(0);
        let label_height = |index: usize| TEXT_STEP * labels[index].len() as i32 + 2;
        let height = HEIGHT.max((0..labels.len()).map(label_height).sum());
        let frame = Frame::new(&self.x, &self.y, height, widest + LEADER + 4);
        canvas::svg(&self.heading, frame.whole_height(), |canvas, top| {
            let (across, up) = (frame.across, frame.draw(canvas, top));
            let ends = (0..self.lines.len())
                .filter_map(|index| Some((self.line(canvas, index, across, up, has_dots)?, index)));
            let mut ends: Vec<((i32, i32), usize)> = ends.collect();
            ends.sort_by_key(|(end, _)| end.1);
            let wanted = ends.iter().map(|(end, index)| (end.1, label_height(*index))).collect();
            for ((end, index), y) in ends.iter().zip(spread(wanted, up.0)) {
                let colour = self.lines[*index].colour;
                let leader = [(end.0 + 5, end.1), (across.1.max(end.0 + 5), end.1), (across.1 + LEADER, y)];
                canvas.leader(leader.into(), colour);
                for (part, y) in labels[*index].iter().zip((y..).step_by(TEXT_STEP as usize)) {
                    canvas.text(part, (across.1 + LEADER + 4, y), LABEL.coloured(colour), HPos::Left);
                }
            }
        })
    }

    /// Draws a line, and gives its right end. Lines that share a colour differ in their dashes.
    fn line(
        &self,
        canvas: &Canvas,
        index: usize,
        across: (i32, i32),
        up: (i32, i32),
        has_dots: bool,
    ) -> Option<(i32, i32)> {
        let line = &self.lines[index];
        let place = |point: &Point| (self.x.place(point.x, across), self.y.place(point.y, up));
        let mut path: Vec<(i32, i32)> = line.points.iter().map(place).collect();
        if line.is_level {
            path = vec![(across.0, path.first()?.1), (across.1, path.first()?.1)];
        }
        let is_dense = has_dots && path.len() > 24;
        match self.lines[..index].iter().filter(|other| other.colour == line.colour).count() % 3 {
            0 => canvas.line(path.clone(), line.colour, if is_dense { 1 } else { 2 }),
            twin => canvas.dashes(path.clone(), line.colour, [8, 2][twin - 1]),
        }
        for (point, (x, y)) in line.points.iter().zip(&path).filter(|_| has_dots && !line.is_level) {
            if let Some((low, high)) = point.interval {
                canvas.line([(*x, self.y.place(low, up)), (*x, self.y.place(high, up))], line.colour, 1);
            }
            canvas.dot((*x, *y), if is_dense { 2 } else { 3 }, line.colour);
        }
        for (_, at) in line.points.iter().zip(&path).filter(|(point, _)| point.is_bound) {
            canvas.ring(*at, 3, line.colour);
        }
        path.last().copied()
    }
}

/// Moves labels apart until they fit, none past `limit`. Each is the rising place of its first line, and its height.
fn spread(mut labels: Vec<(i32, i32)>, limit: i32) -> Vec<i32> {
    for index in 1..labels.len() {
        let (before, height) = labels[index - 1];
        labels[index].0 = labels[index].0.max(before + height);
    }
    let mut limit = limit + TEXT_STEP / 2;
    for (position, height) in labels.iter_mut().rev() {
        *position = (limit - *height).min(*position);
        limit = *position;
    }
    labels.into_iter().map(|(position, _)| position).collect()
}
