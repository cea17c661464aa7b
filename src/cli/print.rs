//! Results go to standard output; progress and diagnostics go to standard error.
//!
//! Colour follows the terminal and `NO_COLOR`.

use anyhow::Context;
use console::style;
use std::fmt::Display;
use std::io::{ErrorKind, Write, stderr, stdout};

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
    text.to_string().replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}
