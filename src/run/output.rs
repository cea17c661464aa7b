//! The folder that holds a sample's `{out}`, and nothing else.

use super::scratch;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

fn folder(out: &Path) -> &Path {
    out.parent().unwrap_or(out)
}

pub fn prepare(out: &Path) -> io::Result<()> {
    fs::create_dir_all(folder(out))
}

pub fn is_empty(out: &Path) -> bool {
    fs::read_dir(folder(out)).into_iter().flatten().next().is_none()
}

/// Removes whatever a sample wrote, and waits for the file system to have done with it.
pub fn clear(out: &Path) -> io::Result<()> {
    let entries: Vec<_> = fs::read_dir(folder(out)).into_iter().flatten().collect::<Result<_, _>>()?;
    entries.iter().try_for_each(|entry| scratch::remove(&entry.path()))?;
    if entries.is_empty() { Ok(()) } else { Ok(rustix::fs::syncfs(fs::File::open(folder(out))?)?) }
}

/// Moves it all into a new folder in `parent`, which labrun never removes.
pub fn rescue(out: &Path, parent: &Path) -> io::Result<PathBuf> {
    let shelter = tempfile::Builder::new().prefix("labrun-rescued-").tempdir_in(parent)?.keep();
    fs::rename(folder(out), &shelter).map(|()| shelter)
}
