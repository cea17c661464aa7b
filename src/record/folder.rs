//! A folder that no name or link can lead out of.

use anyhow::{Context, Result, bail, ensure};
use std::fs::{self, File, OpenOptions};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use tempfile::TempPath;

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
        self.draft(name, bytes, sync)?.put_in_place()
    }

    /// Writes all of `files` or, on a full disk, none: each is whole on the disk before the first takes its place.
    pub fn write_together<'a>(&self, files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Result<()> {
        let mut new_folders = Vec::new();
        let draft = |(name, bytes): (&str, &[u8])| {
            let path = self.root.join(name);
            let missing = path.ancestors().skip(1).take_while(|folder| !folder.exists());
            new_folders.extend(missing.map(Path::to_owned));
            self.draft(name, bytes, true)
        };
        match files.into_iter().map(draft).collect::<Result<Vec<Draft>>>() {
            Ok(drafts) => drafts.into_iter().try_for_each(Draft::put_in_place),
            Err(error) => {
                new_folders.sort();
                new_folders.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
                Err(error.context("nothing was changed"))
            }
        }
    }

    fn draft(&self, name: &str, bytes: &[u8], sync: bool) -> Result<Draft> {
        let path = self.inside(name)?;
        let parent = path.parent().unwrap_or(&self.root);
        let executable = bytes.starts_with(b"#!") || bytes.starts_with(b"\x7fELF");
        let mode = fs::Permissions::from_mode(if executable { 0o777 } else { 0o666 });
        let attempt = || -> std::io::Result<TempPath> {
            fs::create_dir_all(parent)?;
            let mut draft = tempfile::Builder::new().prefix(".labrun-draft-").permissions(mode).tempfile_in(parent)?;
            draft.as_file_mut().write_all(bytes)?;
            if sync {
                draft.as_file().sync_all()?;
            }
            Ok(draft.into_temp_path())
        };
        let written = attempt().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Draft { written, path })
    }

    /// Removes a file, and then each folder above it that this leaves empty.
    pub fn remove_with_empty_parents(&self, name: &str) -> Result<()> {
        self.remove(name)?;
        let mut parents = Path::new(name).ancestors().skip(1).filter(|parent| parent.parent().is_some());
        let _stops_at_one_in_use = parents.try_for_each(|parent| fs::remove_dir(self.root.join(parent)));
        Ok(())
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

/// A file that is written, and not yet under its name. Dropping it removes it.
struct Draft {
    written: TempPath,
    path: PathBuf,
}

impl Draft {
    fn put_in_place(self) -> Result<()> {
        let renamed = self.written.persist(&self.path).map_err(|failure| failure.error);
        renamed.with_context(|| format!("cannot write {}", self.path.display()))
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
