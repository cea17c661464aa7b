//! Absolute speed from one setup to another.
//!
//! Hosts drift, so a whole run is one observation here, however many samples it has. The interval is Student's,
//! on the logarithms of the runs' median speeds, with unpooled variances and the degrees of freedom of the smaller side.

use crate::stats::{Interval, Quotient, Verdict, median};
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// Runs on each side, below which a change has no interval and no verdict.
pub const RUNS_NEEDED: usize = 3;

/// How many times as fast a case is under one setup as under the first.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Change {
    pub estimate: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub verdict: Option<Verdict>,
}

/// The one figure that stands for those of several runs: their geometric mean.
pub fn typical(values: &[f64]) -> f64 {
    values.geometric_mean()
}

/// `level` is the confidence of the interval.
pub fn change(before: &[f64], after: &[f64], level: f64, margin: f64) -> Option<Change> {
    let of_medians = median(after.iter().copied())? / median(before.iter().copied())?;
    let (estimate, runs) = (typical(after) / typical(before), before.len().min(after.len()));
    if runs < RUNS_NEEDED {
        return Some(Change { estimate, low: None, high: None, verdict: None });
    }
    let variance = |speeds: &[f64]| speeds.iter().map(|speed| speed.ln()).variance() / speeds.len() as f64;
    let quantile = StudentsT::new(0.0, 1.0, (runs - 1) as f64).ok()?.inverse_cdf((1.0 + level) / 2.0);
    let reach = (quantile * (variance(before) + variance(after)).max(0.0).sqrt()).exp();
    let interval = Interval { low: estimate / reach, high: estimate * reach };
    let verdict = Quotient::new(estimate, Some(interval), of_medians).verdict(margin);
    Some(Change { estimate, low: Some(interval.low), high: Some(interval.high), verdict: Some(verdict) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_matches_the_published_t_table() {
        // The logarithms have a variance of 0.01 on each side, and t(0.975, 2) is 4.303.
        let before = [-0.1f64, 0.0, 0.1].map(f64::exp);
        let found = change(&before, &before.map(|speed| speed * 2.0), 0.95, 0.03).unwrap();
        let reach = (4.303 * (0.02f64 / 3.0).sqrt()).exp();
        assert!((found.low.unwrap() - 2.0 / reach).abs() < 1e-3 && (found.high.unwrap() - 2.0 * reach).abs() < 1e-3);
        assert_eq!(found.verdict, Some(Verdict::Faster));
    }

    #[test]
    fn two_runs_on_a_side_give_no_verdict_however_far_apart_the_sides_are() {
        assert_eq!(change(&[1.0, 1.0], &[9.0, 9.0, 9.0], 0.95, 0.03).unwrap().verdict, None);
    }
}
