//! Evicts a tree, counts what really left, and finds out why the rest did not.

use super::crawl::{Crawl, Extent, Seen, Tally};
use super::entry::Notice;
use super::holders::{self, Holder};
use super::pace::Pace;
use crate::cache::evict::{Cause, Left, retry};
use crate::cache::span::{Backing, Backings, Span};
use crate::sys::pagecache::page_size;
use crate::units::MIB;
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

/// The least that is worth a thread of its own.
const PART: u64 = 64 * MIB;

#[derive(Default)]
pub struct Evicted {
    /// Pages that were resident before and are not now.
    pub pages: u64,
    /// Asked to go, with no way to check.
    pub unknown: Extent,
    pub stayed: BTreeMap<Reason, Stayed>,
    /// Files that another try may help.
    pending: Vec<Pending>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Locked,
    Mapped,
    /// No process could be seen to hold them.
    Other(Cause),
}

/// What stayed for one reason.
#[derive(Debug, Default)]
pub struct Stayed {
    pub pages: u64,
    pub files: u64,
    /// The file that kept the most pages, and how many.
    pub worst: (u64, PathBuf),
    pub holders: BTreeSet<Holder>,
}

struct Pending {
    path: PathBuf,
    before: u64,
    left: Left,
}

impl Evicted {
    /// `pages`, unless the only files that may have lost any are hidden.
    pub fn known_pages(&self) -> Option<u64> {
        (self.pages > 0 || self.unknown.files == 0).then_some(self.pages)
    }

    fn settle(&mut self, path: impl FnOnce() -> PathBuf, before: u64, left: Left, held: holders::Holders) {
        let Some(pages) = left.resident() else { return self.unknown.absorb(Extent { files: 1, pages: left.total }) };
        self.pages += before.saturating_sub(pages);
        let Some(cause) = left.cause() else { return };
        let (reason, holders) = match held {
            held if !held.locking.is_empty() => (Reason::Locked, held.locking),
            held if !held.mapping.is_empty() => (Reason::Mapped, held.mapping),
            _ => (Reason::Other(cause), BTreeSet::new()),
        };
        self.keep(reason, Stayed { pages, files: 1, worst: (pages, path()), holders });
    }

    fn keep(&mut self, reason: Reason, more: Stayed) {
        let stayed = self.stayed.entry(reason).or_default();
        stayed.pages += more.pages;
        stayed.files += more.files;
        stayed.holders.extend(more.holders);
        stayed.worst = std::mem::take(&mut stayed.worst).max(more.worst);
    }
}

impl Tally for Evicted {
    fn absorb(&mut self, other: Evicted) {
        self.pages += other.pages;
        self.unknown.absorb(other.unknown);
        self.pending.extend(other.pending);
        other.stayed.into_iter().for_each(|(reason, stayed)| self.keep(reason, stayed));
    }
}

impl Crawl<'_> {
    /// `each` hears of the files in order.
    pub fn evict(
        &self,
        roots: impl Iterator<Item = PathBuf> + Send,
        each: Option<&(dyn Fn(&Path) + Sync)>,
    ) -> io::Result<(Seen, Evicted)> {
        let pace = if each.is_some() { Pace::InOrder } else { Pace::Cpu };
        let (seen, mut evicted) = self.run(roots, pace, |evicted: &mut Evicted, entry, span| {
            each.inspect(|each| each(&entry.path()));
            let before = match (span.count()?, span.backing) {
                // How many pages stay is hidden, but not that they do.
                (None, Backing::Memory(name)) => return Err(io::Error::other(Cause::Memory(name).to_string())),
                (count, _) => count.map_or(0, |count| count.resident),
            };
            if before * page_size() > PART {
                span.in_parts(PART.max(span.total() * page_size() / 64), |pages| span.advise_away(pages))?;
            }
            match span.evict()? {
                left if left.is_worth_retrying() => evicted.pending.push(Pending { path: entry.path(), before, left }),
                left => evicted.settle(|| entry.path(), before, left, Default::default()),
            }
            Ok(())
        })?;
        let mut pending = std::mem::take(&mut evicted.pending);
        if !pending.is_empty() {
            let pool = Pace::Storage.pool()?;
            retry(pages_left(&pending), || {
                pending = pool.install(|| self.try_again(std::mem::take(&mut pending)));
                for file in pending.extract_if(.., |file| !file.left.is_worth_retrying()) {
                    evicted.settle(|| file.path, file.before, file.left, Default::default());
                }
                Ok(pages_left(&pending))
            })?;
        }
        let holders = holders::find(pending.iter().map(|file| file.path.as_path()));
        for (file, held) in pending.into_iter().zip(holders) {
            evicted.settle(|| file.path, file.before, file.left, held);
        }
        Ok((seen, evicted))
    }

    /// A file that fails is reported and dropped.
    fn try_again(&self, files: Vec<Pending>) -> Vec<Pending> {
        let again = |backings: &mut Backings, file: Pending| {
            let left = Span::open(&file.path, backings).and_then(|mut span| {
                self.selection.narrow(&mut span).map_err(|_| io::Error::other("the file changed size meanwhile"))?;
                span.evict_again()
            });
            let left = left.map_err(|error| (self.notice)(&file.path, Notice::Failed(error))).ok()?;
            Some(Pending { left, ..file })
        };
        files.into_par_iter().map_init(Backings::default, again).flatten().collect()
    }
}

fn pages_left(files: &[Pending]) -> u64 {
    files.iter().filter_map(|file| file.left.resident()).sum()
}
