//! A private view of the file system, in which the user's files can be read and nothing more.
//!
//! The files keep their paths and their page cache, so the view copies nothing and slows no read. It ends with its
//! last process, however that ends.

use crate::fault::{Context, Fault, Result};
use crate::sys;
use nix::sched::{CloneFlags, unshare};
use nix::unistd::{getegid, geteuid};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct View {
    /// Absolute, with no link before the last name.
    pub read_only: Vec<PathBuf>,
    /// An empty folder of labrun's, with an empty folder [`View::COVER`] beside it.
    spare: PathBuf,
}

impl View {
    const COVER: &str = "view-cover";

    pub fn new(scratch: &Path) -> std::io::Result<View> {
        let spare = scratch.join("view-spare");
        fs::create_dir_all(scratch.join(View::COVER))?;
        fs::create_dir_all(&spare)?;
        Ok(View { read_only: Vec::new(), spare })
    }

    /// For a process with one thread. All that it starts is inside the view too.
    pub(super) fn enter(&self) -> Result<()> {
        self.mount().context("cannot make the fixture read-only").map_err(Fault::into_own)
    }

    fn mount(&self) -> Result<()> {
        leave_namespace()?;
        self.pin_folders()?;
        for path in &self.read_only {
            sys::mount_read_only(path, path)?;
        }
        if !geteuid().is_root() {
            // The user namespace gave this process every capability and gives its programs none. The kernel would
            // refuse them this process's entries in /proc, through which a pipeline's stages report their failures.
            let none = CapabilitySet::empty();
            set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
        }
        Ok(())
    }

    /// A folder above the file could still be moved away with it, into `{out}` for one. The kernel refuses that for a
    /// folder that is a mount point anywhere in the namespace, so each becomes one in a second tree, which is then
    /// hidden. In the real tree a mount would turn the arm's own renames into copies.
    fn pin_folders(&self) -> Result<()> {
        let cover = self.spare.with_file_name(View::COVER);
        sys::mount_read_only(Path::new("/"), &self.spare)?;
        let folders: BTreeSet<&Path> = self.read_only.iter().flat_map(|path| path.ancestors().skip(1)).collect();
        // Each is covered before the one above it, and the top last.
        for folder in folders.into_iter().rev() {
            sys::mount_read_only(&cover, &self.spare.join(folder.strip_prefix("/").unwrap_or(folder)))?;
        }
        Ok(())
    }
}

fn leave_namespace() -> Result<()> {
    if unshare(CloneFlags::CLONE_NEWNS).is_err() {
        // An ordinary user may mount only inside a user namespace, where it stays the same user.
        let (user, group) = (geteuid(), getegid());
        unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    Ok(sys::keep_mounts_private()?)
}
