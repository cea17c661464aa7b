//! Ranks `1..=count`, each drawn in proportion to `rank^-skew`, exactly and in constant memory.
//!
//! This is rejection-inversion: a point is drawn under the curve `x^-skew`, whose area can be inverted, and is kept if it
//! falls in the part of its rank's strip that has the rank's own weight as its area. Nearly all are.

use crate::random::Stream;

#[derive(Clone, Debug)]
pub struct Zipf {
    count: f64,
    skew: f64,
    /// The range of `area` that points are drawn from. The first rank's strip is cut to exactly its weight.
    low: f64,
    high: f64,
    /// A point no further than this below its rank is kept whatever the rank.
    surely_kept: f64,
}

impl Zipf {
    pub fn new(count: u64, skew: f64) -> Zipf {
        let mut zipf = Zipf { count: count.max(1) as f64, skew, low: 0.0, high: 0.0, surely_kept: 0.0 };
        zipf.low = zipf.area(1.5) - 1.0;
        zipf.high = zipf.area(zipf.count + 0.5);
        zipf.surely_kept = 2.0 - zipf.place(zipf.least_area_kept(2.0));
        zipf
    }

    /// Under the curve, from 1 to `x`.
    fn area(&self, x: f64) -> f64 {
        let power = 1.0 - self.skew;
        if power == 0.0 { x.ln() } else { (power * x.ln()).exp_m1() / power }
    }

    /// The inverse of `area`.
    fn place(&self, area: f64) -> f64 {
        let power = 1.0 - self.skew;
        if power == 0.0 { area.exp() } else { ((power * area).max(-1.0).ln_1p() / power).exp() }
    }

    fn least_area_kept(&self, rank: f64) -> f64 {
        self.area(rank + 0.5) - rank.powf(-self.skew)
    }

    /// Counted from 0, which is the most frequent.
    pub fn draw(&self, stream: Stream) -> u64 {
        let mut words = stream.words();
        loop {
            let fraction = (words() >> 11) as f64 / (1u64 << 53) as f64;
            let area = self.low + fraction * (self.high - self.low);
            let x = self.place(area);
            let rank = ((x + 0.5).clamp(1.0, self.count)) as u64;
            if rank as f64 - x <= self.surely_kept || area >= self.least_area_kept(rank as f64) {
                return rank - 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use statrs::distribution::{ChiSquared, ContinuousCDF};

    const DRAWS: u64 = 100_000;

    /// The chance of so poor a fit, were the draws from a zipfian distribution with `skew`.
    fn fit(zipf: &Zipf, count: u64, skew: f64) -> f64 {
        let mut seen = vec![0.0; count as usize];
        for draw in 0..DRAWS {
            seen[zipf.draw(Stream::new(81, "fit").branch(draw)) as usize] += 1.0;
        }
        let weights: Vec<f64> = (1..=count).map(|rank| (rank as f64).powf(-skew)).collect();
        let scale = DRAWS as f64 / weights.iter().sum::<f64>();
        // Neighbouring ranks are pooled until 50 draws are expected of them.
        let (mut statistic, mut pools, mut observed, mut expected) = (0.0, 0.0, 0.0, 0.0);
        for (rank, (seen, weight)) in seen.iter().zip(weights).enumerate() {
            observed += seen;
            expected += weight * scale;
            if expected >= 50.0 || rank as u64 == count - 1 {
                statistic += (observed - expected).powi(2) / expected;
                pools += 1.0;
                (observed, expected) = (0.0, 0.0);
            }
        }
        ChiSquared::new(pools - 1.0).unwrap().sf(statistic)
    }

    #[test]
    fn the_draws_fit_their_distribution_and_not_a_neighbouring_one() {
        for (count, skew) in
            [(2, 0.99), (10, 3.0), (1000, 0.01), (1000, 0.99), (1000, 1.0), (65_536, 0.99), (5000, 1.2)]
        {
            let chance = fit(&Zipf::new(count, skew), count, skew);
            assert!(chance > 0.001, "{count} ranks with skew {skew}: p = {chance}");
        }
        assert!(fit(&Zipf::new(1000, 0.99), 1000, 0.96) < 1e-6);
    }

    #[test]
    fn extremes_stay_in_range() {
        for (count, skew) in [(1, 0.99), (1 << 50, 0.99), (1 << 50, 10.0), (3, 0.0)] {
            let zipf = Zipf::new(count, skew);
            assert!((0..1000).all(|draw| zipf.draw(Stream::new(draw, "range")) < count));
        }
    }
}
