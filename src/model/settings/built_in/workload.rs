//! A case's job as a whole, and what follows from it without running anything.

use crate::model::{BuiltIn, CallKind, Carrier, Pattern, SyncCall, SyncMode, Target, Work};
use crate::units::{Bytes, MIB, Nanos};
use serde::{Deserialize, Serialize};

/// The bytes that labrun writes repeat no sooner than this, which is beyond the reach of any file system's compression.
pub const FILLER_PERIOD: u64 = 4 * MIB;

/// What is to be done to which bytes, and how: all that a built-in arm, or the plain code that checks any arm, must know.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Workload {
    pub work: Work,
    pub is_cold: bool,
    pub direct: bool,
    pub offset: Bytes,
    pub length: Option<Bytes>,
    /// For the user's own code, one plain pass.
    pub how: BuiltIn,
}

/// The files that a workload is given. The default is no fixture.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    pub files: u64,
    pub bytes: Bytes,
}

/// What one sample writes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Writing {
    /// With the untimed making of its target or its private copy.
    pub known: Bytes,
    /// It also writes for a `duration`, as fast as the storage lets it.
    pub is_open_ended: bool,
}

impl Workload {
    /// The size of the part that it covers of a file of `file_size`.
    pub fn part_of(&self, file_size: u64) -> u64 {
        self.length.map_or(file_size.saturating_sub(self.offset.0), |length| length.0)
    }

    /// Why it cannot be done to a tree, or to a single file.
    pub fn misfit(&self, is_tree: bool) -> Option<String> {
        let work = self.work;
        if work.is_metadata() {
            (!is_tree).then(|| format!("`{work}` needs a tree, and the fixture is one file"))
        } else if is_tree && work == Work::Mixed {
            Some("`mixed` needs one file, and the fixture is a tree".into())
        } else if is_tree && self.how.duration.is_some() {
            Some(format!("with a `duration`, `{work}` goes round one file, and the fixture is a tree"))
        } else {
            None
        }
    }

    /// The call that syncs a file. `None` where nothing is synced.
    pub fn sync_call(&self) -> Option<SyncCall> {
        let usual = match self.how.sync {
            SyncMode::None => return None,
            SyncMode::Each | SyncMode::Every(_) if !self.work.is_metadata() => SyncCall::Fdatasync,
            _ => SyncCall::Fsync,
        };
        Some(self.how.sync_call.unwrap_or(usual))
    }

    /// A chunk or a file at a time. A listing is counted in names, and made a folder at a time.
    pub fn goes_step_by_step(&self) -> bool {
        self.how.chunk.is_some() || self.work.is_metadata() && self.work != Work::List
    }

    /// Without that, a cold reader that goes round would be warm from its second lap on.
    pub fn evicts_each_lap(&self) -> bool {
        self.is_cold && !self.direct && self.work.traits().reads && !self.work.has_output()
    }

    /// It reads the same bytes in every round, whatever their order.
    pub fn is_same_each_round(&self) -> bool {
        self.how.visits_each_once() && self.work != Work::Mixed
    }

    /// The kinds of call that it times.
    pub fn calls_timed(&self) -> Vec<CallKind> {
        let traits = self.work.traits();
        let kinds = [
            (CallKind::Operation, self.goes_step_by_step() || self.how.method.is_kernel_copy()),
            (CallKind::Read, traits.reads && (self.how.method.has_buffer() || self.work == Work::Mixed)),
            (CallKind::Write, traits.writes && !self.how.method.is_kernel_copy()),
            (CallKind::Sync, self.sync_call().is_some_and(|call| !call.is_open_flag())),
        ];
        kinds.into_iter().filter(|(_, is_timed)| *is_timed).map(|(kind, _)| kind).collect()
    }

