//! What the opening says beyond the lead scenario's result: where a gain ends, where the winner changes, and which
//! claims do not hold.

use super::answer::{compare, headline, ratio_values, result, yardstick};
use super::evidence::evidence;
use super::language::Language;
use super::text;
use super::view::lead::{Sweep, position, sweep_through};
use super::view::{MOST_ROWS, View};
use crate::analysis::{ClaimSummary, ClaimVerdict};
use crate::model::{ClaimTest, Param};
use crate::stats::Verdict;
use minijinja::{Value, context};

/// The whole opening: the headline, the rest of the story, and the claims that do not hold.
pub fn opening(view: &View, language: &Language) -> Vec<String> {
    [headline(view, language), sentences(view, language), claims(view, language)].concat()
}

/// With fewer values, the table is the quicker read.
const LEAST_VALUES_OF_A_CURVE: usize = 3;
/// A winner that changes more often than this has no story to tell in a sentence.
const MOST_STRETCHES: usize = 4;
const MOST_CLAIM_CHARS: usize = 160;

pub fn sentences(view: &View, language: &Language) -> Vec<String> {
    if !view.summary.has_timings() {
        return Vec::new();
    }
    let mut said = Vec::from_iter(end_of_gain(view, language));
    let mut told = vec![view.lead];
    if let Some(mut sweep) = sweep_through(view, view.lead) {
        sweep.points.retain(|(scenario, _)| view.is_judged(*scenario));
        if let Some(sentence) = along(view, language, &sweep) {
            said.push(sentence);
            told.extend(sweep.points.iter().map(|(scenario, _)| *scenario).filter(|scenario| *scenario != view.lead));
        }
    }
    said.extend(elsewhere(view, language, &told));
    said
}

/// A sentence for the refuted claims, and one for the undecided. A claim about a limit is often the lab's whole
/// question, which no ranking answers, so the first is told with its figure whatever its verdict.
pub fn claims(view: &View, language: &Language) -> Vec<String> {
    if !view.summary.has_timings() {
        return Vec::new();
    }
    let is_limit = |claim: &ClaimSummary| matches!(claim.test, ClaimTest::Below { .. } | ClaimTest::Above { .. });
    let limit = view.summary.claims.iter().position(is_limit);
    let told = limit.map(|index| {
        let claim = &view.summary.claims[index];
        let label = text::shorten(claim.text.trim_end_matches('.'), MOST_CLAIM_CHARS);
        let values = context! { count => 1, claims => language.phrase("scenario", context! { label }) };
        format!("{} {}", language.say(&format!("opening.{}", claim.verdict), values), evidence(view, language, claim))
    });
    let say = |verdict: ClaimVerdict| {
        let others = view.summary.claims.iter().enumerate().filter(|(index, _)| Some(*index) != limit);
        let claims = others.map(|(_, claim)| claim).filter(|claim| claim.verdict == verdict);
        let quote = |text: &str| {
            let label = text::shorten(text.trim_end_matches('.'), MOST_CLAIM_CHARS);
            language.phrase("scenario", context! { label })
        };
        let quoted: Vec<Value> = claims.map(|claim| quote(&claim.text)).collect();
        let count = quoted.len();
        (count > 0)
            .then(|| language.say(&format!("opening.{verdict}"), context! { count, claims => language.list(quoted) }))
    };
    told.into_iter().chain([ClaimVerdict::Refuted, ClaimVerdict::Inconclusive].into_iter().filter_map(say)).collect()
}

/// The leader's arm along its own longest sweep of a number, with its other parameters as the leader has them.
fn curve(view: &View) -> Option<Vec<(usize, &Param)>> {
    let (plan, outcome) = (&view.scenarios()[view.lead], &view.summary.scenarios[view.lead]);
    let leader = &plan.cases[*outcome.ranking.first()?];
    let curves = leader.params.iter().filter(|param| param.swept && param.value.is_number()).map(|axis| {
        let point = |index: &usize| {
            let case = &plan.cases[*index];
            let is_in_line = case.arm == leader.arm
                && case.params.iter().all(|param| param.key == axis.key || leader.params.contains(param));
            let param = case.params.iter().find(|param| param.key == axis.key && param.value.is_number())?;
            is_in_line.then_some((*index, param))
        };
        let mut points: Vec<(usize, &Param)> = outcome.ranking.iter().filter_map(point).collect();
        points.sort_by(|a, b| position(a.1).total_cmp(&position(b.1)));
        points
    });
    curves.filter(|points| (LEAST_VALUES_OF_A_CURVE..=MOST_ROWS).contains(&points.len())).max_by_key(Vec::len)
}

