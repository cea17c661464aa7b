//! Two series, compared round by round. It holds all that their ratio needs, at any level of confidence.

use super::means::Means;
use super::spread::{self, InBlock, Spread};
use super::{BLOCKS_NEEDED, Confidence, Interval, Quotient, Series, divide, drift};

#[derive(Clone, Copy, Debug)]
pub struct Contrast {
    scale: Scale,
    /// Of the rounds in which neither stalled.
    estimate: f64,
    /// Of the blocks that give the interval.
    centre: f64,
    /// `None` with too few blocks.
    spread: Option<Spread>,
    of_medians: f64,
    means: Means,
}

/// What is averaged in place of a ratio, so that 2 and ½ cancel.
#[derive(Clone, Copy, Debug)]
enum Scale {
    Logarithm,
    /// The difference over the sum. It is much the same near 1, and has room for zeros.
    Bounded,
}

impl Scale {
    fn ratio(self, scaled: f64) -> f64 {
        match self {
            Scale::Logarithm => scaled.exp(),
            Scale::Bounded => (1.0 + scaled).max(0.0) / (1.0 - scaled).max(0.0),
        }
    }
}

impl Contrast {
    /// Of `a` over `b`. `None` where they share no round, or a value is negative.
    pub fn of(a: &Series, b: &Series) -> Option<Contrast> {
        let least = a.least.min(b.least);
        if least < 0.0 {
            return None;
        }
        let scale = if least > 0.0 { Scale::Logarithm } else { Scale::Bounded };
        let typical = block_ratios(a, b, scale, false);
        // Where too little is left to tell stalls from the rule, the interval has to allow for them.
        let all = (typical.len() < BLOCKS_NEEDED as usize).then(|| block_ratios(a, b, scale, true));
        let blocks = all.as_ref().unwrap_or(&typical);
        if blocks.is_empty() {
            return None;
        }
        let centre = spread::mean(blocks);
        let spread = Spread::of(blocks).filter(|_| blocks.len() >= BLOCKS_NEEDED as usize);
        let rounds_a_block = a.shared_rounds(b).count() as f64 / f64::from(a.blocks().min(b.blocks()));
        let unlike = match scale {
            Scale::Logarithm => drift::between_unlike_cases(a.scatter, b.scatter),
            Scale::Bounded => 0.0,
        };
        Some(Contrast {
            scale,
            estimate: if typical.is_empty() { centre } else { spread::mean(&typical) },
            centre,
            spread: spread.map(|spread| spread.widened_by(unlike + drift::in_a_ratio(spread, rounds_a_block))),
            of_medians: divide(a.median()?, b.median()?),
            means: Means::of(a, b),
        })
    }

    pub fn at(&self, confidence: &Confidence) -> Quotient {
        let interval = self.spread.map(|spread| {
            let reach = confidence.reach(spread);
            let (low, high) = ((self.centre - reach).min(self.estimate), (self.centre + reach).max(self.estimate));
            Interval { low: self.scale.ratio(low), high: self.scale.ratio(high) }
        });
        Quotient { estimate: self.scale.ratio(self.estimate), interval, of_medians: self.of_medians, means: self.means }
    }
}

fn block_ratios(a: &Series, b: &Series, scale: Scale, with_stalls: bool) -> Vec<f64> {
    let mut rounds = Vec::with_capacity(a.len());
    for (in_a, in_b) in a.shared_rounds(b) {
        if !with_stalls && (a.marks[in_a].stalled || b.marks[in_b].stalled) {
            continue;
        }
        let (first, second) = (a.points()[in_a], b.points()[in_b]);
        let value = match scale {
            Scale::Logarithm => a.marks[in_a].log - b.marks[in_b].log,
            Scale::Bounded if first.value == second.value => 0.0,
            Scale::Bounded => (first.value - second.value) / (first.value + second.value),
        };
        rounds.push(InBlock { block: first.block, value });
    }
    spread::of_each_block(&rounds, spread::trimmed_mean)
}
