//! A run as its readers meet it: what its scenarios and cases are called, and which scenario leads.

pub mod lead;

use super::figures;
use super::language::Language;
use crate::analysis::{CaseSummary, Caveat, CaveatKind, Summary};
use crate::model::{Measure, Param, Scenario, Source, Storage, Words};
use crate::record::{Header, LabFiles, Record};
use crate::units::Bytes;
use minijinja::{Value, context};
use std::collections::{BTreeSet, HashMap, HashSet};

/// Tables and charts show this many cases of a scenario. `summary.json` has them all.
pub const MOST_ROWS: usize = 64;

/// Which of this many cases a table shows, in their own order: all of them, or else the baseline and the best.
pub fn rows_shown(cases: usize, baseline: usize, ranking: &[usize]) -> Vec<usize> {
    let mut shown = BTreeSet::from([baseline]);
    for case in ranking.iter().copied().chain(0..cases) {
        if shown.len() == MOST_ROWS {
            break;
        }
        shown.insert(case);
    }
    shown.into_iter().collect()
}

pub struct View {
    pub header: Header,
    pub words: Words,
    pub lab_files: LabFiles,
    pub summary: Summary,
    pub plain: Language,
    pub markdown: Language,
    /// The scenario that the author's prose is about, unless it names another. No verdict moves it.
    pub home: usize,
    /// The scenario that the answer is about.
    pub lead: usize,
    /// The lab asks for single calls to be timed.
    pub has_timed_calls: bool,
    /// Each arm's place in the lab, which gives it its colour.
    arms: HashMap<String, usize>,
    has_several_fixtures: bool,
}

impl View {
    pub fn new(record: &Record, summary: &Summary, language: Language) -> View {
        let experiment = &record.header.plan.experiment;
        let mut arms = HashMap::new();
        for case in experiment.cases() {
            let next = arms.len();
            arms.entry(case.arm.clone()).or_insert(next);
        }
        let mut view = View {
            header: record.header.clone(),
            words: record.words().clone(),
            lab_files: record.lab_files.clone().into_iter().chain(record.current_files().1.clone()).collect(),
            summary: summary.clone(),
            markdown: language.markdown(),
            plain: language,
            home: 0,
            lead: 0,
            has_timed_calls: record.header.plan.effort().time_calls
                || summary.named_measures.iter().any(|measure| matches!(measure, Measure::Percentile(_))),
            arms,
            has_several_fixtures: experiment.fixtures.windows(2).any(|pair| pair[0].name != pair[1].name),
        };
        view.home = lead::home(&view);
        view.lead = lead::choose(&view);
        view
    }

    pub fn scenarios(&self) -> &[Scenario] {
        &self.header.plan.experiment.scenarios
    }

    pub fn case(&self, scenario: usize, case: usize) -> &CaseSummary {
        &self.summary.scenarios[scenario].cases[case]
    }

    /// It has two timed cases or more, and rounds enough for verdicts.
    pub fn is_judged(&self, scenario: usize) -> bool {
        let outcome = &self.summary.scenarios[scenario];
        outcome.ranking.len() > 1 && outcome.has_intervals
    }

    /// What `--set` made of the lab, less the keys that only say how long to measure, or what to call the run.
    pub fn changes(&self) -> impl Iterator<Item = &String> {
        let harmless = [
            "rounds",
            "warmup",
            "profile",
            "budget",
            "precision",
            "timeout",
            "title",
            "question",
            "tags",
            "language",
            "lead",
            "hide",
            "baseline",
        ];
        let changes = move |set: &&String| !set.split_once('=').is_some_and(|(key, _)| harmless.contains(&key.trim()));
        self.header.overrides.iter().filter(changes)
    }

    /// Its times drifted, or are widely scattered.
    pub fn is_unsteady(&self, scenario: usize) -> bool {
        let about_noise = |caveat: &&Caveat| matches!(caveat.kind, CaveatKind::Drift | CaveatKind::Scatter);
        self.summary
            .caveats
            .iter()
            .filter(about_noise)
            .any(|caveat| caveat.scenarios.contains(&self.scenarios()[scenario].id))
    }

