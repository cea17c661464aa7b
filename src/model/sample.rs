//! What happened in one sample, and how a scenario ended. `None` always means "not measured".

mod call_times;
mod counters;
mod profile;

pub use call_times::{CallKind, CallTimes, Distribution, Percentile, Rank};
pub use counters::{Counters, Device, NoDevice, Region, RunQueue, Scope, Switches, Ticks};
pub use profile::{Profile, Stack, Wait};

use crate::units::{Bytes, Nanos};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use strum::Display;

/// One line of `samples.jsonl`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// An index into the plan's scenarios.
    pub scenario: usize,
    /// An index into that scenario's cases.
    pub case: usize,
    pub kind: Kind,
    /// Timed samples of one round share this number. A resumed run goes on with a new one.
    pub round: u32,
    /// The samples of a block share one set-up of their scenario. Format 1 has no blocks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block: Option<u32>,
    /// How many cases its round was to take, where some sat the round out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub among: Option<usize>,
    pub status: Status,
    /// Why the status is not `ok`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The end of what a failed arm printed to standard error.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stderr: Option<String>,
    /// What a sample that was wrong had answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache: Option<CacheProof>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    /// Present when the status is `ok`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measured: Option<Measured>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    /// The only kind whose time counts.
    Timed,
    /// Also measures anonymous memory and maps the cache, which a timed sample has no time for.
    Warmup,
    /// Times each call.
    Latency,
    /// Runs under strace. When it is not `ok`, the case only goes without its table of calls.
    Trace,
    /// Runs under perf. One line stands for all the passes of a case, which goes without a profile if it is not `ok`.
    Profile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    Ok,
    /// Its cache state did not hold, so it was taken again.
    Discarded,
    Unsupported,
    Failed,
    WrongAnswer,
}

impl Sample {
    /// A line with nothing in it yet.
    pub fn blank(scenario: usize, case: usize, kind: Kind, round: u32) -> Sample {
        Sample {
            scenario,
            case,
            kind,
            round,
            block: None,
            among: None,
            status: Status::Ok,
            reason: None,
            stderr: None,
            answer: None,
            cache: None,
            check: None,
            measured: None,
        }
    }

    /// Where there are no blocks, rounds have to stand in for them.
    pub fn block(&self) -> u32 {
        self.block.unwrap_or(self.round)
    }

    /// This line ends its case, which then gets no timing at all.
    pub fn ends_case(&self) -> bool {
        match self.status {
            Status::Ok | Status::Discarded => false,
            Status::WrongAnswer => true,
            Status::Unsupported | Status::Failed => matches!(self.kind, Kind::Timed | Kind::Warmup),
        }
    }
}

/// The state of the page cache, as measured around a sample.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CacheProof {
    /// The fraction of the fixture in the cache. `None` where the kernel hides it.
    pub resident_before: Option<f64>,
    /// How long loading the fixture took, when this sample had to warm it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warming_ns: Option<Nanos>,
    /// The fixture could not be evicted, so it was warm as found rather than by the recipe.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub as_found: bool,
    /// In a warm-up sample: the percentage resident in each equal slice of the fixture.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub map_before: Option<Vec<u8>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub map_after: Option<Vec<u8>>,
}

/// What a sample's work was checked against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Check {
    /// The lab's `expect`.
    Expected,
    /// An untimed pass of plain code.
    Reference,
    /// The output was compared with its source.
    Source,
    /// The output was read back.
    ReadBack,
    /// The lab's `verify`.
    Verified,
    ByteCount,
    /// The other arms' answers.
    Agreement,
    /// Only its own earlier answers.
    Itself,
    Unchecked,
}

