//! What limits a run's conclusions. Each caveat is computed, and appears only where it applies.

use super::{CallCounter, CaseSummary, Limit, ScenarioSummary, Summary};
use crate::model::{
    CacheState, Check, Content, Kind, Measure, Scenario, Settings, Source, Status, Storage, SyncMode, Timer, Work,
};
use crate::record::{FixtureFacts, Header, Record, Rounds};
use crate::stats::{Confidence, Point, Series, median};
use serde::Serialize;
use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;
use strum::{Display, VariantArray};

/// Other processes may use this much of one core before it is worth a mention.
const QUIET_LOAD: f64 = 0.25;
const QUIET_STEAL: f64 = 0.02;
/// Load is counted in ticks of 10 ms, so a few of them prove nothing.
const LOAD_NOISE_SECONDS: f64 = 0.05;
/// A smaller change between the halves of a scenario is not drift.
const STEADY_DRIFT: f64 = 0.10;
static DRIFT_CONFIDENCE: LazyLock<Confidence> = LazyLock::new(|| Confidence::with_risk(0.05));
/// A case whose quartiles are further apart than this has no one typical time.
const TIGHT_QUARTILES: f64 = 1.5;
const QUARTILES_NEED_SAMPLES: usize = 8;

/// The gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum CaveatKind {
    DebugBuild,
    Damaged,
    Incomplete,
    TooFewRounds,
    Unranked,
    Overlong,
    UnequalBytes,
    MixedTimers,
    Cloned,
    FellBack,
    Unchecked,
    Links,
    Holes,
    Zeros,
    AsFound,
    HiddenResidency,
    OtherLoad,
    Steal,
    Drift,
    Scatter,
    MemoryFileSystem,
    LoopDevice,
    OwnCache,
    VirtualMachine,
    ColdTree,
    UnsyncedWrite,
    Spanned,
    CpuCache,
    BufferFaults,
    MoreThreadsThanCores,
    KernelCallCount,
    NoTrace,
    NoLatency,
    ClaimsRevised,
}

#[derive(Clone, Debug, Serialize)]
pub struct Caveat {
    pub kind: CaveatKind,
    /// The ids of the scenarios, and the names of the arms, that it concerns. Empty where it does not single any out.
    pub scenarios: Vec<String>,
    pub arms: Vec<String>,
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
        let empty = Caveat { kind, scenarios: Vec::new(), arms: Vec::new(), value: None, detail: None };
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

    fn add_for(&mut self, kind: CaveatKind, scenario: &Scenario, arm: &str) -> &mut Caveat {
        let is_new = self.arms.insert((kind as u8, arm.to_owned()));
        let caveat = self.add_in(kind, scenario, None);
        caveat.arms.extend(is_new.then(|| arm.to_owned()));
        caveat
    }
}

