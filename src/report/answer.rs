//! The answer in a sentence or two. Every comparison in it follows the verdict of that very pair.

use super::doubts::{Pair, doubts_by};
use super::figures;
use super::language::Language;
use super::view::{MOST_ROWS, View};
use super::wording;
use crate::analysis::Ratio;
use crate::model::Measure;
use crate::stats::Verdict;
use minijinja::{Value, context};

/// Only so many of the best cases are searched for a pair whose means and typical times disagree.
const MOST_CONTENDERS: usize = 8;

/// The lead scenario's result, and its winner's edge over the next.
pub fn headline(view: &View, language: &Language) -> Vec<String> {
    if !view.summary.has_timings() {
        return vec![language.word("answer.nothing")];
    }
    let lead = result(view, language, view.lead, view.scenarios().len() > 1);
    [lead].into_iter().chain(runner_up(view, language)).collect()
}

/// A ratio to a slow baseline alone would make a narrow win look like a rout.
fn runner_up(view: &View, language: &Language) -> Option<String> {
    let outcome = &view.summary.scenarios[view.lead];
    let (Some(winner), [_, next, _, ..]) = (&outcome.winner, &outcome.ranking[..]) else { return None };
    let ratio = view.summary.ratio(view.lead, *winner, *next).filter(|ratio| ratio.verdict == Verdict::Faster)?;
    if !outcome.measure.is_speed() {
        let comparison = compare(view, language, view.lead, *winner, *next);
        return (yardstick(view, view.lead) != *next)
            .then(|| language.say("by-measure.runner-up", context! { comparison }));
    }
    let quoted = ratio_values(view, language, &outcome.measure, Some((view.lead, [*winner, *next])), Some(ratio));
    let values = context! { other => view.name(language, view.lead, *next), ..quoted };
    (yardstick(view, view.lead) != *next).then(|| language.say("answer.runner-up", values))
}

/// Who won a scenario, if anyone did, and by how much.
pub fn result(view: &View, language: &Language, scenario: usize, names_scenario: bool) -> String {
    let outcome = &view.summary.scenarios[scenario];
    let name = |case: usize| view.name(language, scenario, case);
    let said = match outcome.ranking[..] {
        [] => language.phrase("answer.nothing", context! {}),
        [only] if !outcome.measure.is_speed() => wording::single(view, language, scenario, only),
        [only] => {
            let case = &outcome.cases[only];
            let values = context! {
                name => name(only),
                time => case.seconds.map(|seconds| figures::time(seconds.p50)),
                rate => case.bytes_per_second.map(figures::rate),
                alone => outcome.cases.len() == 1,
            };
            language.phrase("answer.single", values)
        }
        _ if !outcome.has_intervals => language.phrase(
            "answer.too-few",
            context! { rounds => outcome.blocks.unwrap_or(outcome.rounds), needed => view.summary.rounds_needed },
        ),
        [first, second] => {
            language.phrase("answer.pair", context! { comparison => compare(view, language, scenario, first, second) })
        }
        _ => contest(view, language, scenario),
    };
    let place = names_scenario.then(|| view.scenario_label(scenario, None));
    let said = language.say("answer.in", context! { scenario => place, result => said });
    [said].into_iter().chain(split_verdict(view, language, scenario)).collect::<Vec<_>>().join(" ")
}

/// Among three cases or more, a leader that is usually ahead of another and behind it on average.
fn split_verdict(view: &View, language: &Language, scenario: usize) -> Option<String> {
    let ranking = &view.summary.scenarios[scenario].ranking;
    let [leader, _, _, ..] = ranking[..] else { return None };
    let is_split =
        |other: &usize| view.summary.ratio(scenario, leader, *other).is_some_and(|ratio| ratio.means.is_some());
    let other = ranking[1..].iter().copied().take(MOST_CONTENDERS).find(is_split)?;
    let outcome = &view.summary.scenarios[scenario];
    let is_said = other == yardstick(view, scenario) && outcome.unbeaten.len() < ranking.len();
    let comparison = compare(view, language, scenario, leader, other);
    (!is_said).then(|| language.say("answer.pair", context! { comparison }))
}

/// Three cases or more, and rounds enough for verdicts.
fn contest(view: &View, language: &Language, scenario: usize) -> Value {
    let outcome = &view.summary.scenarios[scenario];
    let name = |case: usize| view.name(language, scenario, case);
    let leader = outcome.ranking[0];
    let rival = yardstick(view, scenario);
    let ratio = view.summary.ratio(scenario, leader, rival);
    let values = context! {
        name => name(leader),
        names => language.list(outcome.unbeaten.iter().map(|case| name(*case))),
        count => outcome.unbeaten.len(),
        other => name(rival),
        is_next => rival == outcome.ranking[1],
        comparison => compare(view, language, scenario, leader, rival),
        noun => wording::noun(language, &outcome.measure),
        ..ratio_values(view, language, &outcome.measure, Some((scenario, [leader, rival])), ratio)
    };
    let key = match outcome.unbeaten.len() {
        1 if outcome.winner.is_some() => "answer.winner",
        1 => "answer.unbeaten",
        count if count < outcome.ranking.len() => "answer.leaders",
        _ if outcome.all_same => "answer.all-same",
        _ => "answer.no-winner",
    };
    match key.strip_prefix("answer.") {
        Some("winner") if !outcome.measure.is_speed() => wording::winner(view, language, scenario, [leader, rival]),
        Some(kind @ ("all-same" | "no-winner")) if !outcome.measure.is_speed() => {
            language.phrase(&format!("by-measure.{kind}"), values)
        }
        _ => language.phrase(key, values),
    }
}

