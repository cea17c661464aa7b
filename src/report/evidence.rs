//! The measurement behind a claim's verdict.

use super::language::Language;
use super::view::View;
use super::{answer, figures, wording};
use crate::analysis::{ClaimSummary, PairSummary, Ratio};
use crate::model::{ClaimTest, ClaimVerdict, Quantity};
use minijinja::{Value, context};

/// How far apart two numbers can be, and still be the same to three figures.
const ROUNDING: f64 = 0.01;

pub fn evidence(view: &View, language: &Language, claim: &ClaimSummary) -> String {
    let Some(pair) = claim.deciding_pair() else { return language.word("claim.left-out") };
    let measured = measurement(view, language, claim, pair);
    if let Some([first, second]) = close_sizes(view, claim.test, pair) {
        let values = context! { first => figures::exact(first), second => figures::exact(second) };
        return format!("{measured} {}", language.say("claim.in-bytes", values));
    }
    let (Some(means), Some(second)) = (pair.means, pair.place.second) else { return measured };
    let values = context! {
        name => view.name(language, pair.place.scenario, pair.place.first),
        other => view.name(language, pair.place.scenario, second),
        noun => wording::noun(language, &pair.measure),
        means => means.is_normal().then(|| figures::number(means)),
    };
    format!("{measured} {}", language.say("claim.overruled", values))
}

/// A size that did not vary, and its limit or the other side's, where their rounded figures could belie the verdict.
fn close_sizes(view: &View, test: ClaimTest, pair: &PairSummary) -> Option<[f64; 2]> {
    let size = |case: usize| {
        let figure = view.case(pair.place.scenario, case).measures.get(&pair.measure).ok()?;
        let interval = figure.interval()?;
        (pair.measure.unit() == Quantity::Bytes && interval.low == interval.high).then_some(figure.value)
    };
    let first = size(pair.place.first)?;
    let second = match test {
        ClaimTest::Below { limit } | ClaimTest::Above { limit } => limit,
        _ => size(pair.place.second?)?,
    };
    let needed_ratio = match test {
        ClaimTest::Below { .. } | ClaimTest::Above { .. } => 1.0,
        ClaimTest::Faster { by } | ClaimTest::Higher { by } => by,
        ClaimTest::Lower { by } => by.recip(),
        ClaimTest::Same { within } if first > second => 1.0 + within,
        ClaimTest::Same { within } => (1.0 + within).recip(),
    };
    ((first / second / needed_ratio - 1.0).abs() < ROUNDING).then_some([first, second])
}

fn measurement(view: &View, language: &Language, claim: &ClaimSummary, pair: &PairSummary) -> String {
    let place = pair.place;
    let values = context! {
        name => view.name(language, place.scenario, place.first),
        other => place.second.map(|second| view.name(language, place.scenario, second)),
        scenario => (view.scenarios().len() > 1).then(|| view.scenario_label(place.scenario, None)),
        needed => needed(language, claim.test, pair),
        rounds_needed => view.summary.rounds_needed,
        pairs => claim.pairs.len(),
        supporting => claim.pairs.iter().filter(|pair| pair.verdict == ClaimVerdict::Holds).count(),
    };
    let is_of_speed =
        pair.measure.is_speed() && matches!(claim.test, ClaimTest::Faster { .. } | ClaimTest::Same { .. });
    if let Some(second) = place.second.filter(|_| is_of_speed) {
        // People say “27× slower”, and not “0.037× the speed”.
        let is_behind = |speedup: &Ratio| speedup.high.is_some_and(|high| high < 1.0);
        let behind =
            pair.speedup.filter(is_behind).filter(|_| matches!(claim.test, ClaimTest::Faster { by } if by >= 1.0));
        let ratio = answer::ratio_values(
            view,
            language,
            &pair.measure,
            Some((place.scenario, [place.first, second])),
            behind.map(|speedup| speedup.inverse()).or(pair.speedup),
        );
        let key = if pair.speedup.is_some() { "claim.measured" } else { "claim.unmeasured" };
        let values = context! { ..values, ..ratio };
        return language.say(key, context! { behind => behind.is_some(), ..values });
    }
    language.say("by-measure.evidence", context! { finding => finding(view, language, pair), ..values })
}

/// What was found of the pair, or why nothing was.
fn finding(view: &View, language: &Language, pair: &PairSummary) -> Value {
    let (scenario, measure) = (pair.place.scenario, &pair.measure);
    let lacking = pair.place.cases().find(|case| view.case(scenario, *case).measures.get(measure).is_err());
    match (lacking, pair.place.second) {
        (None, Some(second)) => {
            let cases = [pair.place.first, second];
            let names = cases.map(|case| view.name(language, scenario, case));
            wording::clause_with_figures(view, language, measure, names, Some((scenario, cases)))
        }
        _ => wording::level(view, language, measure, scenario, lacking.unwrap_or(pair.place.first)),
    }
}

fn needed(language: &Language, test: ClaimTest, pair: &PairSummary) -> Value {
    let percent = |share: f64| format!("{}%", figures::chosen((share * 1e4).round() / 100.0));
    let (key, values) = match test {
        ClaimTest::Faster { by } | ClaimTest::Higher { by } => {
            ("claim.needs-faster", context! { by => figures::chosen(by) })
        }
        ClaimTest::Same { within } => ("claim.needs-same", context! { within => percent(within) }),
        ClaimTest::Lower { by } if by > 1.0 => ("by-measure.needs-below", context! { limit => percent(by.recip()) }),
        ClaimTest::Lower { by } => {
            ("by-measure.needs-below", context! { limit => format!("{}×", figures::chosen((1e3 / by).round() / 1e3)) })
        }
        ClaimTest::Below { limit } => {
            ("by-measure.needs-below", context! { limit => wording::value(&pair.measure, limit) })
        }
        ClaimTest::Above { limit } => {
            ("by-measure.needs-above", context! { limit => wording::value(&pair.measure, limit) })
        }
    };
    language.phrase(key, values)
}
