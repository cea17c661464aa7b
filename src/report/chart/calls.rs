//! Inside the samples: how the times of single calls are distributed, and how the rate goes over time.

use super::axis::Axis;
use super::lines::{Line, LineChart, MOST_LINES, Point};
use super::{Chart, Kind, Subject};
use crate::analysis::CaseSummary;
use crate::model::{CallKind, Measure, Percentile, Rank};
use crate::report::figures::{self, Unit};
use crate::report::gauge::Gauge;
use minijinja::context;
use strum::VariantArray;

/// How many points make the curve of one distribution.
const CURVE_POINTS: u32 = 120;
/// The quickest calls that a curve starts from.
const FIRST_SHARE: f64 = 0.01;

/// The place of a share of calls on a log axis, which gives each further nine as much room as the last.
fn one_in(share: f64) -> f64 {
    (1.0 - share).recip()
}

fn curve(case: &CaseSummary, kind: CallKind) -> Vec<Point> {
    let point = |share: f64, seconds: f64| Point { x: one_in(share), y: seconds, interval: None, is_bound: false };
    match case.calls.get(&kind) {
        Some(calls) if calls.percentile(Rank::P50).is_some() => {
            let (first, last) = (one_in(FIRST_SHARE), one_in(calls.reach()));
            let share =
                |step: u32| 1.0 - (first * (last / first).powf(f64::from(step) / f64::from(CURVE_POINTS))).recip();
            (0..=CURVE_POINTS).map(share).map(|share| point(share, calls.at(share))).collect()
        }
        // Format 1 kept only a few percentiles.
        _ => {
            let stored = |rank: &Rank| case.measures.value(&Measure::Percentile(Percentile { of: kind, rank: *rank }));
            Rank::VARIANTS.iter().filter_map(|rank| Some(point(rank.share(), stored(rank)?))).collect()
        }
    }
}

pub fn latency(subject: &Subject) -> Option<Chart> {
    let kind = match subject.measure() {
        Measure::Percentile(percentile) => percentile.of,
        _ => CallKind::Operation,
    };
    let line = |case: &usize| {
        let points = curve(subject.case(*case), kind);
        Line { label: subject.label(*case), colour: subject.colour(*case), points, is_level: false }
    };
    let mut lines: Vec<Line> = subject.cases.iter().map(line).filter(|line| line.points.len() > 1).collect();
    let hidden = lines.len().saturating_sub(MOST_LINES);
    lines.truncate(MOST_LINES);
    let points = || lines.iter().flat_map(|line| &line.points);
    points().next()?;
    let nines = (1..=9).map(|power| 10f64.powi(power));
    let x = Axis::log(subject.word("distribution.axis"), points().map(|point| point.x))
        .marked([2.0].into_iter().chain(nines), |one_in| format!("{}%", figures::chosen(100.0 - 100.0 / one_in)));
    let y = Axis::log(subject.word("axis.latency"), points().map(|point| point.y));
    let ticks: Vec<f64> = y.ticks.iter().map(|tick| tick.0).collect();
    let y = y.marked(ticks, |seconds| {
        let unit = Unit::of_times([seconds * 1.0001]);
        format!("{} {}", figures::chosen(seconds / unit.size), unit.name)
    });
    let call = subject.view.plain.word(&format!("call.{kind}"));
    let heading = subject.heading("distribution", context! { call, hidden });
    Some(Chart { title: heading.title.clone(), svg: LineChart { heading, x, y, lines }.curves(), is_telling: true })
}

pub fn rate(subject: &Subject) -> Option<Chart> {
    let cases: Vec<usize> =
        subject.cases.iter().copied().filter(|case| subject.case(*case).rate_over_time.is_some()).collect();
    let summaries: Vec<&CaseSummary> = cases.iter().map(|case| subject.case(*case)).collect();
    let all_have_bytes = summaries.iter().all(|case| case.bytes_per_second.is_some());
    let measure = match &subject.choice.measure {
        Some(asked @ (Measure::Ops | Measure::Throughput)) => asked,
        _ if all_have_bytes && subject.gauge().measure != Measure::Ops => &Measure::Throughput,
        _ => &Measure::Ops,
    };
    let gauge = Gauge::new(measure, summaries.iter().copied());
    let clock = Unit::of_times(summaries.iter().filter_map(|case| Some(case.seconds?.p50)).reduce(f64::max));
    let line = |case: &usize| {
        let course = subject.case(*case).rate_over_time.as_ref()?;
        subject.case(*case).measures.get(measure).ok()?;
        let rates = if *measure == Measure::Ops { &course.operations_per_second } else { &course.bytes_per_second };
        let point = |(step, rate): (usize, &f64)| Point {
            x: (step as f64 + 0.5) * course.step_seconds / clock.size,
            y: rate / gauge.unit.size,
            interval: None,
            is_bound: false,
        };
        let points: Vec<Point> = rates.iter().enumerate().map(point).collect();
        (points.len() > 1).then(|| Line {
            label: subject.label(*case),
            colour: subject.colour(*case),
            points,
            is_level: false,
        })
    };
    let mut lines: Vec<Line> = cases.iter().filter_map(line).collect();
    let hidden = lines.len().saturating_sub(MOST_LINES);
    lines.truncate(MOST_LINES);
    let points = || lines.iter().flat_map(|line| &line.points);
    points().next()?;
    let x = Axis::from_zero(subject.say("rate.axis", context! { unit => clock.name }), points().map(|point| point.x));
    let y = Axis::from_zero(subject.axis_title(&gauge, summaries.iter().copied()), points().map(|point| point.y));
    let heading = subject.heading(Kind::Rate, context! { hidden });
    Some(Chart { title: heading.title.clone(), svg: LineChart { heading, x, y, lines }.curves(), is_telling: true })
}
