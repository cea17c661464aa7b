//! `labrun fixtures`: a lab's fixtures, made in a folder of the user's.

use super::Scratch;
use super::inputs::{self, Protection};
use super::preflight::{self, DiskNeeds};
use super::programs::Programs;
use crate::fixture::{self, Survey};
use crate::lab::Lab;
use crate::model::Source;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// Replaces nothing. Returns each path with its hash.
pub fn generate_into(lab: &Lab, dir: &Path) -> Result<Vec<(PathBuf, String)>> {
    let experiment = &lab.plan.experiment;
    let fixtures = &experiment.fixtures;
    let wanted: Vec<usize> =
        (0..fixtures.len()).filter(|index| !matches!(fixtures[*index].source, Source::Path { .. })).collect();
    let place = |folder: &Path, index: usize| folder.join(fixture::file_name(fixtures, index));
    for path in wanted.iter().map(|index| place(dir, *index)) {
        ensure!(
            path.symlink_metadata().is_err(),
            "{} is already there: remove it, or choose another folder",
            path.display()
        );
    }
    fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
    let draft = Scratch::claim(dir)?;
    let mut programs = Programs::new(&lab.dir);
    preflight::ensure_room(dir, DiskNeeds::of(lab, None).fixtures, "the DIR argument")?;
    let has_generator = fixtures.iter().any(|fixture| matches!(fixture.source, Source::Command { .. }));
    if let Some(build) = experiment.build.as_ref().filter(|_| has_generator) {
        programs.run_untimed("`build`", build, &Default::default())?;
    }
    let mut roots: Vec<PathBuf> = (0..fixtures.len()).map(|index| place(draft.path(), index)).collect();
    for from in BTreeSet::from_iter(fixtures.iter().filter_map(|fixture| fixture.from)) {
        let Source::Path { path } = &fixtures[from].source else { continue };
        let original = lab.place(path);
        match inputs::choose_protection(lab, &original, &draft)? {
            Protection::Copy(_) => {
                roots[from].push(original.file_name().unwrap_or("tree".as_ref()));
                inputs::protective_copy(&original, &roots[from])?;
                continue;
            }
            Protection::View(view) => programs.keep_read_only(view),
            Protection::NotNeeded => {}
        }
        roots[from] = original;
    }
    let mut made = Vec::new();
    for &index in &wanted {
        let from = fixtures[index].from.map(|from| roots[from].as_path());
        let before = from.map(Survey::of).transpose()?;
        let hash = inputs::make(&fixtures[index], experiment.rules.seed, from, &roots[index], &programs)?;
        let is_intact = before.is_none_or(|source| source.is_untouched());
        ensure!(
            is_intact,
            "the generator of fixture `{}` changed {{file}}, which it may only read",
            fixtures[index].id
        );
        made.push((place(dir, index), hash));
    }
    for index in wanted {
        fs::rename(&roots[index], place(dir, index))?;
    }
    Ok(made)
}
