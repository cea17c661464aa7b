//! Which claims and rankings survive. One has changed only when two decisive verdicts contradict each other.

use super::align::{self, Aligned};
use super::{Run, distinct};
use crate::analysis::{ClaimSummary, ClaimVerdict, Ratio};
use crate::model::ClaimTest;
use crate::stats::Verdict;
use rayon::prelude::*;
use serde::Serialize;
use std::collections::{BTreeSet, HashMap};
use strum::{Display, VariantArray};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Outcome {
    Changed,
    /// Every run that tested it has the same decisive verdict.
    Survived,
    /// Nothing contradicts it, but some run is inconclusive.
    Undecided,
    /// No two runs tested the same thing.
    NotCompared,
}

impl Outcome {
    /// From the verdict of each run that has one, where `None` is inconclusive.
    fn of<T: PartialEq>(verdicts: &[Option<T>]) -> Outcome {
        match distinct(verdicts.iter().flatten()).len() {
            _ if verdicts.len() < 2 => Outcome::NotCompared,
            2.. => Outcome::Changed,
            _ if verdicts.iter().all(Option::is_some) => Outcome::Survived,
            _ => Outcome::Undecided,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tally {
    pub changed: usize,
    pub survived: usize,
    pub undecided: usize,
    pub not_compared: usize,
}

impl Tally {
    pub fn of(outcome: Outcome) -> Tally {
        let one = |kind| usize::from(outcome == kind);
        Tally {
            changed: one(Outcome::Changed),
            survived: one(Outcome::Survived),
            undecided: one(Outcome::Undecided),
            not_compared: one(Outcome::NotCompared),
        }
    }

    pub fn compared(&self) -> usize {
        self.changed + self.survived + self.undecided
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Tally>>(tallies: I) -> Tally {
        tallies.fold(Tally::default(), |a, b| Tally {
            changed: a.changed + b.changed,
            survived: a.survived + b.survived,
            undecided: a.undecided + b.undecided,
            not_compared: a.not_compared + b.not_compared,
        })
    }
}

#[derive(Debug, Serialize)]
pub struct ClaimRow {
    pub text: String,
    pub test: ClaimTest,
    pub outcome: Outcome,
    /// For each run. `None` where it lacks the claim, or one of the claim's arms.
    pub verdicts: Vec<Option<ClaimVerdict>>,
    /// For each run, the claim's index in its summary.
    #[serde(skip)]
    pub places: Vec<Option<usize>>,
}

impl ClaimRow {
    /// What survived is its refutation, which must not read as a pass.
    pub fn is_still_refuted(&self) -> bool {
        self.outcome == Outcome::Survived && self.verdicts.contains(&Some(ClaimVerdict::Refuted))
    }
}

/// A scenario and two of its cases, by their rows: the same in every run.
type Pair = [usize; 3];

/// Claims match when they put the same test to the same cases, or else have the same test and text.
pub fn claims(runs: &[Run], aligned: &[Aligned]) -> Vec<ClaimRow> {
    let pairs: Vec<Vec<Vec<Pair>>> = (0..runs.len()).map(|run| claimed_pairs(runs, aligned, run)).collect();
    let claim = |run: usize, index: usize| &runs[run].summary.claims[index];
    let test = |run: usize, index: usize| {
        let measure = runs[run].record.claims()[index].measure.as_ref();
        (claim(run, index).test, measure.filter(|measure| !measure.is_speed()))
    };
    let by_pairs = |run: usize, index: usize| {
        let text = pairs[run][index].is_empty().then_some(&claim(run, index).text);
        format!("{:?}", (test(run, index), BTreeSet::from_iter(&pairs[run][index]), text))
    };
    let by_text = |run, index| format!("{:?}", (test(run, index), &claim(run, index).text));
    let row = |places: Vec<Option<usize>>| {
        let tested = |run: usize| Some((claim(run, places[run]?), &pairs[run][places[run]?][..]));
        let tested: Vec<_> = (0..runs.len()).map(|run| tested(run).filter(|(_, pairs)| !pairs.is_empty())).collect();
        let (run, index) = align::first(&places);
        ClaimRow {
            text: claim(run, index).text.clone(),
            test: claim(run, index).test,
            outcome: claim_outcome(&Vec::from_iter(tested.iter().flatten().copied())),
            verdicts: tested.iter().map(|tested| tested.map(|(claim, _)| claim.verdict)).collect(),
            places,
        }
    };
    let counts: Vec<usize> = pairs.iter().map(Vec::len).collect();
    align::rows(&counts, &[&by_pairs, &by_text]).into_iter().map(row).collect()
}

fn claimed_pairs(runs: &[Run], aligned: &[Aligned], run: usize) -> Vec<Vec<Pair>> {
    let mut rows = HashMap::new();
    for (scenario, row) in aligned.iter().enumerate() {
        for (case, places) in row.cases.iter().enumerate() {
            rows.extend(row.scenario[run].zip(places[run]).map(|place| (place, (scenario, case))));
        }
    }
    let of_claim = |claim: &ClaimSummary| {
        let places = claim.pairs.iter().map(|pair| pair.place);
        let found = places
            .map(|place| [place.first, place.second.unwrap_or(place.first)].map(|case| rows[&(place.scenario, case)]));
        found.map(|[first, second]| [first.0, first.1, second.1]).collect()
    };
    runs[run].summary.claims.iter().map(of_claim).collect()
}

/// A claim that falls only in a scenario which the other run lacks has not changed.
fn claim_outcome(tested: &[(&ClaimSummary, &[Pair])]) -> Outcome {
    let decisive = |claim: &ClaimSummary| Some(claim.verdict).filter(|verdict| *verdict != ClaimVerdict::Inconclusive);
    let pairs_that = |verdict: ClaimVerdict| -> BTreeSet<&Pair> {
        let claims = tested.iter().filter(|(claim, _)| claim.verdict == verdict);
        let pairs = claims.flat_map(|(claim, pairs)| claim.pairs.iter().zip(*pairs));
        pairs.filter(|(pair, _)| pair.verdict == verdict).map(|(_, pair)| pair).collect()
    };
    match Outcome::of(&Vec::from_iter(tested.iter().map(|(claim, _)| decisive(claim)))) {
        Outcome::Changed if pairs_that(ClaimVerdict::Holds).is_disjoint(&pairs_that(ClaimVerdict::Refuted)) => {
            Outcome::NotCompared
        }
        outcome => outcome,
    }
}

/// Two cases of a scenario, and their order in each run.
#[derive(Debug, Serialize)]
pub struct Ranking {
    pub case: String,
    pub other: String,
    /// For each run, how many times as fast `case` is as `other`.
    pub speedups: Vec<Option<Ratio>>,
    /// The rows of `case` and `other`.
    #[serde(skip)]
    pub rows: [usize; 2],
}

impl Ranking {
    /// How far apart the runs are.
    pub fn spread(&self) -> f64 {
        let estimates = || self.speedups.iter().flatten().map(|ratio| ratio.estimate);
        estimates().fold(0.0, f64::max) / estimates().fold(f64::INFINITY, f64::min)
    }
}

/// How many times as fast one case is as another in `run`, by that run's own paired rounds.
pub fn speedup(runs: &[Run], row: &Aligned, [case, other]: [usize; 2], run: usize, margin: f64) -> Option<Ratio> {
    let scenario = row.scenario[run].filter(|scenario| runs[run].is_ranked(*scenario))?;
    let speedup = runs[run].summary.speedup(scenario, row.cases[case][run]?, row.cases[other][run]?)?;
    Some(Ratio::new(speedup, margin))
}

/// A thousand cases can have half a million undecided pairs.
const MOST_UNDECIDED: usize = 200;

#[derive(Default)]
pub struct Rankings {
    pub tally: Tally,
    /// The greatest change first.
    pub changed: Vec<Ranking>,
    pub undecided: Vec<Ranking>,
}

impl Rankings {
    fn join(mut self, later: Rankings) -> Rankings {
        self.tally = [self.tally, later.tally].into_iter().sum();
        self.changed.extend(later.changed);
        self.undecided.extend(later.undecided);
        self.undecided.truncate(MOST_UNDECIDED);
        self
    }
}

/// Judges every two cases of a scenario.
pub fn rankings(runs: &[Run], row: &Aligned, ids: &[String], margin: f64) -> Rankings {
    let against_earlier = |case: usize| {
        let mut found = Rankings::default();
        for other in 0..case {
            let rows = [case, other];
            let speedups: Vec<_> = (0..runs.len()).map(|run| speedup(runs, row, rows, run, margin)).collect();
            let decisive = |ratio: &Ratio| (ratio.verdict != Verdict::Inconclusive).then_some(ratio.verdict);
            let outcome = Outcome::of(&Vec::from_iter(speedups.iter().flatten().map(decisive)));
            found.tally = [found.tally, Tally::of(outcome)].into_iter().sum();
            let list = match outcome {
                Outcome::Changed => &mut found.changed,
                Outcome::Undecided if found.undecided.len() < MOST_UNDECIDED => &mut found.undecided,
                _ => continue,
            };
            list.push(Ranking { case: ids[case].clone(), other: ids[other].clone(), speedups, rows });
        }
        found
    };
    let mut found = (0..ids.len()).into_par_iter().map(against_earlier).reduce(Rankings::default, Rankings::join);
    found.changed.sort_by(|a, b| b.spread().total_cmp(&a.spread()));
    found
}
