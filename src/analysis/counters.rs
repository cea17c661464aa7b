//! What the scheduler and the device counted in a typical sample of a case.

use super::shares::of_most;
use crate::model::{Measured, NoDevice};
use crate::stats::median;
use serde::Serialize;

/// Medians. Those of the device are of the samples that had it to themselves, if most did.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct CounterSummary {
    /// The case times itself, so these cover more than its time does.
    pub whole_process: bool,
    /// The share of its samples in which the device did more than the case accounts for. `None` without a device.
    pub device_shared: Option<f64>,
    pub requests: Option<f64>,
    pub request_bytes: Option<f64>,
    pub depth: Option<f64>,
    pub flushes: Option<f64>,
    pub read_bytes: Option<f64>,
    pub written_bytes: Option<f64>,
    pub voluntary_switches: Option<f64>,
    pub involuntary_switches: Option<f64>,
    pub run_queue_seconds: Option<f64>,
    /// The time that the counters cover.
    pub seconds: f64,
    pub cpu_seconds: f64,
}

impl CounterSummary {
    pub(super) fn of(samples: &[&Measured]) -> Option<CounterSummary> {
        let typical = |read: fn(&Measured) -> Option<f64>| median(of_most(samples, read)?);
        let shared = samples.iter().filter(|sample| sample.device() == Err(NoDevice::Shared)).count();
        let has_device = samples.iter().any(|sample| sample.device() != Err(NoDevice::Uncounted));
        Some(CounterSummary {
            whole_process: samples.iter().any(|sample| sample.process_ns.is_some()),
            device_shared: has_device.then(|| shared as f64 / samples.len() as f64),
            requests: typical(|sample| sample.requests().ok()),
            request_bytes: typical(|sample| sample.request_bytes().ok()),
            depth: typical(|sample| sample.depth().ok()),
            flushes: typical(|sample| sample.flushes().ok()),
            read_bytes: typical(|sample| Some(sample.device().ok()?.read_bytes.0 as f64 / sample.calls())),
            written_bytes: typical(|sample| sample.written_bytes().ok()),
            voluntary_switches: typical(|sample| Some(sample.switches?.voluntary as f64 / sample.calls())),
            involuntary_switches: typical(|sample| Some(sample.switches?.involuntary as f64 / sample.calls())),
            run_queue_seconds: typical(Measured::run_queue_seconds),
            seconds: typical(|sample| Some(sample.counted_seconds()))?,
            cpu_seconds: typical(|sample| Some(sample.cpu_seconds()))?,
        })
    }
}
