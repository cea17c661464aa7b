//! Results go to standard output; progress and diagnostics go to standard error.
//!
//! Colour follows the terminal and `NO_COLOR`.

use crate::report::text;
use anyhow::Context;
use console::style;
use std::fmt::Display;
use std::fs::File;
use std::io::{ErrorKind, Write, stderr, stdout};
use std::path::Path;

/// Prints a result as it is. A reader that has gone, as `head` does, is no error.
pub fn out(text: impl Display) -> anyhow::Result<()> {
    let mut stdout = stdout().lock();
    match write!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Prints a line of progress or a diagnostic, with no control character that could steer the terminal.
pub fn note(text: impl Display) {
    let _ = writeln!(stderr(), "{}", tame(text));
}

pub fn error(text: impl Display) {
    let _ = writeln!(stderr(), "{}: {}", style("error").red().bold().for_stderr(), tame(text));
}

pub fn tame(text: impl Display) -> String {
    text::tame(&text.to_string())
}

/// Writes a result to a file of the user's choosing. A CI job's summary holds other steps' text too, and is added to.
pub fn to_file(path: &Path, text: &str) -> anyhow::Result<()> {
    let is_job_summary = std::env::var_os("GITHUB_STEP_SUMMARY").is_some_and(|summary| summary == path);
    let file = File::options().create(true).write(true).append(is_job_summary).truncate(!is_job_summary).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}
