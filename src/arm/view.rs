//! A private view of the file system, in which the user's files can be read and nothing more.
//!
//! The files keep their paths and their page cache, so the view copies nothing and slows no read. It ends with its
//! last process, however that ends.

use crate::fault::{Context, Fault, Result};
use crate::sys;
use nix::sched::{CloneFlags, unshare};
use nix::unistd::{getegid, geteuid};
use std::fs;
use std::path::PathBuf;

/// For a process with one thread. All that it starts is inside the view too.
pub fn enter(read_only: &[PathBuf]) -> Result<()> {
    if read_only.is_empty() {
        return Ok(());
    }
    mount(read_only).context("cannot make the fixture read-only").map_err(Fault::into_own)
}

fn mount(read_only: &[PathBuf]) -> Result<()> {
    if unshare(CloneFlags::CLONE_NEWNS).is_err() {
        // An ordinary user may mount only inside a user namespace, where it stays the same user.
        let (user, group) = (geteuid(), getegid());
        unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    sys::keep_mounts_private()?;
    for path in read_only {
        sys::mount_read_only(path)?;
    }
    Ok(())
}
