//! The counters of the disks under a worker's files, from `/sys/dev/block/M:m/stat`. Anyone may read them.

use crate::model::Device;
use crate::units::Bytes;
use std::collections::BTreeSet;
use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// The unit of the counters, whatever the disk's own sector is.
const SECTOR: u64 = 512;

/// A worker does one job, so its disks are chosen once.
static DISKS: OnceLock<Vec<Disk>> = OnceLock::new();

struct Disk {
    stat: File,
    counts_flushes: bool,
}

/// Chooses the disks under `places`, or none if one of them has no disk: a part would pass for the whole.
pub fn choose(places: &[PathBuf]) {
    let folders: Option<BTreeSet<PathBuf>> = places.iter().map(|place| folder_of(place)).collect();
    let disks: Option<Vec<Disk>> = folders.and_then(|folders| folders.iter().map(|folder| open(folder)).collect());
    DISKS.get_or_init(|| disks.unwrap_or_default());
}

/// That of the whole disk, since a partition counts no flushes. btrfs, overlayfs, tmpfs and NFS have none.
fn folder_of(place: &Path) -> Option<PathBuf> {
    let number = std::fs::metadata(place).ok()?.dev();
    let name = format!("{}:{}", nix::sys::stat::major(number), nix::sys::stat::minor(number));
    let links = Path::new("/sys/dev/block");
    let device = links.join(links.join(name).read_link().ok()?);
    if device.join("partition").exists() { device.parent().map(Path::to_owned) } else { Some(device) }
}

fn open(folder: &Path) -> Option<Disk> {
    // Device-mapper and RAID devices have no queue of requests, and that is where flushes are counted.
    let disk = Disk { stat: File::open(folder.join("stat")).ok()?, counts_flushes: folder.join("mq").exists() };
    let is_counting = std::fs::read_to_string(folder.join("queue/iostats")).is_ok_and(|flag| flag.trim() == "1");
    is_counting.then_some(disk)
}

/// All that the chosen disks have done since they were attached.
pub fn read() -> Option<Device> {
    let each = DISKS.get()?.iter().map(|disk| {
        let mut line = [0; 512];
        let length = disk.stat.read_at(&mut line, 0).ok()?;
        parse(str::from_utf8(&line[..length]).ok()?, disk.counts_flushes)
    });
    each.reduce(|a, b| Some(combine(a?, b?, u64::saturating_add)))?
}

pub fn between(before: Device, after: Device) -> Device {
    combine(after, before, u64::saturating_sub)
}

fn parse(line: &str, counts_flushes: bool) -> Option<Device> {
    let fields: Vec<u64> = line.split_whitespace().map(|field| field.parse().ok()).collect::<Option<_>>()?;
    let [reads, _, read_sectors, read_ms, writes, _, written_sectors, write_ms, _, busy_ms, ..] = fields[..] else {
        return None;
    };
    Some(Device {
        reads,
        writes,
        read_bytes: Bytes(read_sectors * SECTOR),
        written_bytes: Bytes(written_sectors * SECTOR),
        flushes: fields.get(15).copied().filter(|_| counts_flushes),
        request_ms: read_ms + write_ms,
        busy_ms,
    })
}

fn combine(a: Device, b: Device, how: fn(u64, u64) -> u64) -> Device {
    Device {
        reads: how(a.reads, b.reads),
        writes: how(a.writes, b.writes),
        read_bytes: Bytes(how(a.read_bytes.0, b.read_bytes.0)),
        written_bytes: Bytes(how(a.written_bytes.0, b.written_bytes.0)),
        flushes: a.flushes.zip(b.flushes).map(|(a, b)| how(a, b)),
        request_ms: how(a.request_ms, b.request_ms),
        busy_ms: how(a.busy_ms, b.busy_ms),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flushes_are_unknown_where_the_kernel_or_the_device_does_not_count_them() {
        let old = "10 1 80 3 20 2 160 4 0 8 7";
        let new = format!("{old} 0 0 0 0 5 1");
        let device = parse(&new, true).unwrap();
        assert_eq!((device.requests(), device.bytes(), device.request_ms, device.busy_ms), (30, 240 * 512, 7, 8));
        let flushes = |line: &str, counts| parse(line, counts).unwrap().flushes;
        assert_eq!([flushes(&new, true), flushes(&new, false), flushes(old, true)], [Some(5), None, None]);
    }

    #[test]
    fn a_file_system_in_memory_has_no_disk() {
        assert_eq!(folder_of(Path::new("/proc/self")), None);
    }
}
