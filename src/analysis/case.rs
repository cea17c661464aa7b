//! The figures of one case.

use super::{CallCounter, CaseStatus, CaseSummary, Limit, Metric, Seconds, TimeShares, values};
use crate::model::{
    CacheState, Case, Check, Host, Kind, Measured, Method, Sample, Scenario, Settings, Status, Timer, Work,
};
use crate::record::Rounds;
use crate::stats::{Confidence, Series, median};
use crate::units::Bytes;
use std::collections::BTreeMap;

/// The kernel splits CPU time by what each timer tick interrupts, usually every 4 ms, and calls it all user time
/// when no tick comes. The split needs a tick in most samples and a fair number in all.
const SPLIT_NEEDS_SECONDS_A_SAMPLE: f64 = 0.004;
const SPLIT_NEEDS_SECONDS_IN_ALL: f64 = 0.08;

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

pub fn summarize_all(scenario: &Scenario, rounds: &Rounds, host: &Host, confidence: &Confidence) -> Vec<CaseSummary> {
    let mut lines = vec![Vec::new(); scenario.cases.len()];
    for sample in &rounds.samples {
        lines[sample.case].push(*sample);
    }
    let summarize = |(index, (case, lines)): (usize, _)| {
        let samples = Samples { lines, timed: &rounds.timed[index], ended: rounds.ended[index] };
        samples.summarize(scenario, case, rounds.times(index), host, confidence)
    };
    scenario.cases.iter().zip(lines).enumerate().map(summarize).collect()
}

struct Samples<'a> {
    lines: Vec<&'a Sample>,
    timed: &'a [&'a Sample],
    ended: Option<&'a Sample>,
}

