//! What a process that holds pages in memory does to itself.

use nix::unistd::{ForkResult, fork};
use procfs::process::Process;
use std::io;

/// Forks, and returns the child's id in the parent and `None` in the child, which leads a new session.
pub fn fork_session() -> io::Result<Option<u32>> {
    if Process::myself().and_then(|process| process.stat()).map_err(io::Error::other)?.num_threads != 1 {
        return Err(io::Error::other("cannot fork once threads have started"));
    }
    // SAFETY: this is the only thread, so the child inherits no lock that another holds.
    match unsafe { fork() }? {
        ForkResult::Parent { child } => Ok(Some(child.as_raw() as u32)),
        ForkResult::Child => Ok(nix::unistd::setsid().map(|_| None)?),
    }
}
