//! A scenario's table in the terminal: the ranking measure, the lab's `show`, each case's standing, and a bar.

use super::{Grid, standing, tagged};
use crate::analysis::{CaseStatus, CaseSummary};
use crate::model::Measure;
use crate::report::gauge::Gauge;
use crate::report::language::Language;
use crate::report::screen::Screen;
use crate::report::view::View;
use crate::report::{figures, text, wording};
use crate::stats::Side;
use console::Style;
use minijinja::context;
use statrs::statistics::Statistics;

const BAR_CELLS: f64 = 14.0;
const MOST_LABEL_CHARS: usize = 40;

/// It has a head if anything was measured.
pub(in crate::report) fn print(screen: &mut Screen, view: &View, scenario: usize) {
    let (outcome, shown) = (&view.summary.scenarios[scenario], view.shown(scenario));
    let cases = || shown.iter().map(|case| &outcome.cases[*case]);
    let ranking = Gauge::of_ranking(view, scenario);
    let has_background = cases().any(|case| case.measures.value(&Measure::Background).is_some());
    let background =
        (has_background && !view.words.show.contains(&Measure::Background)).then_some(&Measure::Background);
    let others = view.words.show.iter().chain(background).filter(|measure| **measure != ranking.measure);
    let gauges: Vec<Gauge> = [ranking.clone()].into_iter().chain(others.map(|it| Gauge::new(it, cases()))).collect();
    let rows: Vec<Row> = shown.iter().map(|case| row(view, scenario, *case, &gauges)).collect();
    let mut grid = Grid::default();
    for (at, title) in head(view, scenario, &gauges).into_iter().enumerate() {
        let add = if (1..=gauges.len()).contains(&at) { Grid::numbers } else { Grid::words };
        add(&mut grid, title, Vec::from_iter(rows.iter().map(|row| row.cells[at].clone())));
    }
    let mut padded = grid.padded();
    if !outcome.ranking.is_empty() {
        screen.head(&padded[0]);
    }
    for ((case, row), cells) in cases().zip(&rows).zip(&mut padded[1..]) {
        cells[gauges.len() + 1] = screen.paint(&cells[gauges.len() + 1], row.style.clone());
        cells.extend(ranking.merit(case, cases()).map(|merit| screen.paint(&bar(merit), Style::new().cyan())));
        screen.row(cells);
    }
    if let [case] = &outcome.cases[..] {
        screen.indented(alone(&view.plain, case));
    }
}

/// With nothing to compare it with, a case is told by its spread and its costs.
fn alone(language: &Language, case: &CaseSummary) -> Option<String> {
    let seconds = case.seconds?;
    let times = || case.series.values();
    let values = context! {
        mean => figures::time(times().mean()),
        deviation => (case.samples > 1).then(|| figures::time(times().std_dev())),
        min => figures::time(seconds.min),
        max => figures::time(seconds.max),
        cpu => case.measures.value(&Measure::Cpu).map(figures::time),
        memory => wording::figure_of(&Measure::Memory, case),
    };
    Some(language.say("terminal.alone", values))
}

fn label(view: &View, scenario: usize, case: usize) -> String {
    text::shorten_middle(&text::line(&view.label(scenario, case)), MOST_LABEL_CHARS)
}

fn head(view: &View, scenario: usize, gauges: &[Gauge]) -> Vec<String> {
    let key = if view.measure(scenario).is_speed() { "terminal.versus" } else { "gauge.terminal-versus" };
    let baseline = label(view, scenario, view.scenarios()[scenario].baseline);
    let values = context! { baseline, ..wording::values(&view.plain, view.measure(scenario)) };
    let titles = gauges.iter().map(|gauge| gauge.brief(&view.plain));
    [String::new()].into_iter().chain(titles).chain([view.plain.say(key, values)]).collect()
}

struct Row {
    cells: Vec<String>,
    /// Of the last cell.
    style: Style,
}

fn row(view: &View, scenario: usize, index: usize, gauges: &[Gauge]) -> Row {
    let (language, case) = (&view.plain, view.case(scenario, index));
    let figure = |gauge: &Gauge| match case.measures.get(&gauge.measure) {
        Err(missing) if case.status == CaseStatus::Ok => wording::missing(language, missing),
        _ => gauge.number(case).unwrap_or_default(),
    };
    let standing = standing::of(view, language, scenario, index, view.measure(scenario));
    let versus = match (standing.ratio, standing.side) {
        (Some(ratio), Some(Side::Lower | Side::Higher)) => ratio,
        (Some(ratio), Some(_)) => format!("{ratio} {}", standing.verdict),
        _ => standing.verdict,
    };
    let style = match (case.status, standing.is_better) {
        (CaseStatus::Failed | CaseStatus::WrongAnswer, _) | (_, Some(false)) => Style::new().red(),
        (_, Some(true)) => Style::new().green(),
        _ => Style::new(),
    };
    let name = tagged(language, label(view, scenario, index), case);
    Row { cells: [name].into_iter().chain(gauges.iter().map(figure)).chain([versus]).collect(), style }
}

/// A bar from zero, in eighths of a cell.
fn bar(fraction: f64) -> String {
    let eighths = ((fraction.min(1.0) * BAR_CELLS * 8.0).round() as usize).max(1);
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
