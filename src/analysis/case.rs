//! The figures of one case.

use super::calls::{self, LatencySummary, RateOverTime};
use super::figure::{Figures, Wanted};
use super::{CallCounter, CaseStatus, CaseSummary, CounterSummary, Metric, Profiled, Seconds, TimeShares, values};
use crate::model::command::ExitCodes;
use crate::model::{
    CallKind, Case, Check, Distribution, Host, Kind, Measure, Measured, Method, Moved, Sample, Scenario, Settings,
    Status, SyncMode, Work,
};
use crate::record::Rounds;
use crate::stats::{Confidence, Point, Series, median};
use crate::units::Bytes;
use std::collections::BTreeMap;

/// The system calls that move data.
const IO_CALLS: [&str; 14] = [
    "read",
    "pread64",
    "readv",
    "preadv",
    "preadv2",
    "write",
    "pwrite64",
    "writev",
    "pwritev",
    "pwritev2",
    "copy_file_range",
    "sendfile",
    "splice",
    "io_uring_enter",
];

pub(super) fn summarize_all(scenario: &Scenario, rounds: &Rounds, host: &Host, wanted: &Wanted) -> Vec<CaseSummary> {
    let mut lines = vec![Vec::new(); scenario.cases.len()];
    for sample in &rounds.samples {
        lines[sample.case].push(*sample);
    }
    let summarize = |(index, (case, lines)): (usize, _)| {
        let samples = Samples { lines, timed: &rounds.timed[index], ended: rounds.ended[index] };
        samples.summarize(scenario, case, rounds.times(index), host, wanted)
    };
    let mut cases: Vec<CaseSummary> = scenario.cases.iter().zip(lines).enumerate().map(summarize).collect();
    for (index, case) in cases.iter_mut().enumerate() {
        case.exited_with_errors = may_have_failed(scenario, rounds, index, case.check);
    }
    cases
}

/// A status that the lab lists is a success, as 1 is for `grep`. It is in doubt where nothing checked the work,
/// and a case with the same list always gave 0.
fn may_have_failed(scenario: &Scenario, rounds: &Rounds, case: usize, check: Option<Check>) -> bool {
    let accepted = |case: usize| scenario.cases[case].settings.command().map(|arm| &arm.exit_codes);
    let gave_an_error = |case: usize| {
        rounds.timed[case]
            .iter()
            .filter_map(|sample| sample.measured.as_ref())
            .any(|measured| measured.exit_code.is_some())
    };
    let is_clean_twin =
        |other: usize| accepted(other) == accepted(case) && !rounds.timed[other].is_empty() && !gave_an_error(other);
    gave_an_error(case)
        && (accepted(case) == Some(&ExitCodes::Any)
            || check == Some(Check::Unchecked) && (0..scenario.cases.len()).any(is_clean_twin))
}

struct Samples<'a> {
    lines: Vec<&'a Sample>,
    timed: &'a [&'a Sample],
    ended: Option<&'a Sample>,
}

