//! Counts system calls by name from strace's log, between the marks that a worker leaves in it.

use crate::fault::{Result, bail};
use crate::model::Kind;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::BufRead;
use std::path::Path;

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    /// Every call from here on counts.
    Begin = -81_001,
    /// Every call from here on counts, but for the worker's own: it is only the launcher.
    BeginChildren = -81_002,
    End = -81_003,
}

impl Mark {
    pub fn leave(self, kind: Kind) {
        if kind == Kind::Trace {
            crate::sys::mark_trace(self as i32);
        }
    }

    fn read(arguments: &str) -> Option<Mark> {
        let number: i32 = arguments.split([')', ' ']).next()?.parse().ok()?;
        [Mark::Begin, Mark::BeginChildren, Mark::End].into_iter().find(|mark| *mark as i32 == number)
    }
}

/// `-D` keeps the worker a direct child of the runner. Raw arguments spare strace from reading any buffer.
pub fn strace_arguments(log: &Path) -> Vec<OsString> {
    let flags = ["-D", "-f", "-qq", "-e", "signal=none", "-e", "raw=!close", "-o"];
    flags.into_iter().map(OsString::from).chain([log.into()]).collect()
}

pub fn count_calls(log: impl BufRead) -> Result<BTreeMap<String, u64>> {
    let mut counts = BTreeMap::new();
    let (mut region, mut worker, mut started) = (None, None, false);
    for line in log.lines() {
        let line = line?;
        let Some((pid, (name, arguments))) =
            line.split_once(' ').and_then(|(pid, call)| Some((pid, call.trim_start().split_once('(')?)))
        else {
            continue;
        };
        if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            continue;
        }
        let is_worker = worker.get_or_insert_with(|| pid.to_owned()) == pid;
        // Until its exec, a launcher's first child is still labrun's code.
        started |= name == "execve" && !is_worker;
        match Mark::read(arguments).filter(|_| name == "close") {
            Some(Mark::End) if region.is_some() => return Ok(counts),
            Some(mark) => region = Some(mark),
            None if region.is_some_and(|mark| mark == Mark::Begin || started && !is_worker) => {
                *counts.entry(name.to_owned()).or_default() += 1;
            }
            None => {}
        }
    }
    bail!("strace could not follow the sample: is ptrace denied?")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(log: &str) -> Vec<(String, u64)> {
        count_calls(log.as_bytes()).unwrap().into_iter().collect()
    }

    #[test]
    fn only_calls_between_the_marks_count_and_a_resumed_call_counts_once() {
        let log = "7 read(0x3) = 1\n7 close(-81001) = -1 EBADF\n8 read(0x3 <unfinished ...>\n7 close(3) = 0\n8 <... read resumed>) = -1 EIO (error)\n7 close(-81003) = -1\n7 write(0x1) = 1\n";
        assert_eq!(counts(log), [("close".into(), 1), ("read".into(), 1)]);
    }

    #[test]
    fn a_command_is_counted_from_its_exec_without_its_launcher() {
        let log = "7 close(-81002) = -1\n7 clone3(0x1) = 8\n8 dup2(0x1) = 1\n8 execve(0x1) = 0\n7 poll(0x1) = 1\n8 read(0x3) = 0\n7 close(-81003) = -1\n";
        assert_eq!(counts(log), [("execve".into(), 1), ("read".into(), 1)]);
    }

    #[test]
    fn a_function_is_counted_without_the_launcher_that_drains_its_output() {
        let log = "7 execve(0x1) = 0\n8 execve(0x1) = 0\n8 close(-81002) = -1\n8 write(0x1) = 1\n7 read(0x4) = 1\n8 close(-81003) = -1\n";
        assert_eq!(counts(log), [("write".into(), 1)]);
    }

    #[test]
    fn a_log_without_marks_is_no_count() {
        assert!(count_calls(&b"7 read(0x3) = 1\n"[..]).is_err());
    }
}
