//! How a measure follows a swept number, or the passing of the run.

use super::axis::Axis;
use super::lines::{Line, LineChart, MOST_LINES, Point};
use super::{Chart, Kind, MOST_DOTS, Subject, canvas, thinned};
use crate::analysis::CaseSummary;
use crate::model::{Better, Measure, Param};
use crate::report::gauge::Gauge;
use crate::report::table::tagged;
use crate::report::view::MOST_ROWS;
use crate::report::wording;
use minijinja::context;
use std::collections::{BTreeMap, BTreeSet};

/// A case, the line that it is on, and its place along the level axis, if it has one.
struct Entry<'a> {
    line: String,
    at: Option<&'a Param>,
    case: &'a CaseSummary,
}

fn position(param: &Param) -> Option<f64> {
    param.value.as_f64()
}

/// The swept key with the most distinct numbers, and how many it has.
fn widest_sweep<'a>(params: impl Iterator<Item = &'a Param>) -> Option<(&'a str, usize)> {
    let mut values: BTreeMap<&str, BTreeSet<u64>> = BTreeMap::new();
    for param in params.filter(|param| param.swept) {
        values.entry(&param.key).or_default().extend(position(param).map(f64::to_bits));
    }
    values.into_iter().map(|(key, values)| (key, values.len())).max_by_key(|sweep| sweep.1).filter(|sweep| sweep.1 > 1)
}

/// Along a sweep of the arms' own.
pub fn sweep(subject: &Subject) -> Option<Chart> {
    let plans = &subject.view.scenarios()[subject.scenario].cases;
    let timed = || {
        plans
            .iter()
            .zip(&subject.view.summary.scenarios[subject.scenario].cases)
            .filter(|(_, case)| case.seconds.is_some())
    };
    let (key, values) = widest_sweep(timed().flat_map(|(plan, _)| &plan.params))?;
    let entry = |(plan, case): (_, _)| {
        let plan: &crate::model::Case = plan;
        let at = plan.params.iter().find(|param| param.key == key && position(param).is_some());
        let label = subject.view.words.label(&subject.view.scenarios()[subject.scenario], plan, at.map(|_| key));
        Entry { line: tagged(&subject.view.plain, label, case), at, case }
    };
    let scenario = subject.view.scenario_label(subject.scenario, None);
    along(subject, key, scenario, timed().map(entry).collect(), values >= 5)
}

/// Along a sweep of the lab's, through the scenarios that differ from the subject in nothing else.
pub fn scaling(subject: &Subject) -> Option<Chart> {
    let (view, plans) = (subject.view, subject.view.scenarios());
    let of_fixture =
        |index: &usize| view.summary.scenarios[*index].fixture == view.summary.scenarios[subject.scenario].fixture;
    let (key, values) = widest_sweep((0..plans.len()).filter(of_fixture).flat_map(|index| &plans[index].params))?;
    let rest = |index: usize| plans[index].params.iter().filter(|param| param.key != key).map(|param| &param.written);
    let mut entries = Vec::new();
    for scenario in (0..plans.len()).filter(of_fixture).filter(|index| rest(*index).eq(rest(subject.scenario))) {
        let Some(at) = plans[scenario].params.iter().find(|param| param.key == key && position(param).is_some()) else {
            continue;
        };
        for index in &view.summary.scenarios[scenario].ranking {
            let case = view.case(scenario, *index);
            entries.push(Entry { line: tagged(&view.plain, view.label(scenario, *index), case), at: Some(at), case });
        }
    }
    along(subject, key, view.scenario_label(subject.scenario, Some(key)), entries, values >= 3)
}

