//! The process that holds the user's function, as the worker sees it. Each order is a line, and so is each reply.
//!
//! | Order | The harness | Reply |
//! |---|---|---|
//! | `setup COLLECTS` | Runs the script's `setup`, and with 1 collects garbage | [`SetUp`] |
//! | `take_up_slack` | Python only: takes up the free memory that its allocators kept | Whether it could |
//! | `call COUNT BEGIN END` | Times so many calls, between two marks for strace | [`Reading`] |
//! | `answer` | Works out the last call's answer, and frees its result | [`Outcome`] |
//! | `forget` | Drops the state, and collects garbage | |
//! | `packages` | Finds what the script has imported | [`Packages`] |

use super::FunctionJob;
use crate::arm::launcher::Launcher;
use crate::arm::trace::Mark;
use crate::arm::tree::TreePeak;
use crate::fault::{Context, Fault, Result};
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use procfs::process::Process;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

/// Python waits at exit for any thread that `setup` left running.
const LONGEST_EXIT: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
pub struct SetUp {
    #[serde(default)]
    pub takes_state: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Reading {
    /// Of `CLOCK_MONOTONIC`.
    pub began_ns: u64,
    pub elapsed_ns: u64,
    pub usage: Usage,
    /// Unfinished work that Python itself knows of.
    pub left: Option<String>,
    pub python_threads: Vec<i32>,
}

/// Of the harness and of the children that it has reaped. It is sent as a list.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Usage {
    pub user_ns: i64,
    pub system_ns: i64,
    pub minor_faults: i64,
    pub major_faults: i64,
    pub voluntary_switches: i64,
    pub involuntary_switches: i64,
}

impl Usage {
    /// Adds `other` so many times.
    pub fn add(&mut self, other: Usage, times: i64) {
        self.user_ns += other.user_ns * times;
        self.system_ns += other.system_ns * times;
        self.minor_faults += other.minor_faults * times;
        self.major_faults += other.major_faults * times;
        self.voluntary_switches += other.voluntary_switches * times;
        self.involuntary_switches += other.involuntary_switches * times;
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub answer: Option<String>,
    /// The answer of the batch's first call, from a harness that compares every call with it.
    pub earlier: Option<String>,
    pub metrics: BTreeMap<String, f64>,
    pub freeing: Option<Reading>,
}

#[derive(Deserialize)]
struct Packages {
    #[serde(default)]
    packages: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Failure {
    reason: String,
    stderr: Option<String>,
}

pub struct Harness {
    launcher: Launcher,
    channel: BufReader<UnixStream>,
    pub process: Process,
}

impl Harness {
    pub fn start(job: &FunctionJob) -> Result<Harness> {
        let (ours, theirs) = UnixStream::pair()?;
        fcntl(&theirs, FcntlArg::F_SETFD(FdFlag::empty()))?;
        let mut invocation = job.invocation.clone();
        invocation.words.push(theirs.as_raw_fd().to_string());
        invocation.words.extend(job.arguments.iter().cloned());
        let mut launcher = Launcher::new(&invocation, &job.dir, job.output_limit)?;
        let process = Process::new(launcher.start()?.as_raw()).map_err(Fault::own)?;
        Ok(Harness { launcher, channel: BufReader::new(ours), process })
    }

    pub fn set_up(&mut self, collects: bool) -> Result<SetUp> {
        self.ask(&format!("setup {}", u8::from(collects)), None)
    }

    pub fn take_up_slack(&mut self) -> Result<bool> {
        self.ask("take_up_slack", None)
    }

    pub fn call(&mut self, count: u64, is_marked: bool, peak: Option<&mut TreePeak>) -> Result<Reading> {
        let [begin, end] = if is_marked { [Mark::BeginChildren as i32, Mark::End as i32] } else { [0, 0] };
        self.ask(&format!("call {count} {begin} {end}"), peak)
    }

    pub fn answer(&mut self) -> Result<Outcome> {
        self.ask("answer", None)
    }

    pub fn forget(&mut self) -> Result<()> {
        self.ask::<IgnoredAny>("forget", None).map(drop)
    }

    pub fn packages(&mut self) -> Result<BTreeMap<String, String>> {
        Ok(self.ask::<Packages>("packages", None)?.packages)
    }

    /// Waits for the runner's next order, and meanwhile drains what the harness prints.
    pub fn idle_until(&mut self, orders: BorrowedFd) -> Result<()> {
        self.launcher.wait_for(orders, None).map(drop).map_err(name_a_panic)
    }

    /// Lets it exit in its own way, so that Python removes its temporary files and semaphores. The calls have been
    /// judged by now, and how it ends says nothing of them.
    pub fn finish(mut self) {
        let channel = self.channel.get_ref();
        let _ = channel.shutdown(Shutdown::Write);
        if self.launcher.wait_for(channel.as_fd(), Some(LONGEST_EXIT)).is_ok_and(|has_closed| has_closed) {
            let _ = self.reap();
        }
    }

    fn reap(&mut self) -> Result<()> {
        self.launcher.wait_for_exit(&mut |_, _| Ok(()))?;
        self.launcher.finish(&mut |_, _| Ok(()))?;
        Ok(())
    }

    fn ask<T: DeserializeOwned>(&mut self, order: &str, mut peak: Option<&mut TreePeak>) -> Result<T> {
        // A harness that has died is found out by listening to it.
        let _ = self.channel.get_ref().write_all(format!("{order}\n").as_bytes());
        let mut pause = peak.is_some().then_some(Duration::from_millis(1));
        while !self.launcher.wait_for(self.channel.get_ref().as_fd(), pause).map_err(name_a_panic)? {
            pause = peak.as_mut().map(|peak| peak.look());
        }
        let mut line = String::new();
        if self.channel.read_line(&mut line).unwrap_or(0) == 0 {
            self.launcher.expects_daemon = true;
            self.reap().map_err(name_a_panic)?;
            return Err(self.launcher.failure("it exited before it had a result".into()));
        }
        let mut reply: serde_json::Value =
            serde_json::from_slice(line.as_bytes()).context("the harness's reply is garbled")?;
        if let Some(failure) = reply.get_mut("failed") {
            let Failure { reason, stderr } = serde_json::from_value(failure.take())?;
            return Err(Fault::Failed { reason, stderr });
        }
        serde_json::from_value(reply).context("the harness's reply is garbled")
    }
}

/// Rust prints where it panicked, and on the next line why.
fn name_a_panic(mut fault: Fault) -> Fault {
    if let Fault::Failed { reason, stderr: Some(stderr) } = &mut fault
        && let Some((_, panic)) = stderr.rsplit_once(" panicked at ")
        && (reason.ends_with("status 101") || reason.ends_with("SIGABRT"))
    {
        *reason = format!("it panicked at {}", panic.lines().take(2).collect::<Vec<_>>().join(" "));
    }
    fault
}
