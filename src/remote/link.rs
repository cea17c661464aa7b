//! The command that reaches a host, from its start to its end, and the cause when that comes too soon.

use super::Target;
use super::wire::{self, Outbox, Pulse};
use crate::interrupt::{self, Interrupted};
use crate::run::Observer;
use crate::units::Nanos;
use anyhow::{Context, Result, anyhow, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::collections::VecDeque;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

const BOOTSTRAP: &str = include_str!("bootstrap.sh");
const GREETING: &str = "labrun-shell ";
const UNEXPLAINED_WAIT: Duration = Duration::from_secs(5);
const TICK: Duration = Duration::from_millis(50);
/// How long the command gets to end by itself, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(5);
const COMPLAINTS_KEPT: usize = 20;

/// What the host's shell says of it.
#[derive(Clone, Debug, Default)]
pub struct Platform {
    pub system: String,
    pub architecture: String,
    /// Such as `glibc 2.36`. Empty for any other C library.
    pub glibc: String,
}

pub struct Link {
    pub(super) platform: Platform,
    program: String,
    child: Child,
    outbox: Option<Outbox>,
    lines: Receiver<String>,
    stderr: Receiver<String>,
    /// The end of its standard error.
    complaints: VecDeque<String>,
    pub(super) pulse: Pulse,
    pub(super) patience: Duration,
}

pub enum Heard {
    Line(String),
    Nothing,
    End,
}

impl Link {
    /// Returns once a shell answers on the host. Until then the command may ask the user for a password.
    pub fn open(target: &Target, patience: Duration, observer: &mut dyn Observer) -> Result<Link> {
        if let Some(cause) = &target.down {
            bail!("{cause}");
        }
        interrupt::check()?;
        observer.stage("connecting");
        let mut link = Link::start(target, patience)?;
        link.outbox().send_bytes(BOOTSTRAP.as_bytes());
        let mut silent_since = Some(Instant::now());
        loop {
            if interrupt::check().is_err() {
                link.signal(Signal::SIGTERM);
                return Err(Interrupted.into());
            }
            if target.queues {
                link.pulse.touch();
                link.stderr.try_iter().for_each(|line| {
                    if line.contains("queued") {
                        silent_since = None;
                        observer.notice(&line);
                        observer.stage("waiting in the queue");
                    } else {
                        link.complaints.push_back(line);
                    }
                });
                // `srun` says nothing while it waits for the other steps of an allocation.
                if silent_since.take_if(|since| since.elapsed() > UNEXPLAINED_WAIT).is_some() {
                    observer.notice(
                        "Slurm has not started the step: another may hold the node's CPUs, as `squeue --steps` shows",
                    );
                }
            }
            match link.listen().context("cannot reach it")? {
                Heard::Line(ref line) if let Some(facts) = line.strip_prefix(GREETING) => {
                    let mut words = facts.splitn(3, ' ').map(String::from);
                    let mut next = || words.next().unwrap_or_default();
                    link.platform = Platform { system: next(), architecture: next(), glibc: next() };
                    link.forget_complaints();
                    return Ok(link);
                }
                Heard::End if interrupt::check().is_err() => {}
                Heard::End if link.wait().is_some_and(|status| status.success()) => bail!(
                    "`{}` ended with no answer from the host: it must pass standard input on, as docker and kubectl do with -i",
                    link.program
                ),
                Heard::End => return Err(link.cause().context("cannot reach it")),
                _ => {}
            }
        }
    }

    fn start(target: &Target, patience: Duration) -> Result<Link> {
        let program = target.command[0].to_string_lossy().into_owned();
        which::which(&target.command[0]).map_err(|_| anyhow!("cannot find the program `{program}` on this machine"))?;
        // Ctrl-C must leave the connection up, so that the last samples come home. A command that may need the
        // terminal has to stay in its process group, so it ignores SIGINT instead.
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "trap '' INT; exec \"$@\" sh", "sh"]).args(&target.command);
        if target.queues {
            command.process_group(0).env_remove("SLURM_LABELIO").env_remove("SLURM_UNBUFFEREDIO");
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("cannot start `{program}`"))?;
        let pulse = Pulse::new();
        Ok(Link {
            outbox: child.stdin.take().map(|pipe| Outbox::new(pipe, pulse.clone())),
            lines: wire::lines(child.stdout.take().expect("it was piped"), pulse.clone()),
            stderr: wire::lines(child.stderr.take().expect("it was piped"), Pulse::new()),
            platform: Platform::default(),
            complaints: VecDeque::new(),
            program,
            child,
            pulse,
            patience,
        })
    }

    pub(super) fn outbox(&self) -> &Outbox {
        self.outbox.as_ref().expect("it is there until the link is dropped")
    }

    /// Waits a moment for a line. Fails when the host has been silent for too long.
    pub(super) fn listen(&mut self) -> Result<Heard> {
        match self.lines.recv_timeout(TICK) {
            Ok(line) => Ok(Heard::Line(line)),
            Err(RecvTimeoutError::Disconnected) => Ok(Heard::End),
            Err(RecvTimeoutError::Timeout) if self.pulse.silence() < self.patience => Ok(Heard::Nothing),
            Err(RecvTimeoutError::Timeout) => {
                let said = self.complaints().map_or_default(|text| format!(", after: {text}"));
                self.signal(Signal::SIGTERM);
                bail!("no answer for {} (--host-timeout){said}", Nanos::from(self.patience))
            }
        }
    }

    /// Banners and warnings from before say nothing of what goes wrong later.
    fn forget_complaints(&mut self) {
        self.complaints.clear();
        self.stderr.try_iter().for_each(drop);
    }

    fn complaints(&mut self) -> Option<String> {
        // A process that the command left behind, such as ssh's master, may hold the pipe open.
        let deadline = Instant::now() + 4 * TICK;
        let next = || self.stderr.recv_timeout(deadline.checked_duration_since(Instant::now())?).ok();
        self.complaints.extend(std::iter::from_fn(next).filter(|line| !line.is_empty()));
        self.complaints.drain(..self.complaints.len().saturating_sub(COMPLAINTS_KEPT));
        Some(self.complaints.make_contiguous().join("\n  ")).filter(|text| !text.is_empty())
    }

    /// A scheduler says on standard error why it stopped a job.
    pub(super) fn with_complaints(&mut self, error: String) -> anyhow::Error {
        anyhow!(self.complaints().map_or(error.clone(), |text| format!("{error}\n  {text}")))
    }

    /// Why the command's output has ended.
    pub(super) fn cause(&mut self) -> anyhow::Error {
        let status = self.wait();
        match (self.complaints(), status) {
            (Some(text), _) => anyhow!(text),
            (None, Some(status)) => anyhow!("`{}` ended with {status}", self.program),
            (None, None) => anyhow!("`{}` closed its output", self.program),
        }
    }

    fn wait(&mut self) -> Option<ExitStatus> {
        let deadline = Instant::now() + GRACE;
        loop {
            match self.child.try_wait() {
                Ok(None) if Instant::now() < deadline => std::thread::sleep(TICK / 10),
                other => return other.ok().flatten(),
            }
        }
    }

    fn signal(&mut self, signal: Signal) {
        if let Ok(None) = self.child.try_wait() {
            let _ = kill(Pid::from_raw(self.child.id() as i32), signal);
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.outbox = None;
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            if self.wait().is_none() {
                self.signal(signal);
            }
        }
        self.wait();
    }
}