fn along(subject: &Subject, key: &str, scenario: String, entries: Vec<Entry>, is_telling: bool) -> Option<Chart> {
    let cases: Vec<&CaseSummary> = entries.iter().map(|entry| entry.case).collect();
    let gauge = match subject.choice.measure.as_ref().or(subject.view.header.plan.experiment.rules.measure.as_ref()) {
        Some(measure) => Gauge::new(measure, cases.iter().copied()),
        None => Gauge::of_speed(&cases),
    };
    let mut lines: Vec<Line> = Vec::new();
    for entry in &entries {
        let Some(y) = gauge.place(entry.case) else { continue };
        let index = lines.iter().position(|line| line.label == entry.line).unwrap_or_else(|| {
            let colour = canvas::colour(subject.view.arm_number(&entry.case.arm));
            lines.push(Line { label: entry.line.clone(), colour, points: Vec::new(), is_level: entry.at.is_none() });
            lines.len() - 1
        });
        let x = entry.at.and_then(position).unwrap_or_default();
        lines[index].points.push(Point {
            x,
            y,
            interval: gauge.interval(entry.case),
            is_bound: gauge.is_bound(entry.case),
        });
    }
    let hidden = lines.len().saturating_sub(MOST_LINES);
    lines.truncate(MOST_LINES);
    lines.iter_mut().for_each(|line| line.points.sort_by(|a, b| a.x.total_cmp(&b.x)));
    let ticks: BTreeMap<u64, &str> =
        entries.iter().filter_map(|entry| Some((position(entry.at?)?.to_bits(), entry.at?.shown.as_str()))).collect();
    let mut places: Vec<f64> = ticks.keys().map(|bits| f64::from_bits(*bits)).collect();
    places.sort_by(f64::total_cmp);
    let x = match Axis::suits_log(&places) {
        true => Axis::log(subject.say("axis.sweep", context! { key }), places.iter().copied()),
        false => Axis::linear(key.to_owned(), places.iter().copied()),
    };
    let x = x.marked(thinned(&places, MOST_ROWS), |value| ticks[&value.to_bits()].to_owned());
    let y = vertical(subject, subject.axis_title(&gauge, cases.iter().copied()), &lines, &gauge.measure);
    let level = lines.iter().any(|line| line.is_level);
    let bounds = lines.iter().flat_map(|line| &line.points).any(|point| point.is_bound);
    let mut heading = subject.heading(Kind::Sweep, context! { key, scenario => &scenario, hidden, level, bounds });
    if !gauge.measure.is_speed() {
        let values = context! { swept => key, scenario, ..wording::values(&subject.view.plain, &gauge.measure) };
        heading.title = subject.say("sweep-by.title", values);
    }
    let chart = LineChart { heading, x, y, lines };
    (places.len() > 1 && !chart.lines.is_empty()).then(|| Chart {
        title: chart.heading.title.clone(),
        svg: chart.svg(),
        is_telling: is_telling && hidden == 0,
    })
}

/// From zero, unless costs are so far apart that the small ones would lie flat on it.
fn vertical(subject: &Subject, title: String, lines: &[Line], measure: &Measure) -> Axis {
    let points = || lines.iter().flat_map(|line| &line.points);
    let values = || {
        points().flat_map(|point| [point.y].into_iter().chain(point.interval.into_iter().flat_map(<[f64; 2]>::from)))
    };
    let (least, most) = (values().fold(f64::INFINITY, f64::min), values().fold(0.0, f64::max));
    if measure.better() == Some(Better::Lower) && least > 0.0 && most > 10.0 * least {
        Axis::log(subject.view.plain.say("chart.axis.log", context! { title }), values())
    } else {
        Axis::from_zero(title, values())
    }
}

/// Each sample in the order taken.
pub fn timeline(subject: &Subject) -> Option<Chart> {
    let summary = &subject.view.summary;
    let (outcome, cases) = (&summary.scenarios[subject.scenario], thinned(&subject.cases, MOST_LINES / 2));
    let gauge = Gauge::new(
        subject.choice.measure.as_ref().unwrap_or(&outcome.speed),
        cases.iter().map(|case| subject.case(*case)),
    );
    let dots = MOST_DOTS / cases.len();
    let taken = subject.summaries().flat_map(|case| case.series.points()).map(|point| point.round);
    let rounds = Vec::from_iter(BTreeSet::from_iter(taken));
    let line = |case: &usize| {
        let figure = subject.case(*case).measures.get(&gauge.measure);
        let samples = figure.map_or(&[][..], |figure| figure.observed().series().points());
        let point = |sample: crate::stats::Point| {
            // A case may sit a round out, and a resumed run skips numbers.
            let place = rounds.partition_point(|round| *round <= sample.round);
            Point { x: place as f64, y: sample.value / gauge.unit.size, interval: None, is_bound: false }
        };
        let points = thinned(samples, dots).into_iter().map(point).collect();
        Line { label: subject.label(*case), colour: subject.colour(*case), points, is_level: false }
    };
    let lines: Vec<Line> = cases.iter().map(line).collect();
    let x = Axis::from_zero(subject.word("axis.round"), [outcome.rounds.into()]);
    let rounds: Vec<f64> = x.ticks.iter().map(|tick| tick.0).filter(|round| round.fract() == 0.0).collect();
    let x = x.marked(rounds, crate::report::figures::chosen);
    let y = vertical(subject, subject.axis_title(&gauge, subject.summaries()), &lines, &gauge.measure);
    let values = context! { thinned => outcome.rounds as usize > dots, hidden => outcome.ranking.len().saturating_sub(cases.len()) };
    let heading = subject.heading(Kind::Timeline, values);
    let is_telling = subject.view.is_unsteady(subject.scenario);
    Some(Chart { title: heading.title.clone(), svg: LineChart { heading, x, y, lines }.svg(), is_telling })
}
