//! `cachestat(2)`, which Linux has had since 6.5 and no library wraps.

use super::page_size;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, RawFd};
use std::sync::LazyLock;

/// The same on x86-64 and aarch64.
const SYS_CACHESTAT: libc::c_long = 451;

/// The kernel's `struct cachestat`, in pages.
#[repr(C)]
#[derive(Default)]
pub struct Cachestat {
    pub cached: u64,
    pub dirty: u64,
    pub writeback: u64,
    evicted: u64,
    recently_evicted: u64,
}

/// Counts what the cache holds of `pages`, including those still being read in.
pub fn cachestat(file: &File, pages: Range<u64>) -> io::Result<Cachestat> {
    if pages.is_empty() {
        // To the kernel a length of 0 means "up to the end".
        return Ok(Cachestat::default());
    }
    call(file.as_raw_fd(), [pages.start * page_size(), (pages.end - pages.start) * page_size()])
}

/// Whether the call exists and gets past any filter, in which case it objects to a bad descriptor.
pub fn has_cachestat() -> bool {
    static ANSWER: LazyLock<bool> =
        LazyLock::new(|| call(-1, [0, 0]).is_err_and(|error| error.raw_os_error() == Some(libc::EBADF)));
    *ANSWER
}

fn call(fd: RawFd, offset_and_length: [u64; 2]) -> io::Result<Cachestat> {
    let mut counts = Cachestat::default();
    // SAFETY: both pointers are to live values with the layouts that the kernel expects, and it keeps neither.
    match unsafe { libc::syscall(SYS_CACHESTAT, fd, &raw const offset_and_length, &raw mut counts, 0) } {
        0 => Ok(counts),
        _ => Err(io::Error::last_os_error()),
    }
}