fn end_of_gain(view: &View, language: &Language) -> Option<String> {
    let points = curve(view).filter(|_| view.is_judged(view.lead))?;
    let beats = |a: usize, b: usize| {
        view.summary.ratio(view.lead, points[a].0, points[b].0).is_some_and(|ratio| ratio.verdict == Verdict::Faster)
    };
    let count = points.len();
    let end = (0..count).find(|point| !(point + 1..count).any(|later| beats(later, *point)))?;
    let worse_from = (end + 1..count).rev().take_while(|later| beats(end, *later)).last();
    let key = match end {
        // The answer has said that the smallest is the best.
        0 if worse_from.is_some() => return None,
        0 => "opening.no-gain",
        _ if end + 1 == count => "opening.still-gaining",
        _ => "opening.gain-ends",
    };
    let pair = [points[end].0, points[0].0];
    let is_in_answer = pair == [view.summary.scenarios[view.lead].ranking[0], yardstick(view, view.lead)];
    let values = context! {
        key => language.name(&points[end].1.key),
        first => &points[0].1.shown,
        end => &points[end].1.shown,
        last => &points[count - 1].1.shown,
        worse_from => worse_from.map(|point| &points[point].1.shown),
        comparison => (end > 0 && !is_in_answer).then(|| compare(view, language, view.lead, pair[0], pair[1])),
    };
    Some(language.say(key, values))
}

/// Who wins where along a sweep of the lab's. `None` where nobody does.
fn along(view: &View, language: &Language, sweep: &Sweep) -> Option<String> {
    let winner = |scenario: usize| view.summary.scenarios[scenario].winner.map(|case| &view.case(scenario, case).id);
    let stretches: Vec<&[(usize, &Param)]> = sweep.points.chunk_by(|a, b| winner(a.0) == winner(b.0)).collect();
    // What the sweep holds fixed, where other scenarios have it otherwise.
    let rest = (view.scenarios().len() > sweep.points.len()).then(|| view.scenario_label(view.lead, Some(sweep.key)));
    let describe = |stretch: &&[(usize, &Param)]| {
        let (scenario, from) = stretch[0];
        context! {
            key => language.name(sweep.key),
            rest => &rest,
            name => view.summary.scenarios[scenario].winner.map(|case| view.name(language, scenario, case)),
            from => &from.shown,
            to => (stretch.len() > 1).then(|| &stretch[stretch.len() - 1].1.shown),
        }
    };
    match stretches[..] {
        [whole] if whole.len() > 1 && winner(whole[0].0).is_some() => {
            let ends = [whole[0].0, whole[whole.len() - 1].0];
            Some(language.say("opening.throughout", context! { ..describe(&whole), ..edge(view, language, ends) }))
        }
        [_, _, ..] if stretches.len() <= MOST_STRETCHES => {
            let stretches: Value = stretches.iter().map(describe).collect();
            Some(language.say("opening.stretches", context! { key => language.name(sweep.key), rest, stretches }))
        }
        _ => None,
    }
}

/// The winner's edge at each end of a sweep, over the case that the answer measures it against, if the two differ.
fn edge(view: &View, language: &Language, ends: [usize; 2]) -> Value {
    let rival = yardstick(view, view.lead);
    let at = |scenario: usize| {
        let outcome = &view.summary.scenarios[scenario];
        let other = outcome.cases.iter().position(|case| case.id == view.case(view.lead, rival).id)?;
        let ratio = view.summary.ratio(scenario, outcome.winner?, other).filter(|ratio| ratio.estimate.is_normal())?;
        let pair = Some((scenario, [outcome.winner?, other]));
        // With no upper end, the ratio is only a bound.
        let interval = ratio.interval().filter(|interval| interval.high.is_finite())?;
        Some((interval, ratio_values(view, language, &outcome.measure, pair, Some(ratio))))
    };
    let differing = at(ends[0]).zip(at(ends[1])).filter(|((a, _), (b, _))| a.high < b.low || b.high < a.low);
    let (low_end, high_end) = differing.map(|((_, low), (_, high))| (low, high)).unzip();
    context! { other => view.name(language, view.lead, rival), low_end, high_end }
}

/// Where the lead's best cases are beaten, the nearest such scenario. Otherwise how widely its result holds.
fn elsewhere(view: &View, language: &Language, told: &[usize]) -> Option<String> {
    let scenarios = &view.summary.scenarios;
    let lead = &scenarios[view.lead];
    let judged: Vec<usize> =
        (0..scenarios.len()).filter(|index| *index != view.lead && view.is_judged(*index)).collect();
    let others: Vec<usize> = judged.iter().copied().filter(|index| !told.contains(index)).collect();
    let is_upset = |index: &usize| !scenarios[*index].best.iter().any(|case| lead.best.contains(case));
    let differs = |index: &usize| {
        let other = &scenarios[*index];
        other.winner.is_some() != lead.winner.is_some()
            || other.best.len() != lead.best.len()
            || other.best.iter().any(|id| !lead.best.contains(id))
    };
    let distance = |index: &usize| view.distance(view.lead, *index);
    let upset = judged.iter().copied().filter(is_upset).min_by_key(distance);
    if let Some(other) = upset.or_else(|| others.iter().copied().filter(differs).min_by_key(distance)) {
        return Some(result(view, language, other, true));
    }
    let values = context! {
        name => view.name(language, view.lead, *lead.unbeaten.first()?),
        count => others.len(),
        scenario => others.first().map(|other| view.scenario_label(*other, None)),
        all => others.len() + told.len() == scenarios.len(),
    };
    let key = match lead.winner {
        Some(_) => "answer.also-wins",
        None if lead.best.len() < lead.ranking.len() => "answer.also-lead",
        None => "answer.also-none",
    };
    (!others.is_empty() && view.is_judged(view.lead)).then(|| language.say(key, values))
}
