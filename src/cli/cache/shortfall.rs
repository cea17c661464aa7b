//! The errors that a finding amounts to.

use super::report::{Finding, lost};
use super::text::{counted, name, pages};
use crate::cache::tree::{Reason, Stayed};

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
