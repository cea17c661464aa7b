//! What the cache holds of a tree.

use super::crawl::{Crawl, Extent, Seen, Tally};
use super::pace::Pace;
use crate::cache::span::{Span, pieces};
use crate::cache::{Count, Unwritten};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;
use std::path::PathBuf;

/// The most cells in a file's map.
const MAP_WIDTH: u64 = 60;

/// In pages. All but `unknown` cover only the files whose residency the kernel tells.
#[derive(Debug, Default)]
pub struct Status {
    pub resident: u64,
    pub total: u64,
    /// The files whose residency the kernel hides.
    pub unknown: Extent,
    unwritten: Unwritten,
    is_unwritten_untold: bool,
    /// The one to drop next is on top.
    largest: BinaryHeap<Ranked>,
    keep: usize,
}

/// Sorts with the most resident pages first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ranked {
    pub resident: Reverse<u64>,
    pub path: PathBuf,
    pub total: u64,
}

pub struct FileStatus {
    pub path: PathBuf,
    pub total: u64,
    /// `None` where the kernel hides it.
    pub count: Option<Count>,
    /// A cell for each run of pages: `O` when all are resident, `o` when some are, a space when none is.
    pub map: String,
}

impl Status {
    /// `resident`, unless every file is hidden.
    pub fn known_resident(&self) -> Option<u64> {
        (self.total > 0 || self.unknown.files == 0).then_some(self.resident)
    }

    /// `None` unless the kernel tells it for every file.
    pub fn unwritten(&self) -> Option<Unwritten> {
        (!self.is_unwritten_untold).then_some(self.unwritten)
    }

    pub fn largest(&self) -> Vec<&Ranked> {
        let mut files: Vec<_> = self.largest.iter().collect();
        files.sort();
        files
    }

    fn add(&mut self, count: Count, total: u64) {
        self.resident += count.resident;
        self.total += total;
        self.unwritten += count.unwritten.unwrap_or_default();
        self.is_unwritten_untold |= count.unwritten.is_none();
    }
}

impl Tally for Status {
    fn absorb(&mut self, other: Status) {
        self.add(Count { resident: other.resident, unwritten: other.unwritten() }, other.total);
        self.unknown.absorb(other.unknown);
        self.keep = self.keep.max(other.keep);
        self.largest.extend(other.largest);
        while self.largest.len() > self.keep {
            self.largest.pop();
        }
    }
}

impl Crawl<'_> {
    /// Measures, and keeps the `largest` files with the most resident pages. `each` sees the files in order.
    pub fn status(
        &self,
        roots: impl Iterator<Item = PathBuf> + Send,
        largest: usize,
        each: Option<&(dyn Fn(FileStatus) + Sync)>,
    ) -> io::Result<(Seen, Status)> {
        self.run(roots, if each.is_some() { Pace::InOrder } else { Pace::Cpu }, |status: &mut Status, entry, span| {
            let (count, total) = (span.count()?, span.total());
            if let Some(each) = each {
                let map = count.map(|count| draw(&span, count.resident)).transpose()?.unwrap_or_default();
                each(FileStatus { path: entry.path(), total, count, map });
            }
            match count {
                Some(count) => status.add(count, total),
                None => {
                    status.unknown.absorb(Extent { files: 1, pages: total });
                    status.is_unwritten_untold = true;
                }
            }
            if let Some(Count { resident, .. }) = count.filter(|count| largest > 0 && count.resident > 0) {
                status.keep = largest;
                status.largest.push(Ranked { resident: Reverse(resident), path: entry.path(), total });
            }
            Ok(())
        })
    }
}

fn draw(span: &Span, resident: u64) -> io::Result<String> {
    let step = if span.total() <= MAP_WIDTH { 1 } else { span.total() / MAP_WIDTH + 1 };
    let cell = |pages: std::ops::Range<u64>| {
        let all = pages.end - pages.start;
        let found = match resident {
            0 => 0,
            _ if resident == span.total() => all,
            _ => span.count_in(pages)?.map_or(0, |count| count.resident),
        };
        Ok(match found {
            0 => ' ',
            _ if found == all => 'O',
            _ => 'o',
        })
    };
    pieces(span.pages.clone(), step).map(cell).collect()
}
