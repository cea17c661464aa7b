//! `sync_file_range`, which neither nix nor rustix has.

use nix::errno::Errno;
use std::fs::File;
use std::os::fd::AsRawFd;

/// Sends a file's dirty pages to the device and waits for them. It writes no metadata and flushes no cache.
pub fn write_back(file: &File) -> nix::Result<()> {
    let flags = libc::SYNC_FILE_RANGE_WAIT_BEFORE | libc::SYNC_FILE_RANGE_WRITE | libc::SYNC_FILE_RANGE_WAIT_AFTER;
    // SAFETY: the call takes no memory. A length of 0 reaches to the end of the file.
    Errno::result(unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, flags) }).map(drop)
}
