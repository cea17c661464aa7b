//! The sum of little-endian 64-bit floats. Bytes after the last whole number are ignored.

use super::{Tally, Worker};
use multiversion::multiversion;
use std::collections::HashMap;

const LANES: usize = 32;
/// Rounding errors build up only within a block: blocks are added with compensation.
const BLOCK: usize = 128 * LANES;

/// Neumaier's summation, which carries what each addition rounds away.
#[derive(Clone, Copy, Default)]
pub struct Compensated {
    sum: f64,
    lost: f64,
}

impl Compensated {
    #[inline]
    pub fn add(&mut self, number: f64) {
        let sum = self.sum + number;
        self.lost += if self.sum.abs() >= number.abs() { (self.sum - sum) + number } else { (number - sum) + self.sum };
        self.sum = sum;
    }

    pub fn total(self) -> f64 {
        self.sum + self.lost
    }
}

#[derive(Default)]
pub struct F64Sum {
    sum: Compensated,
    /// Numbers that a chunk's edge has cut, by their place in the file: the bits so far, and how many bytes those are.
    cut: HashMap<u64, (u64, usize)>,
}

impl F64Sum {
    fn add_part(&mut self, number: u64, bits: u64, bytes: usize) {
        let (all_bits, all_bytes) =
            self.cut.remove(&number).map_or((bits, bytes), |so_far| (so_far.0 | bits, so_far.1 + bytes));
        if all_bytes == 8 {
            self.sum.add(f64::from_bits(all_bits));
        } else {
            self.cut.insert(number, (all_bits, all_bytes));
        }
    }

    fn add_edge(&mut self, offset: u64, bytes: &[u8]) {
        if !bytes.is_empty() {
            let mut placed = [0; 8];
            placed[offset as usize % 8..][..bytes.len()].copy_from_slice(bytes);
            self.add_part(offset / 8, u64::from_le_bytes(placed), bytes.len());
        }
    }

    pub fn merge(mut self, other: F64Sum) -> F64Sum {
        self.sum.add(other.total());
        for (number, (bits, bytes)) in other.cut {
            self.add_part(number, bits, bytes);
        }
        self
    }

    pub fn total(&self) -> f64 {
        self.sum.total()
    }
}

impl Worker for F64Sum {
    fn take(&mut self, offset: u64, bytes: &[u8]) {
        let (head, body) = bytes.split_at(((offset.next_multiple_of(8) - offset) as usize).min(bytes.len()));
        let (numbers, tail) = body.as_chunks();
        self.add_edge(offset, head);
        for block in numbers.chunks(BLOCK) {
            self.sum.add(block_sum(block));
        }
        self.add_edge(offset + (bytes.len() - tail.len()) as u64, tail);
    }

    fn next_file(&mut self) {
        self.cut.clear();
    }

    fn finish(self: Box<Self>) -> Tally {
        Tally::Numbers(*self)
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn block_sum(numbers: &[[u8; 8]]) -> f64 {
    let (rows, rest) = numbers.as_chunks::<LANES>();
    let mut lanes = [0.0; LANES];
    for row in rows {
        for (lane, number) in lanes.iter_mut().zip(row) {
            *lane += f64::from_le_bytes(*number);
        }
    }
    lanes.into_iter().chain(rest.iter().map(|number| f64::from_le_bytes(*number))).sum()
}
