//! The limits of a result, in words that name the scenarios and the cases that each concerns.

use super::findings::MOST_REASON_CHARS;
use super::language::Language;
use super::view::View;
use super::{figures, text};
use crate::analysis::{Caveat, CaveatKind};
use crate::units::Bytes;
use minijinja::context;
use std::collections::HashSet;

/// The gravest first, less the one that is about a column and not about the result.
pub fn all(view: &View, language: &Language) -> Vec<String> {
    let of_result = view.summary.caveats.iter().filter(|found| found.kind != CaveatKind::KernelCallCount);
    of_result.map(|found| caveat(view, language, found)).collect()
}

/// It goes with the table that has those counts.
pub fn of_call_counts(view: &View, language: &Language) -> Option<String> {
    let found = view.summary.caveats.iter().find(|found| found.kind == CaveatKind::KernelCallCount)?;
    Some(caveat(view, language, found))
}

fn needs_new_pages(view: &View, scenario: usize) -> bool {
    view.does_io(scenario) || view.summary.scenarios[scenario].cases.iter().any(|case| case.page_faults > Some(0))
}

pub fn caveat(view: &View, language: &Language, caveat: &Caveat) -> String {
    let concerned: HashSet<&String> = caveat.scenarios.iter().collect();
    let places: Vec<usize> =
        (0..view.scenarios().len()).filter(|index| concerned.contains(&view.scenarios()[*index].id)).collect();
    let labels =
        places.iter().map(|index| language.phrase("scenario", context! { label => view.scenario_label(*index, None) }));
    let value = caveat.value.map(|value| match caveat.kind {
        CaveatKind::CpuCache => Bytes(value as u64).to_string(),
        CaveatKind::OtherLoad => format!("{value:.1}"),
        CaveatKind::Scatter => format!("{:.1}×", (value * 10.0).floor() / 10.0),
        CaveatKind::FirstCall => format!("{}×", figures::number(value)),
        CaveatKind::TooFewRounds => figures::count(value as u64),
        _ => figures::percent(value),
    });
    let detail = match caveat.kind {
        CaveatKind::Damaged => Some(view.summary.damage.join("; ")),
        _ => caveat.detail.clone(),
    };
    let Concerned { names, is_all } = Concerned::of(view, caveat, &places);
    let values = context! {
        scenarios => (places.len() < view.scenarios().len()).then(|| language.list(labels)),
        arms => language.list(names.iter().map(|name| language.name(name))),
        all => is_all,
        several => names.len() > 1,
        value,
        detail => detail.map(|detail| language.message(&text::shorten(&detail, MOST_REASON_CHARS))),
        cores => view.header.host.cores,
        balloon => view.header.host.balloon && places.iter().any(|scenario| needs_new_pages(view, *scenario)),
    };
    language.say(&format!("caveat.{}", caveat.kind), values)
}

struct Concerned {
    /// An arm's name stands for all of its cases.
    names: Vec<String>,
    /// Every timed case of the caveat's scenarios.
    is_all: bool,
}

impl Concerned {
    fn of(view: &View, caveat: &Caveat, scenarios: &[usize]) -> Concerned {
        let mut concerned = Vec::new();
        let mut spared: HashSet<&String> = HashSet::new();
        for &scenario in scenarios {
            for (index, case) in view.summary.scenarios[scenario].cases.iter().enumerate() {
                if caveat.cases.contains(&case.id) {
                    concerned.push((scenario, index));
                } else if case.seconds.is_some() {
                    spared.insert(&case.arm);
                }
            }
        }
        let name = |(scenario, case): (usize, usize)| match spared.contains(&view.case(scenario, case).arm) {
            true => view.label(scenario, case),
            false => view.arm_label(scenario, case),
        };
        let mut seen = HashSet::new();
        let names = concerned.into_iter().map(name).filter(|name| seen.insert(name.clone())).collect();
        Concerned { names, is_all: spared.is_empty() }
    }
}
