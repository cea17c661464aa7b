//! How long single calls took: a small histogram in each sample, and percentiles from any number of those.

use super::Sample;
use crate::units::Nanos;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use strum::{Display, VariantArray};

/// The finest histogram has this many buckets to a doubling, each 0.54% wide.
const FINEST: u32 = 128;
/// The bytes of JSON that the counts of one sample may take, over all kinds of call.
const ROOM: usize = 1800;
/// A percentile that rests on fewer calls than this is only an accident of the slowest few.
const LEAST_CALLS_BEYOND: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum CallKind {
    /// All that one step of the work takes, such as a write with its sync.
    Operation,
    Read,
    Write,
    Sync,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Rank {
    P50,
    P90,
    P99,
    P999,
}

impl Rank {
    /// One call in so many is slower.
    fn one_in(self) -> u64 {
        match self {
            Rank::P50 => 2,
            Rank::P90 => 10,
            Rank::P99 => 100,
            Rank::P999 => 1000,
        }
    }

    /// The share of calls that are quicker.
    pub fn share(self) -> f64 {
        1.0 - 1.0 / self.one_in() as f64
    }

    pub fn calls_needed(self) -> u64 {
        LEAST_CALLS_BEYOND * self.one_in()
    }

    /// As readers know it.
    pub fn label(self) -> String {
        if self == Rank::P999 { "p99.9".into() } else { self.to_string() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Percentile {
    pub of: CallKind,
    pub rank: Rank,
}

impl Percentile {
    pub fn all() -> impl Iterator<Item = Percentile> {
        CallKind::VARIANTS.iter().flat_map(|&of| Rank::VARIANTS.iter().map(move |&rank| Percentile { of, rank }))
    }
}

impl fmt::Display for Percentile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.of {
            CallKind::Operation => write!(f, "{}", self.rank),
            kind => write!(f, "{kind}-{}", self.rank),
        }
    }
}

/// The calls of one sample, by kind. Its size does not depend on their number.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CallTimes(BTreeMap<CallKind, Histogram>);

impl CallTimes {
    /// From `(nanoseconds, how many calls)`. Where an operation is one call of the only kind, leave it out.
    pub fn new(kinds: impl IntoIterator<Item = (CallKind, Vec<(u64, u64)>)>) -> CallTimes {
        let made: Vec<_> = kinds.into_iter().filter(|(_, times)| times.iter().any(|(_, calls)| *calls > 0)).collect();
        let room = ROOM / made.len().max(1);
        CallTimes(made.into_iter().map(|(kind, times)| (kind, Histogram::fitted(&times, room))).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn of(&self, kind: CallKind) -> Option<&Histogram> {
        match self.0.get(&kind) {
            None if kind == CallKind::Operation && self.0.len() == 1 => self.0.values().next(),
            found => found,
        }
    }
}

/// Bucket `n` holds the calls of at least 2^(n / `per_octave`) nanoseconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Histogram {
    per_octave: u32,
    /// From bucket 0 on. A negative number stands for so many empty buckets.
    counts: Vec<i64>,
    max_ns: Nanos,
}

impl Histogram {
    /// The finest whose counts take at most `room` bytes of JSON.
    fn fitted(times: &[(u64, u64)], room: usize) -> Histogram {
        let mut histogram = Histogram::new(times, FINEST);
        while histogram.per_octave > 1 && histogram.json_bytes() > room {
            histogram = Histogram::new(times, histogram.per_octave / 2);
        }
        histogram
    }

    fn new(times: &[(u64, u64)], per_octave: u32) -> Histogram {
        let (mut buckets, mut longest) = (BTreeMap::new(), 0);
        for &(nanos, calls) in times.iter().filter(|(_, calls)| *calls > 0) {
            let bucket = ((nanos.max(1) as f64).log2() * f64::from(per_octave)) as i64;
            *buckets.entry(bucket).or_insert(0) += calls as i64;
            longest = longest.max(nanos);
        }
        let (mut counts, mut next) = (Vec::new(), 0);
        for (bucket, calls) in buckets {
            match bucket - next {
                0 => {}
                1 => counts.push(0),
                gap => counts.push(-gap),
            }
            counts.push(calls);
            next = bucket + 1;
        }
        Histogram { per_octave, counts, max_ns: Nanos(longest) }
    }

    fn json_bytes(&self) -> usize {
        self.counts.iter().map(|count| count.format_into(&mut core::fmt::NumBuffer::new()).len() + 1).sum()
    }

    /// Adds its calls to `spans`.
    fn add_to(&self, spans: &mut BTreeMap<Span, u64>) {
        let width = FINEST / self.per_octave.clamp(1, FINEST);
        let mut bucket: u64 = 0;
        for &count in &self.counts {
            if count > 0 && bucket < 64 * u64::from(FINEST / width) {
                let calls = spans.entry(Span { first: bucket as u32 * width, width }).or_default();
                *calls = calls.saturating_add(count.unsigned_abs());
            }
            bucket = bucket.saturating_add(if count < 0 { count.unsigned_abs() } else { 1 });
        }
    }
}

/// A stretch of the finest buckets.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Span {
    first: u32,
    width: u32,
}

/// All the calls of one kind in some samples.
#[derive(Clone, Debug, PartialEq)]
pub struct Distribution {
    pub calls: u64,
    pub max: Nanos,
    /// Each of the finest buckets that is not empty, and the calls up to its end.
    cumulative: Vec<(u32, f64)>,
}

impl Distribution {
    /// `None` unless each of the samples timed such calls.
    pub fn of(kind: CallKind, samples: &[&Sample]) -> Option<Distribution> {
        let (mut spans, mut max) = (BTreeMap::new(), Nanos(0));
        for sample in samples {
            let histogram = sample.measured.as_ref()?.call_times.of(kind)?;
            histogram.add_to(&mut spans);
            max = max.max(histogram.max_ns);
        }
        let mut finest: BTreeMap<u32, f64> = BTreeMap::new();
        for (span, calls) in &spans {
            for bucket in span.first..span.first + span.width {
                *finest.entry(bucket).or_default() += *calls as f64 / f64::from(span.width);
            }
        }
        let (mut cumulative, mut so_far) = (Vec::new(), 0.0);
        for (bucket, calls) in finest {
            so_far += calls;
            cumulative.push((bucket, so_far));
        }
        (!cumulative.is_empty()).then_some(Distribution { calls: so_far.round() as u64, max, cumulative })
    }

    /// In seconds. `None` with fewer than ten calls beyond it.
    pub fn percentile(&self, rank: Rank) -> Option<f64> {
        (self.calls >= rank.calls_needed()).then(|| self.at(rank.share()))
    }

    /// The greatest share of calls that still has ten beyond it.
    pub fn reach(&self) -> f64 {
        1.0 - LEAST_CALLS_BEYOND as f64 / self.calls as f64
    }

    /// The seconds within which this share of the calls ended.
    pub fn at(&self, share: f64) -> f64 {
        let wanted = share.clamp(0.0, 1.0) * self.calls as f64;
        let place = self.cumulative.partition_point(|(_, calls)| *calls < wanted).min(self.cumulative.len() - 1);
        let before = if place == 0 { 0.0 } else { self.cumulative[place - 1].1 };
        let (bucket, through) = self.cumulative[place];
        let within = ((wanted - before) / (through - before)).clamp(0.0, 1.0);
        let nanos = ((f64::from(bucket) + within) / f64::from(FINEST)).exp2();
        nanos.min(self.max.0.max(1) as f64) / 1e9
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Kind, Measured};

    fn sample(kinds: impl IntoIterator<Item = (CallKind, Vec<(u64, u64)>)>) -> Sample {
        let mut sample = Sample::blank(0, 0, Kind::Timed, 0);
        sample.measured = Some(Measured { call_times: CallTimes::new(kinds), ..Measured::default() });
        sample
    }

    fn percentile(rank: Rank, samples: &[&Sample]) -> Option<f64> {
        Distribution::of(CallKind::Operation, samples).unwrap().percentile(rank)
    }

    #[test]
    fn percentiles_are_within_a_percent_of_the_sorted_calls() {
        let nanos = |call: u64| 700 + call * call / 20_000;
        let one = sample([(CallKind::Read, (0..100_000).map(|call| (nanos(call), 1)).collect())]);
        for &rank in Rank::VARIANTS {
            let exact = nanos((rank.share() * 100_000.0) as u64) as f64 / 1e9;
            assert!((percentile(rank, &[&one]).unwrap() / exact - 1.0).abs() < 0.01, "{rank}");
        }
    }

    #[test]
    fn a_tail_in_one_sample_of_five_is_in_the_percentile() {
        let quiet = sample([(CallKind::Read, vec![(1000, 1000)])]);
        let burst = sample([(CallKind::Read, vec![(1000, 900), (50_000, 100)])]);
        let p99 = percentile(Rank::P99, &[&quiet, &quiet, &burst, &quiet, &quiet]).unwrap();
        assert!((p99 / 50e-6 - 1.0).abs() < 0.01, "{p99}");
    }

    #[test]
    fn a_percentile_needs_ten_calls_beyond_it() {
        let with = |calls| sample([(CallKind::Sync, vec![(1000, calls)])]);
        assert_eq!(percentile(Rank::P99, &[&with(999)]), None);
        assert!(percentile(Rank::P99, &[&with(999), &with(1)]).is_some());
        assert_eq!(percentile(Rank::P999, &[&with(9999)]), None);
    }

    #[test]
    fn any_number_of_calls_fits_in_a_line() {
        let everywhere: Vec<(u64, u64)> = (0..4000).map(|step| (1.007f64.powi(step) as u64, 1_000_000)).collect();
        let wide = sample(CallKind::VARIANTS.iter().map(|kind| (*kind, everywhere.clone())));
        assert!(serde_json::to_string(&wide.measured.unwrap().call_times).unwrap().len() < 2200);
    }

    #[test]
    fn a_damaged_histogram_costs_no_memory_and_no_panic() {
        let mut damaged = sample([]);
        let json = format!(r#"{{"read":{{"per_octave":0,"counts":[5,{},7,{}],"max_ns":0}}}}"#, i64::MIN, i64::MAX);
        damaged.measured.as_mut().unwrap().call_times = serde_json::from_str(&json).unwrap();
        assert_eq!(percentile(Rank::P50, &[&damaged]), None);
    }
}
