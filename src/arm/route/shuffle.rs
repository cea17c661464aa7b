//! A permutation of `0..count` that takes no memory: a bijection on the next power of two, applied until it lands inside.

use crate::random::Stream;

#[derive(Clone, Debug)]
pub struct Shuffle {
    count: u64,
    bits: u32,
    keys: [u64; 4],
}

impl Shuffle {
    pub fn new(count: u64, stream: Stream) -> Shuffle {
        Shuffle {
            count,
            bits: count.next_power_of_two().trailing_zeros(),
            keys: [0, 1, 2, 3].map(|index| stream.at(index)),
        }
    }

    #[inline]
    pub fn nth(&self, mut index: u64) -> u64 {
        loop {
            for key in self.keys {
                index = index.wrapping_mul(key | 1).wrapping_add(key >> 32) & ((1 << self.bits) - 1);
                index ^= index >> (self.bits / 2 + 1);
            }
            if index < self.count {
                return index;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_random_order_has_no_runs_for_readahead_to_find() {
        let shuffle = Shuffle::new(100_000, Stream::new(81, "pattern"));
        let near = (1..100_000).filter(|step| shuffle.nth(*step).abs_diff(shuffle.nth(step - 1)) <= 32).count();
        assert!(near < 150, "{near} steps were near the last; chance gives 64");
    }
}
