//! Ctrl-C, SIGTERM and a hang-up as an error that unwinds the run, so that everything is cleaned up on the way out.
//! Also notices when labrun or the machine was suspended.

use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant, SystemTime};

static RAISED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static CONTINUED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static BELL: OnceLock<UnixStream> = OnceLock::new();

#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

/// From now on these signals do not end the process, and [`check`] fails after one.
pub fn listen() -> io::Result<()> {
    if BELL.get().is_none() {
        let (bell, clapper) = UnixStream::pair()?;
        let hang_up = (!is_under_nohup()).then_some(SIGHUP);
        for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up) {
            signal_hook::flag::register(signal, RAISED.clone())?;
            signal_hook::low_level::pipe::register(signal, clapper.try_clone()?)?;
        }
        signal_hook::flag::register(SIGCONT, CONTINUED.clone())?;
        // With a handler, a write past `ulimit -f` is an error like any other, and not the end of the process.
        signal_hook::flag::register(SIGXFSZ, Arc::default())?;
        BELL.get_or_init(|| bell);
    }
    Ok(())
}

fn is_under_nohup() -> bool {
    let status = procfs::process::Process::myself().and_then(|process| process.status());
    status.is_ok_and(|status| status.sigign & (1 << (SIGHUP - 1)) != 0)
}

pub fn check() -> Result<(), Interrupted> {
    if RAISED.load(Ordering::Relaxed) { Err(Interrupted) } else { Ok(()) }
}

/// Becomes readable on an interrupt, for code that waits in `poll`.
pub fn bell() -> Option<BorrowedFd<'static>> {
    BELL.get().map(AsFd::as_fd)
}

/// Watches one stretch of time at a time for Ctrl-Z, SIGSTOP or a closed lid.
pub struct SuspensionWatch {
    awake: Instant,
    wall: SystemTime,
}

impl SuspensionWatch {
    pub fn start() -> SuspensionWatch {
        CONTINUED.store(false, Ordering::Relaxed);
        SuspensionWatch { awake: Instant::now(), wall: SystemTime::now() }
    }

    pub fn saw_one(&self) -> bool {
        // The monotonic clock stands still while the machine sleeps.
        let slept = self.wall.elapsed().unwrap_or_default().saturating_sub(self.awake.elapsed());
        CONTINUED.load(Ordering::Relaxed) || slept > Duration::from_secs(1)
    }
}
