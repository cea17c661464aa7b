//! Which cases of a scenario lead.
//!
//! A thousand cases make half a million pairs, too many to find the ends of each interval. Whether an interval lies
//! above a bound is quicker to tell: it does when no more Walsh averages are at or below the bound than it cuts off.

use super::CaseSummary;
use crate::stats::{Confidence, walsh_count};
use rayon::prelude::*;

/// The measured cases, lowest median time first.
pub fn by_median(cases: &[CaseSummary]) -> Vec<usize> {
    let mut medians: Vec<(usize, f64)> =
        cases.iter().enumerate().filter_map(|(index, case)| Some((index, case.seconds?.p50))).collect();
    medians.sort_by(|a, b| a.1.total_cmp(&b.1));
    medians.into_iter().map(|(index, _)| index).collect()
}

/// The measured cases in order of rank. All of them have the same rounds.
pub struct Field {
    pub runners: Vec<Runner>,
    cut: Option<u64>,
    log_bound: f64,
}

pub struct Runner {
    pub case: usize,
    pub median: f64,
    log_times: Vec<f64>,
}

impl Field {
    pub fn new(cases: &[CaseSummary], ranking: &[usize], confidence: &mut Confidence, margin: f64) -> Field {
        let runner = |case: &usize| {
            let log_times = cases[*case].series.iter().map(|(_, time)| time.ln()).collect();
            Some(Runner { case: *case, median: cases[*case].seconds?.p50, log_times })
        };
        let runners: Vec<Runner> = ranking.iter().filter_map(runner).collect();
        let cut = runners.first().and_then(|runner| confidence.cut(runner.log_times.len()));
        Field { runners, cut, log_bound: margin.ln_1p() }
    }

    /// The cases that no other beats. A verdict needs the medians on its side, so only a case ranked earlier can.
    pub fn unbeaten(&self) -> Vec<usize> {
        let survives = |(place, runner): &(usize, &Runner)| {
            let beats = |rival: &Runner| rival.median < runner.median && self.exceeds(runner, rival, self.log_bound);
            !self.runners[..*place].iter().any(beats)
        };
        self.runners.par_iter().enumerate().filter(survives).map(|(_, runner)| runner.case).collect()
    }

    /// Every two are shown to be within the margin of each other.
    pub fn all_same(&self) -> bool {
        let same = |a, b| self.exceeds(a, b, -self.log_bound) && self.exceeds(b, a, -self.log_bound);
        self.runners.par_iter().enumerate().all(|(place, a)| self.runners[place + 1..].iter().rev().all(|b| same(a, b)))
    }

    pub fn exceeds(&self, a: &Runner, b: &Runner, log_bound: f64) -> bool {
        let excesses = a.log_times.iter().zip(&b.log_times).map(|(a, b)| a - b - log_bound);
        self.cut.is_some_and(|cut| interval_is_positive(excesses, cut))
    }
}

fn interval_is_positive(values: impl ExactSizeIterator<Item = f64> + Clone, cut: u64) -> bool {
    // The signs alone settle most pairs, with no sorting.
    let (all, positive) = (values.len(), values.clone().filter(|value| *value > 0.0).count());
    if walsh_count(all - positive) > cut || walsh_count(all) - walsh_count(positive) <= cut {
        return walsh_count(all - positive) <= cut;
    }
    let mut sorted: Vec<f64> = values.collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let partners = |(place, value): (usize, &f64)| sorted[place..].partition_point(|other| value + other <= 0.0) as u64;
    sorted[..all - positive].iter().enumerate().map(partners).sum::<u64>() <= cut
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 500, ..Default::default() })]
        #[test]
        fn counting_agrees_with_the_interval_itself(noise in prop::collection::vec(-1.0..1.0, 6..40), shift in -0.2..1.2) {
            let (mut confidence, logs) = (Confidence::for_pairs(1), noise.iter().map(|value: &f64| value + shift));
            let interval = confidence.centre(logs.clone().map(f64::exp)).unwrap().1.unwrap();
            prop_assert_eq!(interval_is_positive(logs, confidence.cut(noise.len()).unwrap()), interval.low > 1.0);
        }
    }
}
