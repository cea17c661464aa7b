//! Judges an author's claims by the intervals.

use super::{Ratio, Summary};
use crate::model::{Claim, ClaimPair, ClaimTest};
use crate::stats::Quotient;
use serde::Serialize;
use strum::Display;

/// Ordered so that a claim's verdict is the greatest among its pairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ClaimVerdict {
    Holds,
    Inconclusive,
    Refuted,
}

#[derive(Clone, Debug, Serialize)]
pub struct ClaimSummary {
    pub text: String,
    pub verdict: ClaimVerdict,
    pub test: ClaimTest,
    pub pairs: Vec<PairSummary>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PairSummary {
    pub scenario: String,
    pub first: String,
    pub second: String,
    /// The time of `second` over that of `first`.
    pub speedup: Option<Ratio>,
    pub verdict: ClaimVerdict,
    #[serde(skip)]
    pub place: ClaimPair,
}

impl ClaimSummary {
    /// The pair that decides the verdict: of those that share it, the one least kind to the claim.
    pub fn deciding_pair(&self) -> Option<&PairSummary> {
        let doubt = |pair: &PairSummary| match (pair.speedup, self.test) {
            (None, _) => f64::INFINITY,
            (Some(ratio), ClaimTest::Faster { .. }) => -ratio.estimate,
            (Some(ratio), ClaimTest::Same { .. }) => ratio.estimate.ln().abs(),
        };
        self.pairs.iter().filter(|pair| pair.verdict == self.verdict).max_by(|a, b| doubt(a).total_cmp(&doubt(b)))
    }
}

pub fn judge(claim: &Claim, summary: &Summary) -> ClaimSummary {
    let judge_pair = |place: &ClaimPair| {
        let scenario = &summary.scenarios[place.scenario];
        let speedup = summary.speedup(place.scenario, place.first, place.second);
        // An arm that skips its work is fast, so a claim cannot hold on the strength of one that may have.
        let owes = |case: usize| scenario.cases[case].owes_an_answer;
        let is_unproven = owes(place.first) || matches!(claim.test, ClaimTest::Same { .. }) && owes(place.second);
        let at_best = if is_unproven { ClaimVerdict::Inconclusive } else { ClaimVerdict::Holds };
        PairSummary {
            scenario: scenario.id.clone(),
            first: scenario.cases[place.first].id.clone(),
            second: scenario.cases[place.second].id.clone(),
            speedup: speedup.map(|speedup| Ratio::new(speedup, summary.margin)),
            verdict: speedup.map_or(ClaimVerdict::Inconclusive, |speedup| verdict(claim.test, speedup).max(at_best)),
            place: *place,
        }
    };
    let pairs: Vec<PairSummary> = claim.pairs.iter().map(judge_pair).collect();
    let verdict = pairs.iter().map(|pair| pair.verdict).max().unwrap_or(ClaimVerdict::Inconclusive);
    ClaimSummary { text: claim.text.clone(), verdict, test: claim.test, pairs }
}

fn verdict(test: ClaimTest, speedup: Quotient) -> ClaimVerdict {
    let (supported, excluded) = match test {
        ClaimTest::Faster { by } => (speedup.exceeds(by), speedup.is_below(by)),
        ClaimTest::Same { within } => {
            let bound = 1.0 + within;
            (speedup.is_within(within), speedup.exceeds(bound) || speedup.is_below(bound.recip()))
        }
    };
    match (supported, excluded) {
        (true, _) => ClaimVerdict::Holds,
        (_, true) => ClaimVerdict::Refuted,
        _ => ClaimVerdict::Inconclusive,
    }
}

#[cfg(test)]
mod tests {
    use super::ClaimVerdict::*;
    use super::*;

    fn judged(test: ClaimTest, low: f64, high: f64) -> ClaimVerdict {
        let estimate = (low * high).sqrt();
        verdict(test, Quotient::new(estimate, Some(crate::stats::Interval { low, high }), estimate))
    }

    #[test]
    fn a_claim_needs_the_whole_interval_either_way() {
        let twice = ClaimTest::Faster { by: 2.0 };
        assert_eq!(
            [(2.1, 3.0), (1.9, 3.0), (1.1, 1.9)].map(|i| judged(twice, i.0, i.1)),
            [Holds, Inconclusive, Refuted]
        );
        let same = ClaimTest::Same { within: 0.05 };
        let verdicts = [(0.96, 1.04), (0.9, 1.04), (1.06, 1.2), (0.8, 0.95)].map(|i| judged(same, i.0, i.1));
        assert_eq!(verdicts, [Holds, Inconclusive, Refuted, Refuted]);
    }

    #[test]
    fn a_factor_below_one_allows_a_small_slowdown() {
        assert_eq!(judged(ClaimTest::Faster { by: 0.9 }, 0.95, 0.99), Holds);
    }
}
