//! A comparison as its readers meet it: what its runs, scenarios and cases are called, and which runs share a column.

use crate::analysis::CaseSummary;
use crate::analysis::compare::{CaseRow, Comparison, LeftOut, RUNS_NEEDED, Run, ScenarioRow, compare, distinct};
use crate::model::{Measure, Param};
use crate::report::gauge::Gauge;
use crate::report::language::Language;
use crate::report::view::{View, rows_shown};
use crate::report::{text, wording};
use anyhow::Result;
use minijinja::{Value, context};

/// This many runs or setups fit side by side.
pub const MOST_ACROSS: usize = 4;
const MOST_NAME_CHARS: usize = 40;
/// A list of runs names this many stretches of them.
const MOST_STRETCHES: usize = 6;

pub struct Scene {
    pub comparison: Comparison,
    pub runs: Vec<Run>,
    /// It speaks plain text.
    pub language: Language,
    pub(super) views: Vec<View>,
}

/// Runs that are shown as one.
pub struct Group {
    /// Plain text.
    pub name: String,
    pub runs: Vec<usize>,
    /// Set where the groups are the setups.
    pub setup: Option<usize>,
}

/// A scene, said either as plain text or as Markdown.
pub struct Words<'a> {
    pub scene: &'a Scene,
    pub comparison: &'a Comparison,
    pub language: Language,
}

impl Scene {
    pub fn new(mut runs: Vec<Run>, left_out: Vec<LeftOut>, measure: Option<&str>, language: Language) -> Result<Scene> {
        let comparison = compare(&mut runs, left_out, measure)?;
        let views = runs.iter().map(|run| View::new(&run.record, &run.summary, language.clone())).collect();
        Ok(Scene { comparison, runs, language, views })
    }

