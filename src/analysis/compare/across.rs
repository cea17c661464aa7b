//! Figures over several runs, and their change from one setup to another.
//!
//! Hosts drift, so a whole run is one observation here, however many samples it has. Intervals are Student's, on the
//! logarithms of the runs' figures. That of a change has unpooled variances, and the degrees of freedom of the smaller side.

use crate::stats::{Interval, Quotient, Verdict, median};
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// With fewer runs a setup has no interval, and a change no verdict.
pub const RUNS_NEEDED: usize = 3;
/// Of a figure of one setup. No verdict rests on it, so it is not corrected for how many there are.
const LEVEL: f64 = 0.95;

/// The typical figure of a setup's runs.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Across {
    pub estimate: f64,
    #[serde(flatten)]
    pub interval: Interval,
    pub runs: usize,
}

/// How many times as good a case is under one setup as under the first.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Change {
    pub estimate: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub verdict: Option<Verdict>,
}

/// The one figure that stands for those of several runs: their geometric mean, or their median if one is not positive.
pub fn typical(values: &[f64]) -> f64 {
    if have_logarithms(values) { values.geometric_mean() } else { median(values.iter().copied()).unwrap_or(f64::NAN) }
}

fn have_logarithms(values: &[f64]) -> bool {
    values.iter().all(|value| value.ln().is_finite())
}

/// Of the mean of the logarithms.
fn variance(values: &[f64]) -> f64 {
    values.iter().map(|value| value.ln()).variance().max(0.0) / values.len() as f64
}

fn interval(estimate: f64, variance: f64, runs: usize, level: f64) -> Option<Interval> {
    let student = StudentsT::new(0.0, 1.0, runs as f64 - 1.0).ok().filter(|_| runs >= RUNS_NEEDED)?;
    let reach = (student.inverse_cdf((1.0 + level) / 2.0) * variance.sqrt()).exp();
    Some(Interval { low: estimate / reach, high: estimate * reach })
}

/// `None` with too few runs, or a figure that is not positive.
pub fn across(values: &[f64]) -> Option<Across> {
    let (estimate, runs) = (typical(values), values.len());
    let interval = interval(estimate, variance(values), runs, LEVEL).filter(|_| have_logarithms(values))?;
    Some(Across { estimate, interval, runs })
}

/// Of figures that are better when higher. `level` is the confidence of the interval.
pub fn change(before: &[f64], after: &[f64], level: f64, margin: f64) -> Option<Change> {
    if !have_logarithms(before) || !have_logarithms(after) {
        return None;
    }
    let of_medians = median(after.iter().copied())? / median(before.iter().copied())?;
    let (estimate, runs) = (typical(after) / typical(before), before.len().min(after.len()));
    let interval = interval(estimate, variance(before) + variance(after), runs, level);
    Some(Change {
        estimate,
        low: interval.map(|interval| interval.low),
        high: interval.map(|interval| interval.high),
        verdict: interval.map(|_| Quotient::new(estimate, interval, of_medians).verdict(margin)),
    })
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
    fn three_runs_give_an_interval_across_them_unless_one_is_zero() {
        let found = across(&[-0.1f64, 0.0, 0.1].map(f64::exp)).unwrap();
        assert!((found.interval.high - (4.303 * (0.01f64 / 3.0).sqrt()).exp()).abs() < 1e-3);
        assert!(across(&[1.0, 2.0]).is_none() && across(&[0.0, 1.0, 2.0]).is_none());
    }

    #[test]
    fn two_runs_on_a_side_give_no_verdict_however_far_apart_the_sides_are() {
        assert_eq!(change(&[1.0, 1.0], &[9.0, 9.0, 9.0], 0.95, 0.03).unwrap().verdict, None);
    }
}
