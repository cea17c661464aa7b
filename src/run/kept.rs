//! The generated fixtures that `--keep` leaves for later runs.

use super::scratch;
use crate::fixture::{self, Survey};
use crate::interrupt;
use crate::model::{Experiment, Fixture};
use anyhow::{Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};

/// In a folder named after all that decides its bytes.
pub fn path(experiment: &Experiment, index: usize, kept: &Path) -> PathBuf {
    let fixture = &experiment.fixtures[index];
    let recipe = serde_json::json!([env!("CARGO_PKG_VERSION"), experiment.rules.seed, fixture.name, fixture.source]);
    let folder = kept.join(&blake3::hash(recipe.to_string().as_bytes()).to_hex()[..16]);
    folder.join(fixture::file_name(&[Fixture { id: fixture.name.clone(), ..fixture.clone() }], 0))
}

/// The hash of the fixture at `root`. Unless it is there with the hash that it had, `make` makes it.
pub fn reuse_or(root: &Path, make: impl FnOnce() -> Result<String>) -> Result<String> {
    let folder = root.parent().unwrap_or(root);
    let hash_file = folder.join(".blake3");
    if let Ok(hash) = fs::read_to_string(&hash_file)
        && Survey::of(root).and_then(|survey| survey.hash()).is_ok_and(|found| found == hash)
    {
        return Ok(hash);
    }
    interrupt::check()?;
    let is_free = !root.exists() || scratch::is_marked(folder);
    ensure!(is_free, "{} is in the way, and labrun did not make it: move it", root.display());
    scratch::remove(root)?;
    scratch::make_marked(folder)?;
    let hash = make().inspect_err(|_| drop(scratch::remove(root)))?;
    fs::write(hash_file, &hash)?;
    Ok(hash)
}
