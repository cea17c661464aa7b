//! How sure each interval of a report must be, so that the whole report names no false winner.

use super::spread::{MOST_OBSERVATIONS, Spread};
use super::{Contrast, Quotient, Series, Side, Typical};
use statrs::distribution::{ContinuousCDF, StudentsT};

/// The chance that a whole report names any false winner.
pub const FALSE_WINNER_RISK: f64 = 0.05;

/// What the intervals may spend of that. The rest is for early stops, and for noise that is not quite normal.
const INTERVALS_RISK: f64 = 0.8 * FALSE_WINNER_RISK;

/// No interval runs a greater risk, however few the pairs: a report has many intervals besides those that name winners.
const GREATEST_RISK: f64 = 0.005;

/// The level of an interval.
#[derive(Clone, Copy, Debug)]
pub struct Confidence {
    risk: f64,
    /// Student's t at that level, for one degree of freedom and upwards.
    quantiles: [f64; MOST_OBSERVATIONS - 1],
}

impl Confidence {
    /// Each interval misses with this chance.
    pub fn with_risk(risk: f64) -> Confidence {
        let quantile = |index: usize| {
            let student = StudentsT::new(0.0, 1.0, (index + 1) as f64).expect("the degrees of freedom are positive");
            -student.inverse_cdf(risk / 2.0)
        };
        Confidence { risk, quantiles: std::array::from_fn(quantile) }
    }

    /// For a report in which any of this many pairs could be a false winner.
    pub fn for_pairs(pairs: usize) -> Confidence {
        Confidence::with_risk((INTERVALS_RISK / pairs.max(1) as f64).min(GREATEST_RISK))
    }

    /// Holm's step-down. A pair with a true winner cannot also give a false one, so its share of the risk goes to
    /// the pairs that are left, and that is repeated until no more winners appear.
    pub fn stepping_down(pairs: &[Contrast], margin: f64) -> Confidence {
        let mut open = pairs.len();
        loop {
            let confidence = Confidence::for_pairs(open);
            let has_winner = |pair: &&Contrast| matches!(pair.at(&confidence).side(margin), Side::Lower | Side::Higher);
            let left = pairs.len() - pairs.iter().filter(has_winner).count();
            if left >= open {
                return confidence;
            }
            open = left;
        }
    }

    /// Such as 0.995.
    pub fn level(&self) -> f64 {
        1.0 - self.risk
    }

    pub fn risk(&self) -> f64 {
        self.risk
    }

    /// The median of a series, with its interval. `None` for an empty one.
    pub fn typical(&self, series: &Series) -> Option<Typical> {
        series.typical(self)
    }

    /// `a` over `b`, from the rounds that both took part in. `None` where they share none, or a value is negative.
    pub fn ratio(&self, a: &Series, b: &Series) -> Option<Quotient> {
        Some(Contrast::of(a, b)?.at(self))
    }

    /// How far an interval reaches on each side of its centre.
    pub(super) fn reach(&self, spread: Spread) -> f64 {
        self.quantiles[spread.observations - 2] * spread.error
    }
}
