//! Finds each scenario and case in every run, by how it is written: `"cores"` is one case on every host.

use super::Run;
use crate::model::{Case, Param};
use anyhow::{Result, ensure};
use serde_json::json;
use std::collections::HashMap;

/// For each run, the index that one thing has there.
pub type Places = Vec<Option<usize>>;

pub struct Aligned {
    pub scenario: Places,
    pub cases: Vec<Places>,
}

impl Aligned {
    /// The plan of one of these cases in one run.
    pub fn case<'a>(&self, runs: &'a [Run], case: &Places, run: usize) -> Option<&'a Case> {
        Some(&runs[run].experiment().scenarios[self.scenario[run]?].cases[case[run]?])
    }
}

/// The first run that has a thing, and its index there.
pub fn first(places: &Places) -> (usize, usize) {
    let found = places.iter().enumerate().find_map(|(run, place)| Some((run, (*place)?)));
    found.expect("a row is made for a run that has it")
}

/// Says what an item of a run is, in a form that its partners share.
type Key<'a> = &'a dyn Fn(usize, usize) -> String;

/// Gives each of a run's `counts` items a row. A later key only places what the earlier ones left over.
pub fn rows(counts: &[usize], keys: &[Key]) -> Vec<Places> {
    let mut rows: Vec<Places> = Vec::new();
    let mut known = vec![HashMap::<String, Vec<usize>>::new(); keys.len()];
    for (run, count) in counts.iter().enumerate() {
        let mut unplaced: Vec<usize> = (0..*count).collect();
        for (key, known) in keys.iter().zip(&known) {
            unplaced.retain(|item| {
                let free = known.get(&key(run, *item)).into_iter().flatten().find(|row| rows[**row][run].is_none());
                free.map(|row| rows[*row][run] = Some(*item)).is_none()
            });
        }
        for item in unplaced {
            for (key, known) in keys.iter().zip(&mut known) {
                known.entry(key(run, item)).or_default().push(rows.len());
            }
            rows.push((0..counts.len()).map(|other| (other == run).then_some(item)).collect());
        }
    }
    rows
}

fn written(name: Option<&str>, params: &[Param]) -> String {
    let mut params: Vec<_> = params.iter().map(|param| (&param.key, &param.written)).collect();
    params.sort();
    json!([name, params]).to_string()
}

/// An id names only what is swept, so a sweep that was narrowed to one value is found by its settings.
pub fn scenarios(runs: &[Run]) -> Vec<Aligned> {
    let plan = |run: usize, index: usize| &runs[run].experiment().scenarios[index];
    let fixture = |run: usize, index| plan(run, index).fixture.map(|fixture| &runs[run].experiment().fixtures[fixture]);
    let by_params = |run, index| written(fixture(run, index).map(|found| &*found.name), &plan(run, index).params);
    let by_settings = |run, index| {
        let settings: Vec<_> = plan(run, index).cases.iter().map(|case| &case.settings).collect();
        json!([fixture(run, index).map(|found| &found.source), settings]).to_string()
    };
    let by_id = |run, index| plan(run, index).id.clone();
    let counts: Vec<usize> = runs.iter().map(|run| run.experiment().scenarios.len()).collect();
    let with_cases = |scenario: Places| {
        let cases: Vec<&[Case]> =
            (0..runs.len()).map(|run| scenario[run].map_or(&[][..], |index| &plan(run, index).cases)).collect();
        let by_params = |run: usize, case: usize| written(Some(&cases[run][case].arm), &cases[run][case].params);
        let by_settings =
            |run: usize, case: usize| json!([cases[run][case].arm, cases[run][case].settings]).to_string();
        let counts: Vec<usize> = cases.iter().map(|cases| cases.len()).collect();
        Aligned { cases: rows(&counts, &[&by_params, &by_settings]), scenario }
    };
    rows(&counts, &[&by_params, &by_settings, &by_id]).into_iter().map(with_cases).collect()
}

/// Refuses a run that shares no case with the first. A lab under another name must hold all of the other's cases,
/// or be held by it, since unrelated labs call their fixtures `data` and their arms `mmap` too.
pub fn check_related(runs: &[Run], aligned: &[Aligned], run: usize) -> Result<()> {
    let both = aligned.iter().flat_map(|row| {
        row.cases.iter().filter_map(move |case| row.case(runs, case, 0).zip(row.case(runs, case, run)))
    });
    let shared: Vec<_> = both.map(|(a, b)| (&a.settings, &b.settings)).collect();
    let [a, b] = [&runs[0], &runs[run]];
    let names = [a, b].map(|run| &run.record.header.plan.name);
    let alike = shared.iter().filter(|(a, b)| a.work == b.work && a.subject() == b.subject()).count();
    let fewer = a.experiment().cases().count().min(b.experiment().cases().count());
    ensure!(
        names[0] == names[1] || alike == fewer,
        "{} is a run of `{}` and {} of `{}`, which measure different things: compare runs of one lab",
        a.id,
        names[0],
        b.id,
        names[1]
    );
    ensure!(!shared.is_empty(), "{} and {} have no case in common: {}, and {}", a.id, b.id, outline(a), outline(b));
    Ok(())
}

fn outline(run: &Run) -> String {
    let Some(scenario) = run.experiment().scenarios.first() else { return "one has no cases".into() };
    let cases: Vec<String> = scenario.cases.iter().take(3).map(|case| format!("`{}`", case.id)).collect();
    let more = if scenario.cases.len() > cases.len() { ", …" } else { "" };
    let place = if scenario.id.is_empty() { String::new() } else { format!(" on `{}`", scenario.id) };
    format!("one has {}{more}{place}", cases.join(", "))
}
