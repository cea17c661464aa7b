//! Starting a program by a true fork.

use std::os::unix::process::CommandExt;
use std::process::Command;

/// A program inherits the peak memory of the address space that it replaces. After `posix_spawn` that is its
/// parent's, and after a fork only the parent's few private pages. Forking is slower.
pub fn start_by_fork(command: &mut Command) {
    // SAFETY: the hook does nothing. Having one is what keeps the standard library from using `posix_spawn`.
    unsafe { command.pre_exec(|| Ok(())) };
}
