//! The tables about a whole run.

use super::Grid;
use crate::model::{Case, Method, Part, Work};
use crate::report::evidence::evidence;
use crate::report::view::{MOST_ROWS, View};
use crate::report::{answer, machine, text, wording};
use minijinja::context;
use std::collections::HashMap;

const MOST_VALUES: usize = 5;

pub fn overview(view: &View) -> Grid {
    let language = &view.markdown;
    let scenarios = 0..view.scenarios().len().min(MOST_ROWS);
    let outcome = |scenario: usize| &view.summary.scenarios[scenario];
    let best = |scenario: usize| {
        let measure = &outcome(scenario).measure;
        wording::figure_of(measure, view.case(scenario, *outcome(scenario).ranking.first()?))
    };
    let mut grid = Grid::default();
    grid.words(
        language.word("column.scenario"),
        scenarios.clone().map(|s| text::markdown(&view.scenario_label(s, None))),
    );
    let title = language.say("gauge.best", wording::values(language, view.measure(view.lead)));
    let is_one_measure = scenarios.clone().all(|scenario| view.measure(scenario) == view.measure(view.lead));
    let cells = scenarios.clone().map(|scenario| best(scenario).unwrap_or_else(|| language.word("missing.unmeasured")));
    grid.numbers(if is_one_measure { title } else { language.word("gauge.best-speed") }, cells);
    grid.words(
        language.word("column.result"),
        scenarios.map(|scenario| answer::result(view, language, scenario, false)),
    );
    grid
}

pub fn claims(view: &View) -> Grid {
    let (language, claims) = (&view.markdown, &view.summary.claims);
    let mut grid = Grid::default();
    grid.words(language.word("column.claim"), claims.iter().map(|claim| text::markdown(&claim.text)));
    let verdicts = claims.iter().map(|claim| format!("**{}**", language.word(&format!("claim.{}", claim.verdict))));
    grid.words(language.word("column.verdict"), verdicts);
    grid.words(language.word("column.evidence"), claims.iter().map(|claim| evidence(view, language, claim)));
    grid
}

/// What each arm is, and how many arms there are.
pub fn arms(view: &View) -> (Grid, usize) {
    let mut arms: Vec<Vec<&Case>> = Vec::new();
    for case in view.header.plan.experiment.cases() {
        let number = view.arm_number(&case.arm);
        arms.resize(arms.len().max(number + 1), Vec::new());
        arms[number].push(case);
    }
    let count = arms.len();
    arms.truncate(MOST_ROWS);
    let mut grid = Grid::default();
    grid.words(view.markdown.word("column.arm"), arms.iter().map(|cases| text::code(&cases[0].arm)));
    grid.words(view.markdown.word("column.definition"), arms.iter().map(|cases| definition(view, cases)));
    (grid, count)
}

/// An arm's code or method, then each setting with the values that it takes.
fn definition(view: &View, cases: &[&Case]) -> String {
    let of_scenario = |key: &str| view.scenarios()[view.lead].params.iter().any(|param| param.key == key);
    let (mut keys, mut values) = (Vec::new(), HashMap::<String, Vec<String>>::new());
    let mut cases_with = HashMap::<String, usize>::new();
    for (key, value) in cases.iter().flat_map(|case| settings(case)) {
        *cases_with.entry(key.clone()).or_default() += 1;
        let seen = values.entry(key.clone()).or_default();
        keys.extend(seen.is_empty().then_some(key));
        if seen.len() <= MOST_VALUES && !seen.contains(&value) {
            seen.push(value);
        } else if seen.len() > MOST_VALUES && !seen[..MOST_VALUES].contains(&value) {
            seen[MOST_VALUES] = value;
        }
    }
    let caches_differ =
        view.scenarios()[view.lead].cases.windows(2).any(|pair| pair[0].settings.cache != pair[1].settings.cache);
    let is_told = |key: &&String| match key.as_str() {
        "cache" => caches_differ,
        key => !of_scenario(key),
    };
    let setting = |key: &String| match &values[key][..] {
        [first, _, _, _, _, last] => format!("{key} = {first} … {last}"),
        all => format!("{key} = {}", all.join(" / ")),
    };
    let told = |key: &String| {
        let setting = setting(key);
        if cases_with[key] == cases.len() {
            return text::markdown(&setting);
        }
        view.markdown.say("column.in-some-cases", context! { setting })
    };
    let code = cases[0].settings.is_own_code().then(|| cases[0].settings.subject());
    let parts = code.map(|code| text::code(&text::shorten(&code, 300))).into_iter();
    parts.chain(keys.iter().filter(is_told).map(told)).collect::<Vec<_>>().join(", ")
}

/// The settings that a case has, other than its code and the defaults.
fn settings(case: &Case) -> Vec<(String, String)> {
    let settings = &case.settings;
    // Plain writes are stored as the default method, which is named for reading. Metadata works have calls of their own.
    let is_plain_write = settings.work == Some(Work::Write) && settings.method() == Some(Method::Read);
    let hides_its_name = is_plain_write || settings.work.is_some_and(Work::is_metadata) || settings.is_own_code();
    let mut told = Vec::new();
    for shown in settings.shown() {
        if shown.setting.is_reported && !(shown.setting.names_the_arm && hides_its_name) {
            told.push((shown.name, text::shorten(&shown.value, 100)));
        }
    }
    // One value of a sweep may be the default.
    for param in &case.params {
        let value = text::shorten(&param.shown, 100);
        match told.iter_mut().find(|(name, _)| *name == param.key) {
            Some((_, shown)) => *shown = value,
            None => told.push((param.key.clone(), value)),
        }
    }
    told
}

pub fn machine(view: &View) -> Grid {
    let (language, header, host) = (&view.markdown, &view.header, &view.header.host);
    let mut rows = machine::parts(language, host);
    let experiment = &header.plan.experiment;
    // A generated fixture lies in the scratch folder or in a `dir`, and each of those has its own row.
    let fixtures = (experiment.fixtures.iter().zip(&header.fixtures))
        .filter(|(fixture, _)| !matches!(fixture.source, crate::model::Source::Generated(_)))
        .map(|(fixture, facts)| (&fixture.name, &facts.storage));
    let is_a_dir = |name: &String| experiment.cases().any(|case| case.settings.dir.as_ref() == Some(name));
    let places = fixtures.chain(&header.outputs);
    for (name, other) in places.filter(|(name, other)| **other != host.storage || is_a_dir(name)) {
        let facts = machine::describe(language, Part::Storage, host, other);
        let row = (language.say("machine.storage-of", context! { name => language.name(name) }), facts);
        rows.extend((!rows.contains(&row)).then_some(row));
    }
    for version in &header.versions {
        let first_line = version.output.trim().lines().next().map(|line| text::markdown(&text::shorten(line, 200)));
        rows.push((text::code(&version.command), first_line.unwrap_or_else(|| language.word("missing.no-output"))));
    }
    let mut grid = Grid::default();
    grid.words(language.word("column.part"), rows.iter().map(|row| row.0.clone()));
    grid.words(language.word("column.facts"), rows.into_iter().map(|row| row.1));
    grid
}
