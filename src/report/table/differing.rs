//! Which scenarios get a table of their own: the lead, and each that the tables before it would misrepresent.

use super::Kind;
use crate::analysis::CaseSummary;
use crate::model::{Measure, Quantity};
use crate::report::view::View;
use crate::units::MIB;

/// A report with more tables of one kind is no longer read. `summary.json` has the rest.
pub const MOST_TABLES: usize = 12;
/// Figures nearer to each other than this factor tell the same story.
const ALIKE: f64 = 1.25;

/// A figure, and the difference below which it is noise.
struct Entry {
    case: String,
    name: String,
    value: f64,
    noise: f64,
}

/// It stops at one more than [`MOST_TABLES`].
pub fn scenarios(view: &View, kind: Kind) -> Vec<usize> {
    let others = (0..view.scenarios().len()).filter(|scenario| *scenario != view.lead);
    let mut chosen: Vec<(usize, Vec<Entry>)> = Vec::new();
    for scenario in [view.lead].into_iter().chain(others).take(view.scenarios().len()) {
        if kind == Kind::Costs && !costs_are_telling(view, scenario) {
            continue;
        }
        let entries = view.timed(scenario).into_iter().flat_map(|case| entries(view, kind, view.case(scenario, case)));
        let entries: Vec<Entry> = entries.collect();
        if !entries.is_empty() && !chosen.iter().any(|(_, earlier)| stands_for(earlier, &entries)) {
            chosen.push((scenario, entries));
        }
        if chosen.len() > MOST_TABLES {
            break;
        }
    }
    chosen.into_iter().map(|(scenario, _)| scenario).collect()
}

/// Of functions that do no I/O, only their memory can be news: if it can be told from nothing, and is in no other table.
fn costs_are_telling(view: &View, scenario: usize) -> bool {
    let uses_memory =
        |case: &CaseSummary| case.measures.get(&Measure::Memory).is_ok_and(|it| !it.observed().is_unresolved());
    let cases = &view.summary.scenarios[scenario].cases;
    view.does_io(scenario) || !view.names_measure(&Measure::Memory) && cases.iter().any(uses_memory)
}

fn stands_for(earlier: &[Entry], later: &[Entry]) -> bool {
    let alike = |a: &Entry, b: &Entry| {
        let (least, most) = (a.value.min(b.value), a.value.max(b.value));
        a.case == b.case && a.name == b.name && (most <= least * ALIKE || most - least <= a.noise)
    };
    later.iter().all(|entry| earlier.iter().any(|other| alike(entry, other)))
}

fn entries(view: &View, kind: Kind, case: &CaseSummary) -> Vec<Entry> {
    let belongs = |measure: &&Measure| match (kind, measure) {
        (Kind::Latency, Measure::Percentile(_)) | (Kind::Metrics, Measure::Own(_)) => true,
        (Kind::Costs, Measure::Cpu | Measure::Memory | Measure::AnonymousMemory | Measure::StorageRead) => true,
        (Kind::Measures, measure) => {
            view.summary.named_measures.contains(measure) && **measure != *view.measure(view.lead)
        }
        _ => false,
    };
    let entry = |name: String, value: f64, noise: f64| Entry { case: case.id.clone(), name, value, noise };
    let mut entries = Vec::new();
    for measure in case.measures.measures().filter(belongs) {
        let noise = match measure.unit() {
            Quantity::Bytes if kind == Kind::Costs => MIB as f64,
            _ => 0.0,
        };
        entries.extend(case.measures.value(measure).map(|value| entry(measure.to_string(), value, noise)));
    }
    match kind {
        Kind::Costs => entries.extend(case.io_calls.map(|calls| entry("io-calls".into(), calls as f64, 16.0))),
        Kind::Latency => entries.extend(case.latency.map(|_| entry("timed".into(), 1.0, 0.0))),
        _ => {}
    }
    entries
}
