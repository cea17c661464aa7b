//! The layout of charts of labelled dots between two axes.

use super::axis::Axis;
use super::canvas::{self, Canvas, Heading, LABEL, MARGIN, MUTED, WIDTH, tint};
use super::lines::Frame;
use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;

const HEIGHT: i32 = 320;
const RADIUS: i32 = 5;
const LABEL_HEIGHT: i32 = 16;
const MOST_LABEL_WIDTH: i32 = 190;

pub struct Dot {
    pub label: String,
    pub colour: RGBColor,
    pub x: f64,
    pub y: f64,
    pub x_interval: Option<(f64, f64)>,
    pub y_interval: Option<(f64, f64)>,
    /// `x` or `y` is only the most that it can be.
    pub is_bound: bool,
}

pub struct ScatterChart {
    pub x: Axis,
    pub y: Axis,
    pub dots: Vec<Dot>,
    /// The dots that a line goes through, in its order. They get their labels first.
    pub joined: Vec<usize>,
}

/// A rectangle in pixels, from the top of the plot.
#[derive(Clone, Copy)]
struct Patch {
    left: i32,
    top: i32,
    width: i32,
    height: i32,
}

impl Patch {
    fn overlaps(&self, other: &Patch) -> bool {
        let across = self.left < other.left + other.width + 2 && other.left < self.left + self.width + 2;
        across && self.top < other.top + other.height && other.top < self.top + self.height
    }
}

impl ScatterChart {
    fn frame(&self) -> Frame<'_> {
        Frame::new(&self.x, &self.y, HEIGHT, RADIUS)
    }

    /// How many dots had no room for their label.
    pub fn unlabelled(&self) -> usize {
        self.labels().iter().filter(|label| label.is_none()).count()
    }

    pub fn svg(&self, heading: &Heading) -> String {
        let frame = self.frame();
        canvas::svg(heading, frame.whole_height(), |canvas, top| {
            let up = frame.draw(canvas, top);
            let place = |x: f64, y: f64| (self.x.place(x, frame.across), self.y.place(y, up));
            let path: Vec<(i32, i32)> =
                self.joined.iter().map(|dot| place(self.dots[*dot].x, self.dots[*dot].y)).collect();
            if path.len() > 1 {
                canvas.line(path, tint(MUTED, 0.5), 2);
            }
            for dot in &self.dots {
                if let Some((low, high)) = dot.x_interval {
                    canvas.line([place(low, dot.y), place(high, dot.y)], dot.colour, 1);
                }
                if let Some((low, high)) = dot.y_interval {
                    canvas.line([place(dot.x, low), place(dot.x, high)], dot.colour, 1);
                }
                match dot.is_bound {
                    true => canvas.ring(place(dot.x, dot.y), RADIUS, dot.colour),
                    false => canvas.dot(place(dot.x, dot.y), RADIUS, dot.colour),
                }
            }
            self.draw_labels(canvas, up.1);
        })
    }

    fn draw_labels(&self, canvas: &Canvas, top: i32) {
        for (dot, patch) in self.dots.iter().zip(self.labels()) {
            let Some(patch) = patch else { continue };
            // Widths are estimated, so a label is anchored at the end that is nearest to its dot.
            let x = self.x.place(dot.x, self.frame().across);
            let (at, anchor) = match (patch.left, patch.left + patch.width) {
                (left, _) if left >= x - RADIUS => (left, HPos::Left),
                (_, right) if right <= x + RADIUS => (right, HPos::Right),
                (left, right) => ((left + right) / 2, HPos::Center),
            };
            let at = (at, top + patch.top + LABEL_HEIGHT / 2);
            canvas.text(&LABEL.fit(&dot.label, MOST_LABEL_WIDTH), at, LABEL.coloured(dot.colour), anchor);
        }
    }

    /// For each dot, the first place beside it that covers no dot and no other label.
    /// Above and below come first, since an interval may run through the places at its sides.
    fn labels(&self) -> Vec<Option<Patch>> {
        let across = self.frame().across;
        let centres: Vec<(i32, i32)> =
            self.dots.iter().map(|dot| (self.x.place(dot.x, across), self.y.place(dot.y, (HEIGHT, 0)))).collect();
        let around =
            |&(x, y): &(i32, i32)| Patch { left: x - RADIUS, top: y - RADIUS, width: 2 * RADIUS, height: 2 * RADIUS };
        let mut taken: Vec<Patch> = centres.iter().map(around).collect();
        let mut labels = vec![None; self.dots.len()];
        let others = (0..self.dots.len()).filter(|dot| !self.joined.contains(dot));
        for dot in self.joined.iter().copied().chain(others) {
            let width = LABEL.width(&self.dots[dot].label).min(MOST_LABEL_WIDTH);
            let is_free = |patch: &Patch| {
                let fits = patch.left >= across.0 && patch.left + width <= WIDTH - MARGIN / 2;
                fits && (-LABEL_HEIGHT / 2..=HEIGHT - LABEL_HEIGHT / 2).contains(&patch.top)
                    && !taken.iter().any(|other| patch.overlaps(other))
            };
            labels[dot] = places_beside(centres[dot], width).into_iter().find(is_free);
            taken.extend(labels[dot]);
        }
        labels
    }
}

fn places_beside((x, y): (i32, i32), width: i32) -> [Patch; 8] {
    let (right, left, middle) = (x + RADIUS + 3, x - RADIUS - 3 - width, x - width / 2);
    let (above, level, below) = (y - RADIUS - LABEL_HEIGHT, y - LABEL_HEIGHT / 2, y + RADIUS + 1);
    [
        (x, above),
        (middle, above),
        (x - width, below),
        (middle, below),
        (x, below),
        (x - width, above),
        (right, level),
        (left, level),
    ]
    .map(|(left, top)| Patch { left, top, width, height: LABEL_HEIGHT })
}
