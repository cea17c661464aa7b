//! Finds and opens the files under some paths, in parallel.
//!
//! A task takes a few entries from a listing and leaves the rest of it for any idle thread. So one huge directory
//! spreads over the threads as well as many small ones do, and no listing is ever held in memory. Each entry is opened
//! relative to its directory, which spares the kernel a walk along the path.

use super::entry::{Directory, Entry, Identity, Kind, Notice};
use super::pace::Pace;
use super::select::{Selection, Skip};
use crate::cache::span::{Backings, READ, Span};
use nix::dir::{Dir, Type};
use nix::errno::Errno;
use nix::fcntl::{OFlag, openat};
use nix::sys::stat::{FileStat, Mode, fstat};
use rayon::Scope;
use std::collections::HashSet;
use std::ffi::{CString, OsStr};
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

pub struct Crawl<'a> {
    pub selection: &'a Selection,
    /// Hears, from any thread, of whatever is not taken. The crawl goes on.
    pub notice: &'a (dyn Fn(&Path, Notice) + Sync),
}

/// What a crawl came across, whether or not it could be read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Seen {
    pub files: u64,
    pub directories: u64,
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

/// Some files that have pages, and how many.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    pub files: u64,
    pub pages: u64,
}

impl Tally for Extent {
    fn absorb(&mut self, other: Extent) {
        self.files += other.files;
        self.pages += other.pages;
    }
}

type Listing<'a> = Box<dyn Iterator<Item = (CString, Option<Type>)> + Send + 'a>;

/// What one task has gathered.
#[derive(Default)]
struct Task<T> {
    files: u64,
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

impl<'a> Crawl<'a> {
    /// For a further crawl, which would only repeat the notices of the first.
    pub fn silent(selection: &'a Selection) -> Crawl<'a> {
        Crawl { selection, notice: &|_, _| {} }
    }

    /// Calls `visit` on the selected part of each file that has pages.
    pub(super) fn run<T: Tally>(
        &self,
        roots: impl Iterator<Item = PathBuf> + Send,
        pace: Pace,
        visit: impl Fn(&mut T, &Entry, Span) -> io::Result<()> + Sync,
    ) -> io::Result<(Seen, T)> {
        let (met, result) = Default::default();
        let walk = Walk { crawl: self, pace, visit, met, may_keep_atime: AtomicBool::new(true), result };
        let roots = roots.filter_map(|root| Some((self.name_of(root)?, None)));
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
        for (name, listed) in batch.into_iter().filter(|(name, _)| !self.crawl.selection.ignores(name)) {
            let entry = Entry { parent: parent.as_deref(), name };
            let outcome = match entry.kind(listed, self.crawl.selection) {
                Ok(Kind::File) => self.file(&mut task, &entry),
                Ok(Kind::Directory) => {
                    // It is opened when its turn comes, so that those that wait hold no descriptor.
                    let (parent, name) = (parent.clone(), entry.name);
                    scope.spawn(move |scope| self.descend(scope, parent, name));
                    continue;
                }
                Err(notice) => Err(notice),
            };
            if let Err(notice) = outcome {
                (self.crawl.notice)(&entry.path(), notice);
            }
        }
        let (seen, tally) = &mut *self.result.lock().expect("no task panicked");
        seen.files += task.files;
        tally.absorb(task.tally);
    }

    fn descend<'s>(&'s self, scope: &Scope<'s>, parent: Option<Arc<Directory>>, name: CString) {
        let entry = Entry { parent: parent.as_deref(), name };
        let entered = self.enter(&entry);
        if matches!(entered, Ok(Some(_)) | Err(Notice::Failed(_))) {
            self.result.lock().expect("no task panicked").0.directories += 1;
        }
        let entered = entered.map_err(|notice| (self.crawl.notice)(&entry.path(), notice));
        let Ok(Some((directory, entries))) = entered else { return };
        drop(parent);
        let listed = Arc::clone(&directory);
        let report = move |error: Errno| (self.crawl.notice)(&listed.path, Notice::Failed(error.into()));
        let listing = entries
            .into_iter()
            .map_while(move |entry| entry.map_err(&report).ok())
            .filter(|entry| ![c".", c".."].contains(&entry.file_name()))
            .map(|entry| (entry.file_name().to_owned(), entry.file_type()));
        self.work(scope, Some(directory), Box::new(listing));
    }

    fn open(&self, entry: &Entry, mut flags: OFlag) -> Result<(OwnedFd, FileStat), Notice> {
        flags.set(OFlag::O_NOFOLLOW, !self.crawl.selection.follow_links);
        let open = |flags| openat(entry.at(), entry.name.as_c_str(), flags, Mode::empty());
        // Only its owner may keep a file's access time. One refusal stands for the tree, so as not to open all twice.
        let fd = match self.may_keep_atime.load(Relaxed).then(|| open(flags | OFlag::O_NOATIME)) {
            None => open(flags),
            Some(Err(Errno::EPERM)) => {
                self.may_keep_atime.store(false, Relaxed);
                open(flags)
            }
            Some(opened) => opened,
        };
        fd.and_then(|fd| fstat(&fd).map(|stat| (fd, stat))).map_err(|error| entry.explain(error))
    }

    fn is_repeat(&self, stat: &FileStat) -> bool {
        !self.crawl.selection.count_hard_links
            && !self.met.lock().expect("no task panicked").insert((stat.st_dev, stat.st_ino))
    }

    /// `None` for a directory that has been entered before.
    fn enter(&self, entry: &Entry) -> Result<Option<(Arc<Directory>, Dir)>, Notice> {
        let (fd, stat) = self.open(entry, READ | OFlag::O_DIRECTORY)?;
        let identity = (stat.st_dev, stat.st_ino);
        if self.crawl.selection.follow_links && entry.lineage().contains(&identity) {
            return Err(Notice::Skipped(Skip::Loop));
        }
        if self.is_repeat(&stat) {
            return Ok(None);
        }
        let entries = fd.try_clone().and_then(|fd| Ok(Dir::from_fd(fd)?)).map_err(Notice::Failed)?;
        let directory = Directory { fd, path: entry.path(), lineage: [entry.lineage(), &[identity]].concat() };
        Ok(Some((Arc::new(directory), entries)))
    }

    fn file(&self, task: &mut Task<T>, entry: &Entry) -> Result<(), Notice> {
        if !self.crawl.selection.includes(&entry.name) {
            return Ok(());
        }
        let (fd, stat) = self
            .open(entry, READ)
            .inspect_err(|notice| task.files += u64::from(matches!(notice, Notice::Failed(_))))?;
        if stat.st_nlink > 1 && self.is_repeat(&stat) {
            return Ok(());
        }
        let mut span = Span::new(fd.into(), &stat, &mut task.backings).map_err(|error| match error.kind() {
            // Something else is mounted over the file.
            ErrorKind::InvalidInput => Notice::Skipped(Skip::Special),
            _ => Notice::Failed(error),
        })?;
        task.files += 1;
        if span.size == 0 {
            return Ok(());
        }
        self.crawl.selection.narrow(&mut span).map_err(Notice::Skipped)?;
        (self.visit)(&mut task.tally, entry, span).map_err(Notice::Failed)
    }
}
