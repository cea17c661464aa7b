//! Reads a run folder, keeping what is whole and naming what is not.

mod migrate;

use super::{
    ENDINGS_FILE, FORMAT, Folder, HEADER_FILE, Header, LAB_DIR, LabFiles, REVISION_DIR, REVISION_FILE, Revision,
    Rounds, SAMPLES_FILE,
};
use crate::model::{Claim, Ending, Experiment, Sample, Status, Words};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::path::{Path, PathBuf};

/// Everything that a run stored. Every index in it is in range.
#[derive(Clone, Debug)]
pub struct Record {
    pub header: Header,
    pub samples: Vec<Sample>,
    pub endings: Vec<Ending>,
    pub lab_files: LabFiles,
    pub revision: Option<(Revision, LabFiles)>,
    /// What could not be read, each as a short phrase that holds no path outside the run.
    pub damage: Vec<String>,
}

impl Record {
    pub fn load(folder: &Folder) -> Result<Record> {
        let header = read_header(folder)?;
        let experiment = &header.plan.experiment;
        let mut damage = Vec::new();
        let samples = read_lines(folder, SAMPLES_FILE, &mut damage, |sample: &Sample| {
            let timed = sample.measured.as_ref().is_some_and(|measured| measured.elapsed_ns.0 > 0);
            has_case(experiment, sample.scenario, sample.case) && (timed || sample.status != Status::Ok)
        });
        let endings = read_lines(folder, ENDINGS_FILE, &mut damage, |ending: &Ending| {
            ending.scenario < experiment.scenarios.len()
        });
        let lab_files = read_files(folder, LAB_DIR, &header.lab_files, &mut damage);
        let revision = read_revision(folder, experiment, &mut damage);
        let mut record = Record { header, samples, endings, lab_files, revision: None, damage };
        if let Some((revision, files)) = revision {
            record.revise(revision, files);
        }
        Ok(record)
    }

    /// Puts edited words, claims and baselines in place of the original ones.
    pub fn revise(&mut self, revision: Revision, files: LabFiles) {
        for (scenario, baseline) in self.header.plan.experiment.scenarios.iter_mut().zip(&revision.baselines) {
            if *baseline < scenario.cases.len() {
                scenario.baseline = *baseline;
            }
        }
        self.revision = Some((revision, files));
    }

    /// The title, question and so on, as last edited.
    pub fn words(&self) -> &Words {
        self.revision.as_ref().map_or(&self.header.plan.words, |(revision, _)| &revision.words)
    }

    /// The claims, as last edited.
    pub fn claims(&self) -> &[Claim] {
        self.revision.as_ref().map_or(&self.header.plan.claims, |(revision, _)| &revision.claims)
    }

    /// The lab's files as last edited, and the folder of the run that holds them.
    pub fn current_files(&self) -> (&'static str, &LabFiles) {
        self.revision.as_ref().map_or((LAB_DIR, &self.lab_files), |(_, files)| (REVISION_DIR, files))
    }

    /// The files that are stored as their author wrote them, so that no scrubber has seen them, by their paths in the run.
    pub fn authors_files(&self) -> LabFiles {
        let revised = self.revision.iter().map(|(_, files)| (REVISION_DIR, files));
        let folders = [(LAB_DIR, &self.lab_files)].into_iter().chain(revised);
        folders
            .flat_map(|(dir, files)| files.iter().map(move |(name, bytes)| (format!("{dir}/{name}"), bytes.clone())))
            .collect()
    }

    /// Every file that this record was loaded from in `folder`, and no derived one.
    pub fn files(&self, folder: &Folder) -> LabFiles {
        let stored = [HEADER_FILE, SAMPLES_FILE, ENDINGS_FILE, REVISION_FILE].into_iter();
        stored.filter_map(|name| Some((name.to_owned(), folder.read(name).ok()?))).chain(self.authors_files()).collect()
    }

    /// The samples of each scenario, sorted into rounds.
    pub fn rounds(&self) -> Vec<Rounds<'_>> {
        let scenarios = &self.header.plan.experiment.scenarios;
        let mut samples = vec![Vec::new(); scenarios.len()];
        for sample in &self.samples {
            samples[sample.scenario].push(sample);
        }
        let mut endings = vec![None; scenarios.len()];
        for ending in &self.endings {
            endings[ending.scenario] = Some(ending);
        }
        scenarios
            .iter()
            .zip(samples)
            .zip(endings)
            .map(|((scenario, samples), ending)| Rounds::new(scenario.cases.len(), samples, ending))
            .collect()
    }
}

fn has_case(experiment: &Experiment, scenario: usize, case: usize) -> bool {
    experiment.scenarios.get(scenario).is_some_and(|scenario| case < scenario.cases.len())
}

