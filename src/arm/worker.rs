//! The life of a worker process.

use super::job::{Job, Reply, Task, Unsupported};
use super::usage::Stopwatch;
use super::{builtin, command, python};
use crate::cache;
use crate::model::{Kind, Measured};
use anyhow::{Result, bail, ensure};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::signal::Signal;
use nix::unistd::Pid;
use std::io::{ErrorKind, Write, stdin, stdout};

/// The first argument of a labrun that is to be a worker.
pub const WORKER_FLAG: &str = "--internal-worker";

pub fn serve() -> Result<()> {
    // A worker has a process group of its own, so it must be told when the runner dies.
    nix::sys::prctl::set_pdeathsig(Signal::SIGTERM)?;
    let job: Job = serde_json::from_str(&hear()?)?;
    match perform(&job) {
        Ok(Some(measured)) => say(&Reply::Done(Box::new(measured))),
        Ok(None) => Ok(()),
        Err(error) => say(&error.into()),
    }
}

/// `None` where the Python harness has replied for itself.
fn perform(job: &Job) -> Result<Option<Measured>> {
    pin(&job.cpus)?;
    let wait_for_go = || say(&Reply::Ready).and_then(|()| hear().map(drop));
    match &job.task {
        Task::BuiltIn(arm) => builtin::sample(arm, job.kind, wait_for_go).map(Some),
        Task::Command(arm) => command::sample(arm, job.kind, wait_for_go).map(Some),
        Task::Python(arm) => python::sample(arm, job.kind).map(|()| None),
        Task::Load(input, recipe) => {
            let files: Vec<_> = input.files()?.into_iter().map(|file| file.path).collect();
            wait_for_go()?;
            let stopwatch = Stopwatch::start(Kind::Timed)?;
            match cache::load(&files, *recipe) {
                Err(error) if error.kind() == ErrorKind::Unsupported => bail!(Unsupported(error.to_string())),
                loaded => loaded?,
            }
            stopwatch.stop().map(Some)
        }
    }
}

fn hear() -> Result<String> {
    let mut line = String::new();
    ensure!(stdin().read_line(&mut line)? > 0, "the runner has gone");
    Ok(line)
}

fn say(reply: &Reply) -> Result<()> {
    Ok(stdout().write_all((serde_json::to_string(reply)? + "\n").as_bytes())?)
}

/// The kernel quietly drops CPUs that it cannot give, so the result is read back.
fn pin(cpus: &[usize]) -> Result<()> {
    if cpus.is_empty() {
        return Ok(());
    }
    let mut wanted = CpuSet::new();
    cpus.iter().try_for_each(|cpu| wanted.set(*cpu))?;
    let given = sched_setaffinity(Pid::from_raw(0), &wanted)
        .and_then(|()| sched_getaffinity(Pid::from_raw(0)))
        .unwrap_or_default();
    match cpus.iter().find(|cpu| given.is_set(**cpu) != Ok(true)) {
        Some(missing) => bail!(Unsupported(format!("CPU {missing} is not available on this host"))),
        None => Ok(()),
    }
}
