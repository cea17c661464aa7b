//! The file system and the device under a path.

use super::{fact, selected};
use crate::model::Storage;
use crate::units::{Bytes, KIB};
use nix::fcntl::OFlag;
use nix::sys::stat::{Mode, major, minor};
use procfs::process::{MountInfo, Process};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Options that bear on speed. Others may hold a path, an address or a user's name.
const PUBLIC_OPTIONS: &str = "ro rw sync dirsync relatime noatime nodiratime strictatime lazytime discard nodiscard barrier nobarrier data commit \
    journal_async_commit nodelalloc dioread_nolock dioread_lock dax stripe compress compress-force ssd nossd nodatacow nodatasum autodefrag space_cache \
    allocsize largeio logbufs logbsize sunit swidth swalloc wsync huge size noswap volatile metacopy vers rsize wsize nconnect noac fsc cache msize";

pub(super) fn mounts() -> Vec<MountInfo> {
    Process::myself().and_then(|process| process.mountinfo()).map_or_default(|mounts| mounts.0)
}

/// A folder that is not there yet will be on the file system of the nearest one that is.
fn nearest_existing(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_default();
    path.ancestors().find(|dir| dir.exists()).unwrap_or(&path).to_owned()
}

pub fn free_space(path: &Path) -> std::io::Result<Bytes> {
    let found = nix::sys::statvfs::statvfs(&nearest_existing(path))?;
    Ok(Bytes(found.blocks_available().saturating_mul(found.fragment_size())))
}

pub fn storage_under(path: &Path) -> Storage {
    let Some(mount) = mount_of(&nearest_existing(path)) else {
        return Storage { file_system: "unknown".into(), ..Storage::default() };
    };
    let public = mount
        .mount_options
        .iter()
        .chain(&mount.super_options)
        .filter(|(name, _)| PUBLIC_OPTIONS.split_whitespace().any(|known| known == *name));
    let options: std::collections::BTreeSet<String> =
        public.map(|(name, value)| value.as_ref().map_or(name.clone(), |value| format!("{name}={value}"))).collect();
    let disk = disk_of(&mount);
    let about = |name| fact(disk.as_ref()?.join(name));
    Storage {
        device: disk.as_ref().and_then(|disk| Some(disk.file_name()?.to_string_lossy().into_owned())),
        model: about("device/model"),
        rotational: about("queue/rotational").map(|flag| flag == "1"),
        scheduler: disk.as_ref().and_then(|disk| selected(disk.join("queue/scheduler"))),
        readahead_bytes: about("queue/read_ahead_kb").and_then(|kib| kib.parse().ok()).map(|kib: u64| Bytes(kib * KIB)),
        file_system: mount.fs_type,
        mount_options: options.into_iter().collect(),
    }
}

/// By the mount's id, which is right where one mount hides another.
fn mount_of(path: &Path) -> Option<MountInfo> {
    let handle = nix::fcntl::open(path, OFlag::O_PATH | OFlag::O_CLOEXEC, Mode::empty()).ok()?;
    let info = fact(format!("/proc/self/fdinfo/{}", handle.as_raw_fd()))?;
    let id: i32 = info.lines().find_map(|line| line.strip_prefix("mnt_id:"))?.trim().parse().ok()?;
    mounts().into_iter().find(|mount| mount.mnt_id == id)
}

/// The whole disk's folder in /sys. btrfs reports a device number of its own, so its source is asked too.
fn disk_of(mount: &MountInfo) -> Option<PathBuf> {
    let source = mount
        .mount_source
        .as_ref()
        .filter(|source| source.starts_with("/dev/"))
        .and_then(|source| std::fs::metadata(source).ok());
    let of_source = source.map(|found| format!("{}:{}", major(found.rdev()), minor(found.rdev())));
    let device = [mount.majmin.clone()]
        .into_iter()
        .chain(of_source)
        .find_map(|number| Path::new("/sys/dev/block").join(number).canonicalize().ok())?;
    if device.join("partition").exists() { device.parent().map(Path::to_owned) } else { Some(device) }
}
