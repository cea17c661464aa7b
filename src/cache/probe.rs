//! Counts a file's resident pages, by whichever call tells the truth about it.

use super::span::{Backing, Span, pieces};
use crate::sys::pagecache::{Window, cachestat, has_cachestat, page_size};
use std::io;
use std::ops::{AddAssign, Range};

/// Pages in one call of `mincore`, which answers with a byte for each.
const WINDOW: u64 = 1 << 16;

/// Pages in the cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    pub resident: u64,
    /// `None` where the kernel does not tell.
    pub unwritten: Option<Unwritten>,
}

/// Resident pages that storage does not have yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Unwritten {
    pub dirty: u64,
    pub writeback: u64,
}

impl AddAssign for Unwritten {
    fn add_assign(&mut self, other: Unwritten) {
        self.dirty += other.dirty;
        self.writeback += other.writeback;
    }
}

impl Span {
    /// `None` where the kernel hides the answer.
    pub fn count(&self) -> io::Result<Option<Count>> {
        self.count_in(self.pages.clone())
    }

    /// Whether any page is known not to be resident.
    pub fn lacks_pages(&self) -> io::Result<bool> {
        Ok(self.count()?.is_some_and(|count| count.resident < self.total()))
    }

    pub fn count_in(&self, pages: Range<u64>) -> io::Result<Option<Count>> {
        if pages.is_empty() {
            return Ok(Some(Count { resident: 0, unwritten: Some(Unwritten::default()) }));
        }
        if self.backing != Backing::Other {
            match cachestat(&self.file, pages.clone()) {
                Ok(seen) => {
                    let unwritten = Unwritten { dirty: seen.dirty, writeback: seen.writeback };
                    return Ok(Some(Count { resident: seen.cached, unwritten: Some(unwritten) }));
                }
                Err(error) if error.raw_os_error() == Some(libc::EPERM) && has_cachestat() => return Ok(None),
                // An old kernel, or a seccomp filter, which may say EPERM too.
                Err(_) => {}
            }
        }
        match self.count_by_mincore(pages) {
            Ok(resident) => Ok(resident.map(|resident| Count { resident, unwritten: None })),
            // The file system cannot map its files, so there is no way to ask.
            Err(error) if error.raw_os_error() == Some(libc::ENODEV) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn count_by_mincore(&self, pages: Range<u64>) -> io::Result<Option<u64>> {
        let mut resident = 0;
        for piece in pieces(pages.clone(), WINDOW) {
            // One page more is mostly beyond the end. If any page is absent, nothing is hidden.
            let states = self.mincore(piece.start..piece.end + 1)?;
            let found: u64 = states.iter().map(|state| u64::from(state & 1)).sum();
            if piece.start == pages.start && found == states.len() as u64 && self.is_hidden()? {
                return Ok(None);
            }
            resident += found - u64::from(states[states.len() - 1] & 1);
        }
        Ok(Some(resident))
    }

    /// To a caller who neither owns a file nor may write it, `mincore` calls every page resident. It does so even
    /// for a page far beyond the end, which shows the refusal without a guess at the kernel's rules of permission.
    fn is_hidden(&self) -> io::Result<bool> {
        let beyond = (1 << 62) / page_size();
        Ok(self.mincore(beyond..beyond + 1)?[0] & 1 == 1)
    }

    fn mincore(&self, pages: Range<u64>) -> io::Result<Vec<u8>> {
        Window::new(&self.file, pages)?.mincore()
    }
}
