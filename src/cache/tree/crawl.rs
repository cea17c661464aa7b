//! Finds and opens the files under some paths, in parallel.
//!
//! A task takes a few entries from a listing and leaves the rest of it for any idle thread. So one huge directory
//! spreads over the threads as well as many small ones do, and no listing is ever held in memory. Each entry is opened
//! relative to its directory, which spares the kernel a walk along the path.

use super::select::{Selection, Skip};
use crate::cache::span::{Backings, READ, Span};
use rayon::{Scope, ThreadPool, ThreadPoolBuilder};
use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags, Stat, StatxAttributes, StatxFlags, fstat, statat, statx};
use rustix::io::Errno;
use std::collections::HashSet;
use std::ffi::{CString, OsStr};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

pub struct Crawl<'a> {
    pub selection: &'a Selection,
    /// Hears, from any thread, of whatever is not taken. The crawl goes on.
    pub notice: &'a (dyn Fn(&Path, Notice) + Sync),
}

#[derive(Debug)]
pub enum Notice {
    Skipped(Skip),
    /// A path that was asked for leads to nothing.
    Missing(io::Error),
    Failed(io::Error),
}

/// What a crawl came across, whether or not it could be read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Seen {
    pub files: u64,
    pub directories: u64,
}

/// How the work is spread.
#[derive(Clone, Copy)]
pub(super) enum Pace {
    /// Depth first, in the order of the listings.
    InOrder,
    /// A thread a core.
    Cpu,
    /// Enough threads to keep storage busy while most of them wait for it.
    Storage,
}

impl Pace {
    pub fn pool(self) -> io::Result<ThreadPool> {
        let threads = match self {
            Pace::InOrder => 1,
            Pace::Cpu => 0,
            Pace::Storage => 24,
        };
        ThreadPoolBuilder::new().num_threads(threads).build().map_err(io::Error::other)
    }

    /// Entries in one task.
    fn batch(self) -> usize {
        match self {
            Pace::InOrder => 1,
            Pace::Cpu => 64,
            Pace::Storage => 16,
        }
    }
}

/// A result that each task builds up alone.
pub(super) trait Tally: Default + Send {
    fn absorb(&mut self, other: Self);
}

impl Tally for u64 {
    fn absorb(&mut self, other: u64) {
        *self += other;
    }
}

/// A device and an inode.
type Identity = (u64, u64);

struct Directory {
    fd: OwnedFd,
    path: PathBuf,
    /// From the path that was asked for down to this directory.
    lineage: Vec<Identity>,
}

/// A name in a directory, or a path that was asked for.
pub(super) struct Entry<'a> {
    parent: Option<&'a Directory>,
    name: CString,
}

impl Entry<'_> {
    pub fn path(&self) -> PathBuf {
        let name = OsStr::from_bytes(self.name.to_bytes());
        self.parent.map_or_else(|| name.into(), |parent| parent.path.join(name))
    }

    fn at(&self) -> BorrowedFd<'_> {
        self.parent.map_or(CWD, |parent| parent.fd.as_fd())
    }

    fn lineage(&self) -> &[Identity] {
        self.parent.map_or(&[], |parent| &parent.lineage)
    }

    /// On overlayfs a plain file can have another device than its directory, without being mounted there.
    fn is_on_another_file_system(&self, stat: &Stat) -> bool {
        let is_mounted = || {
            statx(self.at(), &self.name, AtFlags::empty(), StatxFlags::empty()).map_or(true, |facts| {
                (facts.stx_attributes | !facts.stx_attributes_mask).contains(StatxAttributes::MOUNT_ROOT)
            })
        };
        let is_link = || rustix::fs::readlinkat(self.at(), &self.name, Vec::new()).is_ok();
        self.lineage().first().is_some_and(|(device, _)| *device != stat.st_dev)
            && (FileType::from_raw_mode(stat.st_mode).is_dir() || is_mounted() || is_link())
    }

    fn explain(&self, error: Errno) -> Notice {
        match (self.parent, error) {
            (None, Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Notice::Missing(error.into()),
            (_, Errno::NOENT) => Notice::Skipped(Skip::Vanished),
            _ => Notice::Failed(error.into()),
        }
    }
}

