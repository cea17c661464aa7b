//! `labrun fixtures`: a lab's fixtures, made in a folder of the user's.

use super::preflight::{self, DiskNeeds};
use super::programs::Programs;
use super::{Scratch, inputs};
use crate::fixture;
use crate::lab::Lab;
use crate::model::Source;
use anyhow::{Context, Result, ensure};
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
    let programs = Programs::new(&lab.dir);
    preflight::ensure_room(dir, DiskNeeds::of(lab, None).fixtures, "the DIR argument")?;
    let has_generator = fixtures.iter().any(|fixture| matches!(fixture.source, Source::Command { .. }));
    if let Some(build) = experiment.build.as_ref().filter(|_| has_generator) {
        programs.run_untimed("`build`", build, &Default::default())?;
    }
    let mut made = Vec::new();
    for index in wanted {
        let hash = inputs::make(&fixtures[index], experiment.rules.seed, &place(draft.path(), index), &programs)?;
        fs::rename(place(draft.path(), index), place(dir, index))?;
        made.push((place(dir, index), hash));
    }
    Ok(made)
}