impl Samples<'_> {
    fn summarize(
        &self,
        scenario: &Scenario,
        case: &Case,
        series: Series,
        host: &Host,
        confidence: &Confidence,
    ) -> CaseSummary {
        let settings = &case.settings;
        let seconds = seconds(&series, confidence);
        let bytes = self.typical_bytes(|measured| measured.bytes);
        let check = self.timed.last().map(|sample| sample.check.unwrap_or(Check::Unchecked));
        let cloned = self.measured().any(|measured| measured.cloned);
        let storage_read_bytes = self.typical_bytes(|measured| measured.storage_read_bytes);
        let is_proven = |bytes: &Bytes| bytes_are_proven(settings, check, *bytes, storage_read_bytes);
        let moved = bytes.filter(|bytes| bytes.0 > 0 && !cloned).filter(is_proven);
        let has_right_answer = scenario.expect.is_some() || settings.work.is_some_and(Work::has_answer);
        let per_second = |count: u64| Some(count as f64 / seconds?.p50);
        let syscalls = self.extra(Kind::Trace).find_map(|measured| measured.syscalls.clone());
        let io_calls = self.io_calls(settings, syscalls.as_ref());
        let time_shares = self.time_shares(settings, host);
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
            stalled: series.stalled_share(),
            stall_factor: median(series.stalls()).zip(series.median()).map(|(stall, typical)| stall / typical),
            bytes,
            answer: self.measured().find_map(|measured| measured.answer.clone()),
            check,
            seconds,
            bytes_per_second: moved.and_then(|bytes| per_second(bytes.0)),
            spanned: is_spanned(settings),
            operations_per_second: self.typical(|measured| measured.operations).and_then(per_second),
            speedup: None,
            resident_before: median(resident()),
            warming_seconds: median(
                proofs().filter(|proof| !proof.as_found).filter_map(|proof| Some(proof.warming_ns?.seconds())),
            ),
            storage_read_bytes,
            storage_write_bytes: self.typical_bytes(|measured| measured.storage_write_bytes),
            fetched_per_byte: storage_read_bytes.zip(moved).map(|(fetched, used)| fetched.0 as f64 / used.0 as f64),
            peak_rss_bytes: match self.measured().all(|measured| measured.peak_rss_bytes.is_some()) {
                true => self.typical_bytes(|measured| measured.peak_rss_bytes),
                false => self.extra(Kind::Warmup).filter_map(|measured| measured.peak_rss_bytes).max(),
            },
            anon_bytes: self
                .extra(Kind::Warmup)
                .chain(self.measured())
                .filter_map(|measured| measured.anon_bytes)
                .max(),
            page_faults: self.typical(|measured| Some(measured.minor_faults.saturating_add(measured.major_faults))),
            time_shares,
            limited_by: time_shares.map(|shares| self.limit(shares, settings, host)),
            io_calls: io_calls.map(|(count, _)| count),
            io_calls_from: io_calls.map(|(_, counter)| counter),
            syscalls,
            latency: self.extra(Kind::Latency).find_map(|measured| measured.latency),
            metrics: self.metrics(),
            cloned,
            fell_back: self.measured().any(|measured| measured.fell_back),
            without: case.without.clone(),
            owes_an_answer: has_right_answer && check == Some(Check::Unchecked),
            outlasts_its_process: self.measured().any(|m| m.process_ns.is_some_and(|whole| m.elapsed_ns.0 > whole.0)),
            series,
            resident_range: resident().reduce(f64::min).zip(resident().reduce(f64::max)),
            residency: proofs().find_map(|proof| proof.map_before.clone().zip(proof.map_after.clone())),
        }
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
                seen.entry(name).or_default().push((*value, value / measured.elapsed_ns.seconds()));
            }
        }
        let metric = |(name, values): (&str, Vec<(f64, f64)>)| {
            let p50 = median(values.iter().map(|value| value.0))?;
            Some((name.to_owned(), Metric { p50, per_second: median(values.iter().map(|value| value.1))? }))
        };
        seen.into_iter().filter_map(metric).collect()
    }

    /// None for a self-timed program, whose CPU time covers more than its clock does.
    fn time_shares(&self, settings: &Settings, host: &Host) -> Option<TimeShares> {
        let total = |figure: fn(&Measured) -> f64| self.measured().map(figure).sum::<f64>();
        let (user, kernel) = (total(|m| m.user_ns.seconds()), total(|m| m.system_ns.seconds()));
        let cpu = user + kernel;
        if settings.timer() == Timer::Own || cpu <= 0.0 {
            return None;
        }
        let threads = (settings.threads() as usize).min(settings.cores(host.cores)).max(1);
        let available = (total(|m| m.elapsed_ns.seconds()) * threads as f64).max(cpu);
        let split = cpu >= SPLIT_NEEDS_SECONDS_IN_ALL.max(SPLIT_NEEDS_SECONDS_A_SAMPLE * self.timed.len() as f64);
        Some(TimeShares {
            user: split.then_some(user / available),
            kernel: split.then_some(kernel / available),
            cpu: cpu / available,
            waiting: 1.0 - cpu / available,
        })
    }

    fn limit(&self, shares: TimeShares, settings: &Settings, host: &Host) -> Limit {
        let bytes = self.typical(|measured| Some(measured.bytes?.0)).unwrap_or(0);
        if shares.waiting > shares.user.zip(shares.kernel).map_or(shares.cpu, |(user, kernel)| user.max(kernel)) {
            let traffic = self.typical(|m| Some(m.storage_read_bytes?.0.saturating_add(m.storage_write_bytes?.0)));
            let read = self.typical(|measured| Some(measured.storage_read_bytes?.0));
            return if traffic.or(read).unwrap_or(0) > 0 { Limit::Storage } else { Limit::Waiting };
        }
        let Some((user, kernel)) = shares.user.zip(shares.kernel) else { return Limit::Cpu };
        // One fault costs more than copying its page, so a fault for most pages outweighs the reads.
        let faults = self.typical(|measured| Some(measured.minor_faults)).unwrap_or(0);
        let faults_most_pages = bytes > 0 && faults.saturating_mul(2) >= bytes / host.page_bytes.0.max(4096);
        match settings.method() {
            _ if user >= kernel => Limit::UserCpu,
            Some(Method::ReadAll) if faults_most_pages && !settings.has_output() => Limit::PageFaults,
            _ => Limit::Kernel,
        }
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

/// The user's code is only given a fixture. That it went through all of it shows in its answer, or nowhere.
fn bytes_are_proven(settings: &Settings, check: Option<Check>, bytes: Bytes, fetched: Option<Bytes>) -> bool {
    match check {
        _ if !settings.is_own_code() => true,
        Some(Check::Reference | Check::Source) => true,
        // Such an answer may need only a part of the file, as its size does, and a cold sample gives that away.
        Some(Check::Expected | Check::Agreement) => {
            settings.cache != Some(CacheState::Cold) || fetched.is_none_or(|fetched| fetched.0 >= bytes.0 / 2)
        }
        _ => false,
    }
}

fn is_spanned(settings: &Settings) -> bool {
    settings.work == Some(Work::Touch) || (settings.work == Some(Work::None) && settings.method() == Some(Method::Mmap))
}
