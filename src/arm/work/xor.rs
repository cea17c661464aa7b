//! The XOR of all bytes.

use super::{Tally, Worker};
use multiversion::multiversion;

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
    bytes.iter().fold(0, |all, byte| all ^ byte)
}
