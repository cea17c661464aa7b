//! `-l` and `-L`: locks the pages and holds them until a signal comes, in the foreground or as a daemon.

use super::job::Job;
use super::pidfile::PidFile;
use crate::cache::tree::Notice;
use crate::cli::exit::{self, Exit, Outcome};
use crate::cli::print;
use crate::sys::pagecache::fork_session;
use anyhow::{Context, anyhow};
use nix::unistd::{dup2_stderr, dup2_stdin, dup2_stdout};
use procfs::process::Process;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, Read, Write};

pub fn run(job: &Job) -> Outcome {
    // What can be found out at once is, so that even a caller who does not wait gets the error.
    job.args.pidfile.as_deref().map(PidFile::check).transpose()?;
    for path in job.roots.iter() {
        match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => job.output.notice(&path, Notice::Missing(error)),
            _ => {}
        }
    }
    if job.output.is_path_missing() {
        return Ok(Exit::Failed);
    }
    if !job.args.daemon {
        return hold(job, |_| Ok(()));
    }
    let null = File::options().read(true).write(true).open("/dev/null")?;
    let (answer, mut reply) = io::pipe()?;
    if let Some(daemon) = fork_session().context("cannot start the daemon")? {
        drop(reply);
        return if job.args.wait { wait_for(daemon, answer) } else { Ok(Exit::Done) };
    }
    drop(answer);
    dup2_stdin(&null)?;
    if !job.args.wait {
        dup2_stdout(&null)?;
    }
    // A caller that has gone, or that never waited, needs no reply.
    let mut tell = |news: u8| _ = reply.write_all(&[news]);
    let exit = exit::settle(hold(job, |exit| {
        // Whoever reads this output through a pipe waits until it closes.
        dup2_stdout(&null).and_then(|()| dup2_stderr(&null))?;
        tell(if exit == Exit::Done { ALL_LOCKED } else { SOME_LOCKED });
        Ok(())
    }));
    tell(NONE_LOCKED);
    Ok(exit)
}

// What the daemon tells its parent.
const ALL_LOCKED: u8 = 0;
const SOME_LOCKED: u8 = 1;
const NONE_LOCKED: u8 = 2;

fn wait_for(daemon: u32, mut answer: PipeReader) -> Outcome {
    let mut news = [0];
    match answer.read_exact(&mut news).map(|()| news[0]) {
        Ok(ALL_LOCKED) => Ok(Exit::Done),
        Ok(SOME_LOCKED) => Err(anyhow!("some files could not be locked; process {daemon} holds the rest").into()),
        Ok(_) => Ok(Exit::Failed),
        Err(_) => Err(anyhow!("the daemon was killed before it had locked the pages").into()),
    }
}

/// Calls `ready` once the pages are locked, the pid file is written and the result is printed.
fn hold(job: &Job, ready: impl FnOnce(Exit) -> io::Result<()>) -> Outcome {
    let (report, locked) = job.lock()?;
    if job.output.is_path_missing() || report.errors > 0 && locked.pages == 0 {
        return Ok(Exit::Failed);
    }
    if job.args.lock_all
        && let Err(error) = locked.include_process()
        && job.output.warns
    {
        print::note(format_args!("warning: the files are locked, but not labrun's own memory: {error}"));
    }
    let mut signals =
        Signals::new([SIGINT, SIGTERM, SIGQUIT].into_iter().chain((!ignores_hangup()).then_some(SIGHUP)))?;
    let _pid_file = job.args.pidfile.as_deref().map(PidFile::create).transpose()?;
    let exit = job.output.finish(&report)?;
    ready(exit)?;
    let signal = signals.forever().next();
    // Whoever sees the pid file go may count on the pages being free.
    drop(locked);
    Ok(if signal == Some(SIGINT) { Exit::Interrupted } else { exit })
}

/// As under `nohup`, which a handler would undo.
fn ignores_hangup() -> bool {
    Process::myself().and_then(|process| process.status()).is_ok_and(|status| status.sigign >> (SIGHUP - 1) & 1 == 1)
}
