//! Words and numbers for any measure. A case is faster only by a measure of speed: by the others it uses less.

use super::doubts::{Pair, doubts_by};
use super::figures::{self, Unit};
use super::language::Language;
use super::view::View;
use crate::analysis::{CaseSummary, Figure, Relation};
use crate::model::{Better, CallKind, Measure, Missing, Quantity};
use crate::stats::Side;
use minijinja::{Value, context};

/// `CPU time`, `p99 sync latency`, or a metric's own name.
pub fn noun(language: &Language, measure: &Measure) -> Value {
    match measure {
        Measure::Own(metric) => language.phrase("measure.own", context! { name => &metric.name, rate => metric.rate }),
        Measure::Percentile(percentile) => {
            let call =
                (percentile.of != CallKind::Operation).then(|| language.word(&format!("call.{}", percentile.of)));
            language.phrase("measure.percentile", context! { rank => percentile.rank.label(), call })
        }
        _ => language.phrase(&format!("measure.{measure}"), context! {}),
    }
}

/// What a phrase needs to speak of a measure: its `noun`, its `key`, and whether `lower` is better.
pub fn values(language: &Language, measure: &Measure) -> Value {
    let key = match measure {
        Measure::Own(_) => "own".into(),
        Measure::Percentile(_) => "percentile".into(),
        _ => measure.to_string(),
    };
    context! { noun => noun(language, measure), key, lower => measure.better() == Some(Better::Lower) }
}

/// With its unit: `210 µs`.
pub fn value(measure: &Measure, value: f64) -> String {
    match measure.unit() {
        Quantity::Number => figures::exact(value),
        Quantity::Bytes if (0.0..1024.0).contains(&value) => format!("{} B", value.round()),
        quantity => Unit::of(quantity, [value]).show(value),
    }
}

/// A case's figure with its unit, and no finer than its counter can tell: `< 512 KiB`.
pub fn figure(measure: &Measure, figure: &Figure) -> String {
    let unit = Unit::of(measure.unit(), [magnitude(figure)]);
    unit.coarse(figure.observed()).map_or_else(|| value(measure, figure.value), |number| unit.after(number))
}

/// As [`figure`], if the case has one.
pub fn figure_of(measure: &Measure, case: &CaseSummary) -> Option<String> {
    Some(figure(measure, case.measures.get(measure).ok()?))
}

/// Its value or, where its counter cannot tell that from zero, the most that it can be.
pub fn magnitude(figure: &Figure) -> f64 {
    let observed = figure.observed();
    if observed.is_unresolved() { figure.value + observed.error() } else { figure.value }
}

/// One of the two figures is only a bound, and so is their ratio.
pub fn is_bound(view: &View, measure: &Measure, (scenario, cases): Pair) -> bool {
    cases.into_iter().any(|case| is_unresolved(measure, view.case(scenario, case)))
}

pub fn is_unresolved(measure: &Measure, case: &CaseSummary) -> bool {
    case.measures.get(measure).is_ok_and(|figure| figure.observed().is_unresolved())
}

/// The ends of a figure's interval, with their unit.
pub fn ends(measure: &Measure, figure: &Figure) -> Option<(String, String)> {
    let unit = Unit::of(measure.unit(), [magnitude(figure)]);
    let (low, high) = unit.outward(figure.interval()?);
    Some((unit.after(low), unit.after(high)))
}

/// A few words for an empty cell.
pub fn missing(language: &Language, missing: Missing) -> String {
    language.word(&format!("lack.{missing}"))
}

/// `mmap uses the least memory, 11.5% of that of read-all (...).`
pub fn winner(view: &View, language: &Language, scenario: usize, cases: [usize; 2]) -> Value {
    let (measure, pair) = (view.measure(scenario), Some((scenario, cases)));
    let relation = view.summary.relation(scenario, measure, cases[0], cases[1]);
    let [name, other] = cases.map(|case| view.name(language, scenario, case));
    let figure = |case: usize| figure_of(measure, view.case(scenario, case));
    let about = context! {
        name,
        other,
        value => figure(cases[0]),
        other_value => figure(cases[1]),
        has_factor => relation.as_ref().is_some_and(has_factor),
        ..values(language, measure)
    };
    language.phrase("by-measure.winner", context! { ..about, ..factor(view, language, measure, pair, relation) })
}

