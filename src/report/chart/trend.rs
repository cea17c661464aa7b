//! How speed follows a swept number, or the passing of the run.

use super::axis::Axis;
use super::lines::{Line, LineChart, MOST_LINES, Point};
use super::{Chart, Kind, MOST_DOTS, Subject, canvas, thinned};
use crate::analysis::CaseSummary;
use crate::model::Param;
use crate::report::figures::Unit;
use crate::report::table::tagged;
use crate::report::view::{MOST_ROWS, Measure};
use minijinja::context;
use std::collections::{BTreeMap, BTreeSet};

/// A case, the line that it is on, and its place along the level axis, if it has one.
struct Entry<'a> {
    line: String,
    at: Option<&'a Param>,
    case: &'a CaseSummary,
}

/// A log axis has no place for other values.
fn position(param: &Param) -> Option<f64> {
    param.value.as_f64().filter(|value| *value > 0.0)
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
    let measure = Measure::common_to(&entries.iter().map(|entry| entry.case).collect::<Vec<_>>());
    let mut lines: Vec<Line> = Vec::new();
    for entry in &entries {
        let index = lines.iter().position(|line| line.label == entry.line).unwrap_or_else(|| {
            let colour = canvas::colour(subject.view.arm_number(&entry.case.arm));
            lines.push(Line { label: entry.line.clone(), colour, points: Vec::new(), is_level: entry.at.is_none() });
            lines.len() - 1
        });
        let seconds = entry.case.seconds?;
        let at = |time| measure.at(entry.case, time);
        let interval = seconds.low.map(at).zip(seconds.high.map(at));
        lines[index].points.push(Point { x: entry.at.and_then(position).unwrap_or(1.0), y: at(seconds.p50), interval });
    }
    let hidden = lines.len().saturating_sub(MOST_LINES);
    lines.truncate(MOST_LINES);
    lines.iter_mut().for_each(|line| line.points.sort_by(|a, b| a.x.total_cmp(&b.x)));
    let ticks: BTreeMap<u64, &str> =
        entries.iter().filter_map(|entry| Some((position(entry.at?)?.to_bits(), entry.at?.shown.as_str()))).collect();
    let places: Vec<f64> = ticks.keys().map(|bits| f64::from_bits(*bits)).collect();
    let language = &subject.view.plain;
    let x = Axis::log(language.say("chart.axis.sweep", context! { key }), places.iter().copied())
        .marked(thinned(&places, MOST_ROWS), |value| ticks[&value.to_bits()].to_owned());
    let title = subject.axis_title(measure, entries.iter().all(|entry| entry.case.spanned));
    let y = vertical(subject, title, &lines, matches!(measure, Measure::Time(_)));
    let heading = subject
        .heading(Kind::Sweep, context! { key, scenario, hidden, level => lines.iter().any(|line| line.is_level) });
    let chart = LineChart { heading, x, y, lines };
    (places.len() > 1).then(|| Chart {
        title: chart.heading.title.clone(),
        svg: chart.svg(),
        is_telling: is_telling && hidden == 0,
    })
}

/// From zero, unless times are so far apart that the short ones would lie flat on it.
fn vertical(subject: &Subject, title: String, lines: &[Line], is_time: bool) -> Axis {
    let points = || lines.iter().flat_map(|line| &line.points);
    let values = || {
        points().flat_map(|point| [point.y].into_iter().chain(point.interval.into_iter().flat_map(<[f64; 2]>::from)))
    };
    if is_time && values().fold(0.0, f64::max) > 10.0 * values().fold(f64::INFINITY, f64::min) {
        Axis::log(subject.view.plain.say("chart.axis.log", context! { title }), values())
    } else {
        Axis::from_zero(title, values())
    }
}

/// Each sample in the order taken.
pub fn timeline(subject: &Subject) -> Option<Chart> {
    let summary = &subject.view.summary;
    let (outcome, cases) = (&summary.scenarios[subject.scenario], thinned(&subject.cases, MOST_LINES / 2));
    let unit = Unit::of_times(cases.iter().filter_map(|case| Some(subject.case(*case).seconds?.p50)));
    let dots = MOST_DOTS / cases.len();
    let line = |case: &usize| {
        let samples: Vec<(u32, f64)> = (1..).zip(subject.case(*case).series.values()).collect();
        let point = |(round, time): (u32, f64)| Point { x: round.into(), y: time / unit.size, interval: None };
        let points = thinned(&samples, dots).into_iter().map(point).collect();
        Line { label: subject.label(*case), colour: subject.colour(*case), points, is_level: false }
    };
    let lines: Vec<Line> = cases.iter().map(line).collect();
    let x = Axis::from_zero(subject.word("axis.round"), [outcome.rounds.into()]);
    let rounds: Vec<f64> = x.ticks.iter().map(|tick| tick.0).filter(|round| round.fract() == 0.0).collect();
    let x = x.marked(rounds, crate::report::figures::chosen);
    let y = vertical(subject, subject.axis_title(Measure::Time(unit), false), &lines, true);
    let values = context! { thinned => outcome.rounds as usize > dots, hidden => outcome.ranking.len() - cases.len() };
    let heading = subject.heading(Kind::Timeline, values);
    let is_telling = subject.view.is_unsteady(subject.scenario);
    Some(Chart { title: heading.title.clone(), svg: LineChart { heading, x, y, lines }.svg(), is_telling })
}
