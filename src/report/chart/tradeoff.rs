//! Two measures against each other.

use super::axis::Axis;
use super::scatter::{Dot, ScatterChart};
use super::{Chart, Kind, Subject};
use crate::model::{Better, Measure};
use crate::report::gauge::Gauge;
use crate::report::wording;
use minijinja::context;

/// Values further apart than this would crowd into a corner of a plain axis.
const PLAIN_SPAN: f64 = 20.0;

pub fn tradeoff(subject: &Subject) -> Option<Chart> {
    let view = subject.view;
    let ranking = &view.summary.scenarios[subject.scenario].measure;
    let x = subject.choice.x.as_ref().unwrap_or(ranking);
    // Two measures of speed, or two percentiles, mostly rise and fall together.
    let is_apart = |y: &&Measure| {
        let both_percentiles = matches!((x, y), (Measure::Percentile(_), Measure::Percentile(_)));
        *y != x && !(x.is_speed() && y.is_speed()) && !both_percentiles
    };
    let y = subject.choice.y.as_ref().or_else(|| view.words.show.iter().chain([&Measure::Time]).find(is_apart))?;
    let [across, up] = [x, y].map(|measure| Gauge::new(measure, subject.summaries()));
    let dot = |index: &usize| {
        let case = subject.case(*index);
        Some(Dot {
            label: subject.label(*index),
            colour: subject.colour(*index),
            x: across.place(case)?,
            y: up.place(case)?,
            x_interval: across.interval(case),
            y_interval: up.interval(case),
            is_bound: across.is_bound(case) || up.is_bound(case),
        })
    };
    let dots: Vec<Dot> = subject.cases.iter().filter_map(dot).collect();
    dots.first()?;
    let joined = x.better().zip(y.better()).map_or_default(|(x, y)| frontier(&dots, x, y));
    let is_telling = dots.len() > 2 && joined.len() > 1 && joined.iter().any(|dot| !dots[*dot].is_bound);
    let chart = ScatterChart {
        x: axis(subject, &across, dots.iter().flat_map(|dot| reach(dot.x, dot.x_interval)).collect()),
        y: axis(subject, &up, dots.iter().flat_map(|dot| reach(dot.y, dot.y_interval)).collect()),
        dots,
        joined,
    };
    let values = context! {
        x => wording::noun(&view.plain, x),
        y => wording::noun(&view.plain, y),
        joined => chart.joined.len() > 1,
        bounds => chart.dots.iter().any(|dot| dot.is_bound),
        hidden => chart.unlabelled(),
    };
    let heading = subject.heading(Kind::Tradeoff, values);
    Some(Chart { svg: chart.svg(&heading), title: heading.title, is_telling })
}

/// The values that an axis must have room for. A very wide interval is cut off, or it would squeeze all the dots.
fn reach(value: f64, interval: Option<(f64, f64)>) -> [f64; 2] {
    let (low, high) = interval.unwrap_or((value, value));
    [low.max(value - value.abs() / 2.0), high.min(value + value.abs())]
}

fn axis(subject: &Subject, gauge: &Gauge, values: Vec<f64>) -> Axis {
    let title = subject.axis_title(gauge, subject.summaries());
    let (least, most) =
        values.iter().fold((f64::MAX, f64::MIN), |(least, most), value| (least.min(*value), most.max(*value)));
    if least > 0.0 && most > least * PLAIN_SPAN {
        Axis::log(subject.say("axis.log", context! { title }), values)
    } else {
        Axis::linear(title, values)
    }
}

/// The dots that no other matches on both measures and beats on one, from left to right.
/// A bound may stand for any lower value, so nothing is known to beat it.
fn frontier(dots: &[Dot], x: Better, y: Better) -> Vec<usize> {
    let cost = |better: Better, value: f64| if better == Better::Lower { value } else { -value };
    let costs: Vec<(f64, f64)> = dots.iter().map(|dot| (cost(x, dot.x), cost(y, dot.y))).collect();
    let is_beaten = |own: &(f64, f64)| costs.iter().any(|other| other.0 <= own.0 && other.1 <= own.1 && other != own);
    let mut unbeaten: Vec<usize> =
        (0..dots.len()).filter(|dot| dots[*dot].is_bound || !is_beaten(&costs[*dot])).collect();
    unbeaten.sort_by(|a, b| dots[*a].x.total_cmp(&dots[*b].x));
    unbeaten
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_cases_that_nothing_beats_on_both_are_joined() {
        let dot = |(x, y)| Dot {
            label: String::new(),
            colour: plotters::style::BLACK,
            x,
            y,
            x_interval: None,
            y_interval: None,
            is_bound: false,
        };
        let mut dots = [(3.0, 1.0), (1.0, 5.0), (2.0, 6.0), (2.0, 2.0), (4.0, 1.0)].map(dot);
        assert_eq!(frontier(&dots, Better::Lower, Better::Lower), [1, 3, 0]);
        assert_eq!(frontier(&dots, Better::Higher, Better::Lower), [4]);
        dots[4].is_bound = true;
        assert_eq!(frontier(&dots, Better::Lower, Better::Lower), [1, 3, 0, 4]);
    }
}
