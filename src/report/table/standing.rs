//! How a case stands to the baseline by one measure, for a table or the terminal.

use crate::analysis::CaseStatus;
use crate::model::{Better, Measure};
use crate::report::language::Language;
use crate::report::view::View;
use crate::report::{figures, wording};
use crate::stats::{Interval, Side};
use minijinja::{Value, context};

/// A smaller part of the baseline is easier read the other way up.
const LEAST_PLAIN_RATIO: f64 = 0.1;

pub struct Standing {
    /// `13.0× [12.4, 13.7]`, or `27.0× slower [26.1, 28.0]`.
    pub ratio: Option<String>,
    /// In a word, or why there is none.
    pub verdict: String,
    /// `None` where it was not compared.
    pub side: Option<Side>,
    /// `None` without a clear difference, or for a measure with no direction.
    pub is_better: Option<bool>,
}

pub fn of(view: &View, language: &Language, scenario: usize, index: usize, measure: &Measure) -> Standing {
    let (case, baseline) = (view.case(scenario, index), view.scenarios()[scenario].baseline);
    let without = |verdict: String| Standing { ratio: None, verdict, side: None, is_better: None };
    let relation = match case.measures.get(measure) {
        _ if case.status != CaseStatus::Ok => return without(language.word(&format!("status.{}", case.status))),
        Err(missing) => return without(wording::missing(language, missing)),
        Ok(_) if index == baseline => {
            return Standing { ratio: Some("1×".into()), ..without(language.word("verdict.baseline")) };
        }
        Ok(figure) => match figure.ratio {
            Some(relation) => relation,
            None if view.case(scenario, baseline).measures.get(measure).is_ok() => {
                return without(language.word("verdict.inconclusive"));
            }
            None => return without(language.word("verdict.no-baseline")),
        },
    };
    let is_better = match (relation.verdict, measure.better()) {
        (Side::Lower, Some(better)) => Some(better == Better::Lower),
        (Side::Higher, Some(better)) => Some(better == Better::Higher),
        _ => None,
    };
    let verdict = language.word(&match (is_better, relation.verdict) {
        (Some(true), _) if measure.is_speed() => "verdict.faster".into(),
        (Some(false), _) if measure.is_speed() => "verdict.slower".into(),
        (_, side @ (Side::Lower | Side::Higher)) => format!("gauge.{side}"),
        (_, side) => format!("verdict.{side}"),
    });
    let is_turned = match measure.is_speed() {
        true => is_better == Some(false),
        false => relation.verdict == Side::Lower && relation.estimate < LEAST_PLAIN_RATIO,
    };
    // A ratio of times is the inverse of one of speeds.
    let (estimate, interval) = match is_turned != (*measure == Measure::Time) {
        true => (relation.estimate.recip(), relation.interval().map(inverse)),
        false => (relation.estimate, relation.interval()),
    };
    let direction = is_turned.then_some(&verdict);
    let ratio = if wording::is_bound(view, measure, (scenario, [index, baseline])) {
        Some(joined([Some(figures::bound(estimate)), direction.cloned(), None]))
    } else {
        wording::has_factor(&relation).then(|| factor(estimate, interval, direction))
    };
    Standing { ratio, verdict, side: Some(relation.verdict), is_better }
}

fn inverse(interval: Interval) -> Interval {
    Interval { low: interval.high.recip(), high: interval.low.recip() }
}

fn factor(estimate: f64, interval: Option<Interval>, direction: Option<&String>) -> String {
    let interval = interval.filter(|interval| interval.low != interval.high);
    let ends = interval.map(figures::outward).map(|(low, high)| format!("[{low}, {high}]"));
    joined([Some(format!("{}×", figures::number(estimate))), direction.cloned(), ends])
}

fn joined(parts: [Option<String>; 3]) -> String {
    Vec::from_iter(parts.into_iter().flatten()).join(" ")
}

/// The head of a column of [`Standing::ratio`].
pub fn title(language: &Language, measure: &Measure, baseline: Value) -> String {
    let key = if measure.is_speed() { "column.speedup" } else { "gauge.versus" };
    language.say(key, context! { baseline })
}
