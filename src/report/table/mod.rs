//! The tables of a report: one unit a column, named in its header, and a reason in every cell without a figure.

mod cases;
pub mod differing;
mod grid;
mod measures;
mod run;
pub mod screen;
pub mod standing;

pub use grid::Grid;

use super::language::Language;
use super::view::{MOST_ROWS, View};
use super::{figures, why};
use crate::analysis::CaseSummary;
use crate::model::{Measure, Origin};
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
    Measures,
    Counters,
    Functions,
    Overview,
    Claims,
    Arms,
    Machine,
}

/// `None` where there is nothing to put in it. `measure` takes the place of the lab's.
pub fn table(view: &View, kind: Kind, scenario: usize, measure: Option<&Measure>) -> Option<String> {
    let cases = || view.scenarios()[scenario].cases.len();
    let of_cases = |fill: &dyn Fn(&mut cases::Rows), shown: Vec<usize>| {
        let mut rows = cases::Rows::new(view, scenario, shown);
        fill(&mut rows);
        (rows.grid, cases())
    };
    let (grid, rows) = match kind {
        Kind::Results => {
            of_cases(&|rows| cases::results(rows, measure.unwrap_or(view.measure(scenario))), view.shown(scenario))
        }
        Kind::Measures => {
            let named = measure.map_or_else(|| other_measures(view, scenario), |measure| vec![measure.clone()]);
            (measures::verdicts(view, scenario, &named), cases())
        }
        Kind::Costs => of_cases(&cases::costs, view.timed(scenario)),
        Kind::Syscalls => of_cases(&cases::syscalls, view.timed(scenario)),
        Kind::Latency => (measures::latency(view, scenario), cases()),
        Kind::Metrics => of_cases(&cases::metrics, view.timed(scenario)),
        Kind::Counters => (why::counters(view, scenario), cases()),
        Kind::Functions => return why::functions(view, scenario),
        Kind::Overview => (run::overview(view), view.scenarios().len()),
        Kind::Claims => (run::claims(view), 0),
        Kind::Arms => run::arms(view),
        Kind::Machine => (run::machine(view), 0),
    };
    let rest = (rows > MOST_ROWS).then(|| view.markdown.say("more", context! { count => rows - MOST_ROWS }));
    let mut grounds = Vec::new();
    if kind == Kind::Results {
        grounds.extend(unchecked_throughputs(view, scenario));
        grounds.extend(function_memory(view, scenario));
    }
    let below = Vec::from_iter(rest.into_iter().chain(grounds)).join(" ");
    grid.says_anything().then(|| format!("{grid}\n{below}").trim_end().to_owned())
}

/// A sentence for each ground of a throughput that labrun neither counted nor checked.
fn unchecked_throughputs(view: &View, scenario: usize) -> Vec<String> {
    let language = &view.markdown;
    let sentence = |origin: Origin| {
        let rests_on_it = |case: &usize| {
            view.case(scenario, *case).measures.get(&Measure::Throughput).is_ok_and(|figure| figure.source == origin)
        };
        let cases: Vec<usize> = view.timed(scenario).into_iter().filter(rests_on_it).collect();
        let names = language.list(view.names(language, scenario, &cases));
        (!cases.is_empty()).then(|| language.say(&format!("gauge.{origin}"), context! { names }))
    };
    [Origin::Declared, Origin::Reported].into_iter().filter_map(sentence).collect()
}

/// What a function's memory is, said once in a report whose lab names it.
fn function_memory(view: &View, scenario: usize) -> Option<String> {
    let named = [Measure::Memory, Measure::AnonymousMemory].into_iter().filter(|measure| view.names_measure(measure));
    let errors = named.flat_map(|measure| {
        let cases = view.summary.scenarios[scenario].cases.iter();
        cases.filter_map(move |case| Some(case.measures.get(&measure).ok()?.observed().error()))
    });
    let error = errors.reduce(f64::max).filter(|error| *error > 0.0 && scenario == view.lead)?;
    Some(view.markdown.say("gauge.function-memory", context! { error => figures::size(error) }))
}

/// Those that the lab names, but for the one whose verdicts are in the table of results.
fn other_measures(view: &View, scenario: usize) -> Vec<Measure> {
    view.summary.named_measures.iter().filter(|measure| *measure != view.measure(scenario)).cloned().collect()
}

/// How a case stands to the baseline, in a word, or why it has no standing.
pub fn verdict(view: &View, language: &Language, scenario: usize, case: usize) -> String {
    standing::of(view, language, scenario, case, view.measure(scenario)).verdict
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
