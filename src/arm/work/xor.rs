//! The XOR of all bytes.

use super::lookahead::Lookahead;
use super::{Tally, Worker};
use multiversion::multiversion;

const LANES: usize = 128;

#[derive(Default)]
pub struct Xor(u8);

impl Worker for Xor {
    fn take(&mut self, _: u64, bytes: &[u8]) {
        self.0 ^= xor(bytes);
    }

    fn finish(self: Box<Self>) -> Tally {
        Tally::Xor(self.0)
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn xor(bytes: &[u8]) -> u8 {
    let (rows, rest) = bytes.as_chunks::<LANES>();
    let lookahead = Lookahead::over(bytes);
    let mut lanes = [0; LANES];
    for row in rows {
        lookahead.beyond(row);
        for (lane, byte) in lanes.iter_mut().zip(row) {
            *lane ^= byte;
        }
    }
    std::hint::black_box(lanes).iter().chain(rest).fold(0, |all, byte| all ^ byte)
}
