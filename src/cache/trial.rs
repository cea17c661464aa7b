//! Learns what a file system does with reads by making some. Its name and its options do not tell: btrfs compresses
//! by a property of the file, overlayfs hides what lies below it, and FUSE can be anything.

use super::{evict, residency};
use crate::sys::pagecache::page_size;
use crate::units::MIB;
use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};
use nix::unistd::{Whence, lseek};
use rayon::prelude::*;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// A piece of the largest file, evicted and then read twice. `None` is where the kernel does not tell.
#[derive(Clone, Copy, Debug, Default)]
pub struct Glance {
    /// Bytes that the kernel counted as coming from storage.
    first_fetch: Option<u64>,
    second_fetch: Option<u64>,
    /// Any of it was in the page cache when the file was next opened.
    stays_cached: Option<bool>,
}

impl Glance {
    pub fn take(path: &PathBuf) -> io::Result<Glance> {
        let file = std::slice::from_ref(path);
        evict(file)?;
        let Ok(start) = lseek(File::open(path)?, 0, Whence::SeekData) else { return Ok(Glance::default()) };
        let read_piece = || {
            let mut file = File::open(path)?;
            // Read-ahead would fetch more during the second read.
            posix_fadvise(&file, 0, 0, PosixFadviseAdvice::POSIX_FADV_RANDOM)?;
            io::Seek::seek(&mut file, io::SeekFrom::Start(start as u64))?;
            io::copy(&mut file.take(MIB), &mut io::sink()).map(drop)
        };
        Ok(Glance {
            first_fetch: fetched_by(read_piece)?,
            second_fetch: fetched_by(read_piece)?,
            stays_cached: residency(file)?.fraction().map(|share| share > 0.0),
        })
    }

    /// OpenZFS before 2.3 counts what its own cache serves as read from storage.
    fn counts_every_read(&self) -> bool {
        self.first_fetch.zip(self.second_fetch).is_some_and(|(first, second)| second > 0 && second >= first / 2)
    }

    pub fn obstacle_to_warm(&self) -> Option<&'static str> {
        (self.stays_cached == Some(false)).then_some(
            "what is read is not in the page cache when the file is next opened, as with ZFS, or FUSE without \
             `kernel_cache`. `cache = \"steady\"` works here, and so would the file system underneath",
        )
    }

    pub fn obstacle_to_direct(&self) -> Option<&'static str> {
        self.counts_every_read().then_some(
            "the kernel counts even a second read of the same bytes as coming from storage, as it does with OpenZFS \
             before 2.3, so a read from memory cannot be told from one from storage",
        )
    }

    pub fn obstacle_to_cold(&self) -> Option<&'static str> {
        let has_own_cache = (self.first_fetch == Some(0)).then_some(
            "after eviction a read fetched nothing from storage, so the file system has a cache of its own, or \
             another process keeps reading the file. `cache = \"steady\"` works here",
        );
        self.obstacle_to_warm().or(self.obstacle_to_direct()).or(has_own_cache)
    }
}

/// The whole fixture, evicted and then read past the page cache, so that no other reader can take a share of the I/O.
#[derive(Clone, Copy, Debug)]
pub struct WholeRead {
    /// The bytes that storage did not have to deliver: holes, and what compression saved.
    pub saved: u64,
    /// The file system took `O_DIRECT`, and read through the page cache all the same.
    pub was_buffered: bool,
}

impl WholeRead {
    pub fn take(files: &[PathBuf]) -> io::Result<WholeRead> {
        let before = evict(files)?.left;
        let read = |buffer: &mut io::Result<memmap2::MmapMut>, path: &PathBuf| match buffer {
            Ok(buffer) => read_through(path, libc::O_DIRECT, buffer).or_else(|_| read_through(path, 0, buffer)),
            Err(error) => Err(error.kind().into()),
        };
        let fetched = fetched_by(|| files.par_iter().try_for_each_init(resident_buffer, read))?;
        let pages: u64 =
            files.iter().map(|path| path.metadata().map_or(0, |found| found.len().div_ceil(page_size()))).sum();
        let gained = residency(files)?.fraction().zip(before.fraction()).map(|(now, then)| now - then);
        Ok(WholeRead {
            saved: fetched.map_or(0, |fetched| (pages * page_size()).saturating_sub(fetched)),
            was_buffered: gained.is_some_and(|share| share > 0.01),
        })
    }
}

/// What storage delivers for one read of a whole file, in whatever state its cache is.
pub fn fetched_by_reading(path: &Path, direct: bool) -> io::Result<Option<u64>> {
    let mut buffer = resident_buffer()?;
    fetched_by(|| read_through(path, if direct { libc::O_DIRECT } else { 0 }, &mut buffer))
}

/// btrfs serves a direct read from the page cache when the buffer has yet to be faulted in.
fn resident_buffer() -> io::Result<memmap2::MmapMut> {
    memmap2::MmapOptions::new().len(MIB as usize).populate().map_anon()
}

fn read_through(path: &Path, flags: i32, buffer: &mut [u8]) -> io::Result<()> {
    let file = File::options().read(true).custom_flags(flags).open(path)?;
    for offset in (0..file.metadata()?.len()).step_by(buffer.len()) {
        crate::interrupt::check().map_err(io::Error::other)?;
        // Only the last piece is short.
        let _ = file.read_at(buffer, offset)?;
    }
    Ok(())
}

fn fetched_by(read: impl FnOnce() -> io::Result<()>) -> io::Result<Option<u64>> {
    let so_far = || Some(procfs::process::Process::myself().ok()?.io().ok()?.read_bytes);
    let before = so_far();
    read()?;
    Ok(so_far().zip(before).map(|(after, before)| after - before))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether warm, cold and direct are allowed after such a trial.
    fn allowed(first: u64, second: u64, stays_cached: Option<bool>) -> [bool; 3] {
        let glance = Glance { first_fetch: Some(first), second_fetch: Some(second), stays_cached };
        [glance.obstacle_to_warm(), glance.obstacle_to_cold(), glance.obstacle_to_direct()].map(|why| why.is_none())
    }

    #[test]
    fn a_file_system_is_judged_by_what_its_reads_did() {
        assert_eq!(allowed(MIB, 0, Some(true)), [true, true, true], "ext4");
        assert_eq!(allowed(4096, 0, Some(true)), [true, true, true], "compressed");
        assert_eq!(allowed(MIB, 0, None), [true, true, true], "another user's file");
        assert_eq!(allowed(MIB, MIB, Some(false)), [false, false, false], "OpenZFS 2.2");
        assert_eq!(allowed(MIB, MIB, None), [true, false, false], "another user's file on OpenZFS 2.2");
        assert_eq!(allowed(0, 0, Some(false)), [false, false, true], "OpenZFS 2.3");
        assert_eq!(allowed(0, 0, Some(true)), [true, false, true], "a cache below the page cache");
    }
}
