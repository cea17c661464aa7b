//! Keeps a scan of memory from waiting at the start of each page, where the prefetcher of some CPUs stops.

use crate::sys;

const DISTANCE: usize = 4096;
const CACHE_LINE: usize = 64;
/// A shorter piece is a buffer that was just read into, and is still in the CPU's cache.
const UNCACHED: usize = 2 << 20;

#[derive(Clone, Copy)]
pub struct Lookahead(bool);

impl Lookahead {
    pub fn over(bytes: &[u8]) -> Lookahead {
        Lookahead(bytes.len() > UNCACHED)
    }

    #[inline(always)]
    pub fn beyond<const N: usize>(self, row: &[u8; N]) {
        if self.0 {
            for line in 0..N / CACHE_LINE {
                sys::prefetch(row.as_ptr().wrapping_add(DISTANCE + line * CACHE_LINE));
            }
        }
    }
}
