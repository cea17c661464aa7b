//! A comparison's folder.
//!
//! The folder keeps a copy of each run's record, so that it can be moved, and is published from the records afresh.

use super::view::Scene;
use super::{json, render};
use crate::analysis::compare::{LeftOut, Run};
use crate::record::{FORMAT, Folder, LabFiles, slug};
use crate::report::templates::Templates;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;

pub const COMPARISON_FILE: &str = "comparison.json";
const RUNS_DIR: &str = "runs";

/// As much of `comparison.json` as listing it and rendering it again need.
#[derive(Deserialize)]
pub struct Outline {
    format: u32,
    pub title: String,
    pub answer: String,
    pub language: String,
    #[serde(default)]
    pub measure: Option<String>,
    runs: Vec<Named>,
    pub left_out: Vec<LeftOut>,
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

    /// Where the folder keeps each of its runs.
    pub fn copies(&self) -> impl Iterator<Item = String> {
        self.runs.iter().map(|run| copy_of(&run.id))
    }
}

fn copy_of(id: &str) -> String {
    format!("{RUNS_DIR}/{}", slug(id))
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
