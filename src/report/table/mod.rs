//! The tables of a report: one unit a column, named in its header, and a reason in every cell without a figure.

mod cases;
mod grid;
mod run;

pub use grid::Grid;

use super::language::Language;
use super::view::{MOST_ROWS, View};
use crate::analysis::{CaseStatus, CaseSummary};
use minijinja::{Value, context};
use strum::{Display, VariantArray};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    Results,
    Costs,
    Syscalls,
    Latency,
    Metrics,
    Overview,
    Claims,
    Arms,
    Machine,
}

/// `None` where there is nothing to put in it.
pub fn table(view: &View, kind: Kind, scenario: usize) -> Option<String> {
    let of_cases = |fill: fn(&mut cases::Rows), shown: Vec<usize>| {
        let mut rows = cases::Rows::new(view, scenario, shown);
        fill(&mut rows);
        (rows.grid, view.scenarios()[scenario].cases.len())
    };
    let (grid, rows) = match kind {
        Kind::Results => of_cases(cases::results, view.shown(scenario)),
        Kind::Costs => of_cases(cases::costs, view.timed(scenario)),
        Kind::Syscalls => of_cases(cases::syscalls, view.timed(scenario)),
        Kind::Latency => of_cases(cases::latency, view.timed(scenario)),
        Kind::Metrics => of_cases(cases::metrics, view.timed(scenario)),
        Kind::Overview => (run::overview(view), view.scenarios().len()),
        Kind::Claims => (run::claims(view), 0),
        Kind::Arms => run::arms(view),
        Kind::Machine => (run::machine(view), 0),
    };
    let rest = (rows > MOST_ROWS).then(|| view.markdown.say("more", context! { count => rows - MOST_ROWS }));
    grid.says_anything().then(|| format!("{grid}\n{}", rest.unwrap_or_default()).trim_end().to_owned())
}

/// How a case stands to the baseline, in a word, or why it has no standing.
pub fn verdict(view: &View, language: &Language, scenario: usize, index: usize) -> String {
    let case = view.case(scenario, index);
    match case.speedup {
        _ if case.status != CaseStatus::Ok => language.word(&format!("status.{}", case.status)),
        _ if index == view.scenarios()[scenario].baseline => language.word("verdict.baseline"),
        Some(ratio) => language.word(&format!("verdict.{}", ratio.verdict)),
        None => language.word("verdict.no-baseline"),
    }
}

/// A case's label, marked where the case did not do what its name suggests.
pub fn tagged(language: &Language, label: String, case: &CaseSummary) -> String {
    let without =
        || language.say("tag.without", context! { keys => language.list(case.without.iter().map(Value::from)) });
    let tags = [
        case.cloned.then(|| language.word("tag.cloned")),
        case.fell_back.then(|| language.word("tag.fell-back")),
        (!case.without.is_empty()).then(without),
    ];
    tags.into_iter().flatten().fold(label, |label, tag| format!("{label} ({tag})"))
}