    /// The memory that it holds, where the largest file has `file_size`.
    pub fn memory(&self, file_size: u64, is_tree: bool) -> u64 {
        let threads = u64::from(self.how.threads);
        let part = self.part_of(file_size).saturating_mul(if is_tree { threads } else { 1 });
        let (chunk, depth) = (self.how.chunk.unwrap_or_default().0, u64::from(self.how.depth.unwrap_or(1)));
        let to_read_into = match self.how.method.carrier() {
            _ if !self.work.traits().reads => 0,
            Carrier::WholeFile => part,
            // Pages of a buffer that no read reaches are never allocated.
            Carrier::Calls | Carrier::Queue if !self.direct && self.how.visits_each_once() => {
                (chunk * depth * threads).min(part)
            }
            Carrier::Calls | Carrier::Queue => chunk * depth * threads,
            Carrier::Mapping | Carrier::Kernel | Carrier::Clone => 0,
        };
        let filler = (chunk * self.least_write_buffers()).max(FILLER_PERIOD.min(part)) * threads;
        let to_write_from = if self.work.writes_filler() { filler } else { 0 };
        let last_writes = if self.work == Work::Mixed { part.div_ceil(chunk.max(1)) * 8 } else { 0 };
        to_read_into.saturating_add(to_write_from).saturating_add(last_writes)
    }

    /// Writes take their buffers in turn. With twice `depth` of them, a slow write seldom holds up a later one.
    pub fn least_write_buffers(&self) -> u64 {
        self.how.depth.map_or(1, |depth| 2 * u64::from(depth) - 1)
    }

    /// How long a sample lasts, where its `duration` or its `rate` says.
    pub fn set_time(&self, extent: Extent) -> Option<Nanos> {
        let files = extent.files.max(1);
        let operations = match self.how.chunk {
            Some(chunk) => {
                let chunks = self.part_of(extent.bytes.0 / files).div_ceil(chunk.0);
                self.how.reads.unwrap_or(chunks).saturating_mul(files)
            }
            None => self.how.reads.unwrap_or(files),
        };
        self.how.duration.or(self.how.rate.map(|rate| Nanos((operations as f64 / rate * 1e9) as u64)))
    }

    pub fn writing(&self, extent: Extent) -> Writing {
        let files = extent.files.max(1);
        let part = self.part_of(extent.bytes.0 / files);
        let whole = part.saturating_mul(files);
        let is_made_first = self.work.runs_on_copy() || self.how.target == Some(Target::Written);
        let untimed = if is_made_first { whole } else { 0 };

        let share = if self.work.traits().writes { 1.0 - self.how.read_share.unwrap_or(0.0) } else { 0.0 };
        let each = self.how.chunk.map_or(part, |chunk| chunk.0.min(part)) as f64;
        let passes = if self.work.is_metadata() { 1 } else { files };
        let timed = match (self.how.duration, self.how.rate, self.how.reads) {
            (Some(duration), Some(rate), _) => duration.seconds() * rate * each,
            (Some(_), None, _) => 0.0,
            (None, _, Some(operations)) => operations as f64 * each * passes as f64,
            (None, _, None) => whole as f64,
        };
        Writing {
            known: Bytes(untimed.saturating_add((timed * share) as u64)),
            is_open_ended: share > 0.0 && self.how.duration.is_some() && self.how.rate.is_none(),
        }
    }

    /// What leaves the cache as a long run of this workload would: every chunk once, and then the hot ones by their heat.
    pub fn steady_passes(&self) -> Vec<Workload> {
        let unhurried = BuiltIn { reads: None, duration: None, rate: None, ..self.how.clone() };
        let with = |pattern| Workload { how: BuiltIn { pattern, ..unhurried.clone() }, ..self.clone() };
        match self.how.pattern {
            Pattern::Sequential => vec![with(Pattern::Sequential)],
            Pattern::Random | Pattern::Uniform => vec![with(Pattern::Random)],
            Pattern::Zipf => vec![with(Pattern::Random), with(Pattern::Zipf)],
        }
    }
}
