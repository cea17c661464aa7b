//! What limits a run's conclusions. Each caveat is computed, and appears only where it applies.

mod noise;
mod workload;

pub use workload::RATE_HELD;

use super::{CallCounter, CaseSummary, Limit, ScenarioSummary, Summary};
use crate::model::{
    CacheState, Check, Content, Kind, Measure, Measured, Scenario, Settings, Source, Status, Storage, SyncMode, Timer,
    Work,
};
use crate::record::{FixtureFacts, Header, Record, Rounds};
use crate::stats::median;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use strum::{Display, VariantArray};

/// Any first call may take this long, as its code is faulted in.
const COLD_CODE_SECONDS: f64 = 100e-6;

/// The share of samples in which other I/O on the device is not worth a word.
const RARELY_SHARED: f64 = 0.25;

/// The gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum CaveatKind {
    DebugBuild,
    Damaged,
    Incomplete,
    TooFewRounds,
    OneSetUp,
    Unranked,
    Overlong,
    ErrorStatus,
    UnequalBytes,
    MixedTimers,
    FirstCall,
    Cloned,
    FellBack,
    RateNotHeld,
    NotDurable,
    MergedWrites,
    GroupLatency,
    WroteAgain,
    ReadAgain,
    Unchecked,
    ClaimsRevised,
    Links,
    Holes,
    Zeros,
    AsFound,
    HiddenResidency,
    MemoryFileSystem,
    Stalls,
    NoProfile,
    KernelHidden,
    KernelUnnamed,
    OtherLoad,
    SharedDevice,
    Steal,
    Drift,
    Scatter,
    LoopDevice,
    OwnCache,
    VirtualMachine,
    ColdTree,
    NamesCached,
    UnsyncedWrite,
    Spanned,
    CpuCache,
    BufferFaults,
    MoreThreadsThanCores,
    KernelCallCount,
    NoTrace,
    NoLatency,
}

#[derive(Clone, Debug, Serialize)]
pub struct Caveat {
    pub kind: CaveatKind,
    /// The ids of the scenarios, and the names of the arms, that it concerns. Empty where it does not single any out.
    pub scenarios: Vec<String>,
    pub arms: Vec<String>,
    /// The ids of those arms' cases that it concerns.
    pub cases: BTreeSet<String>,
    /// The worst value seen, where the kind has one.
    pub value: Option<f64>,
    pub detail: Option<String>,
}

#[derive(Default)]
struct Found {
    caveats: BTreeMap<CaveatKind, Caveat>,
    arms: HashSet<(u8, String)>,
}

impl Found {
    fn add(&mut self, kind: CaveatKind) -> &mut Caveat {
        let empty =
            Caveat { kind, scenarios: Vec::new(), arms: Vec::new(), cases: BTreeSet::new(), value: None, detail: None };
        self.caveats.entry(kind).or_insert(empty)
    }

    fn add_in(&mut self, kind: CaveatKind, scenario: &Scenario, value: Option<f64>) -> &mut Caveat {
        let caveat = self.add(kind);
        if caveat.scenarios.last() != Some(&scenario.id) {
            caveat.scenarios.push(scenario.id.clone());
        }
        caveat.value = caveat.value.into_iter().chain(value).reduce(f64::max);
        caveat
    }

    fn add_for(&mut self, kind: CaveatKind, scenario: &Scenario, case: &CaseSummary) -> &mut Caveat {
        let is_new = self.arms.insert((kind as u8, case.arm.clone()));
        let caveat = self.add_in(kind, scenario, None);
        caveat.arms.extend(is_new.then(|| case.arm.clone()));
        caveat.cases.insert(case.id.clone());
        caveat
    }
}

pub fn find(record: &Record, rounds: &[Rounds], summary: &Summary) -> Vec<Caveat> {
    let (header, mut found) = (&record.header, Found::default());
    let of_run = [
        (CaveatKind::DebugBuild, header.debug_build),
        (CaveatKind::Damaged, !record.damage.is_empty()),
        (CaveatKind::Incomplete, !summary.complete),
        (CaveatKind::OneSetUp, !summary.blocked && summary.scenarios.iter().any(|scenario| scenario.has_intervals)),
        (CaveatKind::ClaimsRevised, record.claims() != header.plan.claims),
    ];
    for (kind, _) in of_run.into_iter().filter(|(_, applies)| *applies) {
        found.add(kind);
    }
    for ((plan, rounds), result) in header.plan.experiment.scenarios.iter().zip(rounds).zip(&summary.scenarios) {
        if result.ranking.is_empty() {
            continue;
        }
        let facts = plan.fixture.and_then(|index| header.fixtures.get(index));
        let scenario = Examined { header, plan, rounds, result, facts };
        scenario.comparison(summary.rounds_needed, &mut found);
        scenario.noise(&mut found);
        scenario.extra_samples(&mut found);
        for index in (0..plan.cases.len()).filter(|index| result.cases[*index].seconds.is_some()) {
            scenario.case(index, &mut found);
            scenario.workload(index, &mut found);
            scenario.storage(&plan.cases[index].settings, &result.cases[index], &mut found);
        }
    }
    found.caveats.into_values().collect()
}

