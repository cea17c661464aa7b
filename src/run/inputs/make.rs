//! Writes one fixture, from its recipe or by the user's generator.

use crate::fixture::{self, Survey};
use crate::model::{Fixture, Source};
use crate::run::programs::Programs;
use anyhow::{Context, Result};
use std::fs::File;
use std::path::Path;

/// Makes a fixture at `root` and returns its hash. The user's own is only hashed. A derived one is made
/// from the fixture at `from`.
pub fn make(fixture: &Fixture, seed: u64, from: Option<&Path>, root: &Path, programs: &Programs) -> Result<String> {
    match &fixture.source {
        Source::Generated(recipe) => return fixture::generate(recipe, seed, &fixture.name, root),
        Source::Command { command } => {
            let what = format!("the generator of fixture `{}`", fixture.id);
            let paths = from.map(|from| ("file", from)).into_iter().chain([("out", root)]);
            let values = paths.map(|(name, path)| (name.to_owned(), path.to_string_lossy().into_owned())).collect();
            programs.run_untimed(&what, command, &values)?;
            nix::unistd::syncfs(File::open(root).with_context(|| format!("{what} did not write {{out}}"))?)?;
        }
        Source::Path { .. } => {}
    }
    Survey::of(root)?.hash()
}
