//! Decides whether a program that has exited succeeded: by its status, and by those that its shell would drop.

use crate::model::command::{ExitCodes, Invocation};
use nix::sys::signal::Signal;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// What shells give for a program that SIGPIPE killed. The second is ksh's.
const CLOSED_PIPE_STATUSES: [i32; 2] = [141, 269];
/// Python, Rust, Node and xargs do not die of a closed pipe, but complain of it and exit.
const CLOSED_PIPE_WORDS: [&str; 4] = ["Broken pipe", "broken pipe", "EPIPE", "terminated by signal 13"];

pub struct Ending<'a> {
    pub invocation: &'a Invocation,
    pub exit_codes: &'a ExitCodes,
    pub status: ExitStatus,
    pub stage_log: &'a str,
    /// The end of it.
    pub stderr: &'a str,
    /// The name of a process that it left.
    pub left_running: Option<String>,
}

impl Ending<'_> {
    pub fn fault(&self) -> Option<String> {
        let fault = self.failed_stage().or_else(|| self.bad_status()).or_else(|| self.missing_program());
        let Some(fault) = fault else { return self.unfinished() };
        let wants_terminal = ["/dev/tty", "a terminal is required", "no tty"].iter().any(|w| self.stderr.contains(w));
        Some(if wants_terminal { format!("{fault}: it wants a terminal, and a sample has none") } else { fault })
    }

    fn unfinished(&self) -> Option<String> {
        let name = self.left_running.as_ref()?;
        let is_sh = self.invocation.words[0].ends_with("/sh");
        let remedy = if is_sh && self.invocation.script().is_some_and(|script| script.contains("&>")) {
            "to `sh`, `&>` means `&` and then `>`, so write `>FILE 2>&1` or set shell = \"bash\""
        } else {
            "make it wait, or set daemon = true if that is no part of its work"
        };
        Some(format!("it exited and left `{name}` running: {remedy}"))
    }

    fn bad_status(&self) -> Option<String> {
        match (self.status.code(), self.status.signal().map(Signal::try_from)) {
            (Some(code), _) if self.exit_codes.accepts(code, self.invocation.script().is_some()) => None,
            (Some(code), _) => Some(format!("it exited with status {code}")),
            (_, Some(Ok(signal))) => Some(format!("it was killed by {signal}")),
            _ => Some(format!("it ended with {}", self.status)),
        }
    }

    fn failed_stage(&self) -> Option<String> {
        let lines = self.stage_log.lines().filter_map(|line| line.split_once(' '));
        let mut failed: Vec<(i32, &str)> =
            lines.filter_map(|(code, stage)| Some((code.parse().ok()?, stage))).collect();
        failed.retain(|(status, _)| !CLOSED_PIPE_STATUSES.contains(status) && !self.exit_codes.accepts(*status, true));
        // Each complaint excuses one stage, and never one that could not start or was killed.
        let complaints = self.stderr.lines().filter(|line| CLOSED_PIPE_WORDS.iter().any(|word| line.contains(word)));
        if failed.len() <= complaints.count() {
            failed.retain(|(status, _)| !ExitCodes::Any.accepts(*status, true));
        }
        let (status, stage) = failed.first()?;
        Some(format!("`{stage}`, a stage of its pipe, exited with status {status}"))
    }

    /// A shell goes on after `typo; true` and `echo $(typo)`, and only says so.
    fn missing_program(&self) -> Option<String> {
        self.invocation.script()?;
        let from_shell = format!("{}: ", self.invocation.words[0]);
        let name = self.stderr.lines().find_map(|line| {
            let complaint = line.strip_prefix(&from_shell)?;
            complaint.strip_suffix(": not found").or(complaint.strip_suffix(": command not found"))?.rsplit(": ").next()
        })?;
        Some(format!("its shell cannot find the program `{name}`"))
    }
}
