//! The contents of `summary.json`. `None` is what was not measured. Scenarios and cases are in the plan's order.

use super::claims::by_name;
use super::{
    Caveat, ClaimSummary, ClaimVerdict, CounterSummary, Figures, FunctionShare, LatencySummary, Limit, Profiled,
    RateOverTime, Relation, TimeShares,
};
use crate::model::{CallKind, Check, Distribution, Measure, StoppedBy, Timer};
use crate::stats::{Confidence, Interval, Quotient, Series, Verdict};
use crate::units::Bytes;
use serde::Serialize;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use strum::Display;

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub format: u32,
    /// Every scenario was finished.
    pub complete: bool,
    pub margin: f64,
    /// The confidence of each interval, which keeps the chance of any false winner under 5%.
    pub interval_level: f64,
    /// The fewest rounds that allow a verdict, each in a block of its own.
    pub rounds_needed: u32,
    /// False for format 1, whose intervals cover only the noise within their own run.
    pub blocked: bool,
    pub scenarios: Vec<ScenarioSummary>,
    pub claims: Vec<ClaimSummary>,
    pub caveats: Vec<Caveat>,
    pub damage: Vec<String>,
    /// Those that the lab ranks by, shows or makes a claim about.
    #[serde(skip)]
    pub named_measures: Vec<Measure>,
    #[serde(skip)]
    pub(super) confidence: Confidence,
}

impl Summary {
    /// A case failed or answered wrongly, or nothing at all was measured.
    pub fn has_failures(&self) -> bool {
        self.cases().any(|case| matches!(case.status, CaseStatus::Failed | CaseStatus::WrongAnswer))
            || !self.has_timings()
    }

    pub fn has_timings(&self) -> bool {
        self.cases().any(|case| case.seconds.is_some())
    }

    pub fn claims_hold(&self) -> bool {
        self.claims.iter().all(|claim| claim.verdict == ClaimVerdict::Holds)
    }

    pub fn cases(&self) -> impl Iterator<Item = &CaseSummary> {
        self.scenarios.iter().flat_map(|scenario| &scenario.cases)
    }

    /// The [`Summary::advantage`] by the measure that ranks the scenario.
    pub fn ratio(&self, scenario: usize, case: usize, other: usize) -> Option<Ratio> {
        self.speedup(scenario, case, other).map(|speedup| Ratio::new(speedup, self.margin))
    }

    /// How many times better `case` is than `other`, from their own paired rounds. `Faster` stands for better.
    pub fn advantage(&self, scenario: usize, measure: &Measure, case: usize, other: usize) -> Option<Ratio> {
        let cases = &self.scenarios[scenario].cases;
        let quotient = cases[case].measures.advantage(measure, &cases[other].measures, &self.confidence)?;
        Some(Ratio::new(quotient, self.margin))
    }

    /// The measure of `case` over that of `other`.
    pub fn relation(&self, scenario: usize, measure: &Measure, case: usize, other: usize) -> Option<Relation> {
        let observed = |case: usize| Some(self.scenarios[scenario].cases[case].measures.get(measure).ok()?.observed());
        Some(Relation::new(observed(case)?.over(observed(other)?, &self.confidence)?, self.margin))
    }

