//! Drives `perf record` through its control channel, and `perf script` afterwards.

use super::events::{self, CPU, Event, WAIT};
use super::python;
use crate::fault::{Context, Fault, Result, bail, ensure};
use crate::interrupt;
use nix::poll::{PollFd, PollFlags, poll};
use std::fs::{self, File};
use std::io::{BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

const DATA: &str = "perf.data";
const COMPLAINTS: &str = "perf.log";
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
/// Programs are seldom built with frame pointers, so perf unwinds a copy of the top of each user stack.
const CALL_GRAPH: &str = "dwarf,8192";
/// The pages of each CPU's buffer. An ordinary user may lock 128.
const PAGES: [&str; 2] = ["128", "1024"];

/// What the kernel lets this user sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Everything,
    UserCode,
}

impl Access {
    /// Found by trying, since a setting, a capability or a container may each decide it.
    pub fn find() -> Result<Access> {
        let count = |event| perf().args(["stat", "-e", event, "--", "true"]).output().map_err(cannot_start);
        if count("cpu-clock:k")?.status.success() {
            return Ok(Access::Everything);
        }
        let counted = count("cpu-clock:u")?;
        if counted.status.success() { Ok(Access::UserCode) } else { Err(refusal(&counted.stderr)) }
    }
}

/// How often a stack is taken.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub cpu_time: Duration,
    /// Once in this many context switches.
    pub switches: u64,
}

/// A running `perf record`. It takes stacks only between [`Recording::resume`] and [`Recording::pause`].
pub struct Recording {
    pub access: Access,
    pub pace: Pace,
    perf: Running,
    folder: TempDir,
}

/// A process that does not outlive its handle.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Recording {
    /// Follows all that the calling thread starts from now on.
    pub fn start(access: Access, pace: Pace, scratch: &Path) -> Result<Recording> {
        let folder = tempfile::Builder::new().prefix("profile-").tempdir_in(scratch)?;
        python::install(folder.path())?;
        let mut command = perf();
        command.args(["record", "--no-buildid", "--no-buildid-cache", "--no-bpf-event", "--clockid=CLOCK_MONOTONIC"]);
        command.args(["--delay=-1", "--control=fd:0,1", "--call-graph", CALL_GRAPH]);
        command.args(["--mmap-pages", PAGES[usize::from(nix::unistd::geteuid().is_root())]]);
        command.arg(format!("--event=cpu-clock/period={},name={CPU}/", pace.cpu_time.as_nanos()));
        match access {
            Access::UserCode => command.args(["--all-user", "--user-callchains"]),
            Access::Everything => command
                .arg(format!("--event=context-switches/period={},call-graph=fp,name={WAIT}/", pace.switches))
                .arg("--switch-events"),
        };
        command.arg(format!("--tid={}", nix::unistd::gettid())).arg("--inherit");
        command.arg("--output").arg(folder.path().join(DATA));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(folder.path().join(COMPLAINTS))?);
        let perf = Running(command.spawn().map_err(cannot_start)?);
        let mut recording = Recording { access, pace, perf, folder };
        // Some versions note nothing about processes until all their events have been enabled.
        recording.order("enable")?;
        recording.pause()?;
        Ok(recording)
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The variable that makes a Python process note its own stacks, given the value that it would have had.
    pub fn python_path(&self, usual: Option<String>) -> String {
        python::search_path(self.folder(), usual)
    }

    pub fn resume(&mut self) -> Result<()> {
        self.switch("enable")
    }

    pub fn pause(&mut self) -> Result<()> {
        self.switch("disable")
    }

    /// By name, so that perf goes on noting which programs are mapped where.
    fn switch(&mut self, verb: &str) -> Result<()> {
        self.order(&format!("{verb} {CPU}"))?;
        if self.access == Access::Everything { self.order(&format!("{verb} {WAIT}")) } else { Ok(()) }
    }

    /// Returns once perf has carried it out.
    fn order(&mut self, order: &str) -> Result<()> {
        let (Some(orders), Some(replies)) = (&mut self.perf.0.stdin, &mut self.perf.0.stdout) else {
            bail!("perf has no control channel")
        };
        // A perf that has ended is found out by listening to it.
        let _ = orders.write_all(format!("{order}\n").as_bytes());
        let since = Instant::now();
        while !matches!(poll(&mut [PollFd::new(replies.as_fd(), PollFlags::POLLIN)], 100u8), Ok(1..)) {
            interrupt::check()?;
            ensure!(since.elapsed() < LONGEST_SILENCE, Fault::Unsupported("perf does not answer".into()));
        }
        if replies.read(&mut [0; 64])? == 0 { Err(self.complaint()) } else { Ok(()) }
    }

    fn complaint(&self) -> Fault {
        refusal(&fs::read(self.folder().join(COMPLAINTS)).unwrap_or_default())
    }

    /// Stops recording, and goes through all that was recorded, in order.
    pub(super) fn replay(mut self, mut hear: impl FnMut(Event)) -> Result<()> {
        self.order("stop")?;
        ensure!(self.perf.0.wait()?.success(), self.complaint());
        let mut command = perf();
        command.args(["script", "--ns", "--no-inline", "--show-task-events", "--show-switch-events"]);
        command.args(["--fields=comm,pid,tid,time,event,ip,sym,dso", "--input"]).arg(self.folder().join(DATA));
        command.stdout(Stdio::piped()).stderr(File::create(self.folder().join(COMPLAINTS))?);
        let mut script = Running(command.spawn().map_err(cannot_start)?);
        let text = BufReader::new(script.0.stdout.take().context("perf has no output")?);
        events::read(text, |event| {
            hear(event);
            Ok(interrupt::check()?)
        })?;
        ensure!(script.0.wait()?.success(), self.complaint());
        Ok(())
    }
}

/// It reads nobody's configuration, fetches no symbols, and leaves Ctrl-C to labrun.
fn perf() -> Command {
    let mut command = Command::new("perf");
    command.env("PERF_CONFIG", "/dev/null").env("DEBUGINFOD_URLS", "").env("LC_ALL", "C");
    command.stdin(Stdio::null()).process_group(0);
    command
}

fn cannot_start(error: std::io::Error) -> Fault {
    Fault::Unsupported(match error.kind() {
        std::io::ErrorKind::NotFound => {
            "perf is not installed: it is in the package `linux-perf`, `linux-tools-generic` or `perf`".into()
        }
        _ => format!("perf cannot be started: {error}"),
    })
}

/// What to do about what perf printed.
fn refusal(stderr: &[u8]) -> Fault {
    let text = String::from_utf8_lossy(stderr);
    if ["perf_event_paranoid", "No permission", "Operation not permitted"].iter().any(|sign| text.contains(sign)) {
        return Fault::Unsupported(
            "the kernel refuses to let this user sample: `sysctl kernel.perf_event_paranoid=1` allows it, and a \
            container also needs `--cap-add PERFMON`"
                .into(),
        );
    }
    let is_news = |line: &&str| !line.is_empty() && !line.starts_with("Event") && *line != "Error:";
    let first = text.lines().map(str::trim).find(is_news).unwrap_or("it gave no reason");
    Fault::Unsupported(format!("perf, which has to be 5.12 or later, failed: {first}"))
}
