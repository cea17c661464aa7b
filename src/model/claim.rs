//! What an author claims, and the one rule by which intervals decide it.

use super::{Measure, Observed};
use crate::stats::{Confidence, Interval, Quotient};
use serde::{Deserialize, Serialize};
use strum::Display;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub text: String,
    /// `None` is speed: time, or a rate where the cases do different amounts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measure: Option<Measure>,
    pub test: ClaimTest,
    /// Empty when `--only` or `--set` left out a case or a scenario that it names.
    pub pairs: Vec<ClaimPair>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum ClaimTest {
    /// The first case is faster than the second by more than this factor.
    Faster {
        by: f64,
    },
    /// The two differ by less than this fraction.
    Same {
        within: f64,
    },
    /// The second case's value is more than this many times the first's.
    Lower {
        by: f64,
    },
    Higher {
        by: f64,
    },
    /// In seconds or bytes. There is no second case.
    Below {
        limit: f64,
    },
    Above {
        limit: f64,
    },
}

/// Two cases of one scenario, or one that is held to a limit, all by index.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClaimPair {
    pub scenario: usize,
    pub first: usize,
    pub second: Option<usize>,
}

impl ClaimPair {
    pub fn cases(self) -> impl Iterator<Item = usize> + Clone {
        std::iter::once(self.first).chain(self.second)
    }
}

/// Ordered so that a claim's verdict is the greatest among its pairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ClaimVerdict {
    Holds,
    Inconclusive,
    Refuted,
}

/// What a test makes of one pair.
#[derive(Clone, Copy, Debug)]
pub struct Judgement {
    pub verdict: ClaimVerdict,
    /// The interval that it went by: of a ratio, or of the one case's value.
    pub interval: Option<Interval>,
    /// Grows as the estimate gets worse for the claim.
    pub doubt: f64,
    /// The typical samples would decide it, and the means stand in the way.
    pub is_overruled: bool,
}

impl ClaimTest {
    /// `None` where the two cannot be compared.
    pub fn judge(
        self,
        measure: &Measure,
        first: &Observed,
        second: Option<&Observed>,
        confidence: &Confidence,
    ) -> Option<Judgement> {
        Some(match self {
            ClaimTest::Faster { by } => exceeding(measure.advantage(first, second?, confidence)?, by),
            ClaimTest::Lower { by } => exceeding(second?.over(first, confidence)?, by),
            ClaimTest::Higher { by } => exceeding(first.over(second?, confidence)?, by),
            ClaimTest::Same { within } => near_one(first.over(second?, confidence)?, within),
            ClaimTest::Below { limit } => by_value(first.typical(confidence).interval, first.value(), |ends| {
                verdict(ends.high < limit, ends.low >= limit)
            }),
            ClaimTest::Above { limit } => by_value(first.typical(confidence).interval, -first.value(), |ends| {
                verdict(ends.low > limit, ends.high <= limit)
            }),
        })
    }
}

fn verdict(is_supported: bool, is_excluded: bool) -> ClaimVerdict {
    match (is_supported, is_excluded) {
        (true, _) => ClaimVerdict::Holds,
        (_, true) => ClaimVerdict::Refuted,
        _ => ClaimVerdict::Inconclusive,
    }
}

fn by_value(interval: Option<Interval>, doubt: f64, rule: impl Fn(Interval) -> ClaimVerdict) -> Judgement {
    Judgement { verdict: interval.map_or(ClaimVerdict::Inconclusive, rule), interval, doubt, is_overruled: false }
}

fn by_ratio(ratio: Quotient, doubt: f64, rule: impl Fn(Quotient) -> ClaimVerdict) -> Judgement {
    let verdict = rule(ratio);
    let without_means = rule(Quotient::new(ratio.estimate, ratio.interval, ratio.of_medians));
    let is_overruled = verdict == ClaimVerdict::Inconclusive && without_means != verdict;
    Judgement { verdict, interval: ratio.interval, doubt, is_overruled }
}

/// A factor below 1 only bounds how much worse the case is.
fn exceeding(ratio: Quotient, by: f64) -> Judgement {
    by_ratio(ratio, -ratio.estimate, |ratio| verdict(ratio.exceeds(by), ratio.is_below(by.next_up())))
}

fn near_one(ratio: Quotient, within: f64) -> Judgement {
    by_ratio(ratio, ratio.estimate.ln().abs(), |ratio| {
        verdict(ratio.is_within(within), ratio.exceeds(1.0 + within) || ratio.is_below((1.0 + within).recip()))
    })
}

#[cfg(test)]
mod tests {
    use super::ClaimVerdict::*;
    use super::*;

    fn ratio((low, high): (f64, f64)) -> Quotient {
        let estimate = (low * high).sqrt();
        Quotient::new(estimate, Some(Interval { low, high }), estimate)
    }

    #[test]
    fn a_claim_needs_the_whole_interval_either_way() {
        let twice = [(2.1, 3.0), (1.9, 3.0), (1.1, 1.9)].map(|ends| exceeding(ratio(ends), 2.0).verdict);
        assert_eq!(twice, [Holds, Inconclusive, Refuted]);
        let same =
            [(0.96, 1.04), (0.9, 1.04), (1.06, 1.2), (0.8, 0.95)].map(|ends| near_one(ratio(ends), 0.05).verdict);
        assert_eq!(same, [Holds, Inconclusive, Refuted, Refuted]);
    }

    #[test]
    fn a_factor_below_one_allows_a_small_slowdown() {
        assert_eq!(exceeding(ratio((0.95, 0.99)), 0.9).verdict, Holds);
    }
}