    pub(super) fn speedup(&self, scenario: usize, case: usize, other: usize) -> Option<Quotient> {
        let ScenarioSummary { cases, measure, .. } = &self.scenarios[scenario];
        cases[case].measures.advantage(measure, &cases[other].measures, &self.confidence)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct ScenarioSummary {
    pub id: String,
    pub fixture: Option<String>,
    pub params: Map<String, Value>,
    pub baseline: String,
    /// What ranks its cases.
    #[serde(serialize_with = "by_name")]
    pub measure: Measure,
    /// What each `speedup` compares: time, or a rate where the cases do different amounts.
    #[serde(serialize_with = "by_name")]
    pub speed: Measure,
    /// The measured cases that no other beats, best first.
    pub best: Vec<String>,
    pub stopped_by: Option<StoppedBy>,
    /// Slow cases whose place was settled may have sat some of them out.
    pub rounds: u32,
    /// `None` for format 1.
    pub blocks: Option<u32>,
    pub cases: Vec<CaseSummary>,
    /// It has blocks enough for intervals and verdicts.
    #[serde(skip)]
    pub has_intervals: bool,
    /// The case that beats every other, by index. No other may be called the fastest.
    #[serde(skip)]
    pub winner: Option<usize>,
    /// The measured cases by index, best first.
    #[serde(skip)]
    pub ranking: Vec<usize>,
    /// `best`, by index.
    #[serde(skip)]
    pub unbeaten: Vec<usize>,
    /// Every two measured cases are shown to be within the margin of each other.
    #[serde(skip)]
    pub all_same: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum CaseStatus {
    Ok,
    Unsupported,
    Failed,
    WrongAnswer,
    Pending,
}

/// Counts and sizes are medians over the samples that count.
#[derive(Clone, Debug, Serialize)]
pub struct CaseSummary {
    pub id: String,
    pub arm: String,
    pub params: Map<String, Value>,
    pub status: CaseStatus,
    pub reason: Option<String>,
    pub stderr: Option<String>,
    pub timer: Timer,
    pub samples: usize,
    /// Samples whose cache state did not hold.
    pub discarded: usize,
    /// The share of its samples that took far longer than is typical for it. Ratios leave them out.
    pub stalled: Option<f64>,
    /// The median time of those samples, over that of all.
    pub stall_factor: Option<f64>,
    pub bytes: Option<Bytes>,
    pub answer: Option<String>,
    /// That of its last sample: by then its earlier answers have been matched with the other arms' too.
    pub check: Option<Check>,
    pub seconds: Option<Seconds>,
    /// Only where the bytes are known to have been moved or spanned.
    pub bytes_per_second: Option<f64>,
    /// It reads one byte a page, so its bytes are those that it spans.
    pub spanned: bool,
    pub operations: Option<u64>,
    pub operations_per_second: Option<f64>,
    pub speedup: Option<Ratio>,
    #[serde(flatten)]
    pub measures: Figures,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate_over_time: Option<RateOverTime>,
    pub resident_before: Option<f64>,
    pub warming_seconds: Option<f64>,
    pub storage_read_bytes: Option<Bytes>,
    /// By the device's own counter.
    pub storage_write_bytes: Option<Bytes>,
    /// Changed in the page cache or written directly, whether or not that reached a device in time.
    pub dirtied_bytes: Option<Bytes>,
    /// Bytes read from storage for each byte that the arm asked for.
    pub fetched_per_byte: Option<f64>,
    pub peak_rss_bytes: Option<Bytes>,
    pub anon_bytes: Option<Bytes>,
    pub page_faults: Option<u64>,
    pub time_shares: Option<TimeShares>,
    pub limited_by: Option<Limit>,
    pub counters: Option<CounterSummary>,
    /// Its busiest functions.
    pub profile: Option<Vec<FunctionShare>>,
    pub profiled: Option<Profiled>,
    pub io_calls: Option<u64>,
    pub io_calls_from: Option<CallCounter>,
    pub syscalls: Option<BTreeMap<String, u64>>,
    pub latency: Option<LatencySummary>,
    pub metrics: BTreeMap<String, Metric>,
    pub cloned: bool,
    pub fell_back: bool,
    /// Settings from the top of the lab that it does not take.
    pub without: Vec<String>,
    /// The lab knows the right answer, and this case gave none.
    #[serde(skip)]
    pub owes_an_answer: bool,
    /// Some samples exited with another status than 0, which `exit_codes` let pass though it may be a failure.
    #[serde(skip)]
    pub exited_with_errors: bool,
    /// It times itself, and reports more time than its whole process took.
    #[serde(skip)]
    pub outlasts_its_process: bool,
    /// Readers think of its speed in operations rather than in bytes.
    #[serde(skip)]
    pub is_about_operations: bool,
    /// Every call of its timed samples, where they were timed.
    #[serde(skip)]
    pub calls: BTreeMap<CallKind, Distribution>,
    /// The seconds of each sample that counts.
    #[serde(skip)]
    pub series: Series,
    /// What shows how slow each of them was: its seconds, or with a `duration` its seconds for one operation.
    #[serde(skip)]
    pub paces: Series,
    /// The paced operations that have a latency, since they were due, and were never made.
    #[serde(skip)]
    pub never_begun: u64,
    /// The least and the greatest `resident_before` of those samples.
    #[serde(skip)]
    pub resident_range: Option<(f64, f64)>,
    /// The percentage resident in each slice of the fixture, before and after a sample.
    #[serde(skip)]
    pub residency: Option<(Vec<u8>, Vec<u8>)>,
}

impl CaseSummary {
    /// It fetched more than a stray read or two.
    pub fn reads_from_storage(&self) -> bool {
        self.storage_read_bytes.zip(self.bytes).is_some_and(|(fetched, bytes)| fetched.0 > bytes.0 / 2)
    }

    pub fn syscall_total(&self) -> Option<u64> {
        Some(self.syscalls.as_ref()?.values().fold(0, |sum, count| count.saturating_add(sum)))
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Seconds {
    pub p50: f64,
    pub min: f64,
    pub max: f64,
    /// The interval of the typical time.
    pub low: Option<f64>,
    pub high: Option<f64>,
}

/// How many times as fast one case is as another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Ratio {
    pub estimate: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub verdict: Verdict,
    /// The same ratio from the plain means, where they overrule the verdict that the interval would give.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub means: Option<f64>,
}

impl Ratio {
    pub(super) fn new(speedup: Quotient, margin: f64) -> Self {
        Ratio {
            estimate: speedup.estimate,
            low: speedup.interval.map(|interval| interval.low),
            high: speedup.interval.map(|interval| interval.high),
            verdict: speedup.verdict(margin),
            means: speedup.means_disagree(margin).then(|| speedup.of_means()),
        }
    }

    pub fn interval(&self) -> Option<Interval> {
        Some(Interval { low: self.low?, high: self.high? })
    }

    /// The same comparison from the other case's side.
    pub fn inverse(&self) -> Ratio {
        let verdict = match self.verdict {
            Verdict::Faster => Verdict::Slower,
            Verdict::Slower => Verdict::Faster,
            other => other,
        };
        Ratio {
            estimate: self.estimate.recip(),
            low: self.high.map(f64::recip),
            high: self.low.map(f64::recip),
            verdict,
            means: self.means.map(f64::recip),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum CallCounter {
    Arm,
    Trace,
    Kernel,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Metric {
    pub p50: f64,
    pub per_second: f64,
}
