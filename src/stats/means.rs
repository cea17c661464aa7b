//! What the plain means of two series say, stalls and all. A typical ratio hides a case that is sometimes very slow.

use super::spread::Spread;
use super::{BLOCKS_NEEDED, Series, divide};
use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, StudentsT};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Means {
    /// For rates, it is the ratio of the rates that the mean times give.
    pub ratio: f64,
    /// The difference of the means over its standard error, with the degrees of freedom.
    student: Option<(f64, u32)>,
    /// The blocks in which the case with the worse mean stalled more often, and those in which the other did.
    stalling_blocks: [u32; 2],
}

/// The first series less the second, summed over a block.
struct BlockDifference {
    block: u32,
    cost: f64,
    stalls: i32,
}

impl Means {
    /// For a ratio that has no samples behind it.
    pub fn agreeing_with(ratio: f64) -> Means {
        Means { ratio, student: None, stalling_blocks: [0, 0] }
    }

    pub fn of(a: &Series, b: &Series) -> Means {
        let inverts = a.is_rate && a.least.min(b.least) > 0.0;
        let cost = |value: f64| if inverts { value.recip() } else { value };
        let mut totals = [0.0; 2];
        let mut blocks: Vec<BlockDifference> = Vec::with_capacity(a.len());
        for (in_a, in_b) in a.shared_rounds(b) {
            let (first, second) = (a.points()[in_a], b.points()[in_b]);
            totals[0] += cost(first.value);
            totals[1] += cost(second.value);
            let cost = cost(first.value) - cost(second.value);
            let stalls = i32::from(a.marks[in_a].stalled) - i32::from(b.marks[in_b].stalled);
            match blocks.last_mut().filter(|last| last.block == first.block) {
                Some(last) => {
                    last.cost += cost;
                    last.stalls += stalls;
                }
                None => blocks.push(BlockDifference { block: first.block, cost, stalls }),
            }
        }
        let differences: Vec<f64> = blocks.iter().map(|block| block.cost).collect();
        let mut stalling_blocks =
            [1, -1].map(|sign| blocks.iter().filter(|block| block.stalls.signum() == sign).count() as u32);
        if totals[1] > totals[0] {
            stalling_blocks.reverse();
        }
        let mean_difference = (totals[0] - totals[1]).abs() / differences.len() as f64;
        let spread = Spread::of(&differences).filter(|_| differences.len() >= BLOCKS_NEEDED as usize);
        Means {
            ratio: if inverts { divide(totals[1], totals[0]) } else { divide(totals[0], totals[1]) },
            student: spread.map(|spread| (mean_difference / spread.error, spread.observations as u32 - 1)),
            stalling_blocks,
        }
    }

    pub fn inverse(self) -> Means {
        Means { ratio: self.ratio.recip(), ..self }
    }

    /// Whether chance alone would part the means this far, this way, less often than `risk`.
    /// A few huge stalls make Student's t timid, so it is also enough that they fall on one side.
    pub fn differ(&self, risk: f64) -> bool {
        let by_size = self.student.is_some_and(|(t, freedom)| {
            !t.is_nan() && StudentsT::new(0.0, 1.0, freedom.into()).is_ok_and(|student| student.sf(t) < risk)
        });
        let [worse, better] = self.stalling_blocks.map(u64::from);
        by_size || Binomial::new(0.5, worse + better).is_ok_and(|tosses| tosses.cdf(better) < risk)
    }
}
