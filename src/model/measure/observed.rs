//! One measure over the samples of one case. Stopping, verdicts, claims and comparisons all start from this.

use super::{Better, Measure, Missing, Moved, Origin};
use crate::model::{CallKind, Case, Distribution, Percentile, Rank, Sample};
use crate::stats::{Confidence, Interval, Point, Quotient, Series, Typical, median};

/// How many standard deviations the count of calls beyond a percentile is allowed to be off by.
const RANK_DEVIATIONS: f64 = 2.8;

/// It has at least one value, and only [`Measure::observe`] makes one.
#[derive(Clone, Debug)]
pub struct Observed {
    series: Series,
    origin: Origin,
    value: f64,
    /// For a percentile: how far the number of its calls alone leaves it open.
    pooled: Option<Interval>,
    /// How far its counter may be off in either direction. Zero for most measures.
    error: f64,
}

impl Observed {
    /// The median of the samples. A percentile is that of all their calls together.
    pub fn value(&self) -> f64 {
        self.value
    }

    pub fn error(&self) -> f64 {
        self.error
    }

    /// Its counter cannot tell it from zero, so all that is known is a bound.
    pub fn is_unresolved(&self) -> bool {
        self.error > 0.0 && self.value <= self.error
    }

    fn with_error(&self, ends: Interval) -> Interval {
        if self.error == 0.0 {
            ends
        } else {
            Interval { low: (ends.low - self.error).max(0.0), high: ends.high + self.error }
        }
    }

    /// The weakest ground that any of its samples has.
    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// Each sample's value. For a percentile it is that of the sample's whole block.
    pub fn series(&self) -> &Series {
        &self.series
    }

    pub fn typical(&self, confidence: &Confidence) -> Typical {
        let of_blocks = confidence.typical(&self.series).and_then(|typical| typical.interval);
        // A tail that comes in a few bursts misses most blocks, so they alone would promise too much.
        let interval = of_blocks.map(|interval| self.pooled.map_or(interval, |pooled| spanning(interval, pooled)));
        Typical { value: self.value, interval: interval.map(|ends| self.with_error(ends)) }
    }

    /// This over `other`. `None` where they share no round, a value is negative, or one is unresolved and
    /// they may be equal.
    pub fn over(&self, other: &Observed, confidence: &Confidence) -> Option<Quotient> {
        let mut quotient = confidence.ratio(&self.series, &other.series)?;
        if self.pooled.is_some() {
            let whole = self.value / other.value;
            quotient.estimate = whole;
            quotient.of_medians = whole;
            quotient.interval = quotient.interval.map(|ends| spanning(ends, Interval { low: whole, high: whole }));
        }
        if self.error + other.error == 0.0 {
            Some(quotient)
        } else {
            self.allow_for_errors(other, quotient, confidence)
        }
    }

    fn allow_for_errors(&self, other: &Observed, mut quotient: Quotient, confidence: &Confidence) -> Option<Quotient> {
        let range = |it: &Observed| {
            it.typical(confidence).interval.unwrap_or(it.with_error(Interval { low: it.value, high: it.value }))
        };
        let (above, below) = (range(self), range(other));
        let possible = Interval { low: above.low / below.high, high: above.high / below.low };
        if self.is_unresolved() || other.is_unresolved() {
            let bound = Some(1.0_f64.max(possible.low).min(possible.high)).filter(|bound| *bound != 1.0)?;
            return Some(Quotient::new(bound, quotient.interval.map(|_| possible), bound));
        }
        quotient.interval = quotient.interval.map(|ends| spanning(ends, possible));
        Some(quotient)
    }
}

fn spanning(a: Interval, b: Interval) -> Interval {
    Interval { low: a.low.min(b.low), high: a.high.max(b.high) }
}

fn point(sample: &Sample, value: f64) -> Point {
    Point { block: sample.block(), round: sample.round, value }
}

impl Measure {
    /// Over `samples`, which are in order of round. A counter may miss some of them, but not most.
    pub fn observe(&self, case: &Case, samples: &[&Sample]) -> Result<Observed, Missing> {
        if let Measure::Percentile(percentile) = self
            && let Some(calls) = Distribution::of(percentile.of, samples)
        {
            return observe_calls(*percentile, &calls, samples);
        }
        let (mut points, mut origin) = (Vec::new(), Origin::Counted);
        let (mut lack, mut errors) = (Missing::Unmeasured, Vec::new());
        for sample in samples {
            match self.read(case, sample) {
                Ok(reading) => {
                    points.push(point(sample, reading.value()));
                    origin = origin.max(reading.origin());
                    errors.extend(self.counter_error(sample).map(|error| error.0 as f64));
                }
                Err(Missing::Unmeasured) => {}
                Err(Missing::SharedDevice) => lack = Missing::SharedDevice,
                Err(missing) => return Err(missing),
            }
        }
        if 2 * points.len() < samples.len() {
            return Err(lack);
        }
        let series = match self.better() {
            Some(Better::Lower) => Series::of_cost(points),
            Some(Better::Higher) => Series::of_rate(points),
            None => Series::plain(points),
        };
        let error = median(errors).unwrap_or(0.0);
        Ok(Observed { value: series.median().ok_or(Missing::Unmeasured)?, series, origin, pooled: None, error })
    }