/// What the leader of two or more cases is measured against: the baseline, or else the best of those that it beats.
pub fn yardstick(view: &View, scenario: usize) -> usize {
    let (outcome, baseline) = (&view.summary.scenarios[scenario], view.scenarios()[scenario].baseline);
    let beaten: Vec<usize> = outcome.ranking.iter().copied().filter(|case| !outcome.unbeaten.contains(case)).collect();
    let loses = |case: &&usize| {
        view.summary.ratio(scenario, outcome.ranking[0], **case).is_some_and(|ratio| ratio.verdict == Verdict::Faster)
    };
    let candidates = || beaten.iter().filter(|case| **case == baseline).chain(&beaten);
    *candidates().take(MOST_ROWS).find(loses).or(candidates().next()).or(outcome.ranking.last()).unwrap_or(&baseline)
}

/// A clause about two cases of a scenario.
pub fn compare(view: &View, language: &Language, scenario: usize, case: usize, other: usize) -> Value {
    let names = [case, other].map(|case| view.name(language, scenario, case));
    comparison(view, language, view.measure(scenario), names, Some((scenario, [case, other])))
}

/// A clause that is true whatever the verdict, and also where there is none, or the run lacks one of the two.
pub fn comparison(view: &View, language: &Language, measure: &Measure, names: [Value; 2], pair: Option<Pair>) -> Value {
    if !measure.is_speed() {
        return wording::clause(view, language, measure, names, pair);
    }
    let [name, other] = names;
    let ratio = pair.and_then(|(scenario, [case, other])| view.summary.advantage(scenario, measure, case, other));
    let (key, shown) = match ratio.map(|ratio| (ratio.verdict, ratio)) {
        None => ("unmeasured", None),
        Some((Verdict::Faster, ratio)) => ("faster", Some(ratio)),
        // Of different amounts, the slower case need not take longer.
        Some((Verdict::Slower, ratio)) if *measure != Measure::Time => ("lower-rate", Some(ratio.inverse())),
        Some((Verdict::Slower, ratio)) => ("slower", Some(ratio.inverse())),
        Some((Verdict::Same, ratio)) => ("same", Some(ratio)),
        Some((Verdict::Inconclusive, ratio)) if ratio.low.is_none() => ("too-few", Some(ratio)),
        Some((_, ratio)) if ratio.means.is_some() && ratio.estimate > 1.0 => ("usually-faster", Some(ratio)),
        Some((_, ratio)) if ratio.means.is_some() => ("usually-slower", Some(ratio.inverse())),
        Some((_, ratio)) if is_narrow(&ratio, view) => ("narrowly-faster", Some(ratio)),
        Some((_, ratio)) if is_narrow(&ratio.inverse(), view) => ("narrowly-slower", Some(ratio.inverse())),
        Some((Verdict::Inconclusive, ratio)) => ("inconclusive", Some(ratio)),
    };
    language.phrase(
        &format!("compare.{key}"),
        context! { name, other, ..ratio_values(view, language, measure, pair, shown) },
    )
}

/// The whole interval is above 1, and not all of it clears the margin.
fn is_narrow(ratio: &Ratio, view: &View) -> bool {
    ratio.low.is_some_and(|low| low > 1.0 && low <= 1.0 + view.summary.margin)
}

/// Every sentence gets its ratio here, so none gets it without the doubts about the pair.
pub fn ratio_values(
    view: &View,
    language: &Language,
    measure: &Measure,
    pair: Option<Pair>,
    ratio: Option<Ratio>,
) -> Value {
    let doubts = pair.into_iter().flat_map(|pair| doubts_by(view, language, measure, pair));
    let doubts = Value::from_safe_string(doubts.map(|doubt| format!("; {doubt}")).collect());
    let (low, high) = ratio.and_then(|ratio| ratio.interval()).map(figures::outward).unzip();
    let estimate = ratio.map(|ratio| figures::number(ratio.estimate));
    let by_means = ratio.and_then(|ratio| ratio.means).map(|means| figures::number(means.recip()));
    context! { ratio => estimate, by_means, low, high, doubts, margin => margin(view) }
}

pub fn margin(view: &View) -> String {
    format!("{}%", figures::chosen(view.summary.margin * 100.0))
}
