//! What a scenario's samples have settled so far, and which of its cases need more.

use crate::model::{Case, Claim, ClaimVerdict, Measure, Missing, Observed, Plan, Sample};
use crate::stats::{Confidence, Interval, Quotient, Side};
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

/// The cases of a scenario, each with its timed samples. One that has ended has none.
type Cases<'a> = [(&'a Case, &'a [&'a Sample])];

fn observe(measure: &Measure, cases: &Cases) -> Vec<Result<Observed, Missing>> {
    cases.iter().map(|(case, samples)| measure.observe(case, samples)).collect()
}

fn is_narrow(interval: Option<Interval>, precision: f64) -> bool {
    interval.is_some_and(|interval| interval.half_width() <= precision)
}

impl Standing {
    /// `timed` has the samples of every case of the scenario.
    pub fn of(plan: &Plan, scenario: usize, alive: &[usize], timed: &[Vec<Sample>], levels: &Levels) -> Standing {
        let mut samples = vec![Vec::new(); timed.len()];
        for &case in alive {
            samples[case].extend(&timed[case]);
        }
        let cases =
            Vec::from_iter(plan.experiment.scenarios[scenario].cases.iter().zip(samples.iter().map(Vec::as_slice)));
        let mut standing = Standing { is_precise: true, ..Standing::default() };
        standing.rank(plan, scenario, &cases, levels);
        for claim in plan.claims.iter().filter(|claim| claim.pairs.iter().any(|pair| pair.scenario == scenario)) {
            standing.test(claim, scenario, &cases, plan.experiment.rules.precision, levels);
        }
        standing.close.extend(&standing.in_open_claims);
        standing
    }

    fn rank(&mut self, plan: &Plan, scenario: usize, cases: &Cases, levels: &Levels) {
        let rules = &plan.experiment.rules;
        let measure = rules.measure.clone().unwrap_or_else(|| Measure::speed(cases));
        let mut ranked = Vec::new();
        for (case, observed) in observe(&measure, cases).into_iter().enumerate() {
            match observed {
                Ok(observed) => ranked.push((case, observed)),
                Err(Missing::TooFewCalls) => self.keep_open([case]),
                Err(_) => {}
            }
        }
        if let [(_, only)] = &ranked[..] {
            self.is_precise &= is_narrow(only.typical(&levels.reported).interval, rules.precision);
        }
        // Each case is set against the baseline, which gives its ratio, and the leader, which decides the winner.
        let leader = ranked.iter().min_by(|a, b| measure.cost(&a.1).total_cmp(&measure.cost(&b.1))).map(|best| best.0);
        let baseline = plan.experiment.scenarios[scenario].baseline;
        for (anchor, of_anchor) in ranked.iter().filter(|(case, _)| *case == baseline || Some(*case) == leader) {
            for (case, of_case) in ranked.iter().filter(|(case, _)| case != anchor) {
                let Some(reported) = of_anchor.over(of_case, &levels.reported) else { continue };
                if is_narrow(reported.interval, rules.precision) {
                    continue;
                }
                self.is_precise = false;
                if !of_anchor.over(of_case, &levels.settled).is_some_and(|strict| is_settled(&strict, rules.margin)) {
                    self.close.extend([anchor, case]);
                }
            }
        }
    }

    fn test(&mut self, claim: &Claim, scenario: usize, cases: &Cases, precision: f64, levels: &Levels) {
        let measure = claim.measure.clone().unwrap_or_else(|| Measure::speed(cases));
        let observed = observe(&measure, cases);
        for pair in claim.pairs.iter().filter(|pair| pair.scenario == scenario) {
            let judge = |confidence: &Confidence| {
                let second = pair.second.and_then(|second| observed[second].as_ref().ok());
                claim.test.judge(&measure, observed[pair.first].as_ref().ok()?, second, confidence)
            };
            let is_open = match judge(&levels.settled).zip(judge(&levels.reported)) {
                Some((strict, reported)) => {
                    strict.verdict == ClaimVerdict::Inconclusive && !is_narrow(reported.interval, precision)
                }
                None => {
                    let may_come = |case: usize| matches!(observed[case], Ok(_) | Err(Missing::TooFewCalls));
                    pair.cases().all(may_come) && pair.cases().any(|case| observed[case].is_err())
                }
            };
            if is_open {
                self.keep_open(pair.cases());
                self.in_open_claims.extend(pair.cases());
            }
        }
    }

    fn keep_open(&mut self, cases: impl IntoIterator<Item = usize>) {
        self.is_precise = false;
        self.close.extend(cases);
    }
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
