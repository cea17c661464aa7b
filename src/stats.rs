//! Paired, distribution-free intervals. Stopping and verdicts both come from here.
//!
//! The estimate is Hodges-Lehmann's: the median of the Walsh averages, the means of every two log ratios.
//! Its interval is Wilcoxon's signed-rank interval, two order statistics of those same averages.

use serde::{Deserialize, Serialize};
use statrs::function::erf::erfc_inv;
use std::collections::HashMap;

/// The chance that a whole report names any false winner.
pub const FALSE_WINNER_RISK: f64 = 0.05;

/// Above this many rounds the normal approximation stands in for the exact distribution. It errs wide.
const EXACT_ROUNDS: usize = 100;

/// The times of one case, in seconds, as `(round, time)` in order of round.
pub type Series = [(u32, f64)];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// Half the width, as a fraction of the middle.
    pub fn half_width(self) -> f64 {
        (self.high / self.low).sqrt() - 1.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    Faster,
    Slower,
    Same,
    Inconclusive,
}

/// How many times faster one case is than another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Speedup {
    pub estimate: f64,
    /// `None` when there are too few rounds for any interval at this confidence.
    pub interval: Option<Interval>,
    /// The same ratio from the two medians alone.
    pub of_medians: f64,
    pub rounds: usize,
}

impl Speedup {
    pub fn verdict(&self, margin: f64) -> Verdict {
        let bound = 1.0 + margin;
        match self.interval {
            Some(i) if i.low > bound && self.of_medians > 1.0 => Verdict::Faster,
            Some(i) if i.high < 1.0 / bound && self.of_medians < 1.0 => Verdict::Slower,
            Some(i) if i.low >= 1.0 / bound && i.high <= bound => Verdict::Same,
            _ => Verdict::Inconclusive,
        }
    }
}

/// The confidence that each interval of a lab needs, so that all of them hold together (Bonferroni).
#[derive(Clone, Debug)]
pub struct Confidence {
    risk: f64,
    cuts: HashMap<usize, Option<u64>>,
}

impl Confidence {
    pub fn for_pairs(pairs: usize) -> Self {
        Confidence { risk: FALSE_WINNER_RISK / pairs.max(1) as f64, cuts: HashMap::new() }
    }

    /// The confidence level of one interval, such as 0.99875.
    pub fn level(&self) -> f64 {
        1.0 - self.risk
    }

    /// The fewest rounds that allow an interval, and so a verdict.
    pub fn rounds_needed(&self) -> u32 {
        (2.0 / self.risk).log2().ceil() as u32
    }

    /// The time of `baseline` over that of `case`, from the rounds that both took part in.
    pub fn speedup(&mut self, baseline: &Series, case: &Series) -> Option<Speedup> {
        let pairs = paired(baseline, case);
        let (estimate, interval) = self.centre(pairs.iter().map(|(a, b)| a / b))?;
        let of_medians = median(pairs.iter().map(|pair| pair.0))? / median(pairs.iter().map(|pair| pair.1))?;
        Some(Speedup { estimate, interval, of_medians, rounds: pairs.len() })
    }

    /// The typical value of positive numbers, with its interval.
    pub fn centre(&mut self, values: impl IntoIterator<Item = f64>) -> Option<(f64, Option<Interval>)> {
        let mut logs: Vec<f64> = values.into_iter().map(f64::ln).filter(|log| log.is_finite()).collect();
        if logs.is_empty() {
            return None;
        }
        logs.sort_by(f64::total_cmp);
        let count = walsh_count(logs.len());
        let nth = |rank| nth_walsh_average(&logs, rank);
        let estimate = ((nth((count - 1) / 2) + nth(count / 2)) / 2.0).exp();
        let cut = self.cut(logs.len());
        Some((estimate, cut.map(|cut| Interval { low: nth(cut).exp(), high: nth(count - 1 - cut).exp() })))
    }

    /// How many Walsh averages of this many rounds lie beyond each end of their interval.
    pub fn cut(&mut self, rounds: usize) -> Option<u64> {
        *self.cuts.entry(rounds).or_insert_with(|| signed_rank_cut(rounds, self.risk))
    }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some((values[(values.len() - 1) / 2] + upper) / 2.0)
}

fn paired(a: &Series, b: &Series) -> Vec<(f64, f64)> {
    let partner = |round| b.binary_search_by_key(round, |entry| entry.0).ok();
    a.iter().filter_map(|(round, time)| Some((*time, b[partner(round)?].1))).collect()
}

pub fn walsh_count(n: usize) -> u64 {
    n as u64 * (n as u64 + 1) / 2
}

