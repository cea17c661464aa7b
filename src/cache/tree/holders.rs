//! Finds the processes that have files mapped or locked, among those that this user may look at.

use nix::sys::stat::{major, minor};
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Holder {
    pub pid: i32,
    pub name: String,
}

#[derive(Clone, Debug, Default)]
pub struct Holders {
    pub mapping: BTreeSet<Holder>,
    pub locking: BTreeSet<Holder>,
}

struct Wanted {
    place: usize,
    /// As `maps` writes it.
    device: String,
    path: PathBuf,
}

/// The holders of each of `files`.
pub fn find<'a>(files: impl ExactSizeIterator<Item = &'a Path>) -> Vec<Holders> {
    let mut found = vec![Holders::default(); files.len()];
    let mut by_inode: HashMap<u64, Vec<Wanted>> = HashMap::new();
    for (place, path) in files.enumerate() {
        if let (Ok(facts), Ok(path)) = (path.metadata(), path.canonicalize()) {
            let device = format!("{:02x}:{:02x}", major(facts.dev()), minor(facts.dev()));
            by_inode.entry(facts.ino()).or_default().push(Wanted { place, device, path });
        }
    }
    if by_inode.is_empty() {
        return found;
    }
    for process in procfs::process::all_processes().into_iter().flatten().flatten() {
        let read = |name: &str| fs::read(format!("/proc/{}/{name}", process.pid)).unwrap_or_default();
        // `smaps` walks a process's page tables, so it is read only where `maps` shows a reason to.
        if !lines(&read("maps")).any(|line| !mapped(line, &by_inode).is_empty()) {
            continue;
        }
        let holder = Holder { pid: process.pid, name: String::from_utf8_lossy(read("comm").trim_ascii()).into() };
        let mut places = Vec::new();
        for line in lines(&read("smaps")) {
            places.extend(mapped(line, &by_inode));
            // The last line about a mapping.
            let Some(flags) = line.strip_prefix(b"VmFlags:") else { continue };
            let is_locked = flags.split(|&byte| byte == b' ').any(|flag| flag == b"lo");
            for place in places.drain(..) {
                if is_locked { &mut found[place].locking } else { &mut found[place].mapping }.insert(holder.clone());
            }
        }
    }
    found
}

/// Bytes, because the procfs crate gives up on a process that maps any file whose name is not UTF-8.
fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n')
}

/// The places of the wanted files that a line of `maps` is about.
fn mapped(line: &[u8], by_inode: &HashMap<u64, Vec<Wanted>>) -> Vec<usize> {
    let fields: Vec<&[u8]> = line.splitn(6, |&byte| byte == b' ').collect();
    let [_, _, _, device, inode, path] = fields[..] else { return Vec::new() };
    let wanted = String::from_utf8_lossy(inode).parse().ok().and_then(|inode| by_inode.get(&inode));
    // On btrfs and overlayfs, `maps` and `stat` name different devices.
    let path = Path::new(OsStr::from_bytes(path.trim_ascii_start()));
    let same = wanted.into_iter().flatten().filter(|file| file.device.as_bytes() == device || file.path == path);
    same.map(|file| file.place).collect()
}
