//! What happened within a case's samples: how long single calls took, and how the rate went over time.

use crate::model::{CallKind, Distribution, Latency, Progress, Rank, Sample};
use crate::stats::median;
use crate::units::Nanos;
use serde::Serialize;
use std::collections::BTreeMap;
use strum::VariantArray;

/// Of one operation. A percentile with fewer than ten calls beyond it is `None`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct LatencySummary {
    pub calls: u64,
    pub p50_ns: Option<Nanos>,
    pub p90_ns: Option<Nanos>,
    pub p99_ns: Option<Nanos>,
    pub p999_ns: Option<Nanos>,
    pub max_ns: Nanos,
}

impl LatencySummary {
    pub(super) fn of_calls(calls: &Distribution) -> LatencySummary {
        LatencySummary::new(calls.calls, calls.max, |rank| calls.percentile(rank))
    }

    /// From the latency sample of format 1.
    pub(super) fn of_stored(stored: Latency) -> LatencySummary {
        LatencySummary::new(stored.calls, stored.max_ns, |rank| stored.percentile(rank))
    }

    fn new(calls: u64, max_ns: Nanos, seconds: impl Fn(Rank) -> Option<f64>) -> LatencySummary {
        let at = |rank| seconds(rank).map(|seconds| Nanos((seconds * 1e9).round() as u64));
        let [p50_ns, p90_ns, p99_ns, p999_ns] = [Rank::P50, Rank::P90, Rank::P99, Rank::P999].map(at);
        LatencySummary { calls, p50_ns, p90_ns, p99_ns, p999_ns, max_ns }
    }
}

pub(super) fn distributions(timed: &[&Sample]) -> BTreeMap<CallKind, Distribution> {
    CallKind::VARIANTS.iter().filter_map(|&kind| Some((kind, Distribution::of(kind, timed)?))).collect()
}

/// The median rate in each step of the samples' time.
#[derive(Clone, Debug, Serialize)]
pub struct RateOverTime {
    pub step_seconds: f64,
    pub bytes_per_second: Vec<f64>,
    pub operations_per_second: Vec<f64>,
}

impl RateOverTime {
    pub(super) fn of(timed: &[&Sample]) -> Option<RateOverTime> {
        let all: Vec<&Progress> =
            timed.iter().filter_map(|sample| sample.measured.as_ref()?.progress.as_ref()).collect();
        let step = all.first()?.step_ns;
        let rates = |amounts: fn(&Progress) -> &Vec<u64>| -> Vec<f64> {
            let alike = || all.iter().filter(|progress| progress.step_ns == step).map(|progress| amounts(progress));
            let steps = alike().map(Vec::len).min().unwrap_or(0);
            (0..steps).filter_map(|at| median(alike().map(|amounts| amounts[at] as f64 / step.seconds()))).collect()
        };
        (step.0 > 0).then(|| RateOverTime {
            step_seconds: step.seconds(),
            bytes_per_second: rates(|progress| &progress.bytes),
            operations_per_second: rates(|progress| &progress.operations),
        })
    }
}
