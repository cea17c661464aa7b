//! The variance of drift that outlasts a run, which no number of blocks can show.
//!
//! What scatters a case's samples, such as neighbours on the host, also changes from one run to the next. So the
//! scatter stands in for the drift, by factors that were fitted to back-to-back runs.

use super::spread::{self, Spread};

/// Of the variance between a case's samples.
const SHARE_OF_SCATTER: f64 = 1.25;
/// Of the variance between the observations of a ratio.
const SHARE_OF_BLOCKS: f64 = 0.1;

/// The standard deviation of a case's samples that did not stall.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scatter {
    deviation: f64,
    /// The variance that the deviation itself has, from the number of samples.
    doubt: f64,
}

impl Scatter {
    pub fn of(values: &[f64]) -> Scatter {
        if values.len() < 2 {
            return Scatter::default();
        }
        let (centre, count) = (spread::mean(values), values.len() as f64);
        let variance = values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (count - 1.0);
        Scatter { deviation: variance.sqrt(), doubt: variance / count }
    }
}

pub fn in_a_figure(scatter: Scatter) -> f64 {
    SHARE_OF_SCATTER * scatter.deviation.powi(2)
}

/// Drift leaves the ratio of two cases that feel it alike, and moves that of a steady case to a sensitive one.
pub fn between_unlike_cases(a: Scatter, b: Scatter) -> f64 {
    SHARE_OF_SCATTER * ((a.deviation - b.deviation).powi(2) - a.doubt - b.doubt).max(0.0)
}

/// Whatever else moves a ratio from block to block. A block of one round varies mostly as its samples do, and that
/// noise does not last.
pub fn in_a_ratio(spread: Spread, rounds_a_block: f64) -> f64 {
    SHARE_OF_BLOCKS * spread.variance * (1.0 - rounds_a_block.recip()).max(0.0)
}
