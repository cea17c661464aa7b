//! The sum of all bytes.

use super::lookahead::Lookahead;
use multiversion::multiversion;

const LANES: usize = 64;
/// A 16-bit lane takes two bytes a row, and overflows after 128 rows.
const ROWS: usize = 128;

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
pub fn byte_sum(bytes: &[u8]) -> u64 {
    let (rows, rest) = bytes.as_chunks::<{ 2 * LANES }>();
    let mut total: u64 = rest.iter().map(|byte| u64::from(*byte)).sum();
    let lookahead = Lookahead::over(bytes);
    for block in rows.chunks(ROWS) {
        let mut lanes = [0u16; LANES];
        for row in block {
            lookahead.beyond(row);
            for (lane, pair) in lanes.iter_mut().zip(row.as_chunks().0) {
                let pair = u16::from_ne_bytes(*pair);
                *lane += (pair & 0xff) + (pair >> 8);
            }
        }
        total += u64::from(lanes.iter().map(|lane| u32::from(*lane)).sum::<u32>());
    }
    total
}
