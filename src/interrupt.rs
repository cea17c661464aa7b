//! Ctrl-C and SIGTERM as an error that unwinds the run, so that everything is cleaned up on the way out.

use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};

static RAISED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static BELL: OnceLock<UnixStream> = OnceLock::new();

#[derive(Debug)]
pub struct Interrupted;

impl std::fmt::Display for Interrupted {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

/// From now on these signals do not end the process, and [`check`] fails after one.
pub fn listen() -> io::Result<()> {
    if BELL.get().is_none() {
        let (bell, clapper) = UnixStream::pair()?;
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, RAISED.clone())?;
            signal_hook::low_level::pipe::register(signal, clapper.try_clone()?)?;
        }
        // With a handler, a write past `ulimit -f` is an error like any other, and not the end of the process.
        signal_hook::flag::register(SIGXFSZ, Arc::default())?;
        BELL.get_or_init(|| bell);
    }
    Ok(())
}

pub fn check() -> Result<(), Interrupted> {
    if RAISED.load(Ordering::Relaxed) { Err(Interrupted) } else { Ok(()) }
}

/// Becomes readable on an interrupt, for code that waits in `poll`.
pub fn bell() -> Option<BorrowedFd<'static>> {
    BELL.get().map(AsFd::as_fd)
}
