//! Which cases of a scenario lead.

use super::CaseSummary;
use crate::model::Measure;
use crate::stats::{Confidence, Contrast, Series, Side};
use rayon::prelude::*;

/// With more pairs than this, stepping down costs a report much time and narrows its intervals very little.
const MOST_PAIRS_TO_STEP_DOWN: usize = 20_000;

/// The level of every interval in a report, from the series that rank the cases of each scenario.
pub fn confidence(scenarios: &[Vec<Series>], margin: f64) -> Confidence {
    let measured = |cases: &'_ [Series]| cases.iter().filter(|series| !series.is_empty()).count();
    let count: usize = scenarios.iter().map(|cases| measured(cases) * measured(cases).saturating_sub(1) / 2).sum();
    if count > MOST_PAIRS_TO_STEP_DOWN {
        return Confidence::for_pairs(count);
    }
    let mut pairs = Vec::new();
    for cases in scenarios {
        for (place, a) in cases.iter().enumerate().filter(|(_, series)| !series.is_empty()) {
            pairs.extend(cases[place + 1..].iter().filter_map(|b| Contrast::of(a, b)));
        }
    }
    Confidence::stepping_down(&pairs, margin)
}

/// The cases that have the measure.
pub fn best_first(cases: &[CaseSummary], measure: &Measure) -> Vec<usize> {
    let cost = |case: &CaseSummary| Some(measure.cost(case.measures.get(measure).ok()?.observed()));
    let mut medians: Vec<(usize, f64)> =
        cases.iter().enumerate().filter_map(|(index, case)| Some((index, cost(case)?))).collect();
    medians.sort_by(|a, b| a.1.total_cmp(&b.1));
    medians.into_iter().map(|(index, _)| index).collect()
}

/// The measured cases of a scenario, judged two at a time.
pub struct Field<'a> {
    pub cases: &'a [CaseSummary],
    pub measure: &'a Measure,
    pub ranking: &'a [usize],
    pub confidence: &'a Confidence,
    pub margin: f64,
}

impl Field<'_> {
    /// The case that beats every other, which alone may be called the best.
    pub fn winner(&self) -> Option<usize> {
        let (leader, others) = self.ranking.split_first()?;
        (!others.is_empty() && others.iter().all(|other| self.beats(*leader, *other))).then_some(*leader)
    }

    /// The cases that no other beats. A verdict needs the medians on its side, so only a case ranked earlier can.
    pub fn unbeaten(&self) -> Vec<usize> {
        let survives =
            |(place, case): &(usize, &usize)| !self.ranking[..*place].iter().any(|rival| self.beats(*rival, **case));
        self.ranking.par_iter().enumerate().filter(survives).map(|(_, case)| *case).collect()
    }

    /// Every two are shown to be within the margin of each other.
    pub fn all_same(&self) -> bool {
        let same_as_later = |(place, case): (usize, &usize)| {
            self.ranking[place + 1..].iter().rev().all(|other| self.side(*case, *other) == Some(Side::Same))
        };
        self.ranking.par_iter().enumerate().all(same_as_later)
    }

    fn beats(&self, case: usize, other: usize) -> bool {
        self.side(case, other) == Some(Side::Higher)
    }

    /// Of the advantage of `case` over `other`.
    fn side(&self, case: usize, other: usize) -> Option<Side> {
        Some(
            self.cases[case]
                .measures
                .advantage(self.measure, &self.cases[other].measures, self.confidence)?
                .side(self.margin),
        )
    }
}
