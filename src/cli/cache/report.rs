//! What a command found, and the errors that it amounts to.

use super::text::{counted, name, pages};
use crate::cache::tree::{Evicted, Reason, Seen, Status, Stayed};
use std::time::Duration;

pub struct Report {
    pub seen: Seen,
    pub finding: Finding,
    /// Paths that were missing or could not be read.
    pub errors: u64,
    pub elapsed: Duration,
}

pub enum Finding {
    /// With the resident pages of the previous look, when watching.
    Status(Status, Option<u64>),
    /// The pages read, and the status afterwards.
    Touched(u64, Status),
    Evicted(Evicted),
    Locked(u64),
}

/// Of the pages that were read, those that are not known to have gone again.
pub fn touched(read: u64, after: &Status) -> u64 {
    read.min(after.resident + after.unknown.pages)
}

/// Pages that were read and are not resident. A file that grew or shrank meanwhile has lost nothing.
pub fn lost(read: u64, after: &Status) -> u64 {
    (read - touched(read, after)).min(after.total - after.resident)
}

impl Finding {
    /// Where the action fell short.
    pub fn shortfalls(&self) -> Vec<String> {
        match self {
            Finding::Touched(read, after) if lost(*read, after) > 0 => vec![format!(
                "{} did not stay in the cache: memory is short, something evicted them, or the file system bypasses it",
                pages(lost(*read, after))
            )],
            Finding::Evicted(evicted) => evicted.stayed.iter().map(|(reason, stayed)| stay(*reason, stayed)).collect(),
            _ => Vec::new(),
        }
    }
}

fn stay(reason: Reason, stayed: &Stayed) -> String {
    let others =
        if stayed.files > 1 { format!(" and {}", counted(stayed.files - 1, "other file")) } else { String::new() };
    format!("{} of {}{others} stayed: {}", pages(stayed.pages), name(&stayed.worst.1), cause(reason, stayed))
}

pub fn cause(reason: Reason, stayed: &Stayed) -> String {
    const NAMED: usize = 3;
    let how = match reason {
        Reason::Locked => "locked",
        Reason::Mapped => "mapped",
        Reason::Other(cause) => return cause.to_string(),
    };
    let named: Vec<_> = stayed.holders.iter().take(NAMED).map(|by| format!("{} ({})", by.pid, by.name)).collect();
    match stayed.holders.len() {
        1 => format!("{how} by process {}", named[0]),
        ..=NAMED => format!("{how} by processes {}", named.join(", ")),
        all => format!("{how} by processes {} and {} more", named.join(", "), all - NAMED),
    }
}
