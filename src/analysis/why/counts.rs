//! The counts that may differ between two cases, and when each difference is worth a sentence.

use super::{Both, Match, Side};
use crate::analysis::Activity;
use crate::units::{KIB, MIB};

/// A count is named only if each extra one would have had to cost no more than this, in seconds, to fill the gap.
/// A fault may map many pages, and in a virtual machine the hypervisor may have to supply them.
const DEAREST_FAULT: f64 = 20e-6;
const DEAREST_CALL: f64 = 5e-6;
const DEAREST_FETCHED_BYTE: f64 = 20e-9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Count {
    PageFaults(Both),
    Calls(Both),
    Flushes(Both),
    /// Bytes read from storage; for each byte that the slower case used; and in one of its requests.
    Fetched {
        bytes: Both,
        per_byte: Option<f64>,
        request_bytes: Option<f64>,
    },
    Written(Both),
    Requests {
        count: Both,
        bytes: Both,
    },
    Depth(Both),
    /// CPUs kept busy.
    Cores(Both),
    Preemptions(Both),
}

fn stands_out(count: &Both, times: f64, by: f64) -> bool {
    count.slower >= times * count.faster && count.gap() >= by
}

impl Match<'_> {
    pub(super) fn cores(&self, whole: Both) -> Option<Count> {
        let cores = self.levels(|side| Some(side.counters.cpu_seconds / side.counters.seconds))?;
        let explains = cores.faster / cores.slower >= whole.ratio().sqrt().max(1.2);
        (explains && cores.faster >= 1.25 && cores.slower >= 0.6).then_some(Count::Cores(cores))
    }

    pub(super) fn device_count(&self) -> Option<Count> {
        let flushes = self.amounts(|side| side.counters.flushes).filter(|count| stands_out(count, 2.0, 1.0));
        let written = self.amounts(|side| side.counters.written_bytes);
        let written = written.filter(|bytes| stands_out(bytes, 1.5, 64.0 * KIB as f64));
        let requests = self.amounts(|side| side.counters.requests).filter(|count| stands_out(count, 2.0, 8.0));
        let requests = requests.zip(self.levels(|side| side.counters.request_bytes));
        let depth =
            self.levels(|side| side.counters.depth).filter(|depth| depth.faster >= (1.5 * depth.slower).max(1.2));
        // One flush after a long write is not what took the time.
        let flushes_are_many = flushes.zip(self.slower.counters.requests).is_some_and(|(f, all)| f.gap() >= all / 50.0);
        (flushes.filter(|_| flushes_are_many).map(Count::Flushes))
            .or_else(|| self.fetched())
            .or(written.map(Count::Written))
            .or(requests.map(|(count, bytes)| Count::Requests { count, bytes }))
            .or(depth.map(Count::Depth))
    }

    /// By what was charged to the cases' own processes, which needs no device.
    pub(super) fn fetched(&self) -> Option<Count> {
        let bytes = self.amounts(|side| Some(side.case.storage_read_bytes?.0 as f64))?;
        let fills_the_gap = bytes.gap() * DEAREST_FETCHED_BYTE >= self.seconds(|_| Some(1.0))?.gap();
        let only_reads = self.slower.counters.written_bytes.is_some_and(|written| written < bytes.slower / 20.0);
        (stands_out(&bytes, 1.5, MIB as f64 / 4.0) && fills_the_gap).then(|| Count::Fetched {
            bytes,
            per_byte: self.slower.case.fetched_per_byte.filter(|times| *times >= 1.5 && !self.slower.case.spanned),
            request_bytes: self.slower.counters.request_bytes.filter(|_| only_reads),
        })
    }

    pub(super) fn preemptions(&self) -> Option<Count> {
        let count = self.amounts(|side| side.counters.involuntary_switches)?;
        let outnumber_sleeps = count.slower >= 2.0 * self.slower.counters.voluntary_switches?;
        (stands_out(&count, 3.0, 5.0) && outnumber_sleeps).then_some(Count::Preemptions(count))
    }

    /// Page faults or calls. `activity` is what the profiles found most of the gap in.
    pub(super) fn kernel_count(&self, activity: Option<Activity>) -> Option<Count> {
        let gap = self.amounts(|side| Some(side.counters.cpu_seconds))?.gap();
        let fills = |count: &Both, dearest: f64| stands_out(count, 2.0, (gap / dearest).max(50.0));
        let faults = self.amounts(|side| Some(side.case.page_faults? as f64));
        if activity == Some(Activity::PageFaults) {
            return faults.filter(|count| stands_out(count, 2.0, 10.0)).map(Count::PageFaults);
        }
        let has_kernel_profile = self.slower.profile().is_some_and(|seen| !seen.kernel_hidden && !seen.kernel_unnamed);
        let faults = faults.filter(|count| fills(count, DEAREST_FAULT) && !has_kernel_profile);
        let calls = self.amounts(|side: &Side| Some(side.case.io_calls? as f64));
        match (faults, calls.filter(|count| fills(count, DEAREST_CALL))) {
            (Some(faults), Some(calls)) if calls.gap() * DEAREST_CALL > faults.gap() * DEAREST_FAULT => {
                Some(Count::Calls(calls))
            }
            (Some(faults), _) => Some(Count::PageFaults(faults)),
            (None, calls) => calls.map(Count::Calls),
        }
    }
}
