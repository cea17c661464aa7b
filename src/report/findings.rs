//! The sentences that the report and the terminal share: checks, and cases without a timing.

use super::figures;
use super::language::Language;
use super::text;
use super::view::View;
use crate::analysis::{CaseStatus, CaseSummary};
use crate::model::{CacheState, Check};
use minijinja::{Value, context};
use std::collections::{BTreeMap, HashMap, HashSet};

pub const MOST_REASON_CHARS: usize = 400;

/// One sentence for each way in which the timed samples were checked.
pub fn answer_checks(view: &View, language: &Language) -> Vec<(Check, String)> {
    let mut samples: BTreeMap<Check, usize> = BTreeMap::new();
    for case in view.summary.cases() {
        if let Some(check) = case.check {
            *samples.entry(check).or_default() += case.samples;
        }
    }
    let total: usize = samples.values().sum();
    let say = |(check, count): (Check, usize)| {
        let values = context! { count => figures::count(count as u64), all => count == total };
        (check, language.say(&format!("check.{check}"), values))
    };
    samples.into_iter().map(say).collect()
}

/// The least and the greatest residency of cases, where the kernel showed it.
pub fn residency<'a>(cases: impl Iterator<Item = &'a CaseSummary>) -> Option<String> {
    let ranges: Vec<(f64, f64)> = cases.filter_map(|case| case.resident_range).collect();
    let least = figures::percent(ranges.iter().map(|range| range.0).reduce(f64::min)?);
    let most = figures::percent(ranges.iter().map(|range| range.1).reduce(f64::max)?);
    Some(if least == most { least } else { format!("{least}–{most}") })
}

/// What was measured of each cache state, and what warming cost.
pub fn cache_checks(view: &View, language: &Language) -> Vec<String> {
    let cases = || view.header.plan.experiment.cases().zip(view.summary.cases());
    let mut said = Vec::new();
    for state in [CacheState::Warm, CacheState::Cold, CacheState::Steady] {
        let in_state = cases()
            .filter(|(plan, _)| plan.settings.cache == Some(state) && !plan.settings.direct)
            .map(|(_, case)| case);
        said.extend(residency(in_state).map(|resident| language.say(&format!("check.{state}"), context! { resident })));
    }
    if cases().any(|(plan, case)| plan.settings.direct && !plan.settings.is_own_code() && case.seconds.is_some()) {
        said.push(language.word("check.direct"));
    }
    let mut shares: Vec<CacheState> = Vec::new();
    for state in cases().filter_map(|(plan, _)| plan.settings.cache) {
        if matches!(state, CacheState::Share(_)) && !shares.contains(&state) {
            shares.push(state);
            let resident =
                residency(cases().filter(|(plan, _)| plan.settings.cache == Some(state)).map(|(_, case)| case));
            let share = state.to_string();
            said.extend(resident.map(|resident| language.say("share.check", context! { share, resident })));
        }
    }
    let warming = view.summary.scenarios.get(view.lead).into_iter().flat_map(|lead| &lead.cases);
    if let Some(seconds) = crate::stats::median(warming.filter_map(|case| case.warming_seconds))
        && !view.is_direct(view.lead)
    {
        let scenario = (view.scenarios().len() > 1).then(|| view.scenario_label(view.lead, None));
        said.push(language.say("check.warming", context! { scenario, time => figures::time(seconds) }));
    }
    said
}

pub fn discarded(view: &View) -> usize {
    view.summary.cases().map(|case| case.discarded).sum()
}

/// Cases that ended early for one reason.
pub struct Untimed {
    pub status: CaseStatus,
    pub sentence: String,
    pub stderr: Option<String>,
}

/// Every case that ended early, grouped by reason, failures first.
pub fn untimed(view: &View, language: &Language) -> Vec<Untimed> {
    let mut groups: Vec<(&CaseSummary, Vec<(usize, usize)>)> = Vec::new();
    let mut known = HashMap::new();
    for (scenario, outcome) in view.summary.scenarios.iter().enumerate() {
        for (index, case) in outcome.cases.iter().enumerate() {
            if !matches!(case.status, CaseStatus::Ok | CaseStatus::Pending) {
                let group = *known.entry((case.status as u8, &case.reason, &case.stderr)).or_insert(groups.len());
                if group == groups.len() {
                    groups.push((case, Vec::new()));
                }
                groups[group].1.push((scenario, index));
            }
        }
    }
    groups.sort_by_key(|(case, _)| case.status == CaseStatus::Unsupported);
    groups.into_iter().map(|(case, places)| describe(view, language, case, &places)).collect()
}

fn describe(view: &View, language: &Language, case: &CaseSummary, places: &[(usize, usize)]) -> Untimed {
    let mut seen = HashSet::new();
    let labels = places.iter().map(|(scenario, case)| view.label(*scenario, *case));
    let names: Vec<Value> =
        labels.filter(|label| seen.insert(label.clone())).map(|label| language.name(&label)).collect();
    let mut scenarios: Vec<usize> = places.iter().map(|place| place.0).collect();
    scenarios.dedup();
    let everywhere = scenarios.len() == view.scenarios().len() && places.len() == names.len() * scenarios.len();
    let labels = scenarios
        .iter()
        .map(|index| language.phrase("scenario", context! { label => view.scenario_label(*index, None) }));
    let values = context! {
        names => language.list(names),
        scenarios => (!everywhere).then(|| language.list(labels)),
        status => language.phrase(&format!("status.{}", case.status), context! {}),
        reason => case.reason.as_deref().map(|reason| language.message(&text::shorten(reason.trim(), MOST_REASON_CHARS))),
    };
    Untimed { status: case.status, sentence: language.say("casualty", values), stderr: case.stderr.clone() }
}

/// The last `lines` lines of what an arm printed.
pub fn tail(stderr: &str, lines: usize) -> Vec<&str> {
    let all: Vec<&str> = stderr.trim_end().lines().collect();
    all[all.len().saturating_sub(lines)..].to_vec()
}
