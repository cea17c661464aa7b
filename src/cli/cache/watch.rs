//! `--watch`: the status, again and again.

use super::job::Job;
use super::output::Output;
use super::report::Finding;
use crate::cli::exit::{Exit, Outcome};
use crate::cli::print;
use console::Term;
use nix::poll::{PollFd, PollFlags, ppoll};
use std::io::stdout;
use std::os::fd::AsFd;
use std::time::Duration;

const HOME_AND_CLEAR: &str = "\x1b[H\x1b[J";

/// Runs until it is interrupted, its reader goes, or a path turns out not to be there at the start.
pub fn run(mut job: Job, every: Duration) -> Outcome {
    let screen = Some(Term::stdout()).filter(|screen| screen.is_term() && !job.args.json);
    let mut before = None;
    loop {
        job.output.holds = screen.is_some();
        let report = job.status(before)?;
        let text = job.output.rest(&report)?;
        if before.is_none() && job.output.is_path_missing() {
            return Ok(Exit::Failed);
        }
        match &screen {
            Some(screen) => print::out(format_args!("{HOME_AND_CLEAR}{}", fitted(&text, report.errors, screen)))?,
            None => print::out(text + if job.args.json { "" } else { "\n" })?,
        }
        if let Finding::Status(status, _) = &report.finding {
            before = Some(status.resident);
        }
        if is_reader_gone_within(every.saturating_sub(report.elapsed))? {
            return Ok(if report.errors == 0 { Exit::Done } else { Exit::Failed });
        }
        job.output = Output::new(job.args);
        job.output.warns = false;
    }
}

/// The end of the text, which has the summary, as far as it fits. Clearing the screen wipes the errors, so they are
/// counted here.
fn fitted(text: &str, errors: u64, screen: &Term) -> String {
    let errors = (errors > 0).then(|| format!("{:>16}: {errors}; run without --watch to see them\n", "Errors"));
    let lines: Vec<&str> = text.split_inclusive('\n').chain(errors.as_deref()).collect();
    lines[lines.len().saturating_sub(usize::from(screen.size().0).saturating_sub(1))..].concat()
}

/// Sleeps, but wakes when standard output is a pipe whose other end closes.
fn is_reader_gone_within(pause: Duration) -> anyhow::Result<bool> {
    match ppoll(&mut [PollFd::new(stdout().as_fd(), PollFlags::empty())], Some(pause.into()), None) {
        Err(nix::errno::Errno::EINTR) => Ok(false),
        events => Ok(events? > 0),
    }
}
