//! What a ratio between two cases does not show by itself. It is said with the ratio, wherever that is quoted.

use super::language::Language;
use super::view::View;
use crate::analysis::CaseSummary;
use crate::model::{Check, Measure, Timer};
use minijinja::{Value, context};

/// A scenario, and two of its cases.
pub type Pair = (usize, [usize; 2]);

/// Clauses to follow the interval. There are none where the two cases did the same job under the same clock.
pub fn doubts(view: &View, language: &Language, pair: Pair) -> Vec<String> {
    doubts_by(view, language, view.measure(pair.0), pair)
}

/// The same, where the ratio is not that of the measure which ranks the scenario.
pub fn doubts_by(view: &View, language: &Language, measure: &Measure, (scenario, pair): Pair) -> Vec<String> {
    let cases = pair.map(|case| view.case(scenario, case));
    let names = pair.map(|case| view.name(language, scenario, case));
    let mut clauses = Vec::new();
    // Cases that run for a set time are expected to differ in how much they do.
    let settings = pair.map(|case| &view.scenarios()[scenario].cases[case].settings);
    let both_have_durations = settings.iter().all(|case| case.built_in().is_some_and(|how| how.duration.is_some()));
    let key = match measure {
        Measure::Time => Some("bytes"),
        Measure::Throughput if !both_have_durations => Some("rates"),
        Measure::Throughput | Measure::Ops | Measure::Percentile(_) => None,
        _ => Some("amounts"),
    };
    if let (Some(key), [Some(first), Some(second)]) = (key, cases.map(|case| case.bytes))
        && first != second
    {
        clauses.push((key, context! { first => first.to_string(), second => second.to_string() }));
    }
    for (side, name) in names.iter().enumerate() {
        let (case, other) = (cases[side], cases[1 - side]);
        let alone = |is: fn(&CaseSummary) -> bool| is(case) && !is(other);
        let keys = case.without.iter().filter(|key| !other.without.contains(key));
        let keys: Vec<Value> = keys.map(|key| language.name(key)).collect();
        let found = [
            ("without", !keys.is_empty()),
            ("cloned", alone(|case| case.cloned)),
            ("unchecked", case.owes_an_answer || alone(|case| case.check == Some(Check::Unchecked))),
            ("process", alone(|case| case.timer == Timer::Process)),
            ("error-status", case.exited_with_errors),
            ("overlong", case.outlasts_its_process),
        ];
        let values = || context! { name, keys => language.list(keys.iter().cloned()) };
        clauses.extend(found.into_iter().filter(|(_, applies)| *applies).map(|(key, _)| (key, values())));
    }
    clauses.into_iter().map(|(key, values)| language.say(&format!("doubt.{key}"), values)).collect()
}
