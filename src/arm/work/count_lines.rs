//! The number of newlines, as `wc -l` counts them.

use super::lookahead::Lookahead;
use multiversion::multiversion;

const LANES: usize = 128;
/// An 8-bit lane overflows after this many rows.
const ROWS: usize = 255;

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
pub fn count_lines(bytes: &[u8]) -> u64 {
    let (rows, rest) = bytes.as_chunks::<LANES>();
    let mut total = rest.iter().filter(|byte| **byte == b'\n').count() as u64;
    let lookahead = Lookahead::over(bytes);
    for block in rows.chunks(ROWS) {
        let mut lanes = [0u8; LANES];
        for row in block {
            lookahead.beyond(row);
            for (lane, byte) in lanes.iter_mut().zip(row) {
                *lane += u8::from(*byte == b'\n');
            }
        }
        // Lending the lanes themselves would keep them in memory, and out of registers, for the whole loop.
        total += super::byte_sum::byte_sum(&std::hint::black_box(lanes));
    }
    total
}
