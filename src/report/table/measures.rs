//! The tables with several rows for a case: its latency by kind of call, and each measure that the lab names.

use super::cases::name;
use super::{Grid, standing};
use crate::analysis::CaseSummary;
use crate::model::{CallKind, Measure, Percentile, Rank};
use crate::report::figures::{self, Unit};
use crate::report::view::View;
use crate::report::wording;
use crate::units::Nanos;
use minijinja::context;
use strum::VariantArray;

/// The calls of one kind in one case.
struct Calls<'a> {
    index: usize,
    case: &'a CaseSummary,
    kind: CallKind,
    count: u64,
    max: Nanos,
}

/// An operation that is one call is not listed twice.
fn calls_of(index: usize, case: &CaseSummary) -> Vec<Calls<'_>> {
    let whole =
        case.latency.map(|all| Calls { index, case, kind: CallKind::Operation, count: all.calls, max: all.max_ns });
    let parts = case.calls.iter().filter(|(_, all)| case.calls.get(&CallKind::Operation) != Some(all));
    let parts = parts.map(|(kind, all)| Calls { index, case, kind: *kind, count: all.calls, max: all.max });
    whole.into_iter().chain(parts).collect()
}

pub fn latency(view: &View, scenario: usize) -> Grid {
    let language = &view.markdown;
    let rows: Vec<Calls> =
        view.timed(scenario).into_iter().flat_map(|case| calls_of(case, view.case(scenario, case))).collect();
    let figure = |row: &Calls<'_>, rank| {
        row.case
            .measures
            .get(&Measure::Percentile(Percentile { of: row.kind, rank }))
            .map(|it| (it.value, it.interval()))
    };
    let quickest = rows.iter().map(|row| figure(row, Rank::P50).map_or(row.max.seconds(), |(value, _)| value));
    // The tail is many times the median, so the unit is the larger one that still shows that as 0.1.
    let unit = Unit::of_times(quickest.reduce(f64::min).map(|seconds| seconds * 10.0));
    let mut grid = Grid::default();
    grid.words(language.word("column.case"), rows.iter().map(|row| name(view, scenario, row.index)));
    if rows.iter().any(|row| row.kind != CallKind::Operation) {
        grid.words(language.word("call.title"), rows.iter().map(|row| language.word(&format!("call.{}", row.kind))));
    }
    let count = |row: &Calls| match row.case.never_begun {
        never if never > 0 && row.kind == CallKind::Operation => {
            let (made, never) = (figures::count(row.count - never), figures::count(never));
            language.say("paced.never-begun", context! { made, never })
        }
        _ => figures::count(row.count),
    };
    grid.numbers(language.word("column.calls-timed"), rows.iter().map(count));
    for &rank in Rank::VARIANTS {
        let cell = |row: &Calls| match figure(row, rank) {
            Ok((value, Some(interval))) if matches!(rank, Rank::P50 | Rank::P99) => {
                let (low, high) = unit.outward(interval);
                format!("{} [{low}, {high}]", unit.number(value))
            }
            Ok((value, _)) => unit.number(value),
            Err(missing) => wording::missing(language, missing),
        };
        grid.numbers(format!("{} ({})", rank.label(), unit.name), rows.iter().map(cell));
    }
    grid.numbers(format!("max ({})", unit.name), rows.iter().map(|row| unit.number(row.max.seconds())));
    grid
}

/// Each of `measures`, with its interval and its verdict.
pub fn verdicts(view: &View, scenario: usize, measures: &[Measure]) -> Grid {
    let language = &view.markdown;
    let mut columns: [Vec<String>; 6] = Default::default();
    for measure in measures {
        let cases = view.timed(scenario);
        let has_figure = |case: &usize| view.case(scenario, *case).measures.get(measure).is_ok();
        for case in cases.iter().copied().filter(|_| cases.iter().any(has_figure)) {
            let figure = view.case(scenario, case).measures.get(measure);
            let standing = standing::of(view, language, scenario, case, measure);
            let is_constant = figure
                .is_ok_and(|it| it.low == it.high && it.observed().series().values().all(|value| value == it.value));
            let interval = match figure.ok().and_then(|figure| wording::ends(measure, figure)) {
                None => language.word("gauge.no-interval"),
                Some(_) if is_constant => language.word("gauge.constant"),
                Some((low, high)) => language.say("compare.interval", context! { low, high }),
            };
            let cells = [
                wording::noun(language, measure).to_string(),
                name(view, scenario, case),
                figure.map_or_else(|missing| wording::missing(language, missing), |it| wording::figure(measure, it)),
                interval,
                standing.ratio.unwrap_or_else(|| standing.verdict.clone()),
                standing.verdict,
            ];
            columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell));
        }
    }
    let [nouns, names, values, intervals, ratios, verdicts] = columns;
    let mut grid = Grid::default();
    grid.words(language.word("gauge.measure"), nouns);
    grid.words(language.word("column.case"), names);
    grid.numbers(language.word("gauge.value"), values);
    grid.numbers(language.word("gauge.interval"), intervals);
    if view.timed(scenario).len() > 1 {
        let baseline = view.name(language, scenario, view.scenarios()[scenario].baseline);
        grid.numbers(language.say("gauge.versus", context! { baseline }), ratios);
        grid.words(language.word("column.verdict"), verdicts);
    }
    grid
}
