//! A worker, as the runner sees it: started, waited for with a deadline, and always ended.

use super::turn::LOCK_VARIABLE;
use crate::arm::{GO, Job, Reply, WORKER_FLAG, terminal_stops};
use crate::fault::{Context, Fault, Result};
use crate::interrupt;
use crate::model::Measured;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigmaskHow, Signal, kill, killpg};
use nix::unistd::Pid;
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Write};
use std::ops::ControlFlow;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

/// How long a launcher gets to end its program's processes.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Launch<'a> {
    /// A program, with its arguments, to start the worker under.
    pub wrapper: Vec<OsString>,
    /// The control group to put it in.
    pub group: Option<&'a Path>,
    pub timeout: Option<Duration>,
}

pub struct Worker {
    child: Child,
    replies: BufReader<ChildStdout>,
    timeout: Option<Duration>,
    /// What it has said of its job, which stands if it then ends well.
    outcome: Option<Result<Measured>>,
}

/// What a worker tells the runner to do.
#[derive(Clone, Copy)]
pub enum Cue {
    /// Set the cache state: the timed part comes next.
    Ready,
    /// Put everything back as it was before the sample.
    Reset,
    /// End what ran beside the sample. The worker does not wait for this, and may take long to exit.
    Done,
}

enum Heard {
    Line(String),
    End,
    TimedOut,
}

impl Worker {
    pub fn start(job: &Job, launch: Launch) -> Result<Worker> {
        Worker::spawn(job, launch).map_err(Fault::into_own)
    }

    fn spawn(job: &Job, launch: Launch) -> Result<Worker> {
        // Through /proc it is this very build, even if the file has been replaced since.
        let mut words = launch.wrapper;
        words.extend([format!("/proc/{}/exe", std::process::id()).into(), WORKER_FLAG.into()]);
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // A child that Ctrl-Z stopped before its exec would leave this process waiting in `vfork`, where the shell
        // does not see it as stopped. So the worker is born deaf to the terminal, until it has left the session.
        let mask = terminal_stops().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        let spawned = command.spawn();
        mask.thread_set_mask()?;
        let mut child = spawned.with_context(|| format!("cannot start {}", words[0].display()))?;
        let replies = BufReader::new(child.stdout.take().expect("it was piped"));
        let mut worker = Worker { child, replies, timeout: launch.timeout, outcome: None };
        if let Some(group) = launch.group {
            std::fs::write(group.join("cgroup.procs"), worker.child.id().to_string())
                .context("cannot move a worker under `memory_limit`")?;
        }
        worker.tell((serde_json::to_string(job)? + "\n").as_bytes());
        Ok(worker)
    }

    /// A worker that has died is found out by listening to it.
    fn tell(&mut self, bytes: &[u8]) {
        let _ = self.child.stdin.as_mut().map(|orders| orders.write_all(bytes));
    }

    /// Runs the job to its end. The worker waits while `on_cue` does its part.
    pub fn finish(mut self, mut on_cue: impl FnMut(Cue) -> Result<()>) -> Result<Measured> {
        loop {
            match self.advance()? {
                ControlFlow::Continue(Cue::Done) => on_cue(Cue::Done)?,
                ControlFlow::Continue(cue) => {
                    on_cue(cue)?;
                    self.go();
                }
                ControlFlow::Break(measured) => return Ok(measured),
            }
        }
    }

    pub fn wait_until_ready(&mut self) -> Result<()> {
        let cue = self.advance()?.continue_value();
        cue.filter(|cue| matches!(cue, Cue::Ready)).map(drop).context("it ended before it was ready")
    }

    pub fn go(&mut self) {
        self.tell(GO);
    }

    /// Whether it has said anything that has not been heard, or has ended.
    pub fn has_replied(&self) -> Result<bool> {
        let mut watched = [PollFd::new(self.replies.get_ref().as_fd(), PollFlags::POLLIN)];
        Ok(!self.replies.buffer().is_empty() || poll(&mut watched, PollTimeout::ZERO)? > 0)
    }