/// What an arm did in the timed region.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measured {
    pub elapsed_ns: Nanos,
    /// For a program that times itself: how long its whole process took.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process_ns: Option<Nanos>,
    /// Counted by a built-in arm. For the user's own code, the size of the fixture that it was given.
    pub bytes: Option<Bytes>,
    pub answer: Option<String>,
    /// A command's exit status, where that was not 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The CPU on which a built-in arm started, or from which a command was started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_cpu: Option<usize>,
    pub user_ns: Nanos,
    pub system_ns: Nanos,
    pub minor_faults: u64,
    pub major_faults: u64,
    pub storage_read_bytes: Option<Bytes>,
    /// What was dirtied in the page cache or written directly. It need not have reached a device.
    #[serde(rename = "dirtied_bytes", alias = "storage_write_bytes")]
    pub storage_write_bytes: Option<Bytes>,
    /// The total of all the calls of a batch, as are `counters`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub switches: Option<Switches>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counters: Option<Counters>,
    /// For a Python function, the rise during the call. For a command smaller than labrun, in warm-up samples only.
    pub peak_rss_bytes: Option<Bytes>,
    /// That is of several processes of a command together, which only a sample that watches memory can see.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub peak_is_of_several: bool,
    /// Built-in arms, in warm-up samples.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anon_bytes: Option<Bytes>,
    /// Of a function: how far those two may be from the truth.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_error: Option<MemoryError>,
    /// Of the user's code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reach: Option<Reach>,
    /// System calls that move data. A built-in arm counts its own. For the user's code this is the kernel's
    /// count, which has `copy_file_range` and `sendfile` twice and lacks `splice` and io_uring.
    pub io_calls: Option<u64>,
    /// How far each thread got in a `duration`. The check uses it up, so it is never recorded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<u64>,
    /// Where a built-in arm read less than `bytes` for the first time: the rest it had already read or written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_read_bytes: Option<Bytes>,
    /// Of a built-in arm: its chunks or its files. Format 1 has them only under a random pattern.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operations: Option<u64>,
    /// The output shares its blocks with the source: nothing was copied.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cloned: bool,
    /// The kernel refused the copy, and it went on by read and write.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fell_back: bool,
    /// The further numbers on a self-timed program's line.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub metrics: BTreeMap<String, f64>,
    /// What the `background` job did meanwhile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub background: Option<BackgroundWork>,
    /// Of a function: its first call, which the other figures may leave out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_call_ns: Option<Nanos>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<Batch>,
    /// In the first sample of a Python function: the version of each installed package that it imported.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub packages: BTreeMap<String, String>,
    /// The size of `{out}`, or of all the files in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_bytes: Option<Bytes>,
    /// Where the lab wants a percentile.
    #[serde(skip_serializing_if = "CallTimes::is_empty")]
    pub call_times: CallTimes,
    /// Of a sample with a `duration`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    /// Format 1 only, in a latency sample.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency: Option<Latency>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub syscalls: Option<BTreeMap<String, u64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Box<Profile>>,
}

impl Measured {
    /// The sample's time, which for a brief function is finer than `elapsed_ns`.
    pub fn seconds(&self) -> f64 {
        match self.batch {
            Some(Batch { calls: calls @ 1.., elapsed_ns: total @ Nanos(1..), .. }) => total.seconds() / calls as f64,
            _ => self.elapsed_ns.seconds(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BackgroundWork {
    /// From just before the sample until just after it.
    pub elapsed_ns: Nanos,
    /// Counted by a built-in job. Of a command, what the kernel saw it read and write.
    pub bytes: Bytes,
    pub operations: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MemoryError {
    pub peak_bytes: Bytes,
    /// `None` in a sample that did not look at anonymous memory.
    pub anon_bytes: Option<Bytes>,
}

/// The most that the user's code can have seen of its fixture, by each way that the kernel counts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reach {
    /// What its calls read, from any file.
    pub read_bytes: Bytes,
    /// What its page faults can have mapped.
    pub faulted_bytes: Bytes,
    /// The mappings of the fixture that a function keeps between calls.
    pub mapped_bytes: Bytes,
}

/// The timed calls of a function. Every other figure is for one of them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    pub calls: u64,
    pub elapsed_ns: Nanos,
    #[serde(default)]
    pub cpu_ns: Nanos,
}

/// How much was done in each equal step of a sample's time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub step_ns: Nanos,
    pub bytes: Vec<u64>,
    pub operations: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Latency {
    pub calls: u64,
    pub p50_ns: Nanos,
    pub p90_ns: Nanos,
    pub p99_ns: Nanos,
    pub p999_ns: Nanos,
    pub max_ns: Nanos,
}

/// One line of `scenarios.jsonl`, written when a scenario is finished.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub scenario: usize,
    pub stopped_by: StoppedBy,
    /// Whole rounds taken.
    pub rounds: u32,
    pub load: Option<Load>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum StoppedBy {
    Rounds,
    Precision,
    Budget,
    /// No case was left to measure.
    NoCases,
}

/// What else the machine did, from the first block until the scenario was finished.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Load {
    pub wall_ns: Nanos,
    /// CPU time of other processes and of kernel threads, over all cores, in ticks of 10 ms.
    pub other_cpu_ns: Nanos,
    /// CPU time that the hypervisor gave to others, over all cores.
    pub steal_ns: Nanos,
}
