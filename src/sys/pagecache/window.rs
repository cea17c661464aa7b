//! A mapping of part of a file that is only ever shown to the kernel.
//!
//! Nothing reads through it, so a file that shrinks gives an error and never SIGBUS.

use super::{huge_page_size, page_size};
use nix::sys::mman::{self, MapFlags, MmapAdvise, ProtFlags};
use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::ptr::NonNull;

pub struct Window {
    /// The addresses that show the file.
    shown: Range<usize>,
    /// The addresses to unmap: those, and any padding around them.
    owned: Range<usize>,
}

impl Window {
    /// Maps `pages`, which may lie beyond the end of the file.
    pub fn new(file: &File, pages: Range<u64>) -> io::Result<Window> {
        let start = map(file, &pages, None)?;
        let shown = start..start + bytes(&pages);
        Ok(Window { shown: shown.clone(), owned: shown })
    }

    /// Maps `pages` at a multiple of the huge page size, which not every file system does unasked.
    pub fn aligned(file: &File, pages: Range<u64>) -> io::Result<Window> {
        let (len, huge) = (bytes(&pages), huge_page_size() as usize);
        let padded = NonZeroUsize::new(len + huge).ok_or(io::ErrorKind::InvalidInput)?;
        // SAFETY: the kernel picks unused addresses.
        let base = unsafe { mman::mmap_anonymous(None, padded, ProtFlags::PROT_NONE, MapFlags::MAP_PRIVATE) }?;
        let base = base.addr().get();
        let start = base.next_multiple_of(huge);
        let window = Window { shown: start..start + len, owned: base..base + len + huge };
        map(file, &pages, Some(&window))?;
        Ok(window)
    }

    pub fn address(&self) -> usize {
        self.shown.start
    }

    fn pointer(&self) -> NonNull<c_void> {
        pointer(self.shown.start)
    }

    /// `advice` must be one that changes no content.
    fn advise(&self, advice: MmapAdvise) -> io::Result<()> {
        // SAFETY: the range is this window's own, and nothing reads through it.
        Ok(unsafe { mman::madvise(self.pointer(), self.shown.len(), advice) }?)
    }

    /// A byte for each page, whose lowest bit says that the page is resident.
    pub fn mincore(&self) -> io::Result<Vec<u8>> {
        let mut pages = vec![0; self.shown.len() / page_size() as usize];
        // SAFETY: `pages` has a byte for each page of the range.
        match unsafe { libc::mincore(self.pointer().as_ptr(), self.shown.len(), pages.as_mut_ptr()) } {
            0 => Ok(pages),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Asks for whatever is read in through this window to go into huge folios.
    pub fn prefer_huge_pages(&self) -> io::Result<()> {
        self.advise(MmapAdvise::MADV_HUGEPAGE)
    }

    /// Reads every page in and maps it. It takes Linux 5.14.
    pub fn populate(&self) -> io::Result<()> {
        self.advise(MmapAdvise::MADV_POPULATE_READ)
    }

    /// Splits any large folio that the window shows only a part of, if no other process maps it.
    pub fn split_folios(&self) -> io::Result<()> {
        self.advise(MmapAdvise::MADV_RANDOM)?;
        self.populate()?;
        // To mark only these pages as cold, the kernel has to split them from the rest.
        self.advise(MmapAdvise::MADV_COLD)
    }

    /// Counts the window against the limit on locked memory, without reading anything in.
    pub fn claim(&self) -> io::Result<()> {
        // SAFETY: the range is this window's own, and locking changes no content.
        Ok(unsafe {
            rustix::mm::mlock_with(self.pointer().as_ptr(), self.shown.len(), rustix::mm::MlockFlags::ONFAULT)
        }?)
    }

    /// Reads every page in and keeps it in memory for as long as the window lives.
    pub fn lock(&self) -> io::Result<()> {
        // SAFETY: the range is this window's own, and locking changes no content.
        Ok(unsafe { mman::mlock(self.pointer(), self.shown.len()) }?)
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: the range is this window's own, and no reference into it was ever made.
        let _ = unsafe { mman::munmap(pointer(self.owned.start), self.owned.len()) };
    }
}

/// Maps `pages` over the addresses that a window has reserved, or else wherever there is room. Returns the address.
fn map(file: &File, pages: &Range<u64>, reserved: Option<&Window>) -> io::Result<usize> {
    let len = NonZeroUsize::new(bytes(pages)).ok_or(io::ErrorKind::InvalidInput)?;
    let address = reserved.map(|window| window.pointer().addr());
    let flags = if address.is_some() { MapFlags::MAP_SHARED | MapFlags::MAP_FIXED } else { MapFlags::MAP_SHARED };
    let offset = (pages.start * page_size()) as i64;
    // SAFETY: the kernel picks unused addresses, or this replaces a reservation that nothing else refers to.
    Ok(unsafe { mman::mmap(address, len, ProtFlags::PROT_READ, flags, file, offset) }?.addr().get())
}

fn pointer(address: usize) -> NonNull<c_void> {
    NonNull::without_provenance(NonZeroUsize::new(address).expect("nothing is mapped at 0"))
}

fn bytes(pages: &Range<u64>) -> usize {
    ((pages.end - pages.start) * page_size()) as usize
}
