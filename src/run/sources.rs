//! The scripts and programs that each case runs, watched so that samples of two versions are never pooled.

use crate::fault::{Fault, Result, bail};
use crate::fixture::Survey;
use crate::lab::{self, Lab};
use crate::model::Settings;
use crate::model::command::{self, as_text};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub struct Sources {
    files: BTreeMap<PathBuf, Watched>,
    /// By scenario, then by case.
    of_case: Vec<Vec<BTreeSet<PathBuf>>>,
}

struct Watched {
    hash: String,
    /// As it was when it last had that hash.
    survey: Option<Survey>,
}

impl Sources {
    /// After the lab's `build`.
    pub fn watch(lab: &Lab) -> Sources {
        let experiment = &lab.plan.experiment;
        let of_case: Vec<Vec<_>> = (experiment.scenarios.iter())
            .map(|scenario| scenario.cases.iter().map(|case| run_by(lab, &case.settings)).collect())
            .collect();
        let mut files = BTreeMap::new();
        for path in BTreeSet::from_iter(of_case.iter().flatten().flatten()) {
            // The evidence holds the file as it was when the lab was read, which may be long ago.
            let kept = kept_bytes(lab, path).filter(|_| experiment.build.is_none());
            let watched = match kept {
                Some(bytes) => Some(Watched { hash: blake3::hash(bytes).to_string(), survey: None }),
                None => {
                    Survey::of(path).and_then(|survey| Ok(Watched { hash: survey.hash()?, survey: Some(survey) })).ok()
                }
            };
            files.extend(watched.map(|watched| (path.clone(), watched)));
        }
        Sources { files, of_case }
    }

    pub fn ensure_unchanged(&mut self, scenario: usize, case: usize) -> Result<()> {
        for path in &self.of_case[scenario][case] {
            let Some(watched) = self.files.get_mut(path) else { continue };
            if watched.survey.as_ref().is_some_and(Survey::is_untouched) {
                continue;
            }
            let survey = Survey::of(path).ok();
            let hash = survey.as_ref().map(Survey::hash).transpose().map_err(Fault::own)?;
            if hash.as_ref() != Some(&watched.hash) {
                let name = path.file_name().unwrap_or_default().display();
                bail!(
                    "{name} was changed during the run, so its samples are not all of one program: run the lab again"
                );
            }
            watched.survey = survey;
        }
        Ok(())
    }
}

fn kept_bytes<'a>(lab: &'a Lab, path: &Path) -> Option<&'a Vec<u8>> {
    if let Some((name, _)) = lab.origins.iter().find(|(_, origin)| *origin == path) {
        return lab.files.get(name);
    }
    lab.files.get(path.strip_prefix(&lab.dir).ok()?.to_str()?)
}

fn run_by(lab: &Lab, settings: &Settings) -> BTreeSet<PathBuf> {
    let Some(own) = settings.own_code() else { return BTreeSet::new() };
    let values = own.params.iter().map(|(name, value)| (name.clone(), as_text(value))).collect();
    let words = |text: &String| -> Vec<String> {
        command::possible_names(&command::fill(text, &values)).map(str::to_owned).collect()
    };
    // Its components leave out any `./`.
    let path_of = |word: &str| -> PathBuf {
        let path = lab::place(&lab.dir, word);
        let origin = || path.canonicalize().ok().filter(|real| lab.origins.values().any(|origin| origin == real));
        let elsewhere = if lab.origins.is_empty() { None } else { lab.origins.get(word).cloned().or_else(origin) };
        elsewhere.unwrap_or_else(|| path.components().collect())
    };
    let of_arm = settings.command().map_or_default(|arm| words(&arm.command));
    let of_steps: Vec<String> = own.steps().flat_map(words).collect();
    // A step may edit the source that the arm then compiles, so only its scripts are watched.
    let is_script = |word: &&String| word.ends_with(".sh") || word.ends_with(".py");
    let named = of_arm.iter().filter(|word| !of_steps.contains(word)).chain(of_steps.iter().filter(is_script));
    let mut paths: BTreeSet<PathBuf> =
        named.map(|word| path_of(word)).filter(|path| kept_bytes(lab, path).is_some()).collect();
    paths.extend(settings.function().into_iter().flat_map(|arm| arm.entries()).map(|entry| path_of(&entry.source)));
    // What a script imports has its own ending. What another case runs as its script may be among that.
    let endings: BTreeSet<_> = paths.iter().filter_map(|path| path.extension()).map(ToOwned::to_owned).collect();
    let text: Vec<u8> = paths.iter().filter_map(|path| kept_bytes(lab, path)).flatten().copied().collect();
    for path in lab.files.keys().map(|name| path_of(name)) {
        let is_mentioned =
            path.file_stem().is_some_and(|stem| memchr::memmem::find(&text, stem.as_encoded_bytes()).is_some());
        let is_module = path.extension().is_some_and(|ending| endings.contains(ending));
        if is_module && (is_mentioned || !is_an_arm(lab, &path)) {
            paths.insert(path);
        }
    }
    // A step may build the program afresh for each sample.
    if of_steps.is_empty() {
        paths.extend(of_arm.first().and_then(|name| which::which_in(name, std::env::var_os("PATH"), &lab.dir).ok()));
    }
    paths
}

fn is_an_arm(lab: &Lab, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    lab.files.get(&lab.file).is_some_and(|text| memchr::memmem::find(text, name).is_some())
}
