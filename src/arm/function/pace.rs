//! How many calls make a steady reading.

use std::time::Duration;

/// A batch may be this many times as large as the one before it, in case the calls so far were not typical.
const GROWTH: u64 = 30;

/// Goes by the quickest calls seen, so that a stall in a small batch cannot pass it off as a long one.
pub struct Pace {
    target: f64,
    /// In seconds a call.
    quickest: f64,
    calls: u64,
}

impl Pace {
    pub fn new(target: Duration, first_call: f64) -> Pace {
        Pace { target: target.as_secs_f64(), quickest: first_call, calls: 0 }
    }

    /// The first batch is one call, so that the second answer is held against the first.
    pub fn next_batch(&mut self) -> u64 {
        let wanted = (self.target / self.quickest).round() as u64;
        self.calls = wanted.clamp(1, (self.calls * GROWTH).max(1));
        self.calls
    }

    /// Whether that batch, at these seconds a call, was long enough to be the sample.
    pub fn accepts(&mut self, seconds: f64) -> bool {
        self.quickest = self.quickest.min(seconds);
        self.quickest * self.calls as f64 >= self.target / 2.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sizes of the batches, where `seconds` gives the time of a whole batch from its place and its size.
    fn batches(first_call: f64, seconds: impl Fn(usize, f64) -> f64) -> Vec<u64> {
        let (mut pace, mut sizes) = (Pace::new(Duration::from_millis(20), first_call), Vec::new());
        loop {
            let calls = pace.next_batch();
            sizes.push(calls);
            if pace.accepts(seconds(sizes.len(), calls as f64) / calls as f64) {
                return sizes;
            }
        }
    }

    #[test]
    fn a_slow_function_is_called_once_and_a_quick_one_until_the_reading_is_long() {
        assert_eq!(batches(0.05, |_, calls| calls * 0.05), [1]);
        assert_eq!(batches(2e-6, |_, calls| calls * 1e-7), [1, 30, 900, 27_000, 200_000]);
    }

    #[test]
    fn neither_a_slow_first_call_nor_a_stall_ends_the_search() {
        assert_eq!(batches(1.0, |_, calls| calls * 1e-7).last(), Some(&200_000));
        let stalls_early = |place, calls| calls * 1e-7 + if place <= 2 { 0.03 } else { 0.0 };
        assert!(batches(2e-6, stalls_early).last().is_some_and(|calls| *calls >= 100_000));
    }
}
