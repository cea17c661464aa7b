//! Finds the run that a user means by a path.

use super::flags::DEFAULT_EVIDENCE;
use super::print;
use crate::record::{Folder, HEADER_FILE, list_runs, slug};
use crate::report::REPORT_FILE;
use crate::report::compare::COMPARISON_FILE;
use anyhow::{Result, bail, ensure};
use std::path::{Path, PathBuf};

/// A run ends by printing the path of its report, and that stands for its folder.
pub fn folder(path: &Path) -> PathBuf {
    match path.parent().filter(|_| path.ends_with(REPORT_FILE)) {
        Some(parent) if parent.is_empty() => ".".into(),
        parent => parent.unwrap_or(path).to_owned(),
    }
}

/// A lab stands for its latest run: by its folder of runs, by its name, or by its file.
pub fn run(path: &Path) -> Result<Folder> {
    let named = Folder::new(folder(path));
    if named.has(HEADER_FILE) {
        return Ok(named);
    }
    let mut runs = list_runs(named.path());
    let written = path.file_name().unwrap_or_default().to_string_lossy();
    let is_lab_file = written.ends_with(".toml");
    if runs.is_empty() && !named.has(COMPARISON_FILE) && (is_lab_file || path.components().count() == 1) {
        let name = written.trim_suffix(".toml");
        let place = Path::new(DEFAULT_EVIDENCE).join(slug(name));
        runs = list_runs(&place);
        runs.retain(|run| run.lab == name);
        ensure!(
            !runs.is_empty() || path.is_dir(),
            "`{}` is not a run, and {} holds no run of a lab of that name: give the run's folder",
            path.display(),
            place.display()
        );
    }
    let Some(latest) = runs.last() else { return Ok(named) };
    if let Some(other) = runs.iter().find(|run| run.lab != latest.lab) {
        bail!("{} holds runs of `{}` and of `{}`: name the lab, or a run", path.display(), other.lab, latest.lab);
    }
    if runs.len() > 1 {
        print::note(format_args!("the latest of {} runs: {}", runs.len(), latest.path.display()));
    }
    Ok(Folder::new(&latest.path))
}
