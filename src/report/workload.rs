//! What a reader must know of the job to read its figures: where writes landed, and which samples stalled.

use super::figures;
use super::language::Language;
use super::view::View;
use crate::model::Target;
use minijinja::{Value, context};
use strum::VariantArray;

const MOST_STALLED_CASES: usize = 3;

/// An overwrite can be several times as fast as a write to a new file, so this is said even of the default.
pub fn targets(view: &View, language: &Language) -> Option<String> {
    let target_of = |scenario: usize, case: usize| {
        let settings = &view.scenarios()[scenario].cases[case].settings;
        settings.built_in()?.target.filter(|_| view.case(scenario, case).seconds.is_some())
    };
    let is_swept = view.scenarios()[view.lead].params.iter().any(|param| param.key == "target");
    let scenario = (view.lead..view.scenarios().len()).chain(0..view.lead).find(|scenario| {
        !is_swept && (0..view.scenarios()[*scenario].cases.len()).any(|case| target_of(*scenario, case).is_some())
    })?;
    let mut groups = Vec::new();
    for target in Target::VARIANTS {
        let all = 0..view.scenarios()[scenario].cases.len();
        let cases: Vec<usize> = all.filter(|case| target_of(scenario, *case) == Some(*target)).collect();
        if !cases.is_empty() {
            groups.push(context! {
                names => language.list(view.names(language, scenario, &cases)),
                all => cases.len() == view.timed(scenario).len(),
                target => language.phrase(&format!("target.{target}"), context! {}),
            });
        }
    }
    Some(language.say("target.sentence", context! { groups }))
}

/// The cases that stalled most often, and how many others did.
pub fn stalls(view: &View, language: &Language) -> Option<String> {
    let mut stalled = Vec::new();
    for (scenario, outcome) in view.summary.scenarios.iter().enumerate() {
        for (index, case) in outcome.cases.iter().enumerate() {
            stalled.extend(case.stalled.filter(|share| *share > 0.0).map(|share| (share, scenario, index)));
        }
    }
    stalled.sort_by(|a, b| b.0.total_cmp(&a.0));
    let describe = |&(share, scenario, index): &(f64, usize, usize)| {
        let case = view.case(scenario, index);
        context! {
            name => view.name(language, scenario, index),
            scenario => (view.scenarios().len() > 1).then(|| view.scenario_label(scenario, None)),
            count => (share * case.samples as f64).round() as u64,
            samples => case.samples,
            factor => case.stall_factor.map(|factor| format!("{factor:.1}")),
        }
    };
    let cases: Value = stalled.iter().take(MOST_STALLED_CASES).map(describe).collect();
    let more = figures::count(stalled.len().saturating_sub(MOST_STALLED_CASES) as u64);
    let is_known = view.summary.cases().any(|case| case.stalled.is_some());
    let by_speed = view.summary.scenarios.iter().all(|scenario| scenario.measure.is_speed());
    is_known.then(|| language.say("stalls", context! { cases, more, by_speed }))
}