fn claims_fit(claims: &[Claim], experiment: &Experiment) -> bool {
    claims
        .iter()
        .flat_map(|claim| &claim.pairs)
        .all(|pair| pair.cases().all(|case| has_case(experiment, pair.scenario, case)))
}

fn read_header(folder: &Folder) -> Result<Header> {
    #[derive(Deserialize)]
    struct Format {
        format: u32,
    }
    let place = folder.path().display();
    ensure!(
        folder.has(HEADER_FILE),
        "{place} is not a run: it has no {HEADER_FILE}. A run is a folder such as evidence/LAB/DATE-HOST"
    );
    let bytes = folder.read(HEADER_FILE)?;
    let damaged = || format!("{place}/{HEADER_FILE} is damaged");
    let Format { format } = serde_json::from_slice(&bytes).with_context(damaged)?;
    ensure!(
        format <= FORMAT,
        "{place} is in evidence format {format}, and this labrun reads up to {FORMAT}: upgrade labrun"
    );
    let header: Header = if format == 1 {
        let mut stored = serde_json::from_slice(&bytes).with_context(damaged)?;
        migrate::from_format_1(&mut stored);
        serde_json::from_value(stored).with_context(damaged)?
    } else {
        serde_json::from_slice(&bytes).with_context(damaged)?
    };
    let experiment = &header.plan.experiment;
    let fixtures = experiment.fixtures.len();
    let sound = experiment.scenarios.iter().all(|scenario| {
        scenario.baseline < scenario.cases.len() && scenario.fixture.is_none_or(|index| index < fixtures)
    }) && (header.fixtures.is_empty() || header.fixtures.len() == fixtures)
        && claims_fit(&header.plan.claims, experiment);
    ensure!(sound, "{}: its plan names a case or a fixture that it does not have", damaged());
    ensure!((0.0..=10.0).contains(&experiment.rules.margin), "{}: no lab can have its margin", damaged());
    Ok(header)
}

fn read_lines<T: DeserializeOwned>(
    folder: &Folder,
    name: &str,
    damage: &mut Vec<String>,
    fits: impl Fn(&T) -> bool,
) -> Vec<T> {
    let Ok(bytes) = folder.read(name) else {
        damage.push(format!("{name} is missing, unreadable or a link"));
        return Vec::new();
    };
    let (mut whole, mut broken) = (Vec::new(), Vec::new());
    for (line, number) in bytes.split(|byte| *byte == b'\n').zip(1..).filter(|(line, _)| !line.trim_ascii().is_empty())
    {
        match serde_json::from_slice(line) {
            Ok(value) if fits(&value) => whole.push(value),
            _ => broken.push(number),
        }
    }
    match broken[..] {
        [] => {}
        [only] => damage.push(format!("line {only} of {name} is damaged")),
        [first, ..] => {
            damage.push(format!("{} lines of {name} are damaged, the first being line {first}", broken.len()))
        }
    }
    whole
}

fn read_files(folder: &Folder, dir: &str, names: &[String], damage: &mut Vec<String>) -> LabFiles {
    let read = |name: &String| {
        let bytes = folder.read(&format!("{dir}/{name}")).ok().filter(|_| Path::new(name).is_relative());
        if bytes.is_none() {
            damage.push(format!("{dir}/{name} is missing, unreadable or a link"));
        }
        Some((name.clone(), bytes?))
    };
    names.iter().filter_map(read).collect()
}

fn read_revision(folder: &Folder, experiment: &Experiment, damage: &mut Vec<String>) -> Option<(Revision, LabFiles)> {
    if !folder.has(REVISION_FILE) {
        return None;
    }
    let parsed = folder.read(REVISION_FILE).ok().and_then(|bytes| serde_json::from_slice::<Revision>(&bytes).ok());
    let Some(revision) = parsed.filter(|revision| claims_fit(&revision.claims, experiment)) else {
        damage.push(format!("{REVISION_FILE} is damaged, so the words and claims are the original ones"));
        return None;
    };
    let files = read_files(folder, REVISION_DIR, &revision.files, damage);
    Some((revision, files))
}

/// The runs directly inside a lab's folder, oldest first. Links and hidden folders are passed over.
pub fn find_runs(lab_folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(lab_folder).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| {
        entry.file_type().is_ok_and(|kind| kind.is_dir()) && !entry.file_name().as_encoded_bytes().starts_with(b".")
    });
    let mut runs: Vec<PathBuf> =
        folders.map(|entry| entry.path()).filter(|path| Folder::new(path).has(HEADER_FILE)).collect();
    runs.sort();
    runs
}
