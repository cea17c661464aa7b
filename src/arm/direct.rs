//! What `O_DIRECT` needs of a file.

use crate::fault::{Fault, Result, bail};
use crate::sys::pagecache::page_size;
use nix::sys::stat::{major, minor};
use rustix::fs::{AtFlags, StatxFlags};
use std::fs::File;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

/// What offsets and lengths must be multiples of, or why direct I/O cannot be had on this file.
pub fn alignment(path: &Path) -> Result<u64> {
    let refuse = |why: &str| Fault::Unsupported(format!("direct I/O is not possible here: {why}"));
    let file = match File::options().read(true).custom_flags(libc::O_DIRECT).open(path) {
        Err(error) if error.raw_os_error() == Some(libc::EINVAL) => bail!(refuse("the file system refuses O_DIRECT")),
        opened => opened?,
    };
    if nix::sys::statfs::fstatfs(&file)?.filesystem_type() == nix::sys::statfs::TMPFS_MAGIC {
        bail!(refuse("tmpfs accepts O_DIRECT, but has no storage behind its cache"));
    }
    match rustix::fs::statx(&file, "", AtFlags::EMPTY_PATH, StatxFlags::DIOALIGN) {
        Ok(found) if found.stx_mask & StatxFlags::DIOALIGN.bits() != 0 => match found.stx_dio_offset_align {
            0 => bail!(refuse("the file system would buffer it")),
            needed => Ok(needed.max(found.stx_dio_mem_align).into()),
        },
        // Linux before 6.1 does not say, nor does btrfs, which has no one device and buffers what is less than a page.
        _ => Ok(sector_size(file.metadata()?.dev()).unwrap_or(page_size())),
    }
}

fn sector_size(device: u64) -> Option<u64> {
    let folder = format!("/sys/dev/block/{}:{}", major(device), minor(device));
    // A partition's queue is its disk's.
    let read = |disk| std::fs::read_to_string(format!("{folder}/{disk}/queue/logical_block_size")).ok();
    read(".").or_else(|| read(".."))?.trim().parse().ok()
}
