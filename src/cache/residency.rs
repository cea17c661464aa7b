//! How much of a fixture is in the page cache, and which parts.

use super::span::{Span, each};
use crate::sys::pagecache::page_size;
use std::io;
use std::iter::Sum;
use std::ops::Range;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Residency {
    /// In pages.
    Known { resident: u64, total: u64 },
    /// The kernel hides it, for one file at least.
    Unknown,
}

impl Residency {
    /// `None` when it is unknown, and when there are no pages.
    pub fn fraction(self) -> Option<f64> {
        match self {
            Residency::Known { resident, total } if total > 0 => Some(resident as f64 / total as f64),
            _ => None,
        }
    }

    pub(super) fn of(resident: Option<u64>, total: u64) -> Residency {
        resident.map_or(Residency::Unknown, |resident| Residency::Known { resident, total })
    }
}

impl Sum for Residency {
    fn sum<I: Iterator<Item = Residency>>(parts: I) -> Residency {
        parts.fold(Residency::Known { resident: 0, total: 0 }, |sum, part| match (sum, part) {
            (Residency::Known { resident: a, total: of_a }, Residency::Known { resident: b, total: of_b }) => {
                Residency::Known { resident: a + b, total: of_a + of_b }
            }
            _ => Residency::Unknown,
        })
    }
}

pub fn residency(files: &[PathBuf]) -> io::Result<Residency> {
    let parts = each(files, |_, span| Ok(Residency::of(span.count()?.map(|count| count.resident), span.total())))?;
    Ok(parts.into_iter().sum())
}

/// The percentage resident in each of at most `slices` equal slices of the files, laid end to end. `None` when it is
/// unknown, and when there are no pages.
pub fn map(files: &[PathBuf], sizes: &[u64], slices: usize) -> io::Result<Option<Vec<u8>>> {
    let mut starts = vec![0];
    for size in sizes {
        starts.push(starts[starts.len() - 1] + size.div_ceil(page_size()));
    }
    let slices = Slices::new(starts[files.len()], slices);
    if slices.count == 0 {
        return Ok(None);
    }
    let mut resident = vec![0; slices.count as usize];
    for parts in each(files, |index, span| slices.count_file(&span, starts[index]..starts[index + 1]))? {
        let Some(parts) = parts else { return Ok(None) };
        parts.into_iter().for_each(|(slice, pages)| resident[slice as usize] += pages);
    }
    Ok(Some((0..).zip(resident).map(|(slice, pages)| slices.percent(slice, pages)).collect()))
}

/// A run of pages, cut as evenly as whole pages allow.
struct Slices {
    pages: u64,
    count: u64,
}

impl Slices {
    fn new(pages: u64, at_most: usize) -> Slices {
        Slices { pages, count: pages.min(at_most as u64) }
    }

    fn start(&self, slice: u64) -> u64 {
        (u128::from(slice) * u128::from(self.pages)).div_ceil(self.count.into()) as u64
    }

    fn holding(&self, page: u64) -> u64 {
        (u128::from(page) * u128::from(self.count) / u128::from(self.pages)) as u64
    }

    /// Each slice that a file at `place` reaches into, with the file's resident pages there.
    fn count_file(&self, span: &Span, place: Range<u64>) -> io::Result<Option<Vec<(u64, u64)>>> {
        if place.is_empty() {
            return Ok(Some(Vec::new()));
        }
        let in_file = |page: u64| page.clamp(place.start, place.end) - place.start + span.pages.start;
        let part = |slice| {
            let count = span.count_in(in_file(self.start(slice))..in_file(self.start(slice + 1)))?;
            Ok(count.map(|count| (slice, count.resident)))
        };
        (self.holding(place.start)..=self.holding(place.end - 1)).map(part).collect()
    }

    /// 0 only for none of a slice, and 100 only for all of it.
    fn percent(&self, slice: u64, resident: u64) -> u8 {
        (resident * 100 / (self.start(slice + 1) - self.start(slice))).max(resident.min(1)) as u8
    }
}
