//! Runs the user's program from a small, fresh process: drains its output with bounded memory,
//! and leaves none of its processes behind, however it ends.

use super::job::ProgramFailed;
use crate::model::command::Invocation;
use crate::units::Bytes;
use anyhow::{Context, Result, anyhow};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use std::io::{ErrorKind, PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

const STDERR_KEPT: usize = 2000;
const PIPE_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Channel {
    Stdout,
    Stderr,
}

pub struct Launcher {
    pub command: Command,
    pipes: Vec<(Channel, PipeReader)>,
    /// Readable after SIGCHLD, and after SIGTERM.
    bells: [UnixStream; 2],
    buffer: Vec<u8>,
    stderr: Vec<u8>,
    output_limit: u64,
    printed: u64,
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
            .map_err(|_| anyhow!("cannot find the program `{name}`, or it is not executable"))?;
        let [(out, out_end), (err, err_end)] = [std::io::pipe()?, std::io::pipe()?];
        // The default 64 KiB would make a program that prints a lot wait for labrun.
        let _ = nix::fcntl::fcntl(&out, nix::fcntl::FcntlArg::F_SETPIPE_SZ(PIPE_BYTES as i32));
        let mut command = Command::new(program);
        command
            .arg0(name)
            .args(&invocation.words[1..])
            .envs(&invocation.env)
            .stdin(Stdio::from(std::fs::File::open("/dev/null")?))
            .stdout(out_end)
            .stderr(err_end);
        let bell = |signal| -> Result<UnixStream> {
            let (bell, clapper) = UnixStream::pair()?;
            signal_hook::low_level::pipe::register(signal, clapper)?;
            Ok(bell)
        };
        let bells = [bell(libc::SIGCHLD)?, bell(libc::SIGTERM)?];
        let pipes = vec![(Channel::Stdout, out), (Channel::Stderr, err)];
        Ok(Launcher {
            command,
            pipes,
            bells,
            buffer: vec![0; PIPE_BYTES],
            stderr: Vec::new(),
            output_limit,
            printed: 0,
        })
    }

    /// The time from before the program started until it had ended with status 0. `listen` hears all that it prints.
    pub fn run(&mut self, mut listen: impl FnMut(Channel, &[u8]) -> Result<()>) -> Result<Duration> {
        let started = Instant::now();
        let spawned =
            self.command.spawn().with_context(|| format!("cannot start {}", self.command.get_program().display()));
        let ended = spawned.and_then(|mut child| self.attend(&mut child, &mut listen));
        let elapsed = started.elapsed();
        end_descendants();
        let status = ended
            .and_then(|status| self.drain(&mut listen).map(|()| status))
            .map_err(|error| self.failure(format!("{error:#}")))?;
        match (status.code(), status.signal().map(Signal::try_from)) {
            (Some(0), _) => Ok(elapsed),
            (Some(code), _) => Err(self.failure(format!("it exited with status {code}"))),
            (_, Some(Ok(signal))) => Err(self.failure(format!("it was killed by {signal}"))),
            _ => Err(self.failure(format!("it ended with {status}"))),
        }
    }

    pub fn failure(&self, reason: String) -> anyhow::Error {
        let stderr = Some(String::from_utf8_lossy(&self.stderr).trim().to_owned()).filter(|text| !text.is_empty());
        ProgramFailed { reason, stderr }.into()
    }

    fn attend(
        &mut self,
        child: &mut Child,
        listen: &mut impl FnMut(Channel, &[u8]) -> Result<()>,
    ) -> Result<ExitStatus> {
        loop {
            let [out, err, child_ended, stop] = self.wait(PollTimeout::NONE)?;
            anyhow::ensure!(!stop, "it was stopped");
            if child_ended {
                let _ = self.bells[0].read(&mut [0; 64])?;
                if let Some(status) = child.try_wait()? {
                    return Ok(status);
                }
            }
            self.read_ready([out, err], listen)?;
        }
    }

    /// This process holds the pipes' other ends too, so they run dry rather than close.
    fn drain(&mut self, listen: &mut impl FnMut(Channel, &[u8]) -> Result<()>) -> Result<()> {
        loop {
            match self.wait(PollTimeout::ZERO)? {
                [false, false, ..] => return Ok(()),
                [out, err, ..] => self.read_ready([out, err], listen)?,
            }
        }
    }

    fn wait(&self, timeout: PollTimeout) -> Result<[bool; 4]> {
        let mut watched =
            [self.pipes[0].1.as_fd(), self.pipes[1].1.as_fd(), self.bells[0].as_fd(), self.bells[1].as_fd()]
                .map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        while let Err(error) = poll(&mut watched, timeout) {
            anyhow::ensure!(std::io::Error::from(error).kind() == ErrorKind::Interrupted, error);
        }
        Ok(watched.map(|fd| fd.any() == Some(true)))
    }

    fn read_ready(&mut self, ready: [bool; 2], listen: &mut impl FnMut(Channel, &[u8]) -> Result<()>) -> Result<()> {
        for ((channel, pipe), _) in self.pipes.iter_mut().zip(ready).filter(|(_, ready)| *ready) {
            let count = pipe.read(&mut self.buffer)?;
            let bytes = &self.buffer[..count];
            if *channel == Channel::Stderr {
                self.stderr.extend_from_slice(&bytes[count.saturating_sub(STDERR_KEPT)..]);
                self.stderr.drain(..self.stderr.len().saturating_sub(STDERR_KEPT));
            }
            self.printed += count as u64;
            anyhow::ensure!(
                self.printed <= self.output_limit,
                "its output seems endless: it passed {}",
                Bytes(self.output_limit).rounded()
            );
            listen(*channel, bytes)?;
        }
        Ok(())
    }
}

/// Kills children until there are none. Their own children come to this process as they die.
fn end_descendants() {
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Err(_) => return,
            Ok(WaitStatus::StillAlive) => {
                let all = procfs::process::all_processes()
                    .into_iter()
                    .flatten()
                    .flatten()
                    .filter_map(|process| process.stat().ok());
                for child in all.filter(|stat| stat.ppid == std::process::id() as i32) {
                    let _ = kill(Pid::from_raw(child.pid), Signal::SIGKILL);
                }
                std::thread::sleep(Duration::from_millis(1));
            }
            Ok(_) => {}
        }
    }
}
