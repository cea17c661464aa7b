//! What a scenario's samples have settled so far, and which of its cases need more.

use crate::model::{ClaimTest, Plan, Sample};
use crate::stats::{Confidence, Contrast, Interval, Point, Quotient, Series, Side};
use std::collections::BTreeSet;

/// Looking after every block gives chance many tries. So a pair counts as settled only at this much less risk
/// than its verdict will run, and all the looks together add little to the risk of a false winner.
const STRICTNESS: f64 = 10.0;

pub struct Levels {
    /// At least that of the report.
    reported: Confidence,
    settled: Confidence,
}

impl Levels {
    pub fn new(reported: Confidence) -> Levels {
        Levels { reported, settled: Confidence::with_risk(reported.risk() / STRICTNESS) }
    }
}

#[derive(Default)]
pub struct Standing {
    /// Every interval that the answer rests on is within `precision`.
    pub is_precise: bool,
    /// The cases of the pairs and claims that are neither settled nor precise.
    pub close: BTreeSet<usize>,
    /// Those of such claims alone.
    pub in_open_claims: BTreeSet<usize>,
}

impl Standing {
    /// `timed` has the samples of every case of the scenario.
    pub fn of(plan: &Plan, scenario: usize, alive: &[usize], timed: &[Vec<Sample>], levels: &Levels) -> Standing {
        let rules = &plan.experiment.rules;
        let series: Vec<Series> =
            timed.iter().map(|samples| Series::of_cost(samples.iter().filter_map(time))).collect();
        let is_narrow = |interval: Option<Interval>| interval.is_some_and(|it| it.half_width() <= rules.precision);
        let mut standing = Standing { is_precise: true, ..Standing::default() };
        if let [only] = alive {
            let typical = levels.reported.typical(&series[*only]);
            standing.is_precise = is_narrow(typical.and_then(|typical| typical.interval));
        }
        for [anchor, case] in deciding_pairs(plan.experiment.scenarios[scenario].baseline, alive, &series) {
            let Some(contrast) = Contrast::of(&series[anchor], &series[case]) else { continue };
            if !is_narrow(contrast.at(&levels.reported).interval) {
                standing.is_precise = false;
                if !is_settled(&contrast.at(&levels.settled), rules.margin) {
                    standing.close.extend([anchor, case]);
                }
            }
        }
        for claim in &plan.claims {
            let is_here = |pair: &&crate::model::ClaimPair| {
                pair.scenario == scenario && alive.contains(&pair.first) && alive.contains(&pair.second)
            };
            for pair in claim.pairs.iter().filter(is_here) {
                let Some(contrast) = Contrast::of(&series[pair.second], &series[pair.first]) else { continue };
                let strict = contrast.at(&levels.settled);
                let is_decided = match claim.test {
                    ClaimTest::Faster { by } => strict.exceeds(by) || strict.is_below(by),
                    ClaimTest::Same { within } => strict.side(within) != Side::Inconclusive,
                };
                if !is_decided && !is_narrow(contrast.at(&levels.reported).interval) {
                    standing.is_precise = false;
                    standing.in_open_claims.extend([pair.first, pair.second]);
                }
            }
        }
        standing.close.extend(&standing.in_open_claims);
        standing
    }
}

fn time(sample: &Sample) -> Option<Point> {
    Some(Point { block: sample.block(), round: sample.round, value: sample.measured.as_ref()?.seconds() })
}

/// Each case with the baseline, which gives its speedup, and with the leader, which decides the winner.
fn deciding_pairs(baseline: usize, alive: &[usize], series: &[Series]) -> Vec<[usize; 2]> {
    let median = |case: &usize| series[*case].median().unwrap_or(f64::MAX);
    let leader = alive.iter().copied().min_by(|a, b| median(a).total_cmp(&median(b)));
    let anchors: BTreeSet<usize> = leader.into_iter().chain(alive.contains(&baseline).then_some(baseline)).collect();
    let pairs = anchors.into_iter().flat_map(|anchor| alive.iter().map(move |case| [anchor, *case]));
    pairs.filter(|[anchor, case]| anchor != case).collect()
}

/// A winner whose mean is the worse may yet be overruled, and only more samples can tell.
fn is_settled(ratio: &Quotient, margin: f64) -> bool {
    match ratio.side(margin) {
        Side::Higher => ratio.of_means() > 1.0,
        Side::Lower => ratio.of_means() < 1.0,
        Side::Same => true,
        Side::Inconclusive => false,
    }
}