/// The largest signed-rank sum whose two-sided tail is at most `risk`.
fn signed_rank_cut(n: usize, risk: f64) -> Option<u64> {
    let total = walsh_count(n);
    if n > EXACT_ROUNDS {
        let deviation = (total as f64 * (2 * n + 1) as f64 / 12.0).sqrt();
        let cut = total as f64 / 2.0 - 0.5 - std::f64::consts::SQRT_2 * erfc_inv(risk) * deviation;
        return Some(cut.max(0.0) as u64);
    }
    let mut chance = vec![0.0; total as usize / 2 + 1];
    chance[0] = 0.5f64.powi(n as i32);
    for rank in 1..=n {
        for sum in (rank..chance.len()).rev() {
            chance[sum] += chance[sum - rank];
        }
    }
    let mut tail = 0.0;
    let within = chance.iter().take_while(|step| {
        tail += *step;
        2.0 * tail <= risk
    });
    (within.count() as u64).checked_sub(1)
}

/// Selects by bisection, in linear time a step, without listing the n² averages.
fn nth_walsh_average(sorted: &[f64], rank: u64) -> f64 {
    let (mut low, mut high) = (2.0 * sorted[0], 2.0 * sorted[sorted.len() - 1]);
    // Both bounds are always sums that occur, so they meet on the answer exactly.
    while low < high {
        let pivot = (low + (high - low) / 2.0).min(high.next_down());
        let (mut at_most, mut below, mut above) = (0, low, high);
        let mut end = sorted.len();
        for (start, first) in sorted.iter().enumerate() {
            while end > start && first + sorted[end - 1] > pivot {
                end -= 1;
            }
            if let Some(next) = sorted.get(end.max(start)) {
                above = above.min(first + next);
            }
            if end <= start {
                break;
            }
            at_most += (end - start) as u64;
            below = below.max(first + sorted[end - 1]);
        }
        if at_most > rank { high = below } else { low = above }
    }
    low / 2.0
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn cuts_match_the_published_signed_rank_table() {
        let cuts = [(5, 0.05), (6, 0.05), (10, 0.05), (20, 0.05), (30, 0.05), (20, 0.01)]
            .map(|(n, risk)| signed_rank_cut(n, risk));
        assert_eq!(cuts, [None, Some(0), Some(8), Some(52), Some(137), Some(37)]);
    }

    #[test]
    fn rounds_needed_is_the_first_count_with_an_interval() {
        for pairs in [1, 3, 40, 500_000] {
            let confidence = Confidence::for_pairs(pairs);
            let needed = confidence.rounds_needed() as usize;
            assert!(signed_rank_cut(needed, confidence.risk).is_some());
            assert!(signed_rank_cut(needed - 1, confidence.risk).is_none());
        }
    }

    #[test]
    fn only_shared_rounds_are_paired() {
        let baseline = [(0, 4.0), (1, 900.0), (2, 8.0)];
        let speedup = Confidence::for_pairs(1).speedup(&baseline, &[(0, 2.0), (2, 4.0), (3, 1.0)]).unwrap();
        assert_eq!((speedup.estimate, speedup.rounds), (2.0, 2));
        assert_eq!(speedup.verdict(0.03), Verdict::Inconclusive);
    }

    #[test]
    fn a_verdict_needs_the_whole_interval_and_the_medians() {
        let verdict = |low, high, of_medians| {
            Speedup { estimate: 1.0, interval: Some(Interval { low, high }), of_medians, rounds: 20 }.verdict(0.03)
        };
        assert_eq!(verdict(1.04, 1.2, 1.1), Verdict::Faster);
        assert_eq!(verdict(1.04, 1.2, 0.99), Verdict::Inconclusive);
        assert_eq!(verdict(1.02, 1.2, 1.1), Verdict::Inconclusive);
        assert_eq!(verdict(0.8, 0.96, 0.9), Verdict::Slower);
        assert_eq!(verdict(0.98, 1.02, 1.0), Verdict::Same);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 64, ..Default::default() })]
        #[test]
        fn selection_finds_what_listing_would(mut values in prop::collection::vec(prop_oneof![-3.0..3.0, Just(0.5)], 1..20)) {
            values.sort_by(f64::total_cmp);
            let mut listed: Vec<f64> = (0..values.len()).flat_map(|i| values[i..].iter().map(|v| (v + values[i]) / 2.0).collect::<Vec<_>>()).collect();
            listed.sort_by(f64::total_cmp);
            for (rank, expected) in listed.iter().enumerate() {
                prop_assert_eq!(nth_walsh_average(&values, rank as u64), *expected);
            }
        }
    }
}
