//! Aligned memory to read into and write from. Pages that are read into through the cache are faulted in under the timer.

use crate::fault::{Context, Fault, Result, bail};
use crate::model::{Buffer, Workload};
use crate::sys::pagecache::page_size;
use memmap2::{Advice, MmapMut, MmapOptions};
use std::fs::read_to_string;
use std::ops::{Deref, DerefMut, Range};
use std::sync::LazyLock;

const SETTINGS: &str = "/sys/kernel/mm/transparent_hugepage";

/// `None` where huge pages are switched off.
static HUGE_PAGE: LazyLock<Option<usize>> = LazyLock::new(|| {
    if read_to_string(format!("{SETTINGS}/enabled")).ok()?.contains("[never]") {
        return None;
    }
    read_to_string(format!("{SETTINGS}/hpage_pmd_size")).ok()?.trim().parse().ok()
});

pub struct Memory {
    pub mapping: MmapMut,
    /// The part of the mapping that was asked for.
    pub usable: Range<usize>,
}

impl Deref for Memory {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.mapping[self.usable.clone()]
    }
}

impl DerefMut for Memory {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.mapping[self.usable.clone()]
    }
}

pub fn allocate(len: usize, kind: Buffer) -> Result<Memory> {
    // Only the part that is used has to fit in memory, and the runner has seen to that.
    let map = |len: usize| {
        let mapped = MmapOptions::new().len(len.max(1)).no_reserve_swap().map_anon();
        mapped.with_context(|| format!("cannot allocate a buffer of {len} bytes"))
    };
    if kind == Buffer::Fresh {
        return Ok(Memory { mapping: map(len)?, usable: 0..len });
    }
    let Some(huge) = *HUGE_PAGE else {
        bail!(Fault::Unsupported("transparent huge pages are switched off on this host".into()));
    };
    // A huge page starts at a multiple of its size, and Linux before 6.7 does not put a mapping there.
    let whole_pages = len.max(1).next_multiple_of(huge);
    let mapping = map(whole_pages + huge - page_size() as usize)?;
    let start = mapping.as_ptr().align_offset(huge);
    mapping.advise_range(Advice::HugePage, start, whole_pages)?;
    Ok(Memory { mapping, usable: start..start + len })
}

/// btrfs serves a direct read from the page cache when the buffer has yet to be faulted in.
pub fn ready_for_reads(buffer: &mut [u8], workload: &Workload) {
    if workload.direct && workload.work.traits().reads {
        buffer.fill(0);
    }
}

/// Tried before each sample: `madvise` succeeds even where the kernel goes on to give small pages.
pub fn ensure_supported(kind: Buffer) -> Result<()> {
    if kind == Buffer::Fresh {
        return Ok(());
    }
    let before = huge_kib()?;
    let mut trial = allocate(1, kind)?;
    trial[0] = 1;
    std::hint::black_box(&trial);
    if huge_kib()? <= before {
        bail!(Fault::Unsupported(
            "the kernel gave small pages when asked for a huge one: memory is fragmented, or this process may have none"
                .into()
        ));
    }
    Ok(())
}

/// How much of this process's anonymous memory is in huge pages.
fn huge_kib() -> Result<u64> {
    let totals = read_to_string("/proc/self/smaps_rollup").context("cannot tell whether pages are huge")?;
    let line = totals.lines().find_map(|line| line.strip_prefix("AnonHugePages:")).unwrap_or_default();
    Ok(line.trim_end_matches("kB").trim().parse().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs transparent huge pages"]
    fn a_huge_buffer_of_any_length_starts_on_a_huge_page_and_small_pages_are_noticed() {
        let huge = HUGE_PAGE.unwrap();
        // Small mappings in between keep the kernel from aligning them all by luck.
        let buffers =
            [1, huge, huge + 1].map(|len| (allocate(1, Buffer::Fresh), allocate(len, Buffer::HugePages).unwrap()));
        assert!(buffers.iter().all(|(_, buffer)| buffer.as_ptr().addr() % huge == 0));
        ensure_supported(Buffer::HugePages).unwrap();
        nix::sys::prctl::set_thp_disable(true).unwrap();
        let refused = ensure_supported(Buffer::HugePages);
        nix::sys::prctl::set_thp_disable(false).unwrap();
        std::assert_matches!(refused, Err(Fault::Unsupported(why)) if why.contains("small pages"));
    }
}
