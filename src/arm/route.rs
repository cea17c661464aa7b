//! Which bytes of a file an arm visits, in which pieces and in what order.

use crate::model::{Pattern, Workload};
use crate::random::Stream;
use crate::units::Bytes;
use anyhow::{Result, ensure};
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Route {
    /// The part of the file that the case covers.
    pub range: Range<u64>,
    chunk: u64,
    /// The places in the visiting order that this route takes.
    steps: Range<u64>,
    shuffle: Option<Shuffle>,
}

impl Route {
    pub fn new(workload: &Workload, file_size: u64, seed: u64) -> Result<Route> {
        let start = workload.offset.0;
        let end = workload.length.map_or(file_size.max(start), |length| start + length.0);
        ensure!(
            end <= file_size,
            "`offset` and `length` reach to {}, and the file has {}",
            Bytes(end),
            Bytes(file_size)
        );
        let even_share = (end - start).div_ceil(workload.how.threads.into()).next_multiple_of(4096);
        let chunk = workload.how.chunk.map_or(even_share, |chunk| chunk.0).max(1);
        let chunks = (end - start).div_ceil(chunk);
        let shuffle =
            (workload.how.pattern == Pattern::Random).then(|| Shuffle::new(chunks, Stream::new(seed, "pattern")));
        Ok(Route { range: start..end, chunk, steps: 0..workload.how.reads.unwrap_or(chunks).min(chunks), shuffle })
    }

    /// The share of one thread among `lanes`. The first has a step if any has.
    pub fn share(&self, lane: usize, lanes: usize) -> Route {
        let edge = |lane: usize| (self.steps.end * lane as u64).div_ceil(lanes as u64);
        Route { steps: edge(lane)..edge(lane + 1), ..self.clone() }
    }

    pub fn steps(&self) -> u64 {
        self.steps.end - self.steps.start
    }

    pub fn is_sequential(&self) -> bool {
        self.shuffle.is_none()
    }

    /// The least range that is sure to hold every span.
    pub fn extent(&self) -> Range<u64> {
        let at = |step: u64| (self.range.start + step * self.chunk).min(self.range.end);
        if self.is_sequential() { at(self.steps.start)..at(self.steps.end) } else { self.range.clone() }
    }

    pub fn spans(&self) -> impl Iterator<Item = Range<u64>> + '_ {
        self.steps.clone().map(|step| {
            let start = self.range.start + self.shuffle.as_ref().map_or(step, |shuffle| shuffle.nth(step)) * self.chunk;
            start..(start + self.chunk).min(self.range.end)
        })
    }
}

/// A permutation of `0..count` that takes no memory: a bijection on the next power of two, applied until it lands inside.
#[derive(Clone, Debug)]
struct Shuffle {
    count: u64,
    bits: u32,
    keys: [u64; 4],
}

impl Shuffle {
    fn new(count: u64, stream: Stream) -> Shuffle {
        Shuffle {
            count,
            bits: count.next_power_of_two().trailing_zeros(),
            keys: [0, 1, 2, 3].map(|index| stream.at(index)),
        }
    }

    fn nth(&self, mut index: u64) -> u64 {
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
    use crate::model::BuiltIn;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn the_lanes_together_visit_each_byte_once(size in 0u64..20_000, offset in 0u64..100, chunk in prop::option::of(1u64..5000), lanes in 1usize..5, random: bool) {
            let pattern = if random { Pattern::Random } else { Pattern::Sequential };
            let how = BuiltIn { chunk: chunk.map(Bytes), threads: lanes as u32, pattern, ..BuiltIn::default() };
            let workload = Workload { offset: Bytes(offset), how, ..Workload::default() };
            let route = Route::new(&workload, offset + size, 1).unwrap();
            let mut visited: Vec<u64> = (0..lanes).flat_map(|lane| route.share(lane, lanes).spans().flatten().collect::<Vec<_>>()).collect();
            visited.sort_unstable();
            prop_assert!(visited.into_iter().eq(offset..offset + size));
        }
    }

    #[test]
    fn a_random_order_has_no_runs_for_readahead_to_find() {
        let shuffle = Shuffle::new(100_000, Stream::new(81, "pattern"));
        let near = (1..100_000).filter(|step| shuffle.nth(*step).abs_diff(shuffle.nth(step - 1)) <= 32).count();
        assert!(near < 150, "{near} steps were near the last; chance gives 64");
    }
}
