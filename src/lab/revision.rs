//! An edited lab beside a run of it: its words are taken, if it still measures what the run did.

use super::files::means_the_same;
use super::{Lab, Machine, Overrides};
use crate::model::Experiment;
use crate::record::{Header, LabFiles, Revision, Scrubber};
use anyhow::{Result, bail, ensure};
use serde_json::Value;
use std::path::Path;

/// The words, claims and baselines of the lab at `path`, and its files, for a run that it must otherwise match.
pub fn revision(path: &Path, header: &Header, files_as_run: &LabFiles) -> Result<(Revision, LabFiles)> {
    let overrides = Overrides { set: header.overrides.clone(), only: header.only.clone() };
    let lab = Lab::load(path, &overrides, Machine::from(&header.host))?;
    lab.ensure_same_experiment(header, files_as_run)?;
    let revision = Revision {
        baselines: lab.plan.experiment.scenarios.iter().map(|scenario| scenario.baseline).collect(),
        words: lab.plan.words,
        claims: lab.plan.claims,
        files: lab.files.keys().cloned().collect(),
    };
    Ok((revision, lab.files))
}

impl Lab {
    /// Refuses unless this lab measures just what the run did: the same plan, and scripts that mean the same.
    pub fn ensure_same_experiment(&self, header: &Header, files_as_run: &LabFiles) -> Result<()> {
        let now = Scrubber::for_this_user().json(&without_baselines(&self.plan.experiment))?;
        let then = serde_json::to_value(without_baselines(&header.plan.experiment))?;
        if let Some(difference) = first_difference(&then, &now, "experiment") {
            bail!("the experiment itself has changed since the run ({difference}): run the lab again");
        }
        for (name, bytes) in files_as_run.iter().filter(|(name, _)| !self.is_for_readers(name, header)) {
            ensure!(
                self.files.get(name).is_none_or(|now| means_the_same(name, bytes, now)),
                "the experiment itself has changed since the run ({name} was edited): run the lab again"
            );
        }
        Ok(())
    }

    /// The lab file, the prose, and the pictures that only the prose names.
    fn is_for_readers(&self, name: &str, header: &Header) -> bool {
        let is_picture = [".png", ".svg", ".jpg", ".jpeg", ".gif", ".webp"].iter().any(|ending| name.ends_with(ending));
        let file_name = name.rsplit('/').next().unwrap_or(name);
        let is_shown = || {
            let mut prose = self.plan.words.prose().filter_map(|file| self.files.get(file));
            prose.any(|text| String::from_utf8_lossy(text).contains(file_name))
        };
        name == header.lab_file
            || header.plan.words.prose().chain(self.plan.words.prose()).any(|file| file == name)
            || is_picture && is_shown()
    }
}

/// Every case is compared with every other, so the baseline only chooses which ratios are shown.
fn without_baselines(experiment: &Experiment) -> Experiment {
    let mut experiment = experiment.clone();
    experiment.scenarios.iter_mut().for_each(|scenario| scenario.baseline = 0);
    experiment
}

fn first_difference(then: &Value, now: &Value, key: &str) -> Option<String> {
    match (then, now) {
        _ if then == now => None,
        (Value::Object(a), Value::Object(b)) => a.keys().chain(b.keys()).find_map(|key| {
            first_difference(a.get(key).unwrap_or(&Value::Null), b.get(key).unwrap_or(&Value::Null), key)
        }),
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() && ids(a) == ids(b) => {
            a.iter().zip(b).find_map(|(a, b)| first_difference(a, b, key))
        }
        (Value::Array(a), Value::Array(b)) => Some(match (ids(a), ids(b)) {
            (Some(a), Some(b)) => match (a.iter().find(|id| !b.contains(id)), b.iter().find(|id| !a.contains(id))) {
                (Some(gone), Some(new)) => format!("among its {key}, `{gone}` is now `{new}`"),
                (Some(gone), None) => format!("among its {key}, `{gone}` is gone"),
                (None, Some(new)) => format!("among its {key}, `{new}` is new"),
                (None, None) => format!("its {key} are in another order"),
            },
            _ => format!("there were {} {key}, and now there are {}", a.len(), b.len()),
        }),
        _ => {
            let shown = |value: &Value| if value.is_null() { "not set".to_owned() } else { value.to_string() };
            Some(format!("`{key}` was {}, and now is {}", shown(then), shown(now)))
        }
    }
}

/// Of fixtures, scenarios or cases.
fn ids(items: &[Value]) -> Option<Vec<&str>> {
    items.iter().map(|item| item.get("id")?.as_str()).collect()
}
