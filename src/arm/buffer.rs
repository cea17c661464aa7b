//! Page-aligned memory to read into. Its pages are faulted in as they are first used, under the timer.

use super::job::Unsupported;
use crate::model::Buffer;
use anyhow::{Context, Result, bail};
use memmap2::{Advice, MmapMut, MmapOptions};

const HUGE_PAGE: usize = 2 << 20;

/// Asked once, before the timer: `madvise` succeeds even where huge pages are switched off.
pub fn ensure_supported(kind: Buffer) -> Result<()> {
    let enabled = || {
        std::fs::read_to_string("/sys/kernel/mm/transparent_hugepage/enabled")
            .is_ok_and(|modes| !modes.contains("[never]"))
    };
    if kind == Buffer::HugePages && !enabled() {
        bail!(Unsupported("transparent huge pages are switched off on this host".into()));
    }
    Ok(())
}

/// At least `len` bytes.
pub fn allocate(len: usize, kind: Buffer) -> Result<MmapMut> {
    // The kernel aligns a mapping for huge pages when its length is a multiple of theirs.
    let len = if kind == Buffer::HugePages { len.next_multiple_of(HUGE_PAGE) } else { len };
    // Only the part that is used has to fit in memory, and the runner has seen to that.
    let memory = MmapOptions::new().len(len.max(1)).no_reserve_swap().map_anon();
    let memory = memory.with_context(|| format!("cannot allocate a buffer of {len} bytes"))?;
    if kind == Buffer::HugePages {
        memory.advise(Advice::HugePage)?;
    }
    Ok(memory)
}
