//! Where this process stands among the control groups. Only reads.

use super::fact;
use super::storage::mounts;
use crate::units::Bytes;
use std::path::{Path, PathBuf};

/// The mount point of a hierarchy, and this process's folder in it. No controller means cgroup v2.
fn group(controller: Option<&str>) -> Option<(PathBuf, PathBuf)> {
    let groups = procfs::process::Process::myself().ok()?.cgroups().ok()?;
    let own = groups.into_iter().find(|group| {
        controller.map_or(group.hierarchy == 0, |name| group.controllers.iter().any(|found| found == name))
    })?;
    let mount = mounts().into_iter().rfind(|mount| {
        controller.map_or(mount.fs_type == "cgroup2", |name| {
            mount.fs_type == "cgroup" && mount.super_options.contains_key(name)
        })
    })?;
    let below = Path::new(&own.pathname).strip_prefix(&mount.root).ok()?;
    Some((mount.mount_point.clone(), mount.mount_point.join(below)))
}

/// The cgroup v2 mount point, and this process's folder in it.
pub fn unified_group() -> Option<(PathBuf, PathBuf)> {
    group(None)
}

/// The tightest limit on this process or any group above it.
pub fn memory_limit() -> Option<Bytes> {
    let hierarchies = [(None, "memory.max"), (None, "memory.high"), (Some("memory"), "memory.limit_in_bytes")];
    let tightest = |(controller, file)| {
        let (top, own) = group(controller)?;
        own.ancestors()
            .take_while(|dir| dir.starts_with(&top))
            .filter_map(|dir| fact(dir.join(file))?.parse().ok())
            .min()
    };
    hierarchies.into_iter().filter_map(tightest).min().map(Bytes)
}
