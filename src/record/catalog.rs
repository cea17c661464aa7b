//! The runs in an evidence folder, by lab, without loading more of them than is needed.

use super::{Folder, HEADER_FILE, Record, find_runs};
use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// How far back to look for a finished run, before an unfinished one stands for its lab.
const MOST_RUNS_LOADED: usize = 3;

/// As much of a run as a list needs.
#[derive(Clone, Debug)]
pub struct Listed {
    pub path: PathBuf,
    pub lab: String,
    pub host: String,
    pub started: jiff::Timestamp,
}

pub struct LabRuns {
    /// Oldest first.
    pub runs: Vec<Listed>,
    /// The latest run that was finished and has a timing, or else the latest.
    pub latest: Record,
    pub latest_path: PathBuf,
}

/// The runs in a lab's folder whose headers can be read, oldest first.
pub fn list_runs(lab_folder: &Path) -> Vec<Listed> {
    #[derive(Deserialize)]
    struct Outline {
        started: jiff::Timestamp,
        host: Labelled,
        plan: Named,
    }
    #[derive(Deserialize)]
    struct Labelled {
        label: String,
    }
    #[derive(Deserialize)]
    struct Named {
        name: String,
    }
    let read = |path: PathBuf| {
        let outline: Outline = serde_json::from_slice(&Folder::new(&path).read(HEADER_FILE).ok()?).ok()?;
        Some(Listed { path, lab: outline.plan.name, host: outline.host.label, started: outline.started })
    };
    let mut runs: Vec<Listed> = find_runs(lab_folder).into_par_iter().filter_map(read).collect();
    runs.sort_by_key(|run| run.started);
    runs
}

/// In order of name. Labs such as `c++` and `c#` share a folder, and are still two.
pub fn list_labs(evidence: &Path) -> Result<Vec<LabRuns>> {
    let entries = evidence.read_dir().with_context(|| format!("cannot list {}", evidence.display()))?;
    let mut labs: BTreeMap<(PathBuf, String), Vec<Listed>> = BTreeMap::new();
    for entry in entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
        for run in list_runs(&entry.path()) {
            labs.entry((entry.path(), run.lab.clone())).or_default().push(run);
        }
    }
    Ok(Vec::from_iter(labs.into_values()).into_par_iter().filter_map(with_latest).collect())
}

fn with_latest(runs: Vec<Listed>) -> Option<LabRuns> {
    let loaded = runs.iter().rev().filter_map(|run| Some((Record::load(&Folder::new(&run.path)).ok()?, &run.path)));
    let mut chosen = None;
    for (record, path) in loaded.take(MOST_RUNS_LOADED) {
        let rounds = record.rounds();
        let is_whole = rounds.iter().all(|scenario| scenario.ending.is_some())
            && rounds.iter().any(|scenario| scenario.timed.iter().any(|samples| !samples.is_empty()));
        if is_whole || chosen.is_none() {
            chosen = Some((record, path.clone()));
        }
        if is_whole {
            break;
        }
    }
    let (latest, latest_path) = chosen?;
    Some(LabRuns { runs, latest, latest_path })
}
