//! How far memory rises during one call, and how far that figure may be off.

use crate::arm::tree::{self, Held, LOOKS_FOR_A_PEAK, TreePeak};
use crate::model::{Measured, MemoryError};
use crate::units::Bytes;
use nix::sched::{CpuSet, sched_getaffinity};
use nix::unistd::{Pid, SysconfVar, sysconf};
use procfs::process::Process;

pub struct MemoryRise {
    resident: Option<Bytes>,
    held: Held,
    faults_of_children: Option<u64>,
    pub peak: Option<TreePeak>,
}

impl MemoryRise {
    /// Watching costs a little time, which a sample's own call is spared unless the lab asks about memory.
    pub fn begin(harness: &Process, watches: bool) -> MemoryRise {
        let is_reset = std::fs::write(format!("/proc/{}/clear_refs", harness.pid), "5").is_ok();
        MemoryRise {
            resident: tree::size_in(harness, "status", "VmRSS").filter(|_| is_reset),
            held: if watches { Held::by(&tree::descendants()) } else { Held::default() },
            faults_of_children: harness.stat().ok().map(|stat| stat.cminflt),
            peak: watches.then(TreePeak::default),
        }
    }

    pub fn end(mut self, harness: &Process, measured: &mut Measured) {
        let rise = |peak: Option<Bytes>, before: Option<Bytes>| Some(Bytes(peak?.0.saturating_sub(before?.0)));
        let own = rise(tree::size_in(harness, "status", "VmHWM"), self.resident);
        let was_alone =
            tree::descendants().len() == 1 && harness.stat().ok().map(|stat| stat.cminflt) == self.faults_of_children;
        let lag = counter_lag(harness);
        let Some(peak) = &mut self.peak else {
            measured.peak_rss_bytes = own.filter(|_| was_alone);
            measured.memory_error = Some(MemoryError { peak_bytes: lag, anon_bytes: None });
            return;
        };
        peak.look();
        let together = rise(peak.together, Some(self.held.total));
        let anonymous = rise(peak.anonymous, self.held.anonymous);
        let all = own.max(together).filter(|_| was_alone || together.is_some());
        measured.peak_rss_bytes = all.map(|all| all.max(anonymous.unwrap_or_default()));
        // What the kernel's peak has beyond the most that a look found may all have been anonymous.
        let unseen = rise(all, rise(peak.alone, self.resident).max(together)).unwrap_or_default();
        let is_seen = if peak.looks > LOOKS_FOR_A_PEAK {
            unseen <= lag.max(Bytes(all.unwrap_or_default().0 / 4))
        } else {
            was_alone && unseen <= lag && anonymous > Some(lag)
        };
        measured.anon_bytes = anonymous.filter(|_| is_seen && all.is_some());
        measured.memory_error = Some(MemoryError { peak_bytes: lag, anon_bytes: Some(Bytes(lag.0 + unseen.0)) });
    }
}

/// The kernel takes a peak from two counters, of anonymous and of file pages. Each CPU that the process runs on adds
/// to them only once it has a batch of pages.
fn counter_lag(harness: &Process) -> Bytes {
    let online = sysconf(SysconfVar::_NPROCESSORS_ONLN).ok().flatten().unwrap_or(1) as u64;
    let count = |set: CpuSet| (0..CpuSet::count()).filter(|cpu| set.is_set(*cpu) == Ok(true)).count() as u64;
    let allowed = sched_getaffinity(Pid::from_raw(harness.pid)).map_or(online, count);
    let batch = (2 * online).max(32);
    Bytes(2 * allowed * batch * procfs::page_size())
}
