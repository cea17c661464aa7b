//! A counter-based generator: any part of a stream can be had without the parts before it.
//!
//! Fixtures are defined by these bits. Changing one changes every hash in stored evidence.

use multiversion::multiversion;

/// 2⁶⁴ over the golden ratio, as in SplitMix64.
const STRIDE: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Copy, Debug)]
pub struct Stream(u64);

/// SplitMix64's finaliser.
#[inline(always)]
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

impl Stream {
    /// An independent stream for each seed and name.
    pub fn new(seed: u64, name: &str) -> Stream {
        name.bytes().fold(Stream(mix(seed)), |stream, byte| stream.branch(byte.into()))
    }

    pub fn branch(self, index: u64) -> Stream {
        Stream(self.at(index))
    }

    #[inline(always)]
    pub fn at(self, index: u64) -> u64 {
        mix(self.0.wrapping_add(index.wrapping_add(1).wrapping_mul(STRIDE)))
    }

    /// The stream's words in order.
    pub fn words(self) -> impl FnMut() -> u64 {
        let mut index = 0;
        move || {
            index += 1;
            self.at(index - 1)
        }
    }

    /// Fills `bytes` with the stream's words, little-endian, each through `shape`.
    pub fn fill(self, bytes: &mut [u8], shape: impl Fn(u64) -> u64) {
        let (words, tail) = bytes.as_chunks_mut();
        fill_words(self, words, &shape);
        tail.copy_from_slice(&shape(self.at(words.len() as u64)).to_le_bytes()[..tail.len()]);
    }

    pub fn shuffle<T>(self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, (self.at(last as u64) % (last as u64 + 1)) as usize);
        }
    }
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512bw+avx512vl", "x86_64+avx2"))]
fn fill_words<F: Fn(u64) -> u64>(stream: Stream, words: &mut [[u8; 8]], shape: &F) {
    let mut counter = stream.0;
    for word in words {
        counter = counter.wrapping_add(STRIDE);
        *word = shape(mix(counter)).to_le_bytes();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stream_is_splitmix64() {
        assert_eq!([0, 1].map(|index| Stream(0).at(index)), [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4]);
        let mut bytes = [0; 1027];
        Stream(7).fill(&mut bytes, |word| word);
        assert!(bytes.iter().copied().eq((0..).flat_map(|index| Stream(7).at(index).to_le_bytes()).take(1027)));
    }

    #[test]
    fn every_order_of_three_is_as_likely_as_the_others() {
        let mut seen = std::collections::BTreeMap::new();
        for round in 0..6000 {
            let mut order = [0, 1, 2];
            Stream::new(1, "order").branch(round).shuffle(&mut order);
            *seen.entry(order).or_insert(0) += 1;
        }
        assert!(seen.len() == 6 && seen.values().all(|count| (900..1100).contains(count)), "{seen:?}");
    }
}