    pub fn title(&self) -> &str {
        self.words.title.as_deref().unwrap_or(&self.header.plan.name)
    }

    pub fn arm_number(&self, arm: &str) -> usize {
        self.arms.get(arm).copied().unwrap_or(0)
    }

    pub fn fixture_bytes(&self, scenario: usize) -> Option<Bytes> {
        let index = self.scenarios()[scenario].fixture?;
        match &self.header.plan.experiment.fixtures[index].source {
            Source::Generated(recipe) => Some(recipe.total()),
            _ => self.header.fixtures.get(index).map(|facts| facts.bytes),
        }
    }

    /// The cases that a table shows, in the lab's order: all of them, or else the baseline and the fastest.
    pub fn shown(&self, scenario: usize) -> Vec<usize> {
        let plan = &self.scenarios()[scenario];
        rows_shown(plan.cases.len(), plan.baseline, &self.summary.scenarios[scenario].ranking)
    }

    /// Those of [`View::shown`] that have a timing.
    pub fn timed(&self, scenario: usize) -> Vec<usize> {
        self.shown(scenario).into_iter().filter(|case| self.case(scenario, *case).seconds.is_some()).collect()
    }

    /// What ranks the scenario's cases.
    pub fn measure(&self, scenario: usize) -> &Measure {
        &self.summary.scenarios[scenario].measure
    }

    pub fn label(&self, scenario: usize, case: usize) -> String {
        let scenario = &self.scenarios()[scenario];
        self.words.label(scenario, &scenario.cases[case], None)
    }

    /// One name for all the cases of this one's arm. An arm with a label has none, since readers never meet its name.
    pub fn arm_label(&self, scenario: usize, case: usize) -> String {
        let arm = &self.case(scenario, case).arm;
        if self.words.labels.contains_key(arm) { self.label(scenario, case) } else { arm.clone() }
    }

    /// Every case bypasses the page cache, so the state of the cache says nothing about them.
    pub fn is_direct(&self, scenario: usize) -> bool {
        self.scenarios().get(scenario).is_some_and(|plan| plan.cases.iter().all(|case| case.settings.direct))
    }

    /// False for a scenario of functions that have no fixture, and were seen to read and write nothing.
    pub fn does_io(&self, scenario: usize) -> bool {
        let Some(plan) = self.scenarios().get(scenario) else { return true };
        let moves_data = |case: &CaseSummary| case.io_calls > Some(0) || case.reads_from_storage();
        plan.fixture.is_some()
            || plan.cases.iter().any(|case| case.settings.function().is_none())
            || self.summary.scenarios[scenario].cases.iter().any(moves_data)
    }

    /// The lab ranks by it, shows it or makes a claim about it.
    pub fn names_measure(&self, measure: &Measure) -> bool {
        self.summary.named_measures.contains(measure)
    }

    pub fn name(&self, language: &Language, scenario: usize, case: usize) -> Value {
        language.name(&self.label(scenario, case))
    }

    /// The names of `cases`, where an arm's name stands for all of its cases.
    pub fn names(&self, language: &Language, scenario: usize, cases: &[usize]) -> Vec<Value> {
        let (all, mut seen) = (&self.summary.scenarios[scenario].cases, HashSet::new());
        let chosen: HashSet<usize> = cases.iter().copied().collect();
        let partial: HashSet<&String> =
            (0..all.len()).filter(|case| !chosen.contains(case)).map(|case| &all[case].arm).collect();
        let label = |case: &usize| match &all[*case].arm {
            arm if partial.contains(arm) => self.label(scenario, *case),
            _ => self.arm_label(scenario, *case),
        };
        cases.iter().map(label).filter(|label| seen.insert(label.clone())).map(|label| language.name(&label)).collect()
    }

    /// What the scenario's fixture is on.
    pub fn storage(&self, scenario: usize) -> &Storage {
        let fixture = self.scenarios().get(scenario).and_then(|plan| self.header.fixtures.get(plan.fixture?));
        fixture.map_or(&self.header.host.storage, |facts| &facts.storage)
    }

