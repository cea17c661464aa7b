//! Results go to standard output; progress and diagnostics go to standard error.
//!
//! Colour follows the terminal and `NO_COLOR`.

use crate::report::text;
use anyhow::Context;
use console::style;
use nix::unistd::{AccessFlags, access};
use std::fmt::Display;
use std::fs::File;
use std::io::{ErrorKind, Write, stderr, stdout};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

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

/// Ends each summary, unseen where Markdown is rendered. A file without it is the user's own, and is never replaced.
const SUMMARY_MARK: &str = "<!-- Written by labrun. -->\n";

pub fn is_job_summary(path: &Path) -> bool {
    std::env::var_os("GITHUB_STEP_SUMMARY").is_some_and(|summary| summary == path)
}

fn is_users_own(path: &Path) -> bool {
    let has_content = path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
    has_content
        && !is_job_summary(path)
        && !std::fs::read_to_string(path).is_ok_and(|text| text.ends_with(SUMMARY_MARK))
}

/// Writes a result to a file of the user's choosing. Further results follow the first, and in a CI job's summary
/// they follow those of earlier steps.
pub fn to_file(path: &Path, text: &str) -> anyhow::Result<()> {
    static HAS_WRITTEN: AtomicBool = AtomicBool::new(false);
    let appends = HAS_WRITTEN.swap(true, Ordering::Relaxed) || is_job_summary(path);
    let file = File::options().create(true).write(true).append(appends).truncate(!appends).open(path);
    let written = file.and_then(|mut file| write!(file, "{}{text}\n{SUMMARY_MARK}", if appends { "\n" } else { "" }));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Finds a mistyped path before the run, and not after it.
pub fn writable_file(text: &str) -> Result<PathBuf, String> {
    let path = PathBuf::from(text);
    match path.parent().filter(|folder| !folder.is_empty()) {
        _ if path.is_dir() => Err("it is a folder: name a file, such as summary.md".into()),
        _ if is_users_own(&path) => {
            Err("that file is not a summary that labrun wrote, so it is not replaced: name another, or remove it"
                .into())
        }
        Some(folder) if !folder.is_dir() => Err(format!("there is no folder {}", folder.display())),
        _ => try_writing(&path).map(|()| path.clone()).map_err(|error| format!("it cannot be written: {error}")),
    }
}

/// Leaves the path as it was. What exists is not opened, since the reader of a pipe would take that for its end.
pub fn try_writing(path: &Path) -> std::io::Result<()> {
    if path.exists() {
        return Ok(access(path, AccessFlags::W_OK)?);
    }
    match File::create_new(path) {
        Ok(_) => std::fs::remove_file(path),
        // A link to a file that is yet to be made.
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        Err(error) => Err(error),
    }
}
