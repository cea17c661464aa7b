//! Which case is best, and by how much.
//!
//! A long bar is the better case in every lab. So time is drawn as speed, and any other measure that is better low
//! gets a dot in place of a bar.

use super::axis::Axis;
use super::canvas::tint;
use super::rows::{Mark, Row, RowChart};
use super::{Chart, Kind, MOST_DOTS, Subject, thinned};
use crate::model::{Better, Measure};
use crate::report::gauge::Gauge;
use crate::report::view::MOST_ROWS;
use crate::report::{answer, figures, wording};
use crate::stats::Interval;
use minijinja::context;

/// A sample this many times the greatest median would squeeze every bar, so it falls off the axis.
const FARTHEST_SAMPLE: f64 = 1.6;

/// A case's marks, at their places along the axis.
struct Placed {
    case: usize,
    typical: f64,
    interval: Option<(f64, f64)>,
    samples: Vec<f64>,
}

/// Best first.
fn place(subject: &Subject, gauge: &Gauge) -> Vec<Placed> {
    let least = subject.summaries().filter_map(|case| gauge.value(case)).fold(f64::INFINITY, f64::min);
    let at = |value: f64| if gauge.measure == Measure::Time { least / value } else { value };
    let mut placed = Vec::new();
    for &index in &subject.cases {
        let case = subject.case(index);
        let Some(value) = gauge.value(case) else { continue };
        let mut samples: Vec<f64> = gauge.samples(case).into_iter().map(at).collect();
        samples.sort_by(f64::total_cmp);
        if matches!(gauge.measure, Measure::Percentile(_)) {
            samples.dedup();
        }
        let interval = gauge.interval(case).map(|(low, high)| (at(low), at(high)));
        placed.push(Placed { case: index, typical: at(value), interval, samples });
    }
    placed.sort_by(
        |a, b| if has_bars(gauge) { b.typical.total_cmp(&a.typical) } else { a.typical.total_cmp(&b.typical) },
    );
    placed
}

fn has_bars(gauge: &Gauge) -> bool {
    gauge.measure.is_speed() || gauge.measure.better() == Some(Better::Higher)
}

pub fn ranking(subject: &Subject) -> Option<Chart> {
    let gauge = subject.gauge();
    let placed = place(subject, &gauge);
    let dots = MOST_DOTS.checked_div(placed.len())?;
    let farthest = placed.iter().flat_map(|case| case.samples.last().copied()).fold(f64::MIN, f64::max);
    let typical = || placed.iter().map(|case| case.typical);
    let ends = placed.iter().filter_map(|case| case.interval).map(|(a, b)| a.max(b));
    let reach = ends.fold(farthest, f64::max).min(typical().fold(0.0, f64::max) * FARTHEST_SAMPLE);
    let bounds = subject.summaries().filter_map(|case| case.measures.get(&gauge.measure).ok());
    let bounds = bounds.map(|figure| wording::magnitude(figure) / gauge.unit.size);
    let axis = match gauge.measure {
        Measure::Time => {
            let shares = [0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5];
            Axis::from_zero(subject.word("relative.axis"), [reach]).marked(shares, figures::percent)
        }
        _ => Axis::from_zero(subject.axis_title(&gauge, subject.summaries()), bounds.chain([reach])),
    };
    let values = context! {
        thinned => placed.iter().any(|case| case.samples.len() > dots),
        intervals => placed.iter().any(|case| case.interval.is_some()),
        beyond => !axis.covers(farthest),
        hidden => subject.view.summary.scenarios[subject.scenario].ranking.len().saturating_sub(placed.len()),
        bars => has_bars(&gauge),
        directed => gauge.measure.better().is_some(),
        ..wording::values(&subject.view.plain, &gauge.measure)
    };
    let heading = subject.heading(if gauge.measure.is_speed() { "ranking" } else { "ranking-by" }, values);
    let rows = placed.iter().map(|case| row(subject, &gauge, case, dots)).collect();
    Some(Chart {
        title: heading.title.clone(),
        svg: RowChart { heading, axis, rows, band: None }.svg(),
        is_telling: true,
    })
}

