//! How work on many files is spread over threads.

use nix::fcntl::{FcntlArg, fcntl};
use nix::sys::prctl::set_keepcaps;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::io;

#[derive(Clone, Copy)]
pub enum Pace {
    /// Depth first, in the order of the listings.
    InOrder,
    /// A thread a core.
    Cpu,
    /// Enough threads to keep storage busy while most of them wait for it.
    Storage,
}

impl Pace {
    pub fn pool(self) -> io::Result<ThreadPool> {
        reserve_descriptors();
        let pool = ThreadPoolBuilder::new();
        let pool = match self {
            Pace::InOrder => pool.num_threads(1),
            Pace::Cpu => pool.start_handler(|_| unshare_credentials()),
            Pace::Storage => pool.num_threads(24),
        };
        pool.build().map_err(io::Error::other)
    }

    /// Entries in one task.
    pub fn batch(self) -> usize {
        match self {
            Pace::InOrder => 1,
            Pace::Cpu => 256,
            Pace::Storage => 16,
        }
    }
}

/// Growing the table of descriptors stalls every thread for some 10 ms, but is free while there is only one.
fn reserve_descriptors() {
    let _ = fcntl(io::stderr(), FcntlArg::F_DUPFD_CLOEXEC(1000)).and_then(nix::unistd::close);
}

/// Each open file counts a reference to its thread's credentials, and threads would contend for the count. Setting any
/// part of them, here to what it already is, gives a thread its own copy.
fn unshare_credentials() {
    let _ = set_keepcaps(false);
}