type Listing<'a> = Box<dyn Iterator<Item = (CString, FileType)> + Send + 'a>;

/// What one task has gathered.
#[derive(Default)]
struct Task<T> {
    seen: Seen,
    tally: T,
    backings: Backings,
}

struct Walk<'a, T, V> {
    crawl: &'a Crawl<'a>,
    pace: Pace,
    visit: V,
    /// Directories, and files with several names. No other file needs remembering.
    met: Mutex<HashSet<Identity>>,
    may_keep_atime: AtomicBool,
    result: Mutex<(Seen, T)>,
}

impl Crawl<'_> {
    /// Calls `visit` on the selected part of each file that has pages.
    pub(super) fn run<T: Tally>(
        &self,
        roots: impl Iterator<Item = PathBuf> + Send,
        pace: Pace,
        visit: impl Fn(&mut T, &Entry, Span) -> io::Result<()> + Sync,
    ) -> io::Result<(Seen, T)> {
        let (met, result) = Default::default();
        let walk = Walk { crawl: self, pace, visit, met, may_keep_atime: AtomicBool::new(true), result };
        let roots = roots.filter_map(|root| Some((self.name_of(root)?, FileType::Unknown)));
        pace.pool()?.scope(|scope| walk.work(scope, None, Box::new(roots)));
        Ok(walk.result.into_inner().expect("no task panicked"))
    }

    /// Drops slashes at the end, which would hide the last name from patterns and follow a link unasked.
    fn name_of(&self, root: PathBuf) -> Option<CString> {
        let mut bytes = root.into_os_string().into_vec();
        while bytes.len() > 1 && bytes.ends_with(b"/") {
            bytes.pop();
        }
        let refuse = |error: &std::ffi::NulError| {
            let start = &error.clone().into_vec()[..error.nul_position()];
            let error = io::Error::new(ErrorKind::InvalidInput, "a NUL follows this path: give -0 for such a list");
            (self.notice)(OsStr::from_bytes(start).as_ref(), Notice::Missing(error));
        };
        CString::new(bytes).inspect_err(refuse).ok()
    }
}

