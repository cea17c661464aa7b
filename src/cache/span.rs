//! An open file, and the pages of it that are of interest.

use crate::sys::pagecache::{huge_page_size, page_size};
use nix::dir::Type;
use nix::fcntl::OFlag;
use nix::sys::stat::{FileStat, Mode, fstat};
use rayon::prelude::*;
use std::fs::File;
use std::io::{self, ErrorKind, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// Without `NONBLOCK`, opening a FIFO that has taken a file's place would wait for a writer.
pub const READ: OFlag = OFlag::O_RDONLY.union(OFlag::O_CLOEXEC).union(OFlag::O_NONBLOCK).union(OFlag::O_NOCTTY);

/// What a listing would call the file. `None` for a FIFO, a socket or a character device.
pub fn type_of(stat: &FileStat) -> Option<Type> {
    match stat.st_mode & libc::S_IFMT {
        libc::S_IFREG => Some(Type::File),
        libc::S_IFDIR => Some(Type::Directory),
        libc::S_IFLNK => Some(Type::Symlink),
        libc::S_IFBLK => Some(Type::BlockDevice),
        _ => None,
    }
}

/// What a file system means for the page cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backing {
    /// A file's pages are cached under its own inode, where `cachestat` looks.
    Storage,
    /// The page cache is the only copy.
    Memory(&'static str),
    /// The pages may be cached under another inode, as on overlayfs, where `cachestat` would count none.
    Other,
}

impl Backing {
    fn of(file: &File) -> Backing {
        const EXT4: u32 = 0xef53;
        const XFS: u32 = 0x5846_5342;
        const BTRFS: u32 = 0x9123_683e;
        const F2FS: u32 = 0xf2f5_2010;
        const NFS: u32 = 0x6969;
        const FAT: u32 = 0x4d44;
        const EXFAT: u32 = 0x2011_bab0;
        const SQUASHFS: u32 = 0x7371_7368;
        const TMPFS: u32 = 0x0102_1994;
        const RAMFS: u32 = 0x8584_58f6;
        match nix::sys::statfs::fstatfs(file).map(|facts| facts.filesystem_type().0 as u32) {
            Ok(EXT4 | XFS | BTRFS | F2FS | NFS | FAT | EXFAT | SQUASHFS) => Backing::Storage,
            Ok(TMPFS) => Backing::Memory("tmpfs"),
            Ok(RAMFS) => Backing::Memory("ramfs"),
            _ => Backing::Other,
        }
    }
}

/// Remembers the last file system seen, so that a tree does not cost a `statfs` a file.
#[derive(Default)]
pub struct Backings(Option<(u64, Backing)>);

impl Backings {
    fn of(&mut self, file: &File, device: u64) -> Backing {
        self.0.take_if(|(last, _)| *last != device);
        self.0.get_or_insert_with(|| (device, Backing::of(file))).1
    }
}

pub struct Span {
    pub file: File,
    pub pages: Range<u64>,
    /// Bytes in the whole file.
    pub size: u64,
    pub backing: Backing,
}

impl Span {
    /// The whole of a regular file or a block device.
    pub fn new(mut file: File, stat: &FileStat, backings: &mut Backings) -> io::Result<Span> {
        let (size, backing) = match type_of(stat) {
            Some(Type::File) => (stat.st_size as u64, backings.of(&file, stat.st_dev)),
            Some(Type::BlockDevice) => (file.seek(SeekFrom::End(0))?, Backing::Storage),
            _ => return Err(io::Error::new(ErrorKind::InvalidInput, "not a regular file")),
        };
        Ok(Span { file, pages: 0..size.div_ceil(page_size()), size, backing })
    }

    pub fn open(path: &Path, backings: &mut Backings) -> io::Result<Span> {
        let file = File::from(nix::fcntl::open(path, READ, Mode::empty())?);
        let stat = fstat(&file)?;
        Span::new(file, &stat, backings)
    }

    pub fn total(&self) -> u64 {
        self.pages.end - self.pages.start
    }

    pub fn reaches_end(&self) -> bool {
        self.pages.end * page_size() >= self.size
    }

    /// Applies `act` to parts of about `bytes`, in parallel if there are several. No folio lies in two of them.
    pub fn in_parts(&self, bytes: u64, act: impl Fn(Range<u64>) -> io::Result<()> + Sync) -> io::Result<()> {
        let step = bytes.next_multiple_of(huge_page_size()) / page_size();
        if self.total() <= step {
            return act(self.pages.clone());
        }
        let part = |index: u64| (index * step).max(self.pages.start)..((index + 1) * step).min(self.pages.end);
        (self.pages.start / step..self.pages.end.div_ceil(step)).into_par_iter().map(part).try_for_each(&act)
    }
}

/// Cuts `range` into pieces of `step`, the last of which may be shorter.
pub fn pieces(range: Range<u64>, step: u64) -> impl Iterator<Item = Range<u64>> {
    range.clone().step_by(step as usize).map(move |start| start..range.end.min(start + step))
}

/// Opens each file and applies `act` to its place in the list and its span. An error names the file.
pub fn each<T: Send>(files: &[PathBuf], act: impl Fn(usize, Span) -> io::Result<T> + Sync) -> io::Result<Vec<T>> {
    let one = |backings: &mut Backings, (index, path): (usize, &PathBuf)| {
        Span::open(path, backings)
            .and_then(|span| act(index, span))
            .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
    };
    if files.len() <= 1 {
        return files.iter().enumerate().map(|file| one(&mut Backings::default(), file)).collect();
    }
    files.par_iter().enumerate().map_init(Backings::default, one).collect()
}
