//! A private folder inside the one that the user named. It goes when its run ends or, after a kill, when the next starts.
//!
//! A name proves nothing. labrun removes a folder only if it holds the mark that labrun wrote there, which names that
//! very folder, so a copy that someone made under another name stays.

use anyhow::{Context, Result};
use rayon::prelude::*;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const PREFIX: &str = "labrun-scratch-";
const KEPT: &str = "labrun-kept";
/// The mark also keeps git from seeing the folder.
const MARK: &str = ".gitignore";
/// A run that is ending removes an empty parent, perhaps just as this one finds it.
const TRIES: usize = 10;
const FEW_FILES: usize = 64;
/// Where the file system discards blocks at once, each removal waits for the disk.
const REMOVERS: usize = 32;

pub struct Scratch {
    parent: PathBuf,
    own: PathBuf,
    /// The mark, locked while the folder is in use. The kernel unlocks it however the process ends.
    lock: Option<File>,
}

impl Scratch {
    pub fn claim(parent: &Path) -> Result<Scratch> {
        let mut claimed = Scratch::try_claim(parent);
        for _ in 1..TRIES {
            match &claimed {
                Err(error) if error.kind() == ErrorKind::NotFound => claimed = Scratch::try_claim(parent),
                _ => break,
            }
        }
        claimed.with_context(|| format!("cannot work in {}", parent.display()))
    }

    fn try_claim(parent: &Path) -> io::Result<Scratch> {
        let whole = std::path::absolute(parent)?;
        let existing = whole.ancestors().find_map(|folder| folder.canonicalize().ok()).unwrap_or_default();
        if existing.to_str().is_none() || !parent.exists() && parent.to_str().is_none() {
            return Err(io::Error::other(
                "a folder on its path has a name that is not UTF-8: rename that, or choose another place with --scratch",
            ));
        }
        if !parent.exists() {
            make_marked(parent)?;
        }
        let parent = parent.canonicalize()?;
        sweep(&parent);
        let own = tempfile::Builder::new().prefix(PREFIX).tempdir_in(&parent)?;
        // Other hosts on NFS see the lock on a file that is open for writing, and not the lock on a folder.
        let mut lock = File::create_new(own.path().join(MARK))?;
        // The mark is written under the lock, so no sweep ever finds it both whole and free.
        let _ = lock.lock();
        lock.write_all(mark_of(own.path()).as_bytes())?;
        Ok(Scratch { parent, own: own.keep(), lock: Some(lock) })
    }

    pub fn path(&self) -> &Path {
        &self.own
    }

    /// Where `--keep` leaves fixtures.
    pub(super) fn kept(&self) -> PathBuf {
        self.parent.join(KEPT)
    }
}

fn mark_of(dir: &Path) -> String {
    format!("# Made by labrun as {:?}.\n*\n", dir.file_name().unwrap_or_default())
}

pub(super) fn is_marked(dir: &Path) -> bool {
    let mark = dir.join(MARK);
    mark.is_file() && fs::read_to_string(mark).is_ok_and(|text| text == mark_of(dir))
}

/// Makes a folder that labrun will know as its own.
pub(super) fn make_marked(dir: &Path) -> io::Result<()> {
    fs::create_dir_all(dir)?;
    fs::write(dir.join(MARK), mark_of(dir))
}

/// Removes a file or a tree, even one that an arm made read-only. It follows no link.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Err(_) => Ok(()),
        Ok(found) if !found.is_dir() => fs::remove_file(path),
        Ok(_) => remove_tree(path).or_else(|_| {
            fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
            fs::read_dir(path)?.try_for_each(|entry| remove(&entry?.path()))?;
            fs::remove_dir(path)
        }),
    }
}

/// The first few files go one by one, and any others side by side. The last call meets whatever would not go.
fn remove_tree(dir: &Path) -> io::Result<()> {
    let unlink = |file: walkdir::DirEntry| drop(fs::remove_file(file.path()));
    let entries = walkdir::WalkDir::new(dir).follow_root_links(false).into_iter().flatten();
    let mut files = entries.filter(|entry| !entry.file_type().is_dir()).peekable();
    files.by_ref().take(FEW_FILES).for_each(unlink);
    if files.peek().is_some()
        && let Ok(pool) = rayon::ThreadPoolBuilder::new().num_threads(REMOVERS).build()
    {
        pool.install(|| files.par_bridge().for_each(unlink));
    }
    fs::remove_dir_all(dir)
}

/// The mark goes last, so that the next run finishes a removal that was cut short.
fn remove_marked(dir: &Path, lock: Option<File>) -> io::Result<()> {
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if entry.file_name() != MARK {
            remove(&entry.path())?;
        }
    }
    // NFS keeps a removed file, and so its folder, until it is closed.
    drop(lock);
    remove(dir)
}

fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        let dir = entry.path();
        if is_folder
            && entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && is_marked(&dir)
            && let Ok(lock) = File::options().append(true).open(dir.join(MARK))
            && lock.try_lock().is_ok()
        {
            let _ = remove_marked(&dir, Some(lock));
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = remove_marked(&self.own, self.lock.take());
        // The parent goes too if labrun made it, and nothing else is there.
        if is_marked(&self.parent)
            && fs::read_dir(&self.parent).is_ok_and(|entries| entries.count() == 1)
            && fs::remove_file(self.parent.join(MARK)).is_ok()
            && fs::remove_dir(&self.parent).is_err()
        {
            // Another run has just moved in.
            let _ = fs::write(self.parent.join(MARK), mark_of(&self.parent));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_abandoned_folder_with_its_own_mark_is_swept() {
        let parent = tempfile::tempdir().unwrap();
        let at = |name: &str| parent.path().join(format!("{PREFIX}{name}"));
        make_marked(&at("killed")).unwrap();
        make_marked(&at("abcdef")).unwrap();
        fs::rename(at("abcdef"), at("rescue")).unwrap();
        fs::create_dir(at("backup")).unwrap();
        let live = Scratch::claim(parent.path()).unwrap();
        drop(Scratch::claim(parent.path()).unwrap());
        assert!(!at("killed").exists() && at("rescue").exists() && live.path().exists());
        assert_eq!(fs::read_dir(at("backup")).unwrap().count(), 0);
    }

    #[test]
    fn a_tree_of_many_files_goes_and_what_its_links_lead_to_stays() {
        let top = tempfile::tempdir().unwrap();
        let [tree, outside] = ["tree", "outside"].map(|name| top.path().join(name));
        fs::create_dir_all(tree.join("inner")).unwrap();
        fs::create_dir(&outside).unwrap();
        fs::write(outside.join("kept"), "x").unwrap();
        for index in 0..2 * FEW_FILES {
            fs::write(tree.join(format!("inner/{index}")), "").unwrap();
            std::os::unix::fs::symlink(&outside, tree.join(index.to_string())).unwrap();
        }
        remove(&tree).unwrap();
        assert!(!tree.exists() && outside.join("kept").exists());
    }

    #[test]
    fn runs_that_start_and_end_together_never_take_each_others_folder() {
        let top = tempfile::tempdir().unwrap();
        let parent = top.path().join("scratch");
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    for _ in 0..100 {
                        let scratch = Scratch::claim(&parent).unwrap();
                        fs::write(scratch.path().join("work"), "x").unwrap();
                        std::thread::yield_now();
                        assert!(scratch.path().join("work").exists());
                    }
                });
            }
        });
    }
}
