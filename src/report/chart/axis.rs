//! Places values along an axis, and chooses its ticks.

use crate::report::figures;
use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

#[derive(Clone)]
pub struct Axis {
    pub title: String,
    pub ticks: Vec<(f64, String)>,
    low: f64,
    high: f64,
    is_log: bool,
}

/// A tick's pixel, its label, and the row of that label, counted from the axis.
pub type Tick<'a> = (i32, Option<&'a str>, i32);

fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let sound = values.into_iter().filter(|value| value.is_finite() && *value > 0.0);
    sound.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((1.0, 1.0))
}

fn even_ticks(low: f64, high: f64) -> Vec<f64> {
    RangedCoordf64::from(low..high).key_points(6)
}

impl Axis {
    /// From zero to a little past the greatest value.
    pub fn from_zero(title: String, values: impl IntoIterator<Item = f64>) -> Axis {
        let values: Vec<f64> = values.into_iter().collect();
        match values.iter().any(|value| *value < 0.0) {
            true => Axis::linear(title, values.into_iter().chain([0.0])),
            false => Axis::up_to(title, extent(values).1 * 1.04),
        }
    }

    /// Evenly spaced, from a little before the least value to a little past the greatest.
    pub fn linear(title: String, values: impl IntoIterator<Item = f64>) -> Axis {
        let finite = values.into_iter().filter(|value| value.is_finite()).map(|value| (value, value));
        let (least, most) = finite.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0));
        let slack =
            [(most - least) * 0.06, most.abs() * 0.1].into_iter().find(|slack| slack.is_normal()).unwrap_or(1.0);
        let (low, high) = (least - slack, most + slack);
        let ticks = even_ticks(low, high).into_iter().filter(|tick| least < 0.0 || *tick >= 0.0);
        Axis { title, ticks: Vec::new(), low, high, is_log: false }.marked(ticks, figures::chosen)
    }

    /// Whether these rising values are spread more evenly by a log axis, which has no place for zero.
    pub fn suits_log(values: &[f64]) -> bool {
        let (Some(least), Some(most)) = (values.first(), values.last()) else { return false };
        let widest_gap = |scale: fn(f64) -> f64| {
            let gaps = values.windows(2).map(|pair| scale(pair[1]) - scale(pair[0]));
            gaps.fold(0.0, f64::max) / (scale(*most) - scale(*least))
        };
        *least > 0.0 && widest_gap(f64::ln) < widest_gap(|value| value)
    }

    pub fn up_to(title: String, high: f64) -> Axis {
        Axis { title, ticks: Vec::new(), low: 0.0, high, is_log: false }.marked(even_ticks(0.0, high), figures::chosen)
    }

    /// From 0% to 100%, for fractions.
    pub fn percent(title: String) -> Axis {
        Axis::up_to(title, 1.0).marked([0.0, 0.25, 0.5, 0.75, 1.0], figures::percent)
    }

    pub fn log(title: String, values: impl IntoIterator<Item = f64>) -> Axis {
        let (least, most) = extent(values);
        let slack = (most / least).powf(0.04).max(1.01);
        let (low, high) = (least / slack, most * slack);
        let steps: &[f64] = match high / low {
            ..30.0 => &[1.0, 2.0, 3.0, 5.0],
            ..1000.0 => &[1.0, 3.0],
            _ => &[1.0],
        };
        let decades = (low.log10().floor() as i32..=high.log10().ceil() as i32).map(|power| 10f64.powi(power));
        let round = decades.flat_map(|decade| steps.iter().map(move |step| step * decade));
        let ticks = if high / low < 4.0 { even_ticks(low, high) } else { round.collect() };
        Axis { title, ticks: Vec::new(), low, high, is_log: true }.marked(ticks, figures::chosen)
    }

    /// The same axis with other ticks.
    pub fn marked(self, values: impl IntoIterator<Item = f64>, label: impl Fn(f64) -> String) -> Axis {
        let within = values.into_iter().filter(|value| (self.low..=self.high).contains(value));
        Axis { ticks: within.map(|value| (value, label(value))).collect(), ..self }
    }

    pub fn with_suffix(mut self, suffix: &str) -> Axis {
        self.ticks.iter_mut().for_each(|(_, label)| *label += suffix);
        self
    }

    pub fn covers(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// The pixel of `value`, between those of the axis's ends.
    pub fn place(&self, value: f64, (start, end): (i32, i32)) -> i32 {
        let scale = |value: f64| if self.is_log { value.ln() } else { value };
        let fraction =
            (scale(value.max(self.low).min(self.high)) - scale(self.low)) / (scale(self.high) - scale(self.low));
        start + (fraction * f64::from(end - start)).round() as i32
    }

    /// Each tick's pixel, and its label: every one, or every second, and so on, until the labels have room.
    pub fn labels(&self, ends: (i32, i32), extent: impl Fn(&str) -> i32) -> Vec<(i32, Option<&str>)> {
        let ticks: Vec<(i32, &str)> =
            self.ticks.iter().map(|(value, label)| (self.place(*value, ends), label.as_str())).collect();
        let clear = |a: &(i32, &str), b: &(i32, &str)| (a.0 - b.0).abs() >= (extent(a.1) + extent(b.1)) / 2 + 4;
        let has_room = |step: &usize| {
            ticks.iter().step_by(*step).zip(ticks.iter().skip(*step).step_by(*step)).all(|(a, b)| clear(a, b))
        };
        let step = (1..=ticks.len()).find(has_room).unwrap_or(1);
        ticks.iter().enumerate().map(|(index, tick)| (tick.0, (index % step == 0).then_some(tick.1))).collect()
    }

    /// As [`Axis::labels`], but where only every second label has room, the others go in a second row if they can.
    pub fn staggered_labels(&self, ends: (i32, i32), extent: impl Fn(&str) -> i32) -> Vec<Tick<'_>> {
        let labels = self.labels(ends, &extent);
        let others = Axis { ticks: self.ticks.iter().skip(1).step_by(2).cloned().collect(), ..self.clone() };
        let staggers = labels.iter().step_by(2).chain(&others.labels(ends, &extent)).all(|tick| tick.1.is_some());
        let place = |((x, label), (_, own)): ((i32, _), _)| match label {
            None if staggers => (x, Some(own), 1),
            label => (x, label, 0),
        };
        labels.into_iter().zip(self.ticks.iter().map(|(value, label)| (value, label.as_str()))).map(place).collect()
    }
}
