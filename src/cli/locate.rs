//! Finds the run that a user means by a path.

use crate::record::{Folder, HEADER_FILE, find_runs};
use crate::report::REPORT_FILE;
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

/// A run ends by printing the path of its report, and that stands for its folder.
pub fn folder(path: &Path) -> PathBuf {
    match path.parent().filter(|_| path.ends_with(REPORT_FILE)) {
        Some(parent) if parent.as_os_str().is_empty() => ".".into(),
        parent => parent.unwrap_or(path).to_owned(),
    }
}

/// Also takes a lab's folder that holds only one run.
pub fn run(path: &Path) -> Result<Folder> {
    let named = Folder::new(folder(path));
    if named.has(HEADER_FILE) {
        return Ok(named);
    }
    match &find_runs(named.path())[..] {
        [] => Ok(named),
        [only] => Ok(Folder::new(only)),
        all @ [.., latest] => {
            bail!("{} holds {} runs: name one, such as {}", path.display(), all.len(), latest.display())
        }
    }
}
