//! Everything recorded that is not the same in all runs.

use super::align::Aligned;
use super::{Run, distinct};
use crate::model::{FACTS, Part, Settings, Shown, Source};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};
use strum::{Display, VariantArray};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Subject {
    Host,
    Kernel,
    FileSystem,
    Labrun,
    Programs,
    Lab,
    Fixtures,
}

#[derive(Debug, Serialize)]
pub struct Difference {
    pub subject: Subject,
    /// Which fact of the subject, such as `cpu`.
    pub fact: &'static str,
    /// The key, file, command or fixture that it is a fact of.
    pub of: Option<String>,
    /// For each run. Empty where the run has no such thing, and `None` where it cannot say.
    pub values: Vec<Option<String>>,
}

/// Hex digits of a hash that are compared and shown.
const HASH_DIGITS: usize = 12;

/// Every fact of every run, in the order first noted.
struct Facts {
    all: Vec<Difference>,
    places: HashMap<(&'static str, Option<String>), usize>,
    runs: usize,
}

impl Facts {
    fn values(&mut self, subject: Subject, fact: &'static str, of: Option<&str>) -> &mut Vec<Option<String>> {
        let of = of.map(str::to_owned);
        let place = *self.places.entry((fact, of.clone())).or_insert(self.all.len());
        if place == self.all.len() {
            self.all.push(Difference { subject, fact, of, values: vec![None; self.runs] });
        }
        &mut self.all[place].values
    }
}

pub fn find(runs: &[Run], aligned: &[Aligned]) -> Vec<Difference> {
    let mut facts = Facts { all: Vec::new(), places: HashMap::new(), runs: runs.len() };
    let versions = runs.iter().flat_map(|run| &run.record.header.versions);
    let packages = distinct(versions.filter(|version| version.imported).map(|version| &version.command));
    let hashed = distinct(runs.iter().flat_map(|run| run.record.header.programs.keys()));
    for (index, run) in runs.iter().enumerate() {
        let mut note = |subject, fact, of: Option<&str>, value| facts.values(subject, fact, of)[index] = Some(value);
        machine(run, &mut note);
        missing_programs(run, &hashed, &mut note);
        programs(run, &packages, &mut note);
        lab(run, &mut note);
    }
    settings(runs, aligned, &mut facts);
    fixtures(runs, aligned, &mut facts);
    let mut found = facts.all;
    found.retain(|fact| distinct(fact.values.iter().flatten()).len() > 1);
    found.extend(cases(runs, aligned));
    found.sort_by_key(|difference| difference.subject);
    found
}

pub fn same(runs: &[Run], differences: &[Difference]) -> Vec<Subject> {
    let is_known = |subject| match subject {
        Subject::Programs => {
            runs.iter().all(|run| !run.record.header.versions.is_empty() || !run.record.header.programs.is_empty())
        }
        Subject::Fixtures => runs.iter().all(|run| !run.record.header.fixtures.is_empty()),
        Subject::Lab => runs.iter().all(|run| run.record.lab_files.len() == run.record.header.lab_files.len()),
        _ => true,
    };
    let is_same = |subject: &Subject| is_known(*subject) && differences.iter().all(|found| found.subject != *subject);
    Subject::VARIANTS.iter().copied().filter(is_same).collect()
}

type Note<'a> = &'a mut dyn FnMut(Subject, &'static str, Option<&str>, String);

fn or_empty(value: Option<impl ToString>) -> String {
    value.map_or_default(|value| value.to_string())
}

fn machine(run: &Run, note: Note) {
    let (header, host) = (&run.record.header, &run.record.header.host);
    note(Subject::Host, "label", None, host.label.clone());
    for fact in FACTS.iter().filter(|fact| fact.is_lasting) {
        let subject = match fact.part {
            Part::Cpu | Part::Memory | Part::System => Subject::Host,
            Part::Kernel => Subject::Kernel,
            Part::Storage => Subject::FileSystem,
        };
        note(subject, fact.name, None, or_empty((fact.read)(host, &host.storage)));
    }
    // An output folder goes by its arm, since its path differs from host to host.
    let outputs = (run.experiment().cases())
        .filter_map(|case| Some((&case.arm, header.outputs.get(case.settings.output_place()?)?)));
    let own = (run.experiment().fixtures.iter().zip(&header.fixtures))
        .filter(|(fixture, _)| matches!(fixture.source, Source::Path { .. }));
    let inputs = own.map(|(fixture, facts)| ("fixture-storage", &fixture.name, &facts.storage));
    for (fact, name, storage) in inputs.chain(outputs.map(|(arm, storage)| ("output-storage", arm, storage))) {
        let parts = [storage.file_system.clone(), or_empty(storage.device_name()), storage.mount_options.join(", ")];
        let told: Vec<String> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        note(Subject::FileSystem, fact, Some(name), told.join(", "));
    }
    note(Subject::Labrun, "labrun", None, header.labrun.clone());
    note(Subject::Labrun, "build", None, if header.debug_build { "debug" } else { "release" }.into());
}

/// `hashed` are the programs that any run found. One that is the command of an arm here, and has no hash, was not there.
fn missing_programs(run: &Run, hashed: &[&String], note: Note) {
    let header = &run.record.header;
    let commands = || run.experiment().cases().filter_map(|case| case.settings.command());
    for name in hashed.iter().filter(|name| header.format > 1 && !header.programs.contains_key(**name)) {
        if commands().any(|arm| arm.command.split_whitespace().next() == Some(name.as_str())) {
            note(Subject::Programs, "program", Some(name), String::new());
        }
    }
}

/// `packages` are those that any run imported. A run that could have recorded one, and did not, went without it.
fn programs(run: &Run, packages: &[&String], note: Note) {
    let header = &run.record.header;
    let has_function = run.experiment().cases().any(|case| case.settings.function().is_some());
    if has_function && header.format > 1 && run.summary.complete {
        packages.iter().for_each(|name| note(Subject::Programs, "package", Some(name), String::new()));
    }
    for version in &header.versions {
        let fact = if version.imported { "package" } else { "version" };
        note(Subject::Programs, fact, Some(&version.command), version.output.trim().to_owned());
    }
    for (name, hash) in &header.programs {
        note(Subject::Programs, "program", Some(name), hash.chars().take(HASH_DIGITS).collect());
    }
}

/// The lab file and the notes are left out: what they say about the experiment is in the plan.
fn lab(run: &Run, note: Note) {
    let (header, rules) = (&run.record.header, &run.experiment().rules);
    let scenarios = || run.experiment().scenarios.iter();
    let percent = |fraction: f64| format!("{}%", (fraction * 100.0) as f32);
    note(Subject::Lab, "name", None, header.plan.name.clone());
    let keys = [
        ("rounds", or_empty(rules.rounds)),
        ("measure", or_empty(rules.measure.as_ref())),
        ("warmup", rules.warmup.to_string()),
        ("margin", percent(rules.margin)),
        ("precision", percent(rules.precision)),
        ("budget", rules.budget.to_string()),
        ("timeout", rules.timeout.to_string()),
        ("seed", rules.seed.to_string()),
        ("answers", rules.answers.to_string()),
        ("baseline", distinct(scenarios().map(|scenario| scenario.cases[scenario.baseline].id.as_str())).join(" / ")),
        (
            "expect",
            distinct(scenarios().flat_map(|of| of.cases.iter().filter_map(|case| of.expected(case)))).join(" / "),
        ),
        ("syscalls", run.experiment().syscalls.to_string()),
        ("build", or_empty(run.experiment().build.as_ref())),
    ];
    keys.into_iter().for_each(|(key, value)| note(Subject::Lab, "key", Some(key), value));
    for (name, bytes) in &run.record.lab_files {
        if *name != header.lab_file && header.plan.words.prose().all(|prose| prose != name) {
            note(Subject::Lab, "file", Some(name), blake3::hash(bytes).to_hex()[..HASH_DIGITS].to_owned());
        }
    }
}

/// The settings in which a case differs from run to run, by arm.
fn settings(runs: &[Run], aligned: &[Aligned], facts: &mut Facts) {
    let written = |run: &Run| {
        let header = &run.record.header;
        (run.record.lab_files.get(&header.lab_file).cloned(), header.overrides.clone(), header.labrun.clone())
    };
    // One text gives other settings only through `"cores"` and sizes relative to RAM.
    let subject = if distinct(runs.iter().map(written)).len() == 1 { Subject::Host } else { Subject::Lab };
    let mut found: BTreeMap<(String, &str), Vec<Vec<String>>> = BTreeMap::new();
    for (row, case) in aligned.iter().flat_map(|row| row.cases.iter().map(move |case| (row, case))) {
        let plans: Vec<_> = (0..runs.len()).filter_map(|run| Some((run, row.case(runs, case, run)?))).collect();
        if plans.iter().all(|(_, plan)| plan.settings == plans[0].1.settings) {
            continue;
        }
        let flat: Vec<_> = plans.iter().map(|(run, plan)| (*run, flatten(&plan.settings))).collect();
        for key in distinct(flat.iter().flat_map(|(_, settings)| settings.keys())) {
            if flat.iter().any(|(_, settings)| settings.get(key) != flat[0].1.get(key)) {
                let seen = found.entry((key.clone(), &plans[0].1.arm)).or_insert(vec![Vec::new(); runs.len()]);
                flat.iter().for_each(|(run, settings)| seen[*run].push(or_empty(settings.get(key))));
            }
        }
    }
    // A setting at the top of a lab changes many arms alike, and is one difference.
    let mut merged: BTreeMap<(String, Vec<Option<String>>), Vec<&str>> = BTreeMap::new();
    for ((key, arm), seen) in found {
        let joined = |values: Vec<String>| (!values.is_empty()).then(|| distinct(values).join(" / "));
        merged.entry((key, seen.into_iter().map(joined).collect())).or_default().push(arm);
    }
    for ((key, values), arms) in merged {
        *facts.values(subject, "key", Some(&format!("{key} ({})", arms.join(", ")))) = values;
    }
}

/// Each setting by its key in a lab. One that is left at its default may be absent.
fn flatten(settings: &Settings) -> BTreeMap<String, String> {
    let key = |shown: &Shown| match shown.setting.key.form.is_table_of_names() {
        true => format!("{}.{}", shown.setting.key.name, shown.name),
        false => shown.name.clone(),
    };
    settings.shown().into_iter().map(|shown| (key(&shown), shown.written)).collect()
}

fn fixtures(runs: &[Run], aligned: &[Aligned], facts: &mut Facts) {
    for row in aligned {
        let mut id = None;
        for (index, run) in runs.iter().enumerate() {
            let Some(fixture) = row.scenario[index].and_then(|at| run.experiment().scenarios[at].fixture) else {
                continue;
            };
            let id = id.get_or_insert(&run.experiment().fixtures[fixture].id);
            if let Some(found) = run.record.header.fixtures.get(fixture) {
                let hash: String = found.blake3.chars().take(HASH_DIGITS).collect();
                facts.values(Subject::Fixtures, "fixture", Some(id))[index] = Some(format!("{}, {hash}", found.bytes));
            }
        }
    }
}

/// Where some case is not in every run: how many each run shares with all, and how many more it has.
fn cases(runs: &[Run], aligned: &[Aligned]) -> Option<Difference> {
    let cases = || aligned.iter().flat_map(|row| &row.cases);
    let shared = cases().filter(|case| case.iter().all(Option::is_some)).count();
    let value = |run: &Run| Some(format!("{shared}+{}", run.experiment().cases().count() - shared));
    let values = runs.iter().map(value).collect();
    (shared < cases().count()).then_some(Difference { subject: Subject::Lab, fact: "cases", of: None, values })
}