fn row(subject: &Subject, gauge: &Gauge, placed: &Placed, dots: usize) -> Row {
    let (case, colour) = (subject.case(placed.case), subject.colour(placed.case));
    let (typical, samples) = match has_bars(gauge) {
        true => (Mark::Bar { from: 0.0, to: placed.typical, colour: tint(colour, 0.35) }, colour),
        false => (Mark::Point { at: placed.typical, colour }, tint(colour, 0.6)),
    };
    let mut marks = vec![typical, Mark::Samples { values: thinned(&placed.samples, dots), colour: samples }];
    if !has_bars(gauge) {
        marks.reverse();
    }
    marks.extend(placed.interval.map(|(low, high)| Mark::Interval { low, high }));
    let value = wording::figure_of(&gauge.measure, case);
    Row::Item { label: subject.label(placed.case), value: value.unwrap_or_default(), marks }
}

/// Each case against the baseline, in every scenario if they fit in one chart, and otherwise in the subject alone.
pub fn ratios(subject: &Subject) -> Option<Chart> {
    let (view, measure) = (subject.view, subject.measure());
    let fits = view.summary.cases().count() <= MOST_ROWS && view.scenarios().len() > 1;
    let scenarios = if fits { 0..view.scenarios().len() } else { subject.scenario..subject.scenario + 1 };
    let bound = 1.0 + view.summary.margin;
    let (mut rows, mut extent, mut groups) = (Vec::new(), vec![1.0 / bound, bound], 0);
    for scenario in scenarios {
        let subject = Subject { scenario, cases: view.timed(scenario), ..*subject };
        let ratios: Vec<_> =
            subject.cases.iter().filter_map(|case| Some((*case, ratio(&subject, measure, *case)?))).collect();
        if fits && !ratios.is_empty() {
            rows.push(Row::Group(view.scenario_label(scenario, None)));
            groups += 1;
        }
        for (case, (estimate, interval)) in ratios {
            extent.extend(interval.into_iter().flat_map(|ends| [ends.low, ends.high]).chain([estimate]));
            let is_bound = wording::is_bound(view, measure, (scenario, [case, view.scenarios()[scenario].baseline]));
            let mut marks = vec![Mark::Point { at: estimate, colour: subject.colour(case) }];
            marks.extend(interval.map(|interval| Mark::Interval { low: interval.low, high: interval.high }));
            rows.push(Row::Item {
                label: subject.label(case),
                value: if is_bound { figures::bound(estimate) } else { format!("{}×", figures::number(estimate)) },
                marks,
            });
        }
    }
    let values = context! {
        baseline => view.label(subject.scenario, view.scenarios()[subject.scenario].baseline),
        scenario => (!fits).then(|| view.scenario_label(subject.scenario, None)),
        margin => answer::margin(view),
        better => measure.better().map(|better| better.to_string()),
        ..wording::values(&view.plain, measure)
    };
    let (heading, title) = match measure.is_speed() {
        true => (subject.heading(Kind::Speedups, values), subject.word("axis.speedup")),
        false => (subject.heading("ratios", values.clone()), subject.say("ratios.axis", values)),
    };
    let axis = Axis::log(title, extent).with_suffix("×");
    let chart = RowChart { heading, axis, rows, band: Some([1.0 / bound, 1.0, bound]) };
    (!chart.rows.is_empty()).then(|| Chart {
        title: chart.heading.title.clone(),
        svg: chart.svg(),
        is_telling: groups > 1,
    })
}

fn ratio(subject: &Subject, measure: &Measure, case: usize) -> Option<(f64, Option<Interval>)> {
    let (view, scenario) = (subject.view, subject.scenario);
    let baseline = view.scenarios()[scenario].baseline;
    if !measure.is_speed() {
        let relation = subject.case(case).measures.get(measure).ok()?.ratio.filter(wording::has_factor)?;
        return Some((relation.estimate, relation.interval()));
    }
    // Each scenario has its own measure of speed.
    let speed = subject.choice.measure.as_ref().unwrap_or(&view.summary.scenarios[scenario].speed);
    let speedup = view.summary.advantage(scenario, speed, case, baseline).filter(|_| case != baseline)?;
    Some((speedup.estimate, speedup.interval()))
}
