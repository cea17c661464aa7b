//! The life of a worker process.

use super::job::{Job, Reply, Task};
use super::usage::Stopwatch;
use super::{builtin, command, function, pace, placement};
use crate::cache;
use crate::fault::{Fault, Result, bail, ensure};
use crate::model::{Kind, Measured};
use crate::random::Stream;
use nix::sys::signal::{SigSet, Signal};
use std::io::{ErrorKind, Write, stdin, stdout};

/// The first argument of a labrun that is to be a worker.
pub const WORKER_FLAG: &str = "--internal-worker";

/// The signals by which a terminal stops a process.
pub fn terminal_stops() -> SigSet {
    [Signal::SIGTSTP, Signal::SIGTTIN, Signal::SIGTTOU].into_iter().collect()
}

pub fn serve() -> Result<()> {
    // In a session of its own it has no terminal: a program that asks for one fails at once, where it would have
    // been stopped in silence, and a Ctrl-Z that came as it started is dropped.
    nix::unistd::setsid()?;
    terminal_stops().thread_unblock()?;
    // No signal from the terminal reaches it now, so it must be told when the runner dies.
    nix::sys::prctl::set_pdeathsig(Signal::SIGTERM)?;
    let job: Job = serde_json::from_slice(hear()?.as_bytes())?;
    match perform(&job) {
        Ok(measured) => say(&Reply::Done(Box::new(measured))),
        Err(fault) => say(&Reply::Fault(fault)),
    }
}

fn perform(job: &Job) -> Result<Measured> {
    if let Some(view) = &job.view {
        view.enter()?;
    }
    placement::pin(&job.cpus)?;
    super::disks::choose(&job.places);
    let mut start_cpu = None;
    let measured = carry_out(job, || {
        start_cpu = placement::wake_on(job.start_cpu, || say(&Reply::Ready).and_then(|()| hear().map(drop)))?;
        Ok(())
    })?;
    Ok(Measured { start_cpu, ..measured })
}

fn carry_out(job: &Job, wait_for_go: impl FnOnce() -> Result<()>) -> Result<Measured> {
    match &job.task {
        Task::BuiltIn(arm) => builtin::sample(arm, job.kind, wait_for_go),
        Task::Command(arm) => command::sample(arm, job.kind, wait_for_go),
        Task::Function(arm) => function::sample(arm, job.kind),
        Task::Background(arm) => builtin::sample(arm, job.kind, || {
            wait_for_go()?;
            pace::set_ahead(true);
            // The runner speaks as the sample begins, and as it ends.
            std::thread::Builder::new().spawn(|| {
                let _ = hear();
                pace::set_ahead(false);
                let _ = hear();
                super::stop_early();
            })?;
            Ok(())
        }),
        Task::LoadShare { input, share, seed } => {
            let files: Vec<_> = input.files()?.into_iter().map(|file| (file.path, file.size)).collect();
            cache::load_share(&files, *share, Stream::new(*seed, "share"))?;
            Ok(Measured::default())
        }
        Task::Open(path) => {
            std::fs::File::open(path)?;
            Ok(Measured::default())
        }
        Task::Load(input, recipe) => {
            let files: Vec<_> = input.files()?.into_iter().map(|file| file.path).collect();
            wait_for_go()?;
            let stopwatch = Stopwatch::start(Kind::Timed)?;
            match cache::load(&files, *recipe) {
                Err(error) if error.kind() == ErrorKind::Unsupported => bail!(Fault::Unsupported(error.to_string())),
                loaded => loaded?,
            }
            Ok(stopwatch.stop()?)
        }
    }
}

pub(super) fn hear() -> Result<String> {
    let mut line = String::new();
    ensure!(stdin().read_line(&mut line)? > 0, "the runner has gone");
    Ok(line)
}

pub(super) fn say(reply: &Reply) -> Result<()> {
    Ok(stdout().write_all((serde_json::to_string(reply)? + "\n").as_bytes())?)
}
