//! Loads a tree as fast as storage delivers it.

use super::crawl::{Crawl, Extent, Seen, Tally};
use super::pace::Pace;
use crate::cache::span::{Backing, Span};
use crate::sys::pagecache::{Window, page_size};
use crate::units::MIB;
use nix::errno::Errno;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::PathBuf;

/// What one thread loads at a time.
const PART: u64 = 16 * MIB;

impl Crawl<'_> {
    /// Returns how many pages were read, and tells `progress` of them as they are. Whether they stayed is for
    /// [`Crawl::status`] to say, since a later file can push an earlier one out.
    pub fn touch(
        &self,
        roots: impl Iterator<Item = PathBuf> + Send,
        progress: &(dyn Fn(u64) + Sync),
    ) -> io::Result<(Seen, u64)> {
        let loader = Loader::new(progress)?;
        self.run(roots, Pace::Storage, |touched: &mut u64, _, span| {
            loader.load(&span)?;
            *touched += span.total();
            Ok(())
        })
    }

    /// Loads only the files that are known to lack pages.
    pub fn touch_missing(&self, roots: impl Iterator<Item = PathBuf> + Send) -> io::Result<()> {
        let loader = Loader::new(&|_| {})?;
        let reload = self.run(roots, Pace::Storage, |_: &mut u64, _, span| match span.lacks_pages()? {
            true => loader.load(&span),
            false => Ok(()),
        });
        reload.map(drop)
    }

    /// How much there is to load. It gives no notices, since the load will.
    pub fn extent(&self, roots: impl Iterator<Item = PathBuf> + Send) -> io::Result<Extent> {
        let (_, extent) = Crawl::silent(self.selection).run(roots, Pace::Cpu, |extent: &mut Extent, _, span| {
            extent.absorb(Extent { files: 1, pages: span.total() });
            Ok(())
        })?;
        Ok(extent)
    }
}

pub(super) struct Loader<'a> {
    null: File,
    progress: &'a (dyn Fn(u64) + Sync),
}

impl<'a> Loader<'a> {
    pub fn new(progress: &'a (dyn Fn(u64) + Sync)) -> io::Result<Self> {
        Ok(Loader { null: File::options().write(true).open("/dev/null")?, progress })
    }

    pub fn load(&self, span: &Span) -> io::Result<()> {
        span.in_parts(PART, |pages| {
            touch(span, pages.clone(), &self.null)?;
            (self.progress)(pages.end - pages.start);
            Ok(())
        })
    }
}

/// Sending pages to `/dev/null` reads them in as `read` does, without copying or mapping them.
fn touch(span: &Span, pages: Range<u64>, null: &File) -> io::Result<()> {
    if let Backing::Memory(_) = span.backing {
        // There a hole gets a page only when it is mapped.
        return populate(span, pages);
    }
    let (mut offset, end) = ((pages.start * page_size()) as i64, span.size.min(pages.end * page_size()) as i64);
    while offset < end {
        let wanted = (end - offset) as usize;
        match nix::sys::sendfile::sendfile(null, &span.file, Some(&mut offset), wanted) {
            Ok(0) => return Err(io::Error::new(ErrorKind::UnexpectedEof, "the file ended before its stated size")),
            Ok(_) | Err(Errno::EINTR) => {}
            // The file system cannot splice.
            Err(Errno::EINVAL) => return populate(span, pages),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

fn populate(span: &Span, pages: Range<u64>) -> io::Result<()> {
    if span.count_in(pages.clone())?.is_some_and(|count| count.resident == pages.end - pages.start) {
        return Ok(());
    }
    Window::new(&span.file, pages)?.populate().map_err(explain)
}

fn explain(refusal: io::Error) -> io::Error {
    match refusal.raw_os_error() {
        Some(libc::EFAULT) => io::Error::other("the file shrank, or its file system has no room for its holes"),
        Some(libc::EINVAL) => io::Error::new(
            ErrorKind::Unsupported,
            "unsupported: on this file system, loading a file takes Linux 5.14 or later (MADV_POPULATE_READ)",
        ),
        _ => refusal,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_that_does_not_know_the_advice_is_named_by_its_version() {
        let error = explain(io::Error::from_raw_os_error(libc::EINVAL));
        assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains("Linux 5.14"));
    }
}