/// A clause about one case: `the p99 latency of wal is 210 µs (interval 190 µs to 240 µs)`.
pub fn level(view: &View, language: &Language, measure: &Measure, scenario: usize, index: usize) -> Value {
    let (case, name) = (view.case(scenario, index), view.name(language, scenario, index));
    let about = values(language, measure);
    match case.measures.get(measure) {
        Ok(figure) => {
            let (low, high) = ends(measure, figure).unzip();
            let found =
                context! { name, value => self::figure(measure, figure), low, high, unchecked => case.owes_an_answer };
            language.phrase("by-measure.level", context! { ..found, ..about })
        }
        Err(lack) => {
            let calls = match (measure, lack) {
                (Measure::Percentile(it), Missing::TooFewCalls) => Some(figures::count(it.rank.calls_needed())),
                _ => None,
            };
            language.phrase("by-measure.lacks", context! { name, calls, reason => missing(language, lack), ..about })
        }
    }
}

/// The sentence for a scenario in which one case alone has the ranking measure.
pub fn single(view: &View, language: &Language, scenario: usize, case: usize) -> Value {
    let level = level(view, language, view.measure(scenario), scenario, case);
    language.phrase("by-measure.single", context! { level, alone => view.scenarios()[scenario].cases.len() == 1 })
}

/// A clause about two cases, for a measure other than speed. It is true whatever the verdict, and without one.
pub fn clause(view: &View, language: &Language, measure: &Measure, names: [Value; 2], pair: Option<Pair>) -> Value {
    compared(view, language, measure, names, pair, "same")
}

/// A [`clause`] that gives the ratio of a tie too, since a claim's bound may lie inside the margin.
pub fn clause_with_figures(
    view: &View,
    language: &Language,
    measure: &Measure,
    names: [Value; 2],
    pair: Option<Pair>,
) -> Value {
    compared(view, language, measure, names, pair, "differs")
}

fn compared(
    view: &View,
    language: &Language,
    measure: &Measure,
    names: [Value; 2],
    pair: Option<Pair>,
    key_of_tie: &str,
) -> Value {
    let relation = pair.and_then(|(scenario, [case, other])| view.summary.relation(scenario, measure, case, other));
    let figure = |side: usize| {
        let (scenario, cases) = pair?;
        figure_of(measure, view.case(scenario, cases[side]))
    };
    let is_bound = pair.is_some_and(|pair| is_bound(view, measure, pair));
    let key = match relation {
        None if figure(0).is_none() || figure(1).is_none() => "unmeasured",
        None => "values",
        Some(Relation { verdict: Side::Same, .. }) => key_of_tie,
        Some(Relation { verdict: Side::Lower | Side::Higher, .. }) if is_bound => "differs",
        Some(relation) if is_bound || !has_factor(&relation) => "values",
        Some(Relation { low: None, .. }) => "too-few",
        Some(Relation { verdict: Side::Inconclusive, means: None, low: Some(low), high: Some(high), .. })
            if low > 1.0 || high < 1.0 =>
        {
            "narrow"
        }
        Some(Relation { verdict: Side::Inconclusive, .. }) => "inconclusive",
        Some(_) => "differs",
    };
    let [name, other] = names;
    let about = context! { name, other, value => figure(0), other_value => figure(1), ..values(language, measure) };
    language
        .phrase(&format!("by-measure.{key}"), context! { ..about, ..factor(view, language, measure, pair, relation) })
}

/// Against zero there is no factor to give.
pub fn has_factor(relation: &Relation) -> bool {
    relation.estimate.is_normal() && relation.high.is_none_or(f64::is_finite)
}

/// A ratio, its interval and the doubts about the pair. Less than the whole is given as a percentage.
fn factor(
    view: &View,
    language: &Language,
    measure: &Measure,
    pair: Option<Pair>,
    relation: Option<Relation>,
) -> Value {
    let doubts = pair.into_iter().flat_map(|pair| doubts_by(view, language, measure, pair));
    let doubts = Value::from_safe_string(doubts.map(|doubt| format!("; {doubt}")).collect());
    let is_part = relation.is_some_and(|relation| relation.estimate < 1.0 && relation.verdict == Side::Lower);
    let unit = if is_part { Unit { name: "%", size: 0.01 } } else { Unit { name: "", size: 1.0 } };
    let ends = relation.and_then(|relation| relation.interval()).map(|interval| unit.outward(interval));
    let (low, high) = ends.map(|(low, high)| (low + unit.name, high + unit.name)).unzip();
    let is_bound = pair.is_some_and(|pair| is_bound(view, measure, pair));
    let ratio = relation.map(|relation| unit.number(relation.estimate) + unit.name);
    let means = relation.and_then(|relation| relation.means).map(figures::number);
    let is_lower = relation.is_some_and(|relation| relation.estimate < 1.0);
    context! { ratio, means, is_bound, is_lower, low, high, is_part, doubts, margin => format!("{}%", figures::chosen(view.summary.margin * 100.0)) }
}
