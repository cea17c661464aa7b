//! Judges an author's claims by the intervals.

use super::{Ratio, Relation, Summary};
use crate::model::{Claim, ClaimPair, ClaimTest, ClaimVerdict, Measure};
use serde::{Serialize, Serializer};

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
    /// `None` where `first` is held to a limit.
    pub second: Option<String>,
    #[serde(serialize_with = "by_name")]
    pub measure: Measure,
    /// How many times as fast `first` is as `second`, where the measure is one of speed.
    pub speedup: Option<Ratio>,
    /// The measure of `first` over that of `second`.
    pub ratio: Option<Relation>,
    /// The measure of `first`, and its interval.
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub verdict: ClaimVerdict,
    /// `ratio` from the plain means, where they keep the interval from deciding the claim.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub means: Option<f64>,
    #[serde(skip)]
    pub place: ClaimPair,
    /// Grows as the estimate gets worse for the claim.
    #[serde(skip)]
    doubt: f64,
}

pub(super) fn by_name<S: Serializer>(measure: &Measure, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(measure)
}

impl ClaimSummary {
    /// The pair that decides the verdict: of those that share it, the one least kind to the claim.
    pub fn deciding_pair(&self) -> Option<&PairSummary> {
        self.pairs.iter().filter(|pair| pair.verdict == self.verdict).max_by(|a, b| a.doubt.total_cmp(&b.doubt))
    }
}

pub fn judge(claim: &Claim, summary: &Summary) -> ClaimSummary {
    let pairs: Vec<PairSummary> = claim.pairs.iter().map(|place| judge_pair(claim, *place, summary)).collect();
    let verdict = pairs.iter().map(|pair| pair.verdict).max().unwrap_or(ClaimVerdict::Inconclusive);
    ClaimSummary { text: claim.text.clone(), verdict, test: claim.test, pairs }
}

fn judge_pair(claim: &Claim, place: ClaimPair, summary: &Summary) -> PairSummary {
    let scenario = &summary.scenarios[place.scenario];
    let measure = claim.measure.as_ref().unwrap_or(&scenario.speed);
    let figure = |case: usize| scenario.cases[case].measures.get(measure).ok();
    let (first, second) = (figure(place.first), place.second.and_then(figure));
    let judgement = first.and_then(|first| {
        claim.test.judge(measure, first.observed(), second.map(|second| second.observed()), &summary.confidence)
    });
    // An arm that skips its work is fast and cheap, so a claim cannot hold on the strength of one that may have.
    let owes = |case: usize| scenario.cases[case].owes_an_answer;
    let is_unproven = match claim.test {
        ClaimTest::Faster { .. } => owes(place.first),
        _ => place.cases().any(owes),
    };
    let at_best = if is_unproven { ClaimVerdict::Inconclusive } else { ClaimVerdict::Holds };
    let of_speed = place.second.filter(|_| measure.is_speed());
    let of_means = || Some(first?.observed().over(second?.observed(), &summary.confidence)?.of_means());
    PairSummary {
        scenario: scenario.id.clone(),
        first: scenario.cases[place.first].id.clone(),
        second: place.second.map(|second| scenario.cases[second].id.clone()),
        measure: measure.clone(),
        speedup: of_speed.and_then(|second| summary.advantage(place.scenario, measure, place.first, second)),
        ratio: place.second.and_then(|second| summary.relation(place.scenario, measure, place.first, second)),
        value: first.map(|figure| figure.value),
        low: first.and_then(|figure| figure.low),
        high: first.and_then(|figure| figure.high),
        verdict: judgement.map_or(ClaimVerdict::Inconclusive, |judgement| judgement.verdict.max(at_best)),
        means: if judgement.is_some_and(|judgement| judgement.is_overruled) { of_means() } else { None },
        place,
        doubt: judgement.map_or(f64::INFINITY, |judgement| judgement.doubt),
    }
}