impl<T: Tally, V: Fn(&mut T, &Entry, Span) -> io::Result<()> + Sync> Walk<'_, T, V> {
    fn work<'s>(&'s self, scope: &Scope<'s>, parent: Option<Arc<Directory>>, mut listing: Listing<'s>) {
        let batch: Vec<_> = listing.by_ref().take(self.pace.batch()).collect();
        if batch.len() == self.pace.batch() {
            let parent = parent.clone();
            scope.spawn(move |scope| self.work(scope, parent, listing));
        }
        let mut task = Task::default();
        for (name, kind) in batch {
            let entry = Entry { parent: parent.as_deref(), name };
            if let Err(notice) = self.take(scope, &mut task, &entry, kind) {
                (self.crawl.notice)(&entry.path(), notice);
            }
        }
        let (seen, tally) = &mut *self.result.lock().expect("no task panicked");
        seen.files += task.seen.files;
        seen.directories += task.seen.directories;
        tally.absorb(task.tally);
    }

    fn take<'s>(
        &'s self,
        scope: &Scope<'s>,
        task: &mut Task<T>,
        entry: &Entry,
        listed: FileType,
    ) -> Result<(), Notice> {
        let selection = self.crawl.selection;
        if selection.ignores(&entry.name) {
            return Ok(());
        }
        match self.kind_of(entry, listed)? {
            FileType::Directory => self.enter(scope, task, entry),
            FileType::RegularFile | FileType::BlockDevice if selection.includes(&entry.name) => self.file(task, entry),
            FileType::RegularFile | FileType::BlockDevice => Ok(()),
            FileType::Symlink => Err(Notice::Skipped(Skip::Link)),
            _ => Err(Notice::Skipped(Skip::Special)),
        }
    }

    /// The kind is settled before anything is opened, because opening a device can have effects.
    fn kind_of(&self, entry: &Entry, listed: FileType) -> Result<FileType, Notice> {
        let Selection { follow_links, one_file_system, .. } = *self.crawl.selection;
        if !(listed == FileType::Unknown || one_file_system || follow_links && listed == FileType::Symlink) {
            return Ok(listed);
        }
        let flags =
            if follow_links { AtFlags::NO_AUTOMOUNT } else { AtFlags::NO_AUTOMOUNT | AtFlags::SYMLINK_NOFOLLOW };
        let stat = statat(entry.at(), &entry.name, flags).map_err(|error| match error {
            Errno::NOENT | Errno::NOTDIR | Errno::LOOP if follow_links && entry.parent.is_some() => {
                Notice::Skipped(if listed == FileType::Symlink { Skip::BrokenLink } else { Skip::Vanished })
            }
            _ => entry.explain(error),
        })?;
        if one_file_system && entry.is_on_another_file_system(&stat) {
            return Err(Notice::Skipped(Skip::OtherFileSystem));
        }
        Ok(FileType::from_raw_mode(stat.st_mode))
    }

    fn open(&self, entry: &Entry, mut flags: OFlags) -> Result<(OwnedFd, Stat), Notice> {
        flags.set(OFlags::NOFOLLOW, !self.crawl.selection.follow_links);
        let open = |flags| rustix::fs::openat(entry.at(), &entry.name, flags, Mode::empty());
        // Only its owner may keep a file's access time. One refusal stands for the tree, so as not to open all twice.
        let fd = match self.may_keep_atime.load(Relaxed).then(|| open(flags | OFlags::NOATIME)) {
            None => open(flags),
            Some(Err(Errno::PERM)) => {
                self.may_keep_atime.store(false, Relaxed);
                open(flags)
            }
            Some(opened) => opened,
        };
        fd.and_then(|fd| fstat(&fd).map(|stat| (fd, stat))).map_err(|error| entry.explain(error))
    }

    fn is_repeat(&self, stat: &Stat) -> bool {
        !self.crawl.selection.count_hard_links
            && !self.met.lock().expect("no task panicked").insert((stat.st_dev, stat.st_ino))
    }

    fn enter<'s>(&'s self, scope: &Scope<'s>, task: &mut Task<T>, entry: &Entry) -> Result<(), Notice> {
        let (fd, stat) = self
            .open(entry, READ | OFlags::DIRECTORY)
            .inspect_err(|notice| task.seen.directories += u64::from(matches!(notice, Notice::Failed(_))))?;
        let identity = (stat.st_dev, stat.st_ino);
        if self.crawl.selection.follow_links && entry.lineage().contains(&identity) {
            return Err(Notice::Skipped(Skip::Loop));
        }
        if self.is_repeat(&stat) {
            return Ok(());
        }
        task.seen.directories += 1;
        let entries = fd.try_clone().and_then(|fd| Ok(Dir::new(fd)?)).map_err(Notice::Failed)?;
        let directory =
            Arc::new(Directory { fd, path: entry.path(), lineage: [entry.lineage(), &[identity]].concat() });
        let listed = Arc::clone(&directory);
        let report = move |error: Errno| (self.crawl.notice)(&listed.path, Notice::Failed(error.into()));
        let listing = entries
            .map_while(move |entry| entry.map_err(&report).ok())
            .filter(|entry| ![c".", c".."].contains(&entry.file_name()))
            .map(|entry| (entry.file_name().to_owned(), entry.file_type()));
        scope.spawn(move |scope| self.work(scope, Some(directory), Box::new(listing)));
        Ok(())
    }

    fn file(&self, task: &mut Task<T>, entry: &Entry) -> Result<(), Notice> {
        let (fd, stat) = self
            .open(entry, READ)
            .inspect_err(|notice| task.seen.files += u64::from(matches!(notice, Notice::Failed(_))))?;
        if stat.st_nlink > 1 && self.is_repeat(&stat) {
            return Ok(());
        }
        let mut span = Span::new(fd.into(), &stat, &mut task.backings).map_err(|error| match error.kind() {
            // Something else is mounted over the file.
            ErrorKind::InvalidInput => Notice::Skipped(Skip::Special),
            _ => Notice::Failed(error),
        })?;
        task.seen.files += 1;
        if span.size == 0 {
            return Ok(());
        }
        self.crawl.selection.narrow(&mut span).map_err(Notice::Skipped)?;
        (self.visit)(&mut task.tally, entry, span).map_err(Notice::Failed)
    }
}
