//! The layout of charts with one labelled row for each thing, along a level axis.

use super::axis::Axis;
use super::canvas::{self, Canvas, GRID, GROUP, Heading, INK, LABEL, MARGIN, MUTED, NOTE, WIDTH};
use plotters::style::text_anchor::HPos;
use plotters::style::{RGBColor, WHITE};
use std::collections::BTreeSet;

/// Wider labels would leave the marks too little room, so they stand above them.
const MOST_LABEL_WIDTH: i32 = 150;
const TEXT_STEP: i32 = 19;
const GAP: i32 = 10;
/// A chart with more rows is drawn tighter, and has its ticks above as well.
const FEW_ROWS: usize = 16;

/// A shape in a row, at values of the axis.
pub enum Mark {
    Bar {
        from: f64,
        to: f64,
        colour: RGBColor,
    },
    /// A thinner bar, for a part of the one behind it.
    Core {
        to: f64,
        colour: RGBColor,
    },
    /// One beyond the axis is an arrowhead at its end.
    Samples {
        values: Vec<f64>,
        colour: RGBColor,
    },
    Interval {
        low: f64,
        high: f64,
    },
    Point {
        at: f64,
        colour: RGBColor,
    },
}

pub enum Row {
    Group(String),
    Item { label: String, value: String, marks: Vec<Mark> },
}

pub struct RowChart {
    pub heading: Heading,
    pub axis: Axis,
    pub rows: Vec<Row>,
    /// A shaded range with a line down its middle value: `[from, middle, to]`.
    pub band: Option<[f64; 3]>,
}

impl RowChart {
    pub fn svg(&self) -> String {
        let is_long = self.rows.len() > FEW_ROWS;
        let widest = |width: fn(&str, &str) -> i32| {
            let widths = self.rows.iter().map(|row| match row {
                Row::Item { label, value, .. } => width(label, value),
                Row::Group(_) => 0,
            });
            widths.max().unwrap_or(0)
        };
        let (labels, values) = (widest(|label, _| LABEL.width(label)), widest(|_, value| LABEL.width(value)));
        let is_stacked = labels > MOST_LABEL_WIDTH || labels + values > WIDTH / 2;
        let (lane, above) = if is_long { (21, 22) } else { (if is_stacked { 24 } else { 30 }, 0) };
        let ends = match is_stacked {
            true => (MARGIN + GAP, WIDTH - MARGIN - 2 * GAP),
            false => (MARGIN + labels + GAP, WIDTH - MARGIN - GAP - values.max(GAP)),
        };
        let step = |row: &Row| if is_stacked && matches!(row, Row::Item { .. }) { lane + TEXT_STEP + 3 } else { lane };
        let height: i32 = self.rows.iter().map(step).sum();
        let titles = NOTE.wrap(&self.axis.title, WIDTH - 2 * MARGIN);
        canvas::svg(&self.heading, above + height + 8 + TEXT_STEP * (1 + titles.len() as i32), |canvas, top| {
            let mut top = top + above;
            self.frame(canvas, ends, (top, top + height), is_long);
            for (title, y) in titles.iter().zip((top + height + 17 + TEXT_STEP..).step_by(TEXT_STEP as usize)) {
                canvas.centred(title, ((ends.0 + ends.1) / 2, y), NOTE);
            }
            for row in &self.rows {
                let y = top + step(row) - lane / 2;
                match row {
                    Row::Group(title) => {
                        canvas.rectangle((MARGIN, top), (WIDTH - MARGIN, top + lane), WHITE);
                        canvas.text(&GROUP.fit(title, WIDTH - 2 * MARGIN), (MARGIN, y + 2), GROUP, HPos::Left);
                    }
                    Row::Item { label, value, .. } if is_stacked => {
                        let (room, line) = (WIDTH - 2 * MARGIN - 2 * GAP - LABEL.width(value), top + 4 + TEXT_STEP / 2);
                        canvas.rectangle((MARGIN, top + 3), (WIDTH - MARGIN, top + 3 + TEXT_STEP), WHITE);
                        canvas.text(&LABEL.fit(label, room), (ends.0, line), LABEL, HPos::Left);
                        canvas.text(value, (WIDTH - MARGIN, line), LABEL, HPos::Right);
                    }
                    Row::Item { label, value, .. } => {
                        canvas.text(label, (ends.0 - GAP, y), LABEL, HPos::Right);
                        canvas.text(value, (WIDTH - MARGIN, y), LABEL, HPos::Right);
                    }
                }
                if let Row::Item { marks, .. } = row {
                    marks.iter().for_each(|mark| self.mark(canvas, mark, ends, y, lane / 2 - 3));
                }
                top += step(row);
            }
        })
    }

    fn frame(&self, canvas: &Canvas, ends: (i32, i32), (top, bottom): (i32, i32), ticks_above: bool) {
        let band = self.band.map(|band| band.map(|value| self.axis.place(value, ends)));
        if let Some([from, _, to]) = band {
            canvas.rectangle((from, top), (to, bottom), GRID);
        }
        for (x, label) in self.axis.labels(ends, |label| NOTE.width(label)) {
            canvas.line([(x, top), (x, bottom + 3)], GRID, 1);
            for y in [bottom + 15].into_iter().chain(ticks_above.then_some(top - 10)) {
                label.inspect(|label| canvas.text(label, (x, y), NOTE, HPos::Center));
            }
        }
        if let Some([_, middle, _]) = band {
            canvas.line([(middle, top), (middle, bottom)], MUTED, 1);
        }
    }

    fn mark(&self, canvas: &Canvas, mark: &Mark, ends: (i32, i32), y: i32, half: i32) {
        let x = |value: &f64| self.axis.place(*value, ends);
        match mark {
            Mark::Bar { from, to, colour } => canvas.rectangle((x(from), y - half), (x(to), y + half), *colour),
            Mark::Core { to, colour } => canvas.rectangle((ends.0, y - half / 2), (x(to), y + half / 2), *colour),
            Mark::Interval { low, high } => {
                canvas.line([(x(low), y), (x(high), y)], INK, 1);
                // An interval that the axis cuts off must not seem to end there.
                for end in [low, high].into_iter().filter(|end| self.axis.covers(**end)) {
                    canvas.cap((x(end), y), INK);
                }
            }
            Mark::Point { at, colour } => canvas.dot((x(at), y), 5, *colour),
            Mark::Samples { values, colour } => {
                // Scattered up and down, so that equal values do not hide each other.
                let lane = |index: usize| y + ((index * 3 % 7) as i32 - 3) * (half - 2) / 3;
                let within = values.iter().enumerate().filter(|(_, value)| self.axis.covers(**value));
                for at in within.map(|(index, value)| (x(value), lane(index))).collect::<BTreeSet<_>>() {
                    canvas.dot(at, 2, plotters::style::Color::mix(colour, 0.75));
                }
                if values.iter().any(|value| !self.axis.covers(*value)) {
                    canvas.line([(ends.1, y - 4), (ends.1 + 5, y), (ends.1, y + 4)], *colour, 2);
                }
            }
        }
    }
}
