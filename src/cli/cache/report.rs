//! What a command found.

use crate::cache::tree::{Evicted, Seen, Status};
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
