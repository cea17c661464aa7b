//! The builds of labrun that can be sent, and which of them suits a host.

use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// ELF's `e_machine`, and the name that `uname -m` gives it.
const ARCHITECTURES: [([u8; 2], &str); 2] = [([62, 0], "x86_64"), ([183, 0], "aarch64")];

pub struct Binaries(Vec<(&'static str, Arc<[u8]>)>);

impl Binaries {
    /// The user's come before this very program.
    pub fn load(given: &[PathBuf]) -> Result<Binaries> {
        let load = |path: &Path| {
            let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            let machine = bytes.get(18..20).filter(|_| bytes.starts_with(b"\x7fELF"));
            let known = ARCHITECTURES.iter().find(|(code, _)| machine == Some(code));
            let (_, name) = known.with_context(|| format!("{} is no program for x86-64 or aarch64", path.display()))?;
            Ok((*name, bytes.into()))
        };
        given
            .iter()
            .map(AsRef::as_ref)
            .chain([Path::new("/proc/self/exe")])
            .map(load)
            .collect::<Result<_>>()
            .map(Binaries)
    }

    pub(super) fn for_host(&self, system: &str, architecture: &str) -> Result<Arc<[u8]>> {
        match self.0.iter().find(|(name, _)| *name == architecture) {
            _ if system != "Linux" => bail!("it runs {system}, and labrun needs Linux"),
            Some((_, bytes)) => Ok(bytes.clone()),
            None if ARCHITECTURES.iter().any(|(_, name)| *name == architecture) => bail!(
                "its architecture is {architecture}, and this labrun is for {}: give a build for it with --binary",
                std::env::consts::ARCH
            ),
            None => bail!("its architecture is {architecture}, and labrun runs on x86_64 and aarch64"),
        }
    }
}
