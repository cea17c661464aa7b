//! Intervals and verdicts for any measure. Stopping, claims and comparisons all come here for theirs.
//!
//! Samples that share a set-up and a moment are alike, so a block is one observation however many rounds it has.
//! Stalls are set aside, each block gives its middle, and the interval is Student's over the blocks.

mod confidence;
mod contrast;
mod drift;
mod means;
mod quotient;
mod series;
mod spread;

pub use confidence::{Confidence, FALSE_WINNER_RISK};
pub use contrast::Contrast;
pub use quotient::{Quotient, Side, Verdict};
pub use series::{Point, Series, Typical};

use serde::{Deserialize, Serialize};

/// The fewest blocks that give an interval, and so a verdict. With fewer, one odd block would decide.
pub const BLOCKS_NEEDED: u32 = 6;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// Half the width, as a fraction of the middle. It is infinite for an interval that reaches zero from elsewhere.
    pub fn half_width(self) -> f64 {
        if self.low == self.high {
            return 0.0;
        }
        if self.low <= 0.0 && self.high >= 0.0 {
            return f64::INFINITY;
        }
        ((self.high / self.low).ln().abs() / 2.0).exp_m1()
    }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    median_in_place(&mut Vec::from_iter(values))
}

/// Nothing is as much as nothing.
fn divide(a: f64, b: f64) -> f64 {
    if a == b { 1.0 } else { a / b }
}

fn median_in_place(values: &mut [f64]) -> Option<f64> {
    values.sort_unstable_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some((values[(values.len() - 1) / 2] + upper) / 2.0)
}

#[cfg(test)]
mod tests;
