//! A ratio with its interval, and the one rule by which every verdict and claim is judged.

use super::Interval;
use super::means::Means;
use serde::{Deserialize, Serialize};

/// The means overrule a verdict when chance would turn them against it less often than this.
const OVERRULING_RISK: f64 = 0.04;

/// Where a ratio lies, against 1 and the margin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Side {
    Lower,
    Higher,
    Same,
    Inconclusive,
}

/// The [`Side`] of a speedup.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    Faster,
    Slower,
    Same,
    Inconclusive,
}

/// One case over another. It is 0 or infinite where only one of them is zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quotient {
    pub estimate: f64,
    /// `None` with too few blocks.
    pub interval: Option<Interval>,
    /// The same ratio from the two medians, which is what a reader gets from the table.
    pub of_medians: f64,
    pub(super) means: Means,
}

impl Quotient {
    /// For a ratio that was estimated some other way than from paired rounds.
    pub fn new(estimate: f64, interval: Option<Interval>, of_medians: f64) -> Quotient {
        Quotient { estimate, interval, of_medians, means: Means::agreeing_with(estimate) }
    }

    pub fn inverse(&self) -> Quotient {
        Quotient {
            estimate: self.estimate.recip(),
            interval: self.interval.map(|Interval { low, high }| Interval { low: high.recip(), high: low.recip() }),
            of_medians: self.of_medians.recip(),
            means: self.means.inverse(),
        }
    }

    /// The same ratio from the two means, stalls included.
    pub fn of_means(&self) -> f64 {
        self.means.ratio
    }

    /// The whole interval is above `bound`, and neither the medians nor the means say the opposite.
    /// The opposite of "more than twice" is "less than once", and that of "more than 0.9 times" is "less than that".
    pub fn exceeds(&self, bound: f64) -> bool {
        let turn = bound.min(1.0);
        self.interval.is_some_and(|interval| interval.low > bound)
            && self.of_medians > turn
            && !(self.means.ratio < turn && self.means.differ(OVERRULING_RISK))
    }

    pub fn is_below(&self, bound: f64) -> bool {
        self.inverse().exceeds(bound.recip())
    }

    /// The whole interval is within `margin` of 1, and the means are not clearly outside it.
    pub fn is_within(&self, margin: f64) -> bool {
        let band = (1.0 + margin).recip()..=1.0 + margin;
        self.interval.is_some_and(|interval| band.contains(&interval.low) && band.contains(&interval.high))
            && (band.contains(&self.means.ratio) || !self.means.differ(OVERRULING_RISK))
    }

    pub fn side(&self, margin: f64) -> Side {
        if self.exceeds(1.0 + margin) {
            Side::Higher
        } else if self.is_below((1.0 + margin).recip()) {
            Side::Lower
        } else if self.is_within(margin) {
            Side::Same
        } else {
            Side::Inconclusive
        }
    }

    /// For a speedup: the other case's time over this one's.
    pub fn verdict(&self, margin: f64) -> Verdict {
        match self.side(margin) {
            Side::Higher => Verdict::Faster,
            Side::Lower => Verdict::Slower,
            Side::Same => Verdict::Same,
            Side::Inconclusive => Verdict::Inconclusive,
        }
    }

    /// The typical samples would give a verdict, and the means overrule it.
    pub fn means_disagree(&self, margin: f64) -> bool {
        let typical = Quotient::new(self.estimate, self.interval, self.of_medians);
        typical.side(margin) != self.side(margin)
    }
}
