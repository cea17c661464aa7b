//! What `O_DIRECT` needs of a file.

use super::job::Unsupported;
use anyhow::{Result, bail};
use rustix::fs::{AtFlags, StatxFlags};
use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

const LEAST_ALIGNMENT: u64 = 4096;

/// What offsets and lengths must be multiples of, or why direct I/O cannot be had on this file.
pub fn alignment(path: &Path) -> Result<u64> {
    let refuse = |why: &str| Unsupported(format!("direct I/O is not possible here: {why}"));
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
            needed => Ok(LEAST_ALIGNMENT.max(needed.into())),
        },
        _ => Ok(LEAST_ALIGNMENT),
    }
}