    /// `ext4`, or `ext4 / tmpfs` where `dir` puts the scenario's cases on several.
    pub fn file_systems(&self, scenario: usize) -> String {
        let mut names: Vec<&str> = Vec::new();
        for case in self.scenarios().get(scenario).into_iter().flat_map(|plan| &plan.cases) {
            let placed = case.settings.dir.as_ref().and_then(|dir| self.header.outputs.get(dir));
            let name = placed.unwrap_or(self.storage(scenario)).file_system.as_str();
            if !names.contains(&name) {
                names.push(name);
            }
        }
        if names.is_empty() { self.storage(scenario).file_system.clone() } else { names.join(" / ") }
    }

    /// `64 MiB, warm cache`, as plain text, less the parameter `without`. Empty for a lab with no fixture and no sweep.
    pub fn scenario_label(&self, scenario: usize, without: Option<&str>) -> String {
        let params = self.scenarios()[scenario].params.iter().filter(|param| Some(param.key.as_str()) != without);
        let mut fixture = self.fixture_label(scenario, matches!(without, Some("size" | "files")));
        let length = params.clone().find(|param| param.key == "length" && fixture.is_some());
        if let Some(length) = length {
            let whole = fixture.filter(|_| self.header.plan.experiment.fixtures.len() > 1);
            fixture = Some(self.plain.say("fixture.part", context! { length => &length.shown, whole }));
        }
        let is_told = |param: &Param| matches!(param.key.as_str(), "size" | "files") || Some(param) == length;
        let rest =
            params.filter(|param| !is_told(param)).map(|param| match (param.key.as_str(), param.written.as_str()) {
                ("cache", _) if self.is_direct(scenario) && !param.swept => self.plain.word("cache.direct"),
                ("cache", state @ ("warm" | "cold" | "steady")) if self.is_direct(scenario) => self
                    .plain
                    .say("cache.direct-beside", context! { state => self.plain.word(&format!("cache.{state}")) }),
                ("cache", state @ ("warm" | "cold" | "steady")) => self.plain.word(&format!("cache.{state}")),
                ("cache", share) => self.plain.say("share.label", context! { share }),
                ("work", "none") => self.plain.word("situation.reading"),
                ("work", "write") => self.plain.word("situation.writing"),
                ("background", "none") => self.plain.word("situation.alone"),
                ("background", _) if self.is_only_background(param) => self.plain.word("situation.beside"),
                _ => format!("{}={}", param.key, param.shown),
            });
        fixture.into_iter().chain(rest).collect::<Vec<_>>().join(", ")
    }

    fn is_only_background(&self, job: &Param) -> bool {
        let params = self.scenarios().iter().flat_map(|scenario| &scenario.params);
        params.filter(|param| param.key == job.key).all(|param| param.written == "none" || param.written == job.written)
    }

    fn fixture_label(&self, scenario: usize, is_on_axis: bool) -> Option<String> {
        let index = self.scenarios()[scenario].fixture?;
        let fixture = &self.header.plan.experiment.fixtures[index];
        let size = match (&fixture.source, self.header.fixtures.get(index)) {
            _ if is_on_axis => None,
            (Source::Generated(recipe), _) => Some(match recipe.files {
                Some(files) => self.files("fixture.tree", files.into(), recipe.size),
                None => recipe.size.to_string(),
            }),
            (_, Some(facts)) if facts.files > 1 => Some(self.files("fixture.own-tree", facts.files, facts.bytes)),
            (_, facts) => facts.map(|facts| facts.bytes.to_string()),
        };
        match size {
            Some(size) if self.has_several_fixtures => Some(format!("{} ({size})", fixture.name)),
            None if self.has_several_fixtures || !is_on_axis => Some(fixture.name.clone()),
            size => size,
        }
    }

    fn files(&self, key: &str, files: u64, size: Bytes) -> String {
        self.plain.say(key, context! { files => figures::count(files), size => size.to_string() })
    }

    /// How many parameters, the fixture among them, set two scenarios apart.
    pub fn distance(&self, a: usize, b: usize) -> usize {
        let (plans, results) = (self.scenarios(), &self.summary.scenarios);
        let differs =
            |param: &&Param| !plans[b].params.iter().any(|p| p.key == param.key && p.written == param.written);
        plans[a].params.iter().filter(differs).count() + usize::from(results[a].fixture != results[b].fixture)
    }
}