    /// Waits for its next cue, or for its end.
    fn advance(&mut self) -> Result<ControlFlow<Measured, Cue>> {
        let deadline = self.deadline();
        loop {
            let line = match self.listen(deadline, true)? {
                Heard::Line(line) => line,
                Heard::End => return self.verdict().map(ControlFlow::Break),
                Heard::TimedOut => {
                    let limit = crate::units::Nanos::from(self.timeout.unwrap_or_default());
                    let reason = format!("it timed out after {limit}: raise `timeout` if it needs longer");
                    return Err(Fault::Failed { reason, stderr: self.stop() });
                }
            };
            match serde_json::from_slice(line.as_bytes()).context("a worker's reply is garbled")? {
                Reply::Ready => return Ok(ControlFlow::Continue(Cue::Ready)),
                Reply::Reset => return Ok(ControlFlow::Continue(Cue::Reset)),
                Reply::Done(measured) => {
                    self.outcome = Some(Ok(*measured));
                    return Ok(ControlFlow::Continue(Cue::Done));
                }
                Reply::Fault(fault) => self.outcome = Some(Err(fault)),
            }
        }
    }

    fn deadline(&self) -> Option<Instant> {
        Instant::now().checked_add(self.timeout?)
    }

    fn listen(&mut self, deadline: Option<Instant>, heeds_interrupts: bool) -> Result<Heard> {
        while self.replies.buffer().is_empty() {
            let bell = interrupt::bell().filter(|_| heeds_interrupts);
            let mut watched: Vec<PollFd> = [self.replies.get_ref().as_fd()]
                .into_iter()
                .chain(bell)
                .map(|fd| PollFd::new(fd, PollFlags::POLLIN))
                .collect();
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            match poll(
                &mut watched,
                left.map_or(PollTimeout::NONE, |left| {
                    (left + Duration::from_millis(1)).try_into().unwrap_or(PollTimeout::MAX)
                }),
            ) {
                Ok(_) if watched[0].any() == Some(true) => break,
                Ok(0) if deadline.is_some_and(|deadline| Instant::now() >= deadline) => return Ok(Heard::TimedOut),
                Ok(_) | Err(Errno::EINTR) if heeds_interrupts => interrupt::check()?,
                Ok(_) | Err(Errno::EINTR) => {}
                Err(error) => return Err(error.into()),
            }
        }
        let mut line = String::new();
        Ok(if self.replies.read_line(&mut line)? == 0 { Heard::End } else { Heard::Line(line) })
    }

    fn verdict(&mut self) -> Result<Measured> {
        // Under strace this also waits for the tracer, which shares the pipe, to finish its log.
        let mut stderr = String::new();
        let _ = self.child.stderr.take().map(|mut pipe| pipe.read_to_string(&mut stderr));
        let status = self.reap()?;
        interrupt::check()?;
        let reason = match (self.outcome.take(), status.signal().and_then(|signal| Signal::try_from(signal).ok())) {
            (Some(outcome), None) => return outcome,
            (_, Some(Signal::SIGBUS)) => {
                "it was killed by SIGBUS: a mapped file shrank, or its disk is full or failing".into()
            }
            (_, Some(Signal::SIGKILL)) => "it was killed by SIGKILL, perhaps for want of memory".into(),
            (_, Some(signal)) => format!("it was killed by {signal}"),
            (None, None) if status.success() => "it exited before it had a result".into(),
            (None, None) => format!("it crashed with {status}"),
        };
        Err(Fault::Failed { reason, stderr: Some(stderr.trim().to_owned()).filter(|text| !text.is_empty()) })
    }

    /// Asks the worker to end, and returns what its program had printed to standard error.
    fn stop(&mut self) -> Option<String> {
        let _ = kill(self.pid(), Signal::SIGTERM);
        // A launcher that waits for its cue does not look for the signal.
        self.child.stdin = None;
        let (deadline, mut stderr) = (Some(Instant::now() + GRACE), None);
        while let Ok(Heard::Line(line)) = self.listen(deadline, false) {
            if let Ok(Reply::Fault(Fault::Failed { stderr: tail, .. })) = serde_json::from_slice(line.as_bytes()) {
                stderr = tail;
            }
        }
        let _ = self.reap();
        stderr
    }

    /// Until it is reaped the worker keeps its group's id from being reused, so the group can safely be killed first.
    fn reap(&mut self) -> std::io::Result<std::process::ExitStatus> {
        self.child.stdin = None;
        let _ = killpg(self.pid(), Signal::SIGKILL);
        // It has no group of its own until it has started.
        let _ = self.child.kill();
        self.child.wait()
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id() as i32)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if self.child.stdin.is_some() {
            self.stop();
        }
    }
}

/// What the user's programs get in their environment, so that a labrun among them does not wait for this one.
pub fn nested_lock() -> (String, String) {
    (LOCK_VARIABLE.into(), format!("inside-{}", std::process::id()))
}
