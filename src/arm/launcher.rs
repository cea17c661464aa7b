//! Runs the user's program from a small, fresh process: drains its output with bounded memory,
//! and leaves none of its processes behind, however it ends.

mod descendants;
mod ending;

use super::tree::TreePeak;
use crate::fault::{Context, Fault, Result, ensure};
use crate::model::command::{ExitCodes, Invocation, STAGE_LOG};
use crate::units::Bytes;
use descendants::{LOOK_EVERY, Stragglers};
use ending::Ending;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;
use std::fs::File;
use std::io::{ErrorKind, PipeReader, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

const STDERR_KEPT: usize = 2000;
const FIRST_LOOK: Duration = Duration::from_millis(1);
const PIPE_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Channel {
    Stdout,
    Stderr,
}

pub struct Launcher {
    pub command: Command,
    pub exit_codes: ExitCodes,
    /// The program may leave processes running. They are ended when it exits.
    pub expects_daemon: bool,
    /// Given one, it looks at the memory of the program's processes while it waits for them.
    pub memory: Option<TreePeak>,
    invocation: Invocation,
    stage_log: File,
    program: Option<Child>,
    started: Instant,
    elapsed: Duration,
    pipes: Vec<(Channel, PipeReader)>,
    /// Readable after SIGCHLD, and after SIGTERM.
    bells: [UnixStream; 2],
    buffer: Vec<u8>,
    stderr: Vec<u8>,
    output_limit: u64,
    printed: u64,
}

/// Hears all that the program prints.
pub trait Listener: FnMut(Channel, &[u8]) -> Result<()> {}
impl<F: FnMut(Channel, &[u8]) -> Result<()>> Listener for F {}

/// What a wait found.
struct Ready {
    output: [bool; 2],
    child_ended: bool,
    stop: bool,
    /// The caller's own descriptor is readable.
    own: bool,
    at: Instant,
}

pub struct Succeeded {
    /// From before the program started until its last process had ended.
    pub elapsed: Duration,
    pub status: ExitStatus,
}

impl Launcher {
    /// Does all that can be done before the timer starts.
    pub fn new(invocation: &Invocation, dir: &Path, output_limit: u64) -> Result<Launcher> {
        // Orphans then come to this process instead of to init, so that it can end them and count their usage.
        nix::sys::prctl::set_child_subreaper(true)?;
        std::env::set_current_dir(dir).context("cannot enter the lab's folder")?;
        let name = &invocation.words[0];
        let search_path = invocation.env.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH"));
        let program = which::which_in(name, search_path, dir)
            .map_err(|_| Fault::failed(format!("cannot find the program `{name}`, or it is not executable")))?;
        let [(out, out_end), (err, err_end)] = [std::io::pipe()?, std::io::pipe()?];
        // The default 64 KiB would make a program that prints a lot wait for labrun.
        let _ = nix::fcntl::fcntl(&out, nix::fcntl::FcntlArg::F_SETPIPE_SZ(PIPE_BYTES as i32));
        let mut command = Command::new(program);
        command
            .arg0(name)
            .args(&invocation.words[1..])
            .envs(&invocation.env)
            .stdin(File::open("/dev/null")?)
            .stdout(out_end)
            .stderr(err_end);
        // A stage opens it by name, so that the program inherits no descriptor.
        let stage_log = File::from(memfd_create("stages", MFdFlags::MFD_CLOEXEC)?);
        if invocation.script().is_some() {
            command.env(STAGE_LOG, format!("/proc/{}/fd/{}", std::process::id(), stage_log.as_raw_fd()));
        }
        let bell = |signal| -> Result<UnixStream> {
            let (bell, clapper) = UnixStream::pair()?;
            signal_hook::low_level::pipe::register(signal, clapper)?;
            Ok(bell)
        };
        let bells = [bell(libc::SIGCHLD)?, bell(libc::SIGTERM)?];
        let pipes = vec![(Channel::Stdout, out), (Channel::Stderr, err)];
        Ok(Launcher {
            command,
            exit_codes: ExitCodes::Zero,
            expects_daemon: false,
            memory: None,
            invocation: invocation.clone(),
            stage_log,
            program: None,
            started: Instant::now(),
            elapsed: Duration::ZERO,
            pipes,
            bells,
            buffer: vec![0; PIPE_BYTES],
            stderr: Vec::new(),
            output_limit,
            printed: 0,
        })
    }

    /// Runs an empty program. This fresh process then takes its own page faults before the timer does, and the kernel's
    /// exec and the loader are back in the CPU's caches. The child leaves this process's peak in the usage of children.
    pub fn rehearse(&mut self) -> Result<()> {
        // Setting any variable takes the same path as setting the user's, which are meant for their program alone.
        let _ = Command::new("/bin/sh").args(["-c", ""]).env(STAGE_LOG, "").stdin(Stdio::null()).status();
        self.step(None, PollTimeout::ZERO, &mut |_, _| Ok(())).map(drop)
    }

    /// Starts the timer too.
    pub fn start(&mut self) -> Result<Pid> {
        self.started = Instant::now();
        let spawned = self.command.spawn();
        let program = spawned.with_context(|| format!("cannot start {}", self.command.get_program().display()))?;
        Ok(Pid::from_raw(self.program.insert(program).id() as i32))
    }

    /// Stops the timer. The program is not yet reaped, so the kernel still has its counters.
    pub fn wait_for_exit(&mut self, listen: &mut impl Listener) -> Result<()> {
        let mut next_look = self.memory.as_ref().map(|_| self.started + FIRST_LOOK);
        loop {
            let ready = self.step(None, until(next_look)?, listen)?;
            if ready.child_ended && self.has_exited() {
                self.elapsed = ready.at - self.started;
                return Ok(());
            }
            if let Some(memory) = self.memory.as_mut().filter(|_| next_look.is_some_and(|due| Instant::now() >= due)) {
                let pause = memory.look();
                next_look = Some(Instant::now() + pause);
            }
        }
    }

    /// Waits until `channel` is readable, and is false after `timeout`. The program must not exit meanwhile.
    pub fn wait_for(&mut self, channel: BorrowedFd, timeout: Option<Duration>) -> Result<bool> {
        let deadline = timeout.map(|timeout| Instant::now() + timeout);
        loop {
            let is_late = deadline.is_some_and(|deadline| Instant::now() >= deadline);
            let ready = self.step(Some(channel), until(deadline)?, &mut |_, _| Ok(()))?;
            if ready.own {
                return Ok(true);
            } else if ready.child_ended && self.has_exited() {
                self.expects_daemon = true;
                self.finish(&mut |_, _| Ok(()))?;
                return Err(self.failure("it exited before it had a result".into()));
            } else if is_late {
                return Ok(false);
            }
        }
    }

    /// Judges a program that has exited, and leaves none of its processes.
    pub fn finish(&mut self, listen: &mut impl Listener) -> Result<Succeeded> {
        let status = self.program.take().context("it was never started")?.wait()?;
        let mut left_running = None;
        if !self.expects_daemon && descendants::reap() {
            left_running = self.await_stragglers(listen)?;
            self.elapsed = self.started.elapsed();
        }
        descendants::end_all();
        // This process holds the pipes' other ends too, so they run dry rather than close.
        while let output @ ([true, _] | [_, true]) = self.poll(None, PollTimeout::ZERO)?.output {
            self.read_ready(output, listen).map_err(|error| self.failure(error.to_string()))?;
        }
        let ending = Ending {
            invocation: &self.invocation,
            exit_codes: &self.exit_codes,
            status,
            stage_log: &std::io::read_to_string(&self.stage_log)?,
            stderr: &String::from_utf8_lossy(&self.stderr),
            left_running,
        };
        match ending.fault() {
            Some(fault) => Err(self.failure(fault)),
            None => Ok(Succeeded { elapsed: self.elapsed, status }),
        }
    }

    pub fn failure(&self, reason: String) -> Fault {
        let stderr = Some(String::from_utf8_lossy(&self.stderr).trim().to_owned()).filter(|text| !text.is_empty());
        Fault::Failed { reason, stderr }
    }

    fn has_exited(&self) -> bool {
        let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
        // nix gives an error for a child that a real-time signal killed, and that one has exited too.
        let lives =
            |program: &Child| waitid(Id::Pid(Pid::from_raw(program.id() as i32)), flags) == Ok(WaitStatus::StillAlive);
        !self.program.as_ref().is_some_and(lives)
    }

    /// Waits for the processes that are about to end, and names one that is not.
    fn await_stragglers(&mut self, listen: &mut impl Listener) -> Result<Option<String>> {
        let mut stragglers = Stragglers::new();
        while descendants::reap() {
            if let Some(name) = stragglers.left_running() {
                return Ok(Some(name));
            }
            self.step(None, LOOK_EVERY.try_into().map_err(Fault::failed)?, listen)?;
        }
        Ok(None)
    }

    /// Waits for something to happen. Output is passed on only if nothing else did, so that it cannot delay the timer.
    fn step(&mut self, own: Option<BorrowedFd>, timeout: PollTimeout, listen: &mut impl Listener) -> Result<Ready> {
        let ready = self.poll(own, timeout)?;
        if ready.stop {
            let _ = self.read_ready(ready.output, listen);
            return Err(self.failure("it was stopped".into()));
        } else if ready.own {
            return Ok(ready);
        } else if ready.child_ended {
            let _ = self.bells[0].read(&mut [0; 64])?;
        } else {
            self.read_ready(ready.output, listen).map_err(|error| self.failure(error.to_string()))?;
        }
        Ok(ready)
    }

    fn poll(&self, own: Option<BorrowedFd>, timeout: PollTimeout) -> Result<Ready> {
        let stop = self.bells[1].as_fd();
        let mut watched =
            [self.pipes[0].1.as_fd(), self.pipes[1].1.as_fd(), self.bells[0].as_fd(), stop, own.unwrap_or(stop)]
                .map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        while let Err(error) = poll(&mut watched, timeout) {
            ensure!(std::io::Error::from(error).kind() == ErrorKind::Interrupted, error);
        }
        let at = Instant::now();
        let [out, err, child_ended, stop, own] = watched.map(|fd| fd.any() == Some(true));
        Ok(Ready { output: [out, err], child_ended, stop, own, at })
    }

    fn read_ready(&mut self, ready: [bool; 2], listen: &mut impl Listener) -> Result<()> {
        for ((channel, pipe), _) in self.pipes.iter_mut().zip(ready).filter(|(_, ready)| *ready) {
            let count = pipe.read(&mut self.buffer)?;
            let bytes = &self.buffer[..count];
            if *channel == Channel::Stderr {
                self.stderr.extend_from_slice(&bytes[count.saturating_sub(STDERR_KEPT)..]);
                self.stderr.drain(..self.stderr.len().saturating_sub(STDERR_KEPT));
            }
            self.printed += count as u64;
            ensure!(
                self.printed <= self.output_limit,
                "its output seems endless: it passed {}",
                Bytes(self.output_limit).rounded()
            );
            listen(*channel, bytes)?;
        }
        Ok(())
    }
}

/// Rounded up to `poll`'s milliseconds.
fn until(deadline: Option<Instant>) -> Result<PollTimeout> {
    let Some(deadline) = deadline else { return Ok(PollTimeout::NONE) };
    (deadline.saturating_duration_since(Instant::now()) + Duration::from_micros(999)).try_into().map_err(Fault::failed)
}

impl Drop for Launcher {
    fn drop(&mut self) {
        descendants::end_all();
    }
}
