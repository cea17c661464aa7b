//! The bytes that `work = "write"` writes: random, with each page stamped by its place in the file,
//! so that storage can neither compress nor share them and a misplaced chunk shows when it is read back.

use crate::random::Stream;

/// The random bytes repeat at this distance inside a chunk, so that checking needs no more memory.
pub const PERIOD: usize = 1 << 20;
const PAGE: usize = 4096;

/// Done once for a buffer, before the timer.
pub fn fill(buffer: &mut [u8], seed: u64) {
    for part in buffer.chunks_mut(PERIOD) {
        Stream::new(seed, "write").fill(part, |bits| bits);
    }
}

/// Readies the start of a filled buffer to be written at `offset`.
#[inline]
pub fn stamp(bytes: &mut [u8], offset: u64) {
    for (page, place) in bytes.chunks_mut(PAGE).zip((offset..).step_by(PAGE)) {
        let stamp = (!place).to_le_bytes();
        let len = stamp.len().min(page.len());
        page[..len].copy_from_slice(&stamp[..len]);
    }
}