/// A scenario that has timings.
struct Examined<'a> {
    header: &'a Header,
    plan: &'a Scenario,
    rounds: &'a Rounds<'a>,
    result: &'a ScenarioSummary,
    facts: Option<&'a FixtureFacts>,
}

impl Examined<'_> {
    fn measured(&self) -> impl Iterator<Item = &CaseSummary> {
        self.result.cases.iter().filter(|case| case.seconds.is_some())
    }

    fn comparison(&self, rounds_needed: u32, found: &mut Found) {
        if self.result.ranking.len() > 1 && !self.result.has_intervals {
            found.add_in(CaveatKind::TooFewRounds, self.plan, Some(rounds_needed.into()));
        }
        let sizes: HashSet<_> = self.measured().filter_map(|case| case.bytes).collect();
        if let Some(chosen) = &self.header.plan.experiment.rules.measure {
            for case in self.measured().filter(|case| case.measures.get(chosen).is_err()) {
                found.add_for(CaveatKind::Unranked, self.plan, case).detail = Some(chosen.to_string());
            }
        }
        if sizes.len() > 1
            && !matches!(self.result.measure, Measure::Throughput | Measure::Ops | Measure::Percentile(_))
        {
            found.add_in(CaveatKind::UnequalBytes, self.plan, None);
        }
        if self.measured().any(|case| case.timer != Timer::Process) {
            for case in self.measured().filter(|case| case.timer == Timer::Process) {
                found.add_for(CaveatKind::MixedTimers, self.plan, case);
            }
        }
        if self.facts.is_some_and(|facts| facts.has_holes) {
            found.add_in(CaveatKind::Holes, self.plan, None);
        }
    }

    fn extra_samples(&self, found: &mut Found) {
        let missed =
            self.rounds.samples.iter().filter(|line| matches!(line.status, Status::Unsupported | Status::Failed));
        for sample in missed.filter(|sample| self.result.cases[sample.case].seconds.is_some()) {
            let kind = match sample.kind {
                Kind::Latency => CaveatKind::NoLatency,
                Kind::Profile => CaveatKind::NoProfile,
                _ => CaveatKind::NoTrace,
            };
            found.add_for(kind, self.plan, &self.result.cases[sample.case]).detail = sample.reason.clone();
        }
    }

    fn case(&self, index: usize, found: &mut Found) {
        let (settings, case, host) = (&self.plan.cases[index].settings, &self.result.cases[index], &self.header.host);
        let proofs = || self.rounds.timed[index].iter().filter_map(|sample| sample.cache.as_ref());
        let unsynced = settings.has_output() && !syncs(settings) && !settings.direct && !case.cloned;
        let cores = settings.cores(host.cores);
        let reads = settings.work.is_none_or(|work| work.traits().reads);
        let of_arm = [
            (CaveatKind::ErrorStatus, case.exited_with_errors),
            (CaveatKind::Overlong, case.outlasts_its_process),
            (CaveatKind::Links, settings.is_own_code() && self.facts.is_some_and(|facts| facts.links > 0)),
            (CaveatKind::Cloned, case.cloned),
            (CaveatKind::FellBack, case.fell_back),
            (CaveatKind::Unchecked, case.check == Some(Check::Unchecked)),
            (CaveatKind::AsFound, reads && proofs().any(|proof| proof.as_found)),
            (CaveatKind::HiddenResidency, proofs().any(|proof| proof.resident_before.is_none())),
            (CaveatKind::UnsyncedWrite, unsynced && !settings.is_own_code()),
            (CaveatKind::Spanned, case.spanned && case.bytes_per_second.is_some()),
            (CaveatKind::KernelHidden, case.profiled.as_ref().is_some_and(|profile| profile.kernel_hidden)),
            (CaveatKind::KernelUnnamed, case.profiled.as_ref().is_some_and(|profile| profile.kernel_unnamed)),
            (CaveatKind::BufferFaults, case.limited_by == Some(Limit::PageFaults)),
            (CaveatKind::MoreThreadsThanCores, cores > 0 && settings.threads() as usize > cores),
            (
                CaveatKind::KernelCallCount,
                case.io_calls_from == Some(CallCounter::Kernel)
                    && (self.plan.fixture.is_some() || settings.mentions("out")),
            ),
        ];
        for (kind, _) in of_arm.into_iter().filter(|(_, applies)| *applies) {
            found.add_for(kind, self.plan, case);
        }
        if let Some(factor) = self.slow_first_call(index) {
            found.add_for(CaveatKind::FirstCall, self.plan, case);
            found.add_in(CaveatKind::FirstCall, self.plan, Some(factor));
        }
        // A case that stays on the CPU has no use for the device, whoever else does.
        let waits = case.time_shares.is_some_and(|shares| shares.waiting - shares.runnable.unwrap_or(0.0) > 0.1);
        let shared = case.counters.and_then(|counted| counted.device_shared).filter(|share| *share > RARELY_SHARED);
        // Nor has a function that sleeps, and touches no file.
        let only_sleeps = settings.function().is_some()
            && self.plan.fixture.is_none()
            && case.io_calls == Some(0)
            && !case.reads_from_storage()
            && !settings.mentions("out");
        if shared.is_some() && waits && !only_sleeps && settings.background.is_none() {
            found.add_for(CaveatKind::SharedDevice, self.plan, case);
            found.add_in(CaveatKind::SharedDevice, self.plan, shared);
        }
        let reads_memory = settings.cache == Some(CacheState::Warm) && !settings.direct;
        let largest_cache = host.cpu_caches.iter().map(|cache| cache.bytes).max();
        if let Some((bytes, cache)) = self.facts.map(|facts| facts.bytes).zip(largest_cache)
            && reads_memory
            && reads
            && (1..=cache.0).contains(&bytes.0)
        {
            found.add_in(CaveatKind::CpuCache, self.plan, Some(cache.0 as f64));
        }
    }

    /// How many times as long as a later call a function's first one typically took, where that is far more.
    fn slow_first_call(&self, index: usize) -> Option<f64> {
        let measured = || self.rounds.timed[index].iter().filter_map(|sample| sample.measured.as_ref());
        let first = median(measured().filter_map(|measured| Some(measured.first_call_ns?.seconds())))?;
        let factor = median(measured().filter_map(Measured::first_call_factor))?;
        (first >= COLD_CODE_SECONDS && factor >= Measured::SLOW_FIRST_CALL).then_some(factor)
    }

    /// What lies between the page cache and the medium, for a case that means to reach the medium.
    fn storage(&self, settings: &Settings, case: &CaseSummary, found: &mut Found) {
        let host = &self.header.host;
        let cold = settings.cache == Some(CacheState::Cold);
        let streams =
            settings.cache == Some(CacheState::Steady) && case.storage_read_bytes.is_some_and(|read| read.0 > 0);
        let is_share = matches!(settings.cache, Some(CacheState::Share(_)));
        let reads = (cold || streams || is_share || settings.direct) && settings.work != Some(Work::Write);
        let writes = settings.has_output() && (settings.direct || syncs(settings));
        let read = self.header.plan.experiment.fixture_of(self.plan, settings);
        let facts = read.and_then(|index| self.header.fixtures.get(index));
        let placed = |dir: Option<&String>| self.header.outputs.get(dir?);
        let source = placed(settings.dir.as_ref()).or(facts.map(|facts| &facts.storage)).unwrap_or(&host.storage);
        let target = placed(settings.output_place()).unwrap_or(&host.storage);
        for storage in [reads.then_some(source), writes.then_some(target)].into_iter().flatten() {
            let layers = [
                (CaveatKind::MemoryFileSystem, storage.is_memory()),
                (CaveatKind::LoopDevice, storage.is_loop_device()),
                (CaveatKind::OwnCache, has_own_cache(storage)),
                (CaveatKind::VirtualMachine, !storage.is_memory() && (host.virtual_machine.is_some() || host.wsl)),
            ];
            for (kind, _) in layers.into_iter().filter(|(_, applies)| *applies) {
                let names = found.add_for(kind, self.plan, case).detail.get_or_insert_default();
                if names.split(", ").all(|name| name != storage.file_system) {
                    *names += if names.is_empty() { "" } else { ", " };
                    *names += &storage.file_system;
                }
            }
        }
        if cold && facts.is_some_and(|facts| facts.files > 1) {
            found.add_for(CaveatKind::ColdTree, self.plan, case);
        }
        let fixture = read.map(|index| &self.header.plan.experiment.fixtures[index].source);
        let constant = matches!(fixture, Some(Source::Generated(recipe)) if recipe.content == Content::Zeros || recipe.value.is_some());
        if reads && constant {
            found.add_in(CaveatKind::Zeros, self.plan, None);
        }
    }
}

fn syncs(settings: &Settings) -> bool {
    settings.built_in().is_some_and(|how| how.sync != SyncMode::None)
}

/// The file system keeps data, here or on a server, where the page cache's probes do not look.
fn has_own_cache(storage: &Storage) -> bool {
    let kinds = ["zfs", "nfs", "9p", "fuse", "virtiofs", "cifs", "smb", "ceph", "lustre", "gpfs", "beegfs"];
    kinds.iter().any(|kind| storage.file_system.starts_with(kind))
}
