//! One measure of one case, round by round, with its stalls marked.

use super::drift::{self, Scatter};
use super::spread::{self, InBlock, Spread};
use super::{BLOCKS_NEEDED, Confidence, Interval, median, median_in_place};

/// A sample has stalled when it is this many times worse than the median of its case,
const STALL_FACTOR: f64 = 1.5;
/// and also this many standard deviations worse, so that a widely scattered case keeps its ordinary samples.
const STALL_DEVIATIONS: f64 = 3.0;
/// From the median of a normal distribution to its quartile, in standard deviations.
const QUARTILE_DEVIATIONS: f64 = 0.6745;
/// A greater share of stalls moves the median itself from run to run, so they stay in its interval.
const FEW_STALLS: f64 = 0.125;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub block: u32,
    pub round: u32,
    pub value: f64,
}

/// The median of a series, and the interval that should hold the median of another run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Typical {
    pub value: f64,
    /// `None` with too few blocks.
    pub interval: Option<Interval>,
}

#[derive(Clone, Debug, Default)]
pub struct Series {
    points: Vec<Point>,
    /// One for each point.
    pub(super) marks: Vec<Mark>,
    median: Option<f64>,
    pub(super) least: f64,
    /// Of the logarithms, if all values are positive.
    pub(super) scatter: Scatter,
    /// Its values are amounts a second, so the low ones are the stalls.
    pub(super) is_rate: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Mark {
    pub log: f64,
    pub stalled: bool,
}

impl Series {
    /// Of a measure that is better lower, such as a time. The points are in order of round.
    pub fn of_cost(points: impl IntoIterator<Item = Point>) -> Series {
        Series::unmarked(points).with_stalls().with_scatter()
    }

    /// Of a measure that is better higher, such as a throughput.
    pub fn of_rate(points: impl IntoIterator<Item = Point>) -> Series {
        Series { is_rate: true, ..Series::unmarked(points) }.with_stalls().with_scatter()
    }

    /// Of a measure in which no value is a stall. Values that are not finite are left out.
    pub fn plain(points: impl IntoIterator<Item = Point>) -> Series {
        Series::unmarked(points).with_scatter()
    }

    fn unmarked(points: impl IntoIterator<Item = Point>) -> Series {
        let points: Vec<Point> = points.into_iter().filter(|point| point.value.is_finite()).collect();
        let values = || points.iter().map(|point| point.value);
        Series {
            marks: values().map(|value| Mark { log: value.ln(), stalled: false }).collect(),
            median: median(values()),
            least: values().fold(f64::INFINITY, f64::min),
            scatter: Scatter::default(),
            is_rate: false,
            points,
        }
    }

    /// The scatter is judged by the better half alone, which stalls do not reach.
    fn with_stalls(mut self) -> Series {
        let Some(middle) = self.median.filter(|_| self.least > 0.0).map(f64::ln) else { return self };
        let sign = if self.is_rate { -1.0 } else { 1.0 };
        let excess = |mark: &Mark| sign * (mark.log - middle);
        let to_quartile = -median(self.marks.iter().map(excess).filter(|excess| *excess <= 0.0)).unwrap_or(0.0);
        let limit = STALL_FACTOR.ln().max(STALL_DEVIATIONS * to_quartile / QUARTILE_DEVIATIONS);
        for mark in &mut self.marks {
            mark.stalled = excess(mark) > limit;
        }
        self
    }

    fn with_scatter(self) -> Series {
        let typical = self.values().zip(&self.marks).filter(|(_, mark)| !mark.stalled);
        let scaled = typical.map(|(value, mark)| if self.least > 0.0 { mark.log } else { value });
        Series { scatter: Scatter::of(&Vec::from_iter(scaled)), ..self }
    }

    pub fn points(&self) -> &[Point] {
        &self.points
    }

    pub fn values(&self) -> impl Iterator<Item = f64> + Clone + '_ {
        self.points.iter().map(|point| point.value)
    }

    pub fn len(&self) -> usize {
        self.points.len()
    }

    pub fn is_empty(&self) -> bool {
        self.points.is_empty()
    }

    pub fn median(&self) -> Option<f64> {
        self.median
    }

    pub fn blocks(&self) -> u32 {
        self.points.chunk_by(|a, b| a.block == b.block).count() as u32
    }

    /// The values that were far worse than is typical.
    pub fn stalls(&self) -> impl Iterator<Item = f64> + '_ {
        self.values().zip(&self.marks).filter(|(_, mark)| mark.stalled).map(|(value, _)| value)
    }

    /// The share of the samples that stalled. `None` for an empty series.
    pub fn stalled_share(&self) -> Option<f64> {
        (!self.is_empty()).then(|| self.stalls().count() as f64 / self.len() as f64)
    }

    pub(super) fn typical(&self, confidence: &Confidence) -> Option<Typical> {
        let value = self.median?;
        Some(Typical { value, interval: self.interval_around(value, confidence) })
    }

    fn interval_around(&self, middle: f64, confidence: &Confidence) -> Option<Interval> {
        let is_positive = self.least > 0.0;
        let blocks = |with_stalls: bool| {
            let counted = self.points.iter().zip(&self.marks).filter(|(_, mark)| with_stalls || !mark.stalled);
            let scaled = counted.map(|(point, mark)| InBlock {
                block: point.block,
                value: if is_positive { mark.log - middle.ln() } else { point.value - middle },
            });
            Some(spread::of_each_block(&Vec::from_iter(scaled), median_in_place))
                .filter(|blocks| blocks.len() >= BLOCKS_NEEDED as usize)
        };
        let has_many_stalls = self.stalled_share()? > FEW_STALLS;
        let blocks = blocks(has_many_stalls).or_else(|| blocks(true))?;
        let offset = spread::mean(&blocks);
        let reach = confidence.reach(Spread::of(&blocks)?.widened_by(drift::in_a_figure(self.scatter)));
        // The mean of the blocks and the median of the samples differ a little, and the interval serves both.
        let (below, above) = (offset.min(0.0) - reach, offset.max(0.0) + reach);
        if is_positive {
            return Some(Interval { low: middle * below.exp(), high: middle * above.exp() });
        }
        let floor = if self.least < 0.0 { f64::NEG_INFINITY } else { 0.0 };
        Some(Interval { low: (middle + below).max(floor), high: middle + above })
    }

    /// The places of the rounds that two series share: first in this one, then in `other`.
    pub(super) fn shared_rounds<'a>(&'a self, other: &'a Series) -> impl Iterator<Item = (usize, usize)> + 'a {
        let mut partner = 0;
        self.points.iter().enumerate().filter_map(move |(place, point)| {
            while other.points.get(partner)?.round < point.round {
                partner += 1;
            }
            (other.points[partner].round == point.round).then_some((place, partner))
        })
    }
}
