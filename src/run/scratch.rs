//! A private folder inside the one that the user named. It goes when its run ends or, after a kill, when the next starts.

use anyhow::{Context, Result};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

const PREFIX: &str = "labrun-scratch-";
const KEPT: &str = "labrun-kept";
const IGNORE_ALL: &str = "# Made by labrun.\n*\n";

pub struct Scratch {
    parent: PathBuf,
    own: PathBuf,
    /// Locked while the folder is in use. The kernel unlocks it however the process ends.
    claim: Option<File>,
}

impl Scratch {
    pub fn claim(parent: &Path) -> Result<Scratch> {
        let claim = || -> std::io::Result<Scratch> {
            if !parent.exists() {
                make_ignored(parent)?;
            }
            let parent = parent.canonicalize()?;
            // Holding the parent keeps a sweep from seeing a folder that is made but not yet locked.
            let gate = File::open(&parent)?;
            let can_lock = gate.try_lock().is_ok();
            if can_lock {
                sweep(&parent);
            }
            let own = tempfile::Builder::new().prefix(PREFIX).tempdir_in(&parent)?;
            let claim = open_claim(own.path())?;
            let _ = claim.try_lock();
            make_ignored(own.path())?;
            Ok(Scratch { parent, own: own.keep(), claim: Some(claim) })
        };
        claim().with_context(|| format!("cannot work in {}", parent.display()))
    }

    pub fn path(&self) -> &Path {
        &self.own
    }

    /// The folder that the user named.
    pub(super) fn parent(&self) -> &Path {
        &self.parent
    }

    /// Where `--keep` leaves fixtures.
    pub(super) fn kept(&self) -> PathBuf {
        self.parent.join(KEPT)
    }
}

/// Other hosts on NFS see the lock on a file that is open for writing, and not the lock on a folder.
fn open_claim(own: &Path) -> std::io::Result<File> {
    File::options().append(true).create(true).open(own.join(".gitignore"))
}

/// Makes a folder that git ignores.
pub(super) fn make_ignored(dir: &Path) -> std::io::Result<()> {
    fs::create_dir_all(dir)?;
    fs::write(dir.join(".gitignore"), IGNORE_ALL)
}

/// Removes a file or a tree, even one that an arm made read-only.
pub(super) fn remove(path: &Path) -> std::io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    match fs::symlink_metadata(path) {
        Err(_) => Ok(()),
        Ok(found) if !found.is_dir() => fs::remove_file(path),
        Ok(_) => fs::remove_dir_all(path).or_else(|_| {
            fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
            fs::read_dir(path)?.try_for_each(|entry| remove(&entry?.path()))?;
            fs::remove_dir(path)
        }),
    }
}

fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_scratch =
            entry.file_name().to_str().is_some_and(|name| name.len() == PREFIX.len() + 6 && name.starts_with(PREFIX));
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        if is_scratch && is_folder && open_claim(&entry.path()).is_ok_and(|claim| claim.try_lock().is_ok()) {
            let _ = remove(&entry.path());
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // NFS keeps a removed file, and so its folder, until it is closed.
        drop(self.claim.take());
        let _ = remove(&self.own);
        // The parent goes too if labrun made it, and nothing else is there.
        let marker = self.parent.join(".gitignore");
        if fs::read_to_string(&marker).is_ok_and(|text| text == IGNORE_ALL)
            && fs::read_dir(&self.parent).is_ok_and(|entries| entries.count() == 1)
        {
            let _ = fs::remove_file(marker).and_then(|()| fs::remove_dir(&self.parent));
        }
    }
}
