//! A folder that no name or link can lead out of.

use anyhow::{Context, Result, bail, ensure};
use std::fs::{self, File, OpenOptions};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

#[derive(Clone, Debug)]
pub struct Folder {
    root: PathBuf,
}

impl Folder {
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Folder { root: root.into() }
    }

    pub fn path(&self) -> &Path {
        &self.root
    }

    /// The path of `name`, unless it climbs out, or passes through a link or a special file.
    pub fn inside(&self, name: &str) -> Result<PathBuf> {
        let mut path = self.root.clone();
        for part in Path::new(name).components() {
            let Component::Normal(part) = part else { bail!("`{name}` leads out of {}", self.root.display()) };
            path.push(part);
            match fs::symlink_metadata(&path) {
                Ok(found) => ensure!(
                    found.is_file() || found.is_dir(),
                    "{} is a link or a special file, which labrun does not follow in evidence",
                    path.display()
                ),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(error).with_context(|| format!("cannot look at {}", path.display())),
            }
        }
        Ok(path)
    }

    pub fn has(&self, name: &str) -> bool {
        self.root.join(name).symlink_metadata().is_ok()
    }

    pub fn open(&self, name: &str, options: &OpenOptions) -> Result<File> {
        let path = self.inside(name)?;
        options.open(&path).with_context(|| format!("cannot open {}", path.display()))
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = self.open(name, File::options().read(true))?.read_to_end(&mut bytes);
        read.with_context(|| format!("cannot read {}", self.root.join(name).display()))?;
        Ok(bytes)
    }

    /// Replaces `name` in one step, so that a kill leaves the old file or the new. For files that can be derived again.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.replace(name, bytes, false)
    }

    /// As [`Folder::write`], and the bytes are on the disk first. A script stays executable.
    pub fn write_durably(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.replace(name, bytes, true)
    }

    fn replace(&self, name: &str, bytes: &[u8], sync: bool) -> Result<()> {
        let path = self.inside(name)?;
        let parent = path.parent().unwrap_or(&self.root);
        let executable = bytes.starts_with(b"#!") || bytes.starts_with(b"\x7fELF");
        let mode = fs::Permissions::from_mode(if executable { 0o777 } else { 0o666 });
        let attempt = || -> std::io::Result<()> {
            fs::create_dir_all(parent)?;
            let mut draft = tempfile::Builder::new().prefix(".labrun-draft-").permissions(mode).tempfile_in(parent)?;
            draft.as_file_mut().write_all(bytes)?;
            if sync {
                draft.as_file().sync_all()?;
            }
            draft.persist(&path).map(drop).map_err(|failure| failure.error)
        };
        attempt().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Removes a file or a whole folder, if it is there.
    pub fn remove(&self, name: &str) -> Result<()> {
        let path = self.inside(name)?;
        match if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) } {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(error).with_context(|| format!("cannot remove {}", path.display()))
            }
            _ => Ok(()),
        }
    }
}

/// A user's text as one safe file name: letters and digits of any script, joined by hyphens.
pub fn slug(text: &str) -> String {
    let words: Vec<&str> =
        text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    let joined = words.join("-");
    let short = joined[..joined.floor_char_boundary(100)].trim_end_matches('-');
    if short.is_empty() { "unnamed".into() } else { short.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_or_link_leads_out() {
        let outer = tempfile::tempdir().unwrap();
        fs::write(outer.path().join("outside"), "kept").unwrap();
        let folder = Folder::new(outer.path().join("run"));
        folder.write("charts/a.svg", b"chart").unwrap();
        std::os::unix::fs::symlink("..", folder.path().join("link")).unwrap();
        for name in ["../outside", "link/outside", outer.path().join("outside").to_str().unwrap()] {
            assert!(
                folder.read(name).is_err() && folder.write(name, b"lost").is_err() && folder.remove(name).is_err(),
                "{name}"
            );
        }
        assert_eq!(fs::read(outer.path().join("outside")).unwrap(), b"kept");
        assert_eq!(folder.read("charts/a.svg").unwrap(), b"chart");
    }

    #[test]
    fn a_slug_is_one_harmless_file_name() {
        assert_eq!(
            ["../a b|<c>", "읽기 속도", "..", "81-mmap"].map(slug),
            ["a-b-c", "읽기-속도", "unnamed", "81-mmap"]
        );
    }
}
