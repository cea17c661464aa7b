//! The page-cache calls that need `unsafe`.

mod cachestat;
mod pattern;
mod process;
mod window;

pub use cachestat::{cachestat, has_cachestat};
pub use pattern::fnmatch;
pub use process::fork_session;
pub use window::Window;

use nix::unistd::{SysconfVar, sysconf};
use std::sync::LazyLock;

/// Bytes in a page.
pub fn page_size() -> u64 {
    static BYTES: LazyLock<Option<i64>> = LazyLock::new(|| sysconf(SysconfVar::PAGE_SIZE).ok().flatten());
    BYTES.expect("every kernel tells its page size") as u64
}

/// Bytes in a huge page: what one page of 8-byte page-table entries covers.
pub fn huge_page_size() -> u64 {
    page_size() / 8 * page_size()
}
