//! Finds and loads the runs to compare, and writes a comparison's folder.
//!
//! The folder keeps a copy of each run's record, so that it can be moved, and is published from the records afresh.

use super::view::Scene;
use super::{json, render};
use crate::analysis::compare::{LeftOut, Run};
use crate::record::{FORMAT, Folder, HEADER_FILE, LabFiles, Record, SAMPLES_FILE, find_runs, slug};
use crate::report::language::Language;
use crate::report::templates::Templates;
use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use serde::Deserialize;
use std::path::{Path, PathBuf};

pub const COMPARISON_FILE: &str = "comparison.json";
const RUNS_DIR: &str = "runs";

/// As much of `comparison.json` as listing it and rendering it again need.
#[derive(Deserialize)]
pub struct Outline {
    format: u32,
    pub title: String,
    pub answer: String,
    pub language: String,
    runs: Vec<Named>,
    left_out: Vec<LeftOut>,
}

#[derive(Deserialize)]
struct Named {
    id: String,
}

impl Outline {
    pub fn read(folder: &Folder) -> Result<Outline> {
        let place = folder.path().join(COMPARISON_FILE);
        let outline: Outline = serde_json::from_slice(&folder.read(COMPARISON_FILE)?)
            .with_context(|| format!("{} is damaged, or needs a newer labrun", place.display()))?;
        ensure!(outline.format <= FORMAT, "{} is in format {}: upgrade labrun", place.display(), outline.format);
        Ok(outline)
    }

    fn copies(&self) -> impl Iterator<Item = String> {
        self.runs.iter().map(|run| copy_of(&run.id))
    }
}

fn copy_of(id: &str) -> String {
    format!("{RUNS_DIR}/{}", slug(id))
}

/// Compares the runs at `paths`, each a run, a lab's folder of runs, or a comparison. Gives each run's folder too.
pub fn load(paths: &[PathBuf], language: Option<&str>, templates: &Templates) -> Result<(Scene, Vec<Folder>)> {
    let Gathered { runs, folders, left_out } = gather(paths)?;
    let earlier = Outline::read(&Folder::new(&paths[0])).map(|outline| outline.language);
    let own = earlier.unwrap_or_else(|_| runs[0].record.words().language.clone());
    // The run's own language may have come from templates that are not at hand.
    let code = language.map(str::to_owned).or(templates.languages().take(&own)).unwrap_or_default();
    Ok((Scene::new(runs, left_out, Language::load(&code, templates)?)?, folders))
}

#[derive(Default)]
struct Gathered {
    runs: Vec<Run>,
    folders: Vec<Folder>,
    left_out: Vec<LeftOut>,
}

/// It fails with fewer than two runs.
fn gather(paths: &[PathBuf]) -> Result<Gathered> {
    let mut gathered = Gathered::default();
    let mut found = Vec::new();
    for path in paths {
        found.extend(runs_at(path, &mut gathered.left_out)?);
    }
    // A whole path is one that an error's text can be rid of.
    let found: Vec<PathBuf> = found.into_iter().map(|path| path.canonicalize().unwrap_or(path)).collect();
    let load = |path: &PathBuf| Ok(Run::new(name_of(path), Record::load(&Folder::new(path))?));
    let loaded: Vec<Result<Run>> = found.par_iter().map(load).collect();
    for (path, run) in found.iter().zip(loaded) {
        let (id, reason) = match run.map(|run| (gathered.original_of(&run), run)) {
            Ok((None, run)) => {
                gathered.add(run, path);
                continue;
            }
            Ok((Some(original), run)) => (run.id, format!("it is the same run as {original}")),
            Err(error) => (name_of(path), format!("{error:#}")),
        };
        gathered.left_out.push(LeftOut { reason: reason.replace(&*path.to_string_lossy(), &id), id });
    }
    if let Some(count) = ["none", "only one"].get(gathered.runs.len()) {
        let faults = gathered.left_out.iter().map(|folder| format!("\n  left out {}: {}", folder.id, folder.reason));
        bail!("a comparison takes two runs or more, and there is {count}{}", String::from_iter(faults));
    }
    Ok(gathered)
}