pub fn find(record: &Record, rounds: &[Rounds], summary: &Summary) -> Vec<Caveat> {
    let (header, mut found) = (&record.header, Found::default());
    let of_run = [
        (CaveatKind::DebugBuild, header.debug_build),
        (CaveatKind::Damaged, !record.damage.is_empty()),
        (CaveatKind::Incomplete, !summary.complete),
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
                found.add_for(CaveatKind::Unranked, self.plan, &case.arm).detail = Some(chosen.to_string());
            }
        }
        if sizes.len() > 1
            && !matches!(self.result.measure, Measure::Throughput | Measure::Ops | Measure::Percentile(_))
        {
            found.add_in(CaveatKind::UnequalBytes, self.plan, None);
        }
        if self.measured().any(|case| case.timer != Timer::Process) {
            for case in self.measured().filter(|case| case.timer == Timer::Process) {
                found.add_for(CaveatKind::MixedTimers, self.plan, &case.arm);
            }
        }
        if self.facts.is_some_and(|facts| facts.has_holes) {
            found.add_in(CaveatKind::Holes, self.plan, None);
        }
    }

    fn noise(&self, found: &mut Found) {
        if let Some(load) = self.rounds.ending.and_then(|ending| ending.load).filter(|load| load.wall_ns.0 > 0) {
            let wall = load.wall_ns.seconds();
            let (other, steal) = (load.other_cpu_ns.seconds(), load.steal_ns.seconds());
            let capacity = wall * self.header.host.cores.max(1) as f64;
            if other > LOAD_NOISE_SECONDS.max(QUIET_LOAD * wall) {
                found.add_in(CaveatKind::OtherLoad, self.plan, Some(other / wall));
            }
            if steal > LOAD_NOISE_SECONDS.max(QUIET_STEAL * capacity) {
                found.add_in(CaveatKind::Steal, self.plan, Some(steal / capacity));
            }
        }
        if let Some(drift) = self.drift() {
            found.add_in(CaveatKind::Drift, self.plan, Some(drift));
        }
        for case in self.measured() {
            if let Some(spread) = quartile_ratio(case).filter(|spread| *spread > TIGHT_QUARTILES) {
                found.add_for(CaveatKind::Scatter, self.plan, &case.arm);
                found.add_in(CaveatKind::Scatter, self.plan, Some(spread));
            }
        }
    }

    /// How much the typical block changed from the first half to the second, where that is large and not chance.
    fn drift(&self) -> Option<f64> {
        let mut blocks: BTreeMap<u32, Vec<f64>> = BTreeMap::new();
        for case in self.measured() {
            let typical = case.series.median()?;
            for point in case.series.points() {
                blocks.entry(point.block).or_default().push(point.value / typical);
            }
        }
        let paces: Vec<f64> = blocks.into_values().filter_map(median).collect();
        let (early, late) = paces.split_at(paces.len() / 2);
        let half =
            |paces: &[f64]| Series::plain((0..).zip(paces).map(|(block, &value)| Point { block, round: block, value }));
        let ratio = DRIFT_CONFIDENCE.ratio(&half(late), &half(early))?;
        let (change, interval) = (ratio.estimate, ratio.interval);
        let size = change.max(change.recip()) - 1.0;
        interval.filter(|interval| size > STEADY_DRIFT && (interval.low > 1.0 || interval.high < 1.0)).map(|_| size)
    }

    fn extra_samples(&self, found: &mut Found) {
        let missed =
            self.rounds.samples.iter().filter(|line| matches!(line.status, Status::Unsupported | Status::Failed));
        for sample in missed.filter(|sample| self.result.cases[sample.case].seconds.is_some()) {
            let kind = if sample.kind == Kind::Latency { CaveatKind::NoLatency } else { CaveatKind::NoTrace };
            found.add_for(kind, self.plan, &self.plan.cases[sample.case].arm).detail = sample.reason.clone();
        }
    }

    fn case(&self, index: usize, found: &mut Found) {
        let (settings, case, host) = (&self.plan.cases[index].settings, &self.result.cases[index], &self.header.host);
        let proofs = || self.rounds.timed[index].iter().filter_map(|sample| sample.cache.as_ref());
        let unsynced = settings.has_output() && !syncs(settings) && !settings.direct && !case.cloned;
        let cores = settings.cores(host.cores);
        let of_arm = [
            (CaveatKind::Overlong, case.outlasts_its_process),
            (CaveatKind::Links, settings.is_own_code() && self.facts.is_some_and(|facts| facts.links > 0)),
            (CaveatKind::Cloned, case.cloned),
            (CaveatKind::FellBack, case.fell_back),
            (CaveatKind::Unchecked, case.check == Some(Check::Unchecked)),
            (CaveatKind::AsFound, proofs().any(|proof| proof.as_found)),
            (CaveatKind::HiddenResidency, proofs().any(|proof| proof.resident_before.is_none())),
            (CaveatKind::UnsyncedWrite, unsynced && !settings.is_own_code()),
            (CaveatKind::Spanned, case.spanned && case.bytes_per_second.is_some()),
            (CaveatKind::BufferFaults, case.limited_by == Some(Limit::PageFaults)),
            (CaveatKind::MoreThreadsThanCores, cores > 0 && settings.threads() as usize > cores),
            (CaveatKind::KernelCallCount, case.io_calls_from == Some(CallCounter::Kernel)),
        ];
        for (kind, _) in of_arm.into_iter().filter(|(_, applies)| *applies) {
            found.add_for(kind, self.plan, &case.arm);
        }
        let reads_memory = settings.cache == Some(CacheState::Warm) && !settings.direct;
        let largest_cache = host.cpu_caches.iter().map(|cache| cache.bytes).max();
        if let Some((bytes, cache)) = self.facts.map(|facts| facts.bytes).zip(largest_cache)
            && reads_memory
            && settings.work != Some(Work::Write)
            && (1..=cache.0).contains(&bytes.0)
        {
            found.add_in(CaveatKind::CpuCache, self.plan, Some(cache.0 as f64));
        }
    }

    /// What lies between the page cache and the medium, for a case that means to reach the medium.
    fn storage(&self, settings: &Settings, case: &CaseSummary, found: &mut Found) {
        let host = &self.header.host;
        let cold = settings.cache == Some(CacheState::Cold);
        let streams =
            settings.cache == Some(CacheState::Steady) && case.storage_read_bytes.is_some_and(|read| read.0 > 0);
        let reads = (cold || streams || settings.direct) && settings.work != Some(Work::Write);
        let writes = settings.has_output() && (settings.direct || syncs(settings));
        let source = self.facts.map_or(&host.storage, |facts| &facts.storage);
        let target = settings.output_dir.as_ref().and_then(|dir| self.header.outputs.get(dir)).unwrap_or(&host.storage);
        for storage in [reads.then_some(source), writes.then_some(target)].into_iter().flatten() {
            let layers = [
                (CaveatKind::MemoryFileSystem, storage.is_memory()),
                (CaveatKind::LoopDevice, storage.is_loop_device()),
                (CaveatKind::OwnCache, has_own_cache(storage)),
                (CaveatKind::VirtualMachine, !storage.is_memory() && (host.virtual_machine.is_some() || host.wsl)),
            ];
            for (kind, _) in layers.into_iter().filter(|(_, applies)| *applies) {
                found.add_in(kind, self.plan, None).detail = Some(storage.file_system.clone());
            }
        }
        if cold && self.facts.is_some_and(|facts| facts.files > 1) {
            found.add_in(CaveatKind::ColdTree, self.plan, None);
        }
        let fixture = self.plan.fixture.map(|index| &self.header.plan.experiment.fixtures[index].source);
        let constant = matches!(fixture, Some(Source::Generated(recipe)) if recipe.content == Content::Zeros || recipe.value.is_some());
        if reads && constant {
            found.add_in(CaveatKind::Zeros, self.plan, None);
        }
    }
}

fn syncs(settings: &Settings) -> bool {
    settings.built_in().is_some_and(|how| how.sync != SyncMode::None)
}

/// The least time in the slowest quarter of a case's samples, over the greatest in the fastest quarter.
fn quartile_ratio(case: &CaseSummary) -> Option<f64> {
    let mut times: Vec<f64> = case.series.values().collect();
    times.sort_by(f64::total_cmp);
    let quarter = times.len().div_ceil(4);
    (times.len() >= QUARTILES_NEED_SAMPLES).then(|| times[times.len() - quarter] / times[quarter - 1])
}

/// The file system keeps data, here or on a server, where the page cache's probes do not look.
fn has_own_cache(storage: &Storage) -> bool {
    let kinds = ["zfs", "nfs", "9p", "fuse", "virtiofs", "cifs", "smb", "ceph", "lustre", "gpfs", "beegfs"];
    kinds.iter().any(|kind| storage.file_system.starts_with(kind))
}