    /// How many times better `case` is than `other`: a speedup, for time. With no direction, higher counts as better.
    pub fn advantage(&self, case: &Observed, other: &Observed, confidence: &Confidence) -> Option<Quotient> {
        match self.better() {
            Some(Better::Lower) => other.over(case, confidence),
            _ => case.over(other, confidence),
        }
    }

    /// A value in the form in which the best is the least.
    pub fn cost(&self, observed: &Observed) -> f64 {
        if self.better() == Some(Better::Lower) { observed.value } else { -observed.value }
    }

    /// What ranks cases, given the timed samples of each: the lab's choice, unless no case has it, or else speed.
    pub fn ranking(chosen: Option<&Measure>, cases: &[(&Case, &[&Sample])]) -> Measure {
        let timed = || cases.iter().filter(|(_, samples)| !samples.is_empty());
        match chosen {
            Some(measure) if timed().next().is_none() => measure.clone(),
            Some(measure) if timed().any(|(case, samples)| measure.observe(case, samples).is_ok()) => measure.clone(),
            _ => Measure::of_paced(cases).unwrap_or_else(|| Measure::speed(cases)),
        }
    }

    /// Where the lab sets every case's rate, speed says nothing. The furthest percentile that all of them have does.
    fn of_paced(cases: &[(&Case, &[&Sample])]) -> Option<Measure> {
        let timed = || cases.iter().filter(|(_, samples)| !samples.is_empty());
        let is_paced = |case: &Case| case.settings.built_in().is_some_and(|how| how.rate.is_some());
        if timed().next().is_none() || !timed().all(|(case, _)| is_paced(case)) {
            return None;
        }
        let [tail, middle] =
            [Rank::P99, Rank::P50].map(|rank| Measure::Percentile(Percentile { of: CallKind::Operation, rank }));
        let has = |measure: &Measure| timed().filter(|(case, samples)| measure.observe(case, samples).is_ok()).count();
        if has(&tail) == timed().count() { Some(tail) } else { (has(&middle) > 0).then_some(middle) }
    }

    /// Time where all samples did the same amount, and otherwise a rate, if all of them have one.
    pub fn speed(cases: &[(&Case, &[&Sample])]) -> Measure {
        let samples = || cases.iter().flat_map(|(case, samples)| samples.iter().map(move |sample| (*case, *sample)));
        let measured = || samples().filter_map(|(_, sample)| sample.measured.as_ref());
        let bytes: Option<Vec<u64>> =
            samples().map(|(case, sample)| Some(Moved::of(case, sample).ok()?.bytes().0)).collect();
        let operations: Option<Vec<u64>> = measured().map(|measured| measured.operations).collect();
        // Such a sample's time was set by the lab, and says nothing.
        let has_duration = measured().any(|measured| measured.progress.is_some());
        let differ = |amounts: &[u64]| has_duration || amounts.windows(2).any(|pair| pair[0] != pair[1]);
        // A clone has no throughput, yet it did the same job as a copy, in however many operations.
        let has_clone = measured().any(|measured| measured.cloned);
        match (bytes, operations) {
            (Some(bytes), _) if differ(&bytes) => Measure::Throughput,
            (None, Some(operations)) if differ(&operations) && !has_clone => Measure::Ops,
            _ => Measure::Time,
        }
    }
}

/// Each block's calls are pooled, since one sample alone may have too few.
fn observe_calls(percentile: Percentile, calls: &Distribution, samples: &[&Sample]) -> Result<Observed, Missing> {
    let value = calls.percentile(percentile.rank).ok_or(Missing::TooFewCalls)?;
    let share = percentile.rank.share();
    let mut points = Vec::new();
    for block in samples.chunk_by(|a, b| a.block() == b.block()) {
        let of_block = Distribution::of(percentile.of, block).ok_or(Missing::Unmeasured)?.at(share);
        points.extend(block.iter().map(|sample| point(sample, of_block)));
    }
    let slack = RANK_DEVIATIONS * (share * (1.0 - share) / calls.calls as f64).sqrt();
    let pooled = Interval { low: calls.at(share - slack), high: calls.at(share + slack) };
    Ok(Observed { series: Series::of_cost(points), origin: Origin::Counted, value, pooled: Some(pooled), error: 0.0 })
}
