//! `memory_limit`: one cgroup v2 group for each limit, below a group that this process may manage.

use crate::fault::{self, Fault};
use crate::host;
use crate::units::Bytes;
use anyhow::{Context, Result, bail, ensure};
use nix::unistd::{AccessFlags, access};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

const PREFIX: &str = "labrun-limit-";

#[derive(Default)]
pub struct Limits {
    parent: Option<Result<PathBuf, String>>,
    groups: BTreeMap<Bytes, PathBuf>,
    /// Where the runner moved itself, since a group with children can hold no process.
    leaf: Option<PathBuf>,
}

fn lists(dir: &Path, file: &str, word: &str) -> bool {
    fs::read_to_string(dir.join(file)).is_ok_and(|text| text.split_whitespace().any(|found| found == word))
}

fn is_writable(dir: &Path) -> bool {
    [dir, &dir.join("cgroup.procs")].iter().all(|path| access(*path, AccessFlags::W_OK).is_ok())
}

/// The true root is the only group that may hold both processes and limited children.
fn is_root(dir: &Path) -> bool {
    !dir.join("cgroup.type").exists()
}

/// This process may give the group children: it is the root, or nothing else is in it.
fn is_ours(dir: &Path) -> bool {
    let alone =
        fs::read_to_string(dir.join("cgroup.procs")).is_ok_and(|pids| pids.trim() == std::process::id().to_string());
    lists(dir, "cgroup.controllers", "memory") && is_writable(dir) && (is_root(dir) || alone)
}

/// The delegated group above this process, if it has been set up to limit its children.
fn ready_parent(top: &Path, own: &Path) -> Option<PathBuf> {
    own.parent()
        .filter(|parent| {
            parent.starts_with(top) && is_writable(parent) && lists(parent, "cgroup.subtree_control", "memory")
        })
        .map(Path::to_owned)
}

fn has_systemd() -> bool {
    Path::new("/run/systemd/system").exists()
}

/// The top of the hierarchy and this process's group, if a limit may be possible. Changes nothing.
pub fn prospects() -> Result<(PathBuf, PathBuf)> {
    let (top, own) = host::unified_group().context("cgroup v2 is not mounted")?;
    ensure!(lists(&top, "cgroup.controllers", "memory"), "cgroup v2 has no memory controller here");
    ensure!(
        is_ours(&own) || has_systemd() || ready_parent(&top, &own).is_some(),
        "there is no systemd, and no group is delegated to this user"
    );
    Ok((top, own))
}

/// Has systemd move this process into a new scope that it may manage. The scope ends with the process.
fn enter_scope() -> Result<PathBuf> {
    let (pid, bus) =
        (std::process::id().to_string(), if nix::unistd::geteuid().is_root() { "--system" } else { "--user" });
    let unit = format!("labrun-{pid}.scope");
    let manager = ["org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager"];
    let request = [
        "StartTransientUnit",
        "ssa(sv)a(sa(sv))",
        &unit,
        "fail",
        "2",
        "PIDs",
        "au",
        "1",
        &pid,
        "Delegate",
        "b",
        "true",
        "0",
    ];
    let called = Command::new("busctl")
        .args([bus, "call"])
        .args(manager)
        .args(request)
        .stdin(Stdio::null())
        .output()
        .context("cannot run busctl")?;
    ensure!(called.status.success(), "systemd gave no scope: {}", String::from_utf8_lossy(&called.stderr).trim());
    for _ in 0..200 {
        match host::unified_group() {
            Some((_, own)) if own.ends_with(&unit) && is_ours(&own) => return Ok(own),
            _ => std::thread::sleep(Duration::from_millis(10)),
        }
    }
    bail!("systemd does not delegate the memory controller to this user")
}

impl Limits {
    pub fn group(&mut self, limit: Bytes) -> fault::Result<&Path> {
        if !self.groups.contains_key(&limit) {
            let group = self
                .make_group(limit)
                .map_err(|error| Fault::Unsupported(format!("`memory_limit` is not possible here: {error:#}")))?;
            self.groups.insert(limit, group);
        }
        Ok(&self.groups[&limit])
    }

    fn make_group(&mut self, limit: Bytes) -> Result<PathBuf> {
        let parent = match self.parent.clone() {
            Some(known) => known,
            None => self.find_parent().map_err(|error| format!("{error:#}")),
        };
        let parent = self.parent.insert(parent).clone().map_err(anyhow::Error::msg)?;
        let group = parent.join(format!("{PREFIX}{}-{}", std::process::id(), limit.0));
        fs::create_dir(&group)?;
        let swap = group.join("memory.swap.max");
        // Swap would let an arm go beyond its limit. The file is missing where there is no swap to account.
        let capped = fs::write(group.join("memory.max"), limit.0.to_string())
            .and_then(|()| if swap.exists() { fs::write(swap, "0") } else { Ok(()) });
        capped.inspect_err(|_| drop(fs::remove_dir(&group)))?;
        Ok(group)
    }

    fn find_parent(&mut self) -> Result<PathBuf> {
        let (top, own) = prospects()?;
        let scope = if is_ours(&own) {
            Ok(own.clone())
        } else if has_systemd() {
            enter_scope()
        } else {
            Err(anyhow::anyhow!("no group is delegated to this user"))
        };
        let parent = match scope {
            Ok(ours) => self.open_to_children(ours)?,
            Err(error) => ready_parent(&top, &own).ok_or(error)?,
        };
        sweep(&parent);
        Ok(parent)
    }

    fn open_to_children(&mut self, group: PathBuf) -> Result<PathBuf> {
        if !is_root(&group) {
            let leaf = self.leaf.insert(group.join(format!("{PREFIX}{}-runner", std::process::id())));
            fs::create_dir(&leaf)?;
            fs::write(leaf.join("cgroup.procs"), "0")?;
        }
        fs::write(group.join("cgroup.subtree_control"), "+memory")?;
        Ok(group)
    }
}

/// Removes the groups of runs that were killed.
fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name
            .strip_prefix(PREFIX)
            .and_then(|rest| rest.split('-').next())
            .is_some_and(|pid| !Path::new("/proc").join(pid).exists())
        {
            let _ = fs::remove_dir(entry.path());
        }
    }
}

impl Drop for Limits {
    fn drop(&mut self) {
        for group in self.groups.values() {
            let _ = fs::remove_dir(group);
        }
        if let Some((leaf, group)) = self.leaf.as_ref().and_then(|leaf| Some((leaf, leaf.parent()?))) {
            let _ = fs::write(group.join("cgroup.subtree_control"), "-memory");
            let _ = fs::write(group.join("cgroup.procs"), "0").and_then(|()| fs::remove_dir(leaf));
        }
    }
}
