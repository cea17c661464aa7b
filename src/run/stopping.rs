//! When a scenario has had enough rounds: on precision or on budget, and never on significance.

use crate::model::{Rules, StoppedBy};
use crate::stats::{self, Confidence};
use std::time::Duration;

const USUAL_ROUNDS: u32 = 20;
const SLOW_ROUND: Duration = Duration::from_secs(5);

pub struct Stopping<'a> {
    rules: &'a Rules,
    confidence: &'a mut Confidence,
    /// Intervals are looked at less often as rounds grow, so that looking never costs much.
    next_look: u32,
}

/// Where a scenario stands after a round.
pub struct Standing<'a> {
    pub rounds: u32,
    pub elapsed: Duration,
    pub round_time: Duration,
    /// Of the cases that are still going.
    pub series: Vec<&'a stats::Series>,
    /// An index into `series`.
    pub baseline: Option<usize>,
}

impl<'a> Stopping<'a> {
    pub fn new(rules: &'a Rules, confidence: &'a mut Confidence) -> Self {
        Stopping { rules, confidence, next_look: 0 }
    }

    /// The rounds that will be taken whatever they show.
    pub fn least_rounds(&self, round_time: Duration) -> u32 {
        let needed = self.confidence.rounds_needed();
        self.rules.rounds.unwrap_or(if round_time > SLOW_ROUND { needed } else { needed.max(USUAL_ROUNDS) })
    }

    pub fn decide(&mut self, standing: &Standing) -> Option<StoppedBy> {
        if standing.series.is_empty() {
            return Some(StoppedBy::NoCases);
        }
        if standing.rounds < self.least_rounds(standing.round_time) {
            return None;
        }
        if self.rules.rounds.is_some() {
            return Some(StoppedBy::Rounds);
        }
        let spent =
            standing.elapsed >= self.rules.budget.into() || u64::from(standing.rounds) >= crate::lab::MAX_ROUNDS;
        if spent || standing.rounds >= self.next_look {
            self.next_look = standing.rounds + 1 + standing.rounds / 16;
            if self.is_precise(standing) {
                return Some(StoppedBy::Precision);
            }
        }
        spent.then_some(StoppedBy::Budget)
    }

    /// Every case must be pinned down against the baseline, which gives its speedup, and against the leader, which decides the winner.
    fn is_precise(&mut self, Standing { series, baseline, .. }: &Standing) -> bool {
        let narrow = |interval: Option<stats::Interval>| {
            interval.is_some_and(|interval| interval.half_width() <= self.rules.precision)
        };
        let times = |case: usize| series[case].iter().map(|(_, time)| *time);
        if series.len() == 1 {
            return narrow(self.confidence.centre(times(0)).and_then(|(_, interval)| interval));
        }
        let medians: Vec<f64> = (0..series.len()).map(|case| stats::median(times(case)).unwrap_or(f64::MAX)).collect();
        let leader = (0..series.len())
            .min_by(|a, b| medians[*a].total_cmp(&medians[*b]))
            .filter(|leader| Some(*leader) != *baseline);
        let mut pairs = baseline
            .iter()
            .chain(&leader)
            .flat_map(|anchor| (0..series.len()).map(move |case| (*anchor, case)))
            .filter(|(anchor, case)| anchor != case);
        pairs.all(|(anchor, case)| {
            narrow(self.confidence.speedup(series[anchor], series[case]).and_then(|speedup| speedup.interval))
        })
    }
}
