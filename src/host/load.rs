//! What else the machine does during a run.

use crate::model::Load;
use crate::units::Nanos;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use procfs::{CurrentSI, KernelStats};
use std::time::Instant;

pub struct LoadWatch {
    started: Instant,
    before: Option<Spent>,
}

/// CPU time so far, in nanoseconds.
struct Spent {
    by_all: u64,
    by_labrun: u64,
    stolen: u64,
}

impl Spent {
    fn now() -> Option<Spent> {
        let cpu = KernelStats::current().ok()?.total;
        let own =
            |who| getrusage(who).ok().map(|usage| (usage.user_time() + usage.system_time()).num_nanoseconds() as u64);
        Some(Spent {
            by_all: (cpu.user_ms() + cpu.nice_ms() + cpu.system_ms()) * 1_000_000,
            by_labrun: own(UsageWho::RUSAGE_SELF)? + own(UsageWho::RUSAGE_CHILDREN)?,
            stolen: cpu.steal_ms().unwrap_or(0) * 1_000_000,
        })
    }
}

impl LoadWatch {
    pub fn start() -> Self {
        LoadWatch { started: Instant::now(), before: Spent::now() }
    }

    pub fn so_far(&self) -> Option<Load> {
        let (before, after) = (self.before.as_ref()?, Spent::now()?);
        Some(Load {
            wall_ns: self.started.elapsed().into(),
            other_cpu_ns: Nanos(
                after.by_all.saturating_sub(before.by_all).saturating_sub(after.by_labrun - before.by_labrun),
            ),
            steal_ns: Nanos(after.stolen.saturating_sub(before.stolen)),
        })
    }
}
