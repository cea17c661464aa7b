//! One byte a page: the sum of the bytes whose offsets are multiples of 4096.

/// The same on every host, so that answers are too.
pub const PAGE: u64 = 4096;

pub fn touch(offset: u64, bytes: &[u8]) -> u64 {
    let first = (offset.next_multiple_of(PAGE) - offset) as usize;
    bytes.iter().skip(first).step_by(PAGE as usize).map(|byte| u64::from(*byte)).sum()
}