impl Samples<'_> {
    fn summarize(&self, scenario: &Scenario, case: &Case, series: Series, host: &Host, wanted: &Wanted) -> CaseSummary {
        let settings = &case.settings;
        let seconds = seconds(&series, wanted.confidence);
        let measures = Figures::of(case, self.timed, &self.lines, wanted);
        let moved = self.moved(case);
        let bytes = moved.or_else(|| self.typical_bytes(|measured| measured.bytes));
        let calls = calls::distributions(self.timed);
        let stored_latency = self.extra(Kind::Latency).find_map(|measured| measured.latency);
        let operations = self.typical(|measured| measured.operations);
        let paces = self.paces(settings).unwrap_or_else(|| series.clone());
        let check = self.timed.last().map(|sample| sample.check.unwrap_or(Check::Unchecked));
        let cloned = self.measured().any(|measured| measured.cloned);
        let storage_read_bytes = self.typical_bytes(|measured| measured.storage_read_bytes);
        let has_right_answer = scenario.expected(case).is_some() || settings.work.is_some_and(Work::has_answer);
        let syscalls = self.extra(Kind::Trace).find_map(|measured| measured.syscalls.clone());
        let io_calls = self.io_calls(settings, syscalls.as_ref());
        let measured: Vec<&Measured> = self.measured().collect();
        let time_shares = TimeShares::of(&measured, settings, host);
        let profiled = self.extra(Kind::Profile).find_map(|line| line.profile.as_deref()).map(Profiled::new);
        let proofs = || self.valid().filter_map(|sample| sample.cache.as_ref());
        let resident = || self.timed.iter().filter_map(|sample| sample.cache.as_ref()?.resident_before);
        CaseSummary {
            id: case.id.clone(),
            arm: case.arm.clone(),
            params: values(&case.params),
            status: self.status(),
            reason: self.ended.and_then(|sample| sample.reason.clone()),
            stderr: self.ended.and_then(|sample| sample.stderr.clone()).filter(|text| !text.trim().is_empty()),
            timer: settings.timer(),
            samples: series.len(),
            discarded: self.lines.iter().filter(|sample| sample.status == Status::Discarded).count(),
            stalled: paces.stalled_share(),
            stall_factor: median(paces.stalls()).zip(paces.median()).map(|(stall, typical)| stall / typical),
            bytes,
            answer: self.measured().find_map(|measured| measured.answer.clone()).or_else(|| self.ended?.answer.clone()),
            check,
            seconds,
            bytes_per_second: measures.value(&Measure::Throughput),
            spanned: is_spanned(settings),
            operations,
            operations_per_second: measures.value(&Measure::Ops),
            is_about_operations: operations.is_some() && (moved.is_none() && !cloned || counts_operations(settings)),
            rate_over_time: RateOverTime::of(self.timed),
            speedup: None,
            resident_before: median(resident()),
            warming_seconds: median(
                proofs().filter(|proof| !proof.as_found).filter_map(|proof| Some(proof.warming_ns?.seconds())),
            ),
            storage_read_bytes,
            storage_write_bytes: measures.value(&Measure::StorageWritten).map(|bytes| Bytes(bytes.round() as u64)),
            dirtied_bytes: self.typical_bytes(|measured| measured.storage_write_bytes),
            fetched_per_byte: storage_read_bytes.zip(moved).map(|(fetched, used)| fetched.0 as f64 / used.0 as f64),
            peak_rss_bytes: measures.value(&Measure::Memory).map(|bytes| Bytes(bytes.round() as u64)),
            anon_bytes: measures.value(&Measure::AnonymousMemory).map(|bytes| Bytes(bytes.round() as u64)),
            page_faults: self.typical(|measured| Some(measured.minor_faults.saturating_add(measured.major_faults))),
            time_shares,
            limited_by: time_shares.map(|shares| shares.limit(&measured, settings, host)),
            counters: CounterSummary::of(&measured),
            profile: profiled.as_ref().map(Profiled::busiest),
            profiled,
            io_calls: io_calls.map(|(count, _)| count),
            io_calls_from: io_calls.map(|(_, counter)| counter),
            syscalls,
            latency: (calls.get(&CallKind::Operation).map(LatencySummary::of_calls))
                .or(stored_latency.map(LatencySummary::of_stored)),
            metrics: self.metrics(),
            cloned,
            fell_back: self.measured().any(|measured| measured.fell_back),
            without: case.without.clone(),
            owes_an_answer: has_right_answer && check == Some(Check::Unchecked),
            exited_with_errors: false,
            outlasts_its_process: self.measured().any(|m| m.process_ns.is_some_and(|whole| m.elapsed_ns.0 > whole.0)),
            series,
            paces,
            never_begun: self.never_begun(settings, calls.get(&CallKind::Operation)),
            measures,
            calls,
            resident_range: resident().reduce(f64::min).zip(resident().reduce(f64::max)),
            residency: proofs().find_map(|proof| proof.map_before.clone().zip(proof.map_after.clone())),
        }
    }

    /// With a `duration` a slow sample is no longer than the others, and makes fewer operations.
    fn paces(&self, settings: &Settings) -> Option<Series> {
        settings.built_in()?.duration?;
        let point = |sample: &&Sample| {
            let measured = sample.measured.as_ref()?;
            let value = measured.seconds() / measured.operations? as f64;
            Some(Point { block: sample.block(), round: sample.round, value })
        };
        Some(Series::of_cost(self.timed.iter().filter_map(point)))
    }

    fn never_begun(&self, settings: &Settings, latencies: Option<&Distribution>) -> u64 {
        let made = self.measured().filter_map(|measured| measured.operations).fold(0, u64::saturating_add);
        let is_paced = settings.built_in().is_some_and(|how| how.rate.is_some());
        latencies.filter(|_| is_paced).map_or(0, |all| all.calls.saturating_sub(made))
    }

    fn status(&self) -> CaseStatus {
        match self.ended.map(|sample| sample.status) {
            Some(Status::Unsupported) => CaseStatus::Unsupported,
            Some(Status::WrongAnswer) => CaseStatus::WrongAnswer,
            Some(_) => CaseStatus::Failed,
            None if self.timed.is_empty() => CaseStatus::Pending,
            None => CaseStatus::Ok,
        }
    }

    fn measured(&self) -> impl Iterator<Item = &Measured> {
        self.timed.iter().filter_map(|sample| sample.measured.as_ref())
    }

    /// The good samples of any kind, unless the case has no timing: then it has no other figure either.
    fn valid(&self) -> impl Iterator<Item = &Sample> {
        self.lines.iter().copied().filter(|sample| sample.status == Status::Ok && !self.timed.is_empty())
    }

    fn extra(&self, kind: Kind) -> impl Iterator<Item = &Measured> {
        self.valid().filter(move |sample| sample.kind == kind).filter_map(|sample| sample.measured.as_ref())
    }

    fn typical(&self, figure: impl Fn(&Measured) -> Option<u64>) -> Option<u64> {
        median(self.measured().filter_map(figure).map(|count| count as f64)).map(|count| count.round() as u64)
    }

    fn typical_bytes(&self, figure: impl Fn(&Measured) -> Option<Bytes>) -> Option<Bytes> {
        self.typical(|measured| Some(figure(measured)?.0)).map(Bytes)
    }

    /// `None` unless every sample is known to have gone through its bytes.
    fn moved(&self, case: &Case) -> Option<Bytes> {
        let each = self.timed.iter().map(|sample| Some(Moved::of(case, sample).ok()?.bytes().0 as f64));
        median(each.collect::<Option<Vec<f64>>>()?).map(|bytes| Bytes(bytes.round() as u64))
    }

    fn io_calls(&self, settings: &Settings, trace: Option<&BTreeMap<String, u64>>) -> Option<(u64, CallCounter)> {
        let counted = self.typical(|measured| measured.io_calls);
        match (settings.own_code(), trace) {
            (None, _) => Some((counted?, CallCounter::Arm)),
            (Some(_), None) => Some((counted?, CallCounter::Kernel)),
            (Some(_), Some(trace)) => {
                let calls = IO_CALLS.iter().filter_map(|name| trace.get(*name));
                Some((calls.fold(0, |sum: u64, count| sum.saturating_add(*count)), CallCounter::Trace))
            }
        }
    }

    fn metrics(&self) -> BTreeMap<String, Metric> {
        let mut seen: BTreeMap<&str, Vec<(f64, f64)>> = BTreeMap::new();
        for measured in self.measured() {
            for (name, value) in &measured.metrics {
                seen.entry(name).or_default().push((*value, value / measured.seconds()));
            }
        }
        let metric = |(name, values): (&str, Vec<(f64, f64)>)| {
            let p50 = median(values.iter().map(|value| value.0))?;
            Some((name.to_owned(), Metric { p50, per_second: median(values.iter().map(|value| value.1))? }))
        };
        seen.into_iter().filter_map(metric).collect()
    }
}

fn seconds(series: &Series, confidence: &Confidence) -> Option<Seconds> {
    let typical = confidence.typical(series)?;
    Some(Seconds {
        p50: typical.value,
        min: series.values().fold(typical.value, f64::min),
        max: series.values().fold(typical.value, f64::max),
        low: typical.interval.map(|interval| interval.low),
        high: typical.interval.map(|interval| interval.high),
    })
}

/// Random access and commits are counted by the operation, as a scan is by the byte.
fn counts_operations(settings: &Settings) -> bool {
    settings.built_in().is_some_and(|how| how.is_random() || !matches!(how.sync, SyncMode::None | SyncMode::End))
}

fn is_spanned(settings: &Settings) -> bool {
    settings.work == Some(Work::Touch) || (settings.work == Some(Work::None) && settings.method() == Some(Method::Mmap))
}
