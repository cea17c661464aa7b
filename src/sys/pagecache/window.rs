//! A mapping of part of a file that is only ever shown to the kernel.
//!
//! Nothing reads through it, so a file that shrinks gives an error and never SIGBUS.

use super::{huge_page_size, page_size};
use rustix::mm::{self, Advice, MapFlags, ProtFlags};
use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::ptr::{null_mut, without_provenance_mut};

pub struct Window {
    /// The addresses that show the file.
    shown: Range<usize>,
    /// The addresses to unmap: those, and any padding around them.
    owned: Range<usize>,
}

impl Window {
    /// Maps `pages`, which may lie beyond the end of the file.
    pub fn new(file: &File, pages: Range<u64>) -> io::Result<Window> {
        let (offset, len) = bytes(pages);
        // SAFETY: the kernel picks unused addresses.
        let start = unsafe { mm::mmap(null_mut(), len, ProtFlags::READ, MapFlags::SHARED, file, offset) }?.addr();
        Ok(Window { shown: start..start + len, owned: start..start + len })
    }

    /// Maps `pages` at a multiple of the huge page size, which not every file system does unasked.
    pub fn aligned(file: &File, pages: Range<u64>) -> io::Result<Window> {
        let (offset, len) = bytes(pages);
        let huge = huge_page_size() as usize;
        // SAFETY: the kernel picks unused addresses.
        let base = unsafe { mm::mmap_anonymous(null_mut(), len + huge, ProtFlags::empty(), MapFlags::PRIVATE) }?.addr();
        let start = base.next_multiple_of(huge);
        let window = Window { shown: start..start + len, owned: base..base + len + huge };
        // SAFETY: this replaces part of the reservation just made, which nothing else refers to.
        unsafe { mm::mmap(window.pointer(), len, ProtFlags::READ, MapFlags::SHARED | MapFlags::FIXED, file, offset) }?;
        Ok(window)
    }

    pub fn address(&self) -> usize {
        self.shown.start
    }

    fn pointer(&self) -> *mut c_void {
        without_provenance_mut(self.shown.start)
    }

    /// A byte for each page, whose lowest bit says that the page is resident.
    pub fn mincore(&self) -> io::Result<Vec<u8>> {
        let mut pages = vec![0; self.shown.len() / page_size() as usize];
        // SAFETY: `pages` has a byte for each page of the range.
        match unsafe { libc::mincore(self.pointer(), self.shown.len(), pages.as_mut_ptr()) } {
            0 => Ok(pages),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Asks for whatever is read in through this window to go into huge folios.
    pub fn prefer_huge_pages(&self) -> io::Result<()> {
        // SAFETY: the range is this window's own, and the advice changes no content.
        Ok(unsafe { mm::madvise(self.pointer(), self.shown.len(), Advice::LinuxHugepage) }?)
    }

    /// Reads every page in and maps it. It takes Linux 5.14.
    pub fn populate(&self) -> io::Result<()> {
        // SAFETY: the range is this window's own, and the advice changes no content.
        Ok(unsafe { mm::madvise(self.pointer(), self.shown.len(), Advice::LinuxPopulateRead) }?)
    }

    /// Splits any large folio that the window shows only a part of, if no other process maps it.
    pub fn split_folios(&self) -> io::Result<()> {
        // SAFETY: the range is this window's own, and the advice changes no content.
        unsafe { mm::madvise(self.pointer(), self.shown.len(), Advice::Random) }?;
        self.populate()?;
        // SAFETY: as above. To mark only these pages as cold, the kernel has to split them from the rest.
        Ok(unsafe { mm::madvise(self.pointer(), self.shown.len(), Advice::LinuxCold) }?)
    }

    /// Counts the window against the limit on locked memory, without reading anything in.
    pub fn claim(&self) -> io::Result<()> {
        // SAFETY: the range is this window's own, and locking changes no content.
        Ok(unsafe { mm::mlock_with(self.pointer(), self.shown.len(), mm::MlockFlags::ONFAULT) }?)
    }

    /// Reads every page in and keeps it in memory for as long as the window lives.
    pub fn lock(&self) -> io::Result<()> {
        // SAFETY: the range is this window's own, and locking changes no content.
        Ok(unsafe { mm::mlock(self.pointer(), self.shown.len()) }?)
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: the range is this window's own, and no reference into it was ever made.
        let _ = unsafe { mm::munmap(without_provenance_mut(self.owned.start), self.owned.len()) };
    }
}

/// The offset and the length of `pages`.
fn bytes(pages: Range<u64>) -> (u64, usize) {
    (pages.start * page_size(), ((pages.end - pages.start) * page_size()) as usize)
}