    pub(super) fn plain(&self) -> Words<'_> {
        Words { scene: self, comparison: &self.comparison, language: self.language.clone() }
    }

    pub(super) fn markdown(&self) -> Words<'_> {
        Words { language: self.language.markdown(), ..self.plain() }
    }

    /// The lab's name, and what it is compared across.
    pub fn name(&self) -> String {
        let setups = Vec::from_iter(self.comparison.setups.iter().map(|setup| setup.name.as_str()));
        let across = if (2..=3).contains(&setups.len()) { setups.join(" vs ") } else { "compared".into() };
        format!("{} {across}", self.comparison.lab)
    }

    /// When its latest run started.
    pub fn date(&self) -> jiff::Timestamp {
        self.comparison.runs.iter().map(|run| run.started).max().unwrap_or_default()
    }

    pub(super) fn setup_name(&self, setup: usize) -> String {
        text::shorten(&text::line(&self.comparison.setups[setup].name), MOST_NAME_CHARS)
    }

    /// `#2 xfs`, or `#2` where all runs have one setup.
    pub(super) fn run_name(&self, run: usize) -> String {
        match self.comparison.setups.len() {
            1 => format!("#{}", run + 1),
            _ => format!("#{} {}", run + 1, self.setup_name(self.comparison.runs[run].setup)),
        }
    }

    /// One run by its name, and more by their numbers: `#1–#4, #7`.
    pub(super) fn run_names(&self, runs: &[usize]) -> String {
        let stretch = |runs: &[usize]| match *runs {
            [first, _, .., last] => format!("#{}–#{}", first + 1, last + 1),
            _ => Vec::from_iter(runs.iter().map(|run| format!("#{}", run + 1))).join(", "),
        };
        let mut stretches: Vec<String> = runs.chunk_by(|a, b| a + 1 == *b).map(stretch).collect();
        if stretches.len() > MOST_STRETCHES {
            stretches.truncate(MOST_STRETCHES);
            stretches.push("…".into());
        }
        match *runs {
            [only] => self.run_name(only),
            [_, _, _, _, ..] => self.counted(&stretches.join(", "), runs),
            _ => stretches.join(", "),
        }
    }

    fn counted(&self, name: &str, runs: &[usize]) -> String {
        self.language.say("between.group", context! { name, count => runs.len() })
    }

    pub(super) fn setup_groups(&self) -> Vec<Group> {
        let group = |(index, runs): (usize, &Vec<usize>)| {
            let name =
                if runs.len() == 1 { self.run_name(runs[0]) } else { self.counted(&self.setup_name(index), runs) };
            Group { name, runs: runs.clone(), setup: Some(index) }
        };
        self.comparison.setups.iter().map(|setup| &setup.runs).enumerate().map(group).collect()
    }

    /// Each of a few runs by itself; else each setup, if there are at most `most`; else all runs as one.
    pub(super) fn groups(&self, most: usize) -> Vec<Group> {
        let runs = 0..self.runs.len();
        if runs.len() <= MOST_ACROSS {
            runs.map(|run| Group { name: self.run_name(run), runs: vec![run], setup: None }).collect()
        } else if self.comparison.setups.len() <= most {
            self.setup_groups()
        } else {
            let name = self.language.say("between.all-runs", context! { count => runs.len() });
            vec![Group { name, runs: runs.collect(), setup: None }]
        }
    }

    /// The groups of a table of figures. After single runs comes each setup that has enough for an interval across them.
    pub(super) fn columns(&self, most: usize) -> Vec<Group> {
        let mut columns = self.groups(most);
        if self.runs.len() <= MOST_ACROSS {
            columns.extend(self.setup_groups().into_iter().filter(|group| group.runs.len() >= RUNS_NEEDED));
        }
        columns
    }

    /// The cases of a scenario that tables and charts have room for, with their rows. The first run ranks them.
    pub(super) fn shown<'a>(&self, row: &'a ScenarioRow) -> impl Iterator<Item = (usize, &'a CaseRow)> + use<'a> {
        let mut places = self.runs.iter().zip(&row.places);
        let ranking = places.find_map(|(run, place)| Some(&run.summary.scenarios[(*place)?].ranking[..]));
        let shown = rows_shown(row.cases.len(), row.baseline_row, ranking.unwrap_or_default());
        shown.into_iter().map(|index| (index, &row.cases[index]))
    }

    /// The label that all runs give a scenario, or else as much of it as is true of them all.
    pub(super) fn scenario_label(&self, row: &ScenarioRow) -> String {
        let found: Vec<_> = self.views.iter().zip(&row.places).filter_map(|(view, at)| Some((view, (*at)?))).collect();
        let mut labels = distinct(found.iter().map(|(view, at)| view.scenario_label(*at, None)));
        if labels.len() == 1 {
            return labels.remove(0);
        }
        let (view, at) = found[0];
        let is_shared = |param: &&Param| {
            let agrees = |other: &Param| other.key == param.key && other.written == param.written;
            found.iter().all(|(view, at)| view.scenarios()[*at].params.iter().any(agrees))
        };
        let shown = |param: &Param| match (param.key.as_str(), param.written.as_str()) {
            ("size", _) => param.shown.clone(),
            ("cache", state @ ("warm" | "cold" | "steady")) => self.language.word(&format!("cache.{state}")),
            (key, _) => format!("{key}={}", on_any_host(param)),
        };
        let shared = view.scenarios()[at].params.iter().filter(is_shared).map(shown);
        Vec::from_iter(view.summary.scenarios[at].fixture.clone().into_iter().chain(shared)).join(", ")
    }

    pub(super) fn case_label(&self, row: &CaseRow) -> String {
        let first = self.views.iter().zip(&row.runs).find_map(|(view, found)| Some((view, found.as_ref()?.place)));
        let Some((view, (scenario, case))) = first else { return row.id.clone() };
        let mut case = view.scenarios()[scenario].cases[case].clone();
        case.params.iter_mut().for_each(|param| param.shown = on_any_host(param));
        text::shorten(&text::line(&view.words.label(&view.scenarios()[scenario], &case, None)), MOST_NAME_CHARS)
    }

    /// All that one run's summary has of a case.
    pub(super) fn result(&self, row: &CaseRow, run: usize) -> Option<&CaseSummary> {
        row.runs[run].as_ref().map(|found| self.views[run].case(found.place.0, found.place.1))
    }

    /// The one measure of a scenario's absolute figures. `None` where no case has a figure.
    pub(super) fn measure(&self, row: &ScenarioRow) -> Option<Gauge> {
        let results =
            self.shown(row).flat_map(|(_, case)| (0..self.runs.len()).filter_map(|run| self.result(case, run)));
        let timed: Vec<&CaseSummary> = results.filter(|result| result.seconds.is_some()).collect();
        let is_ops = |case: &CaseRow| case.measure == Measure::Ops;
        let gauge = match &self.comparison.measure {
            Some(measure) => Gauge::new(measure, timed.iter().copied()),
            None if row.cases.iter().any(is_ops) => Gauge::new(&Measure::Ops, timed.iter().copied()),
            None => Gauge::of_speed(&timed),
        };
        timed.iter().any(|result| gauge.value(result).is_some()).then_some(gauge)
    }

    /// At most `most` scenarios in the lab's order, chosen first from those with a changed ranking.
    pub(super) fn scenarios(&self, most: usize) -> Vec<(usize, &ScenarioRow)> {
        let mut rows: Vec<_> = self.comparison.scenarios.iter().enumerate().collect();
        rows.sort_by_key(|(_, row)| row.changed_rankings.is_empty());
        rows.truncate(most);
        rows.sort_by_key(|(index, _)| *index);
        rows
    }
}

fn on_any_host(param: &Param) -> String {
    if param.written == "cores" { &param.written } else { &param.shown }.clone()
}

impl Words<'_> {
    pub fn say(&self, key: &str, values: Value) -> String {
        // Every phrase can name what is compared, where that is not speed.
        let noun = self.other_measure().map(|measure| wording::noun(&self.language, measure));
        self.language.say(&format!("between.{key}"), context! { measure => noun, ..values })
    }

    pub fn word(&self, key: &str) -> String {
        self.say(key, context! {})
    }

    /// What is compared, unless it is speed.
    pub fn other_measure(&self) -> Option<&Measure> {
        self.comparison.measure.as_ref().filter(|measure| !measure.is_speed())
    }

    /// `count` things that only `comparison.json` has.
    pub fn more(&self, count: usize) -> Option<String> {
        (count > 0).then(|| self.say("more", context! { count }))
    }

    pub fn case_name(&self, row: &CaseRow) -> Value {
        self.language.name(&self.scene.case_label(row))
    }
}
