//! Empties the page cache of files, and checks that it did.
//!
//! `DONTNEED` reports success while it keeps every page that is dirty, in flight, mapped or locked. It does start
//! writing the dirty ones. So all files get one quick try, and those with pages left are synced and tried again.

use super::probe::{Count, Unwritten};
use super::residency::Residency;
use super::span::{Backing, Span, each};
use crate::sys::pagecache::{Window, page_size};
use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, io, thread};

/// Milliseconds to wait before each further try. A try that frees pages does not use one up.
const PAUSES: [u64; 6] = [0, 1, 4, 15, 40, 100];
/// Ends the tries on a file that someone keeps loading.
const MOST_TRIES: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Eviction {
    pub left: Residency,
    /// Why pages stayed, if any are known to have. It holds no path.
    pub cause: Option<String>,
}

/// Why pages stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Memory(&'static str),
    Written,
    /// As `Held`, but only a part of the file was to go.
    HeldOrCut,
    Held,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Cause::Memory(name) => write!(f, "{name} keeps its files in memory, with no storage to evict them to"),
            Cause::Written => f.write_str("the pages are dirty again after a sync, so a process is writing them"),
            Cause::HeldOrCut => {
                f.write_str("the range cuts a large folio that the kernel would not split, or a process holds the pages")
            }
            Cause::Held => f.write_str(
                "a process has the pages mapped or locked or keeps reading them, or the file system is layered on memory",
            ),
        }
    }
}

/// What a try at one file left.
#[derive(Clone, Copy, Debug)]
pub struct Left {
    /// `None` where the kernel hides it.
    pub count: Option<Count>,
    pub total: u64,
    backing: Backing,
    is_whole: bool,
}

impl Left {
    pub fn resident(&self) -> Option<u64> {
        self.count.map(|count| count.resident)
    }

    pub fn cause(&self) -> Option<Cause> {
        let count = self.count.filter(|count| count.resident > 0)?;
        Some(match (self.backing, count.unwritten) {
            (Backing::Memory(name), _) => Cause::Memory(name),
            (_, Some(unwritten)) if unwritten.dirty + unwritten.writeback > 0 => Cause::Written,
            _ if self.is_whole => Cause::Held,
            _ => Cause::HeldOrCut,
        })
    }

    /// Whether another try could free more.
    pub fn is_worth_retrying(&self) -> bool {
        !matches!(self.cause(), None | Some(Cause::Memory(_)))
    }
}

impl Span {
    /// One try, which does not wait for dirty pages unless there is no telling whether it has any.
    pub fn evict(&self) -> io::Result<Left> {
        let left = self.drop_clean_pages()?;
        if left.count.is_none() { self.sync_and_drop() } else { Ok(left) }
    }

    /// A further try. In a large tree most writes have ended by now, which saves their files a sync each.
    pub fn evict_again(&self) -> io::Result<Left> {
        if !self.is_whole() {
            self.split_edges()?;
        }
        let left = self.drop_clean_pages()?;
        let is_clean = left.count.is_some_and(|count| count.unwritten == Some(Unwritten::default()));
        if left.is_worth_retrying() && !is_clean { self.sync_and_drop() } else { Ok(left) }
    }

    fn is_whole(&self) -> bool {
        self.pages.start == 0 && self.reaches_end()
    }

    /// A folio goes only if the range covers all of it.
    fn split_edges(&self) -> io::Result<()> {
        for edge in [self.pages.start, self.pages.end - 1].map(|page| page..page + 1) {
            if self.count_in(edge.clone())?.is_some_and(|count| count.resident > 0) {
                // If this is refused, the pages stay and are reported.
                let _ = Window::new(&self.file, edge).and_then(|window| window.split_folios());
            }
        }
        Ok(())
    }

    fn sync_and_drop(&self) -> io::Result<Left> {
        match self.file.sync_data() {
            // A read-only file system may have no sync at all.
            Err(error) if !matches!(error.raw_os_error(), Some(libc::EINVAL | libc::EROFS)) => Err(error),
            _ => self.drop_clean_pages(),
        }
    }

    fn drop_clean_pages(&self) -> io::Result<Left> {
        self.advise_away(self.pages.clone())?;
        Ok(Left { count: self.count()?, total: self.total(), backing: self.backing, is_whole: self.is_whole() })
    }

    pub(super) fn advise_away(&self, pages: Range<u64>) -> io::Result<()> {
        if pages.is_empty() {
            return Ok(());
        }
        let (start, end) = (pages.start * page_size(), pages.end * page_size());
        // The last folio may reach beyond the end of the file, and a length of 0 means all the rest.
        let length = if end < self.size { end - start } else { 0 };
        Ok(posix_fadvise(&self.file, start as i64, length as i64, PosixFadviseAdvice::POSIX_FADV_DONTNEED)?)
    }
}

/// Calls `try_again`, which returns the pages that may yet go, until there are none or waiting no longer helps.
pub fn retry(mut pages: u64, mut try_again: impl FnMut() -> io::Result<u64>) -> io::Result<()> {
    let mut fruitless = 0;
    for _ in 0..MOST_TRIES {
        let Some(&pause) = PAUSES.get(fruitless).filter(|_| pages > 0) else { break };
        thread::sleep(Duration::from_millis(pause));
        let now = try_again()?;
        fruitless += usize::from(now >= pages || pause == 0);
        pages = pages.min(now);
    }
    Ok(())
}

/// Writes what is dirty, evicts every page that will go, and measures what is left.
pub fn evict(files: &[PathBuf]) -> io::Result<Eviction> {
    let mut left = each(files, |_, span| span.evict())?;
    let hopeful = |left: &[Left]| left.iter().filter(|file| file.is_worth_retrying()).filter_map(Left::resident).sum();
    retry(hopeful(&left), || {
        let places: Vec<usize> = (0..files.len()).filter(|&place| left[place].is_worth_retrying()).collect();
        let paths: Vec<PathBuf> = places.iter().map(|&place| files[place].clone()).collect();
        for (place, now) in places.into_iter().zip(each(&paths, |_, span| span.evict_again())?) {
            left[place] = now;
        }
        Ok(hopeful(&left))
    })?;
    let worst = left.iter().max_by_key(|file| file.resident());
    Ok(Eviction {
        left: left.iter().map(|file| Residency::of(file.resident(), file.total)).sum(),
        cause: worst.and_then(Left::cause).map(|cause| cause.to_string()),
    })
}