impl Gathered {
    /// A run counted twice would agree with itself, and pass for a second witness.
    fn original_of(&self, run: &Run) -> Option<String> {
        let is_same = |other: &&Run| {
            let (a, b) = (&other.record, &run.record);
            (a.header.started, &a.header.host) == (b.header.started, &b.header.host)
                && a.header.plan.name == b.header.plan.name
                && a.samples == b.samples
        };
        self.runs.iter().find(is_same).map(|original| original.id.clone())
    }

    fn add(&mut self, mut run: Run, path: &Path) {
        let stem = run.id.clone();
        for attempt in 2.. {
            if self.runs.iter().all(|other| other.id != run.id) {
                break;
            }
            run.id = slug(&format!("{}-{attempt}", &stem[..stem.floor_char_boundary(90)]));
        }
        self.runs.push(run);
        self.folders.push(Folder::new(path));
    }
}

fn name_of(path: &Path) -> String {
    slug(&path.file_name().unwrap_or_default().to_string_lossy())
}

fn runs_at(path: &Path, left_out: &mut Vec<LeftOut>) -> Result<Vec<PathBuf>> {
    let (folder, place) = (Folder::new(path), path.display());
    let entries = path.read_dir().with_context(|| format!("cannot open {place} as a folder of evidence"))?;
    if folder.has(HEADER_FILE) || folder.has(SAMPLES_FILE) {
        return Ok(vec![path.to_owned()]);
    }
    if folder.has(COMPARISON_FILE) {
        let outline = Outline::read(&folder)?;
        left_out.extend_from_slice(&outline.left_out);
        return outline.copies().map(|copy| folder.inside(&copy)).collect();
    }
    let folders = entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let mut folders: Vec<PathBuf> =
        folders.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")).map(|e| e.path()).collect();
    folders.sort();
    // A folder with samples and no header is a run that was copied halfway, and is named as such when it is loaded.
    let mut runs = find_runs(path);
    runs.extend(
        folders.iter().filter(|f| !runs.contains(f) && Folder::new(f).has(SAMPLES_FILE)).cloned().collect::<Vec<_>>(),
    );
    match folders.iter().find(|lab| runs.is_empty() && !find_runs(lab).is_empty()) {
        Some(lab) => bail!("{place} holds labs, not runs: name one of them, such as {}", lab.display()),
        None if runs.is_empty() => {
            bail!("{place} is not a run, and holds none. A run is a folder such as evidence/LAB/DATE-HOST")
        }
        None => Ok(runs),
    }
}

/// The record of each run, by its path in a comparison's folder.
pub fn copies(scene: &Scene, sources: &[Folder]) -> LabFiles {
    let of_run = |(run, source): (&Run, &Folder)| {
        let copy = copy_of(&run.id);
        run.record.files(source).into_iter().map(move |(name, bytes)| (format!("{copy}/{name}"), bytes))
    };
    scene.runs.iter().zip(sources).flat_map(of_run).collect()
}

/// Writes into a new or empty folder, or over an earlier comparison. `sources` are the folders of the scene's runs.
pub fn write(folder: &Folder, scene: &Scene, sources: &[Folder], templates: &Templates) -> Result<()> {
    let place = folder.path().display();
    let earlier: Vec<String> = match folder.has(COMPARISON_FILE) {
        true => Outline::read(folder)?.copies().collect(),
        false => {
            let is_free = folder.path().read_dir().map_or(!folder.path().exists(), |mut names| names.next().is_none());
            ensure!(is_free, "{place} is in use, and is not a comparison: give --to a new or empty folder");
            Vec::new()
        }
    };
    let (report, files) = (render(scene, templates)?, copies(scene, sources));
    let inside =
        |source: &Folder| Some(source.path().canonicalize().ok()?.starts_with(folder.path().canonicalize().ok()?));
    if sources.iter().any(|source| inside(source) == Some(true)) {
        let is_kept = |copy: &String| {
            let kept = scene.runs.iter().zip(sources).find(|(run, _)| copy_of(&run.id) == *copy);
            kept.is_some_and(|(_, source)| inside(source) == Some(true))
        };
        ensure!(earlier.iter().all(is_kept), "this would drop runs that {place} holds: give --to another folder");
    } else {
        earlier.iter().try_for_each(|copy| folder.remove(copy))?;
    }
    // It goes first, since it marks the folder as one that may be written again.
    folder.write(COMPARISON_FILE, json(scene).as_bytes())?;
    files.iter().try_for_each(|(name, bytes)| folder.write(name, bytes))?;
    report.write(folder)
}
