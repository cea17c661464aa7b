//! The one place around a timed region, for every kind of arm, where the scheduler's and the disks' counters are read.

use super::{disks, tree};
use crate::model::{Counters, Device, Kind, Region, RunQueue, Scope, Ticks};
use crate::units::Nanos;
use nix::time::ClockId;
use procfs::process::Process;
use std::collections::HashMap;
use std::time::Duration;

/// Begun just before the timer starts, and ended just after it stops. A child must not have been reaped by then.
pub struct Watch {
    kind: Kind,
    scope: Scope,
    tasks: Tasks,
    device: Option<Device>,
    began_ns: Nanos,
}

impl Watch {
    pub fn begin(kind: Kind, scope: Scope) -> Watch {
        Watch { kind, scope, tasks: Tasks::of(scope), device: disks::read(), began_ns: now() }
    }

    /// For a caller that reads more counters between [`Watch::begin`] and its timer. A profile leaves those out.
    pub fn timer_starts(&mut self) {
        self.began_ns = now();
    }

    /// For a timer in another process, which reads the same clock.
    pub fn timer_started(&mut self, began_ns: Nanos) {
        self.began_ns = began_ns;
    }

    pub fn end(self) -> Counters {
        let elapsed = Nanos(now().0 - self.began_ns.0);
        self.end_after(elapsed)
    }

    /// The timer stopped after this long.
    pub fn end_after(self, elapsed: Nanos) -> Counters {
        let ended_ns = Nanos(self.began_ns.0 + elapsed.0);
        let region = Region { began_ns: self.began_ns, ended_ns, worker: std::process::id(), scope: self.scope };
        let device = disks::read().zip(self.device).map(|(after, before)| disks::between(before, after));
        let tasks = Tasks::of(self.scope);
        // A worker's threads all outlive the region.
        let seen = |cpu_ns| (self.scope == Scope::Children).then_some(Nanos(cpu_ns));
        let ticks = |[user, both, cpu_ns]: [u64; 3]| {
            let tick = Nanos::from(Duration::from(cpu_clock(0, USER_TICKS).res().ok()?)).0.max(1) as f32;
            let kernel = both.saturating_sub(user);
            Some(Ticks { user: user as f32 / tick, kernel: kernel as f32 / tick, seen_cpu_ns: seen(cpu_ns) })
        };
        Counters {
            region: (self.kind == Kind::Profile).then_some(region),
            run_queue: rise(&self.tasks.threads, &tasks.threads)
                .map(|[waited_ns, cpu_ns]| RunQueue { waited_ns: Nanos(waited_ns), seen_cpu_ns: seen(cpu_ns) }),
            ticks: rise(&self.tasks.processes, &tasks.processes).and_then(ticks),
            device,
        }
    }
}

fn now() -> Nanos {
    ClockId::CLOCK_MONOTONIC.now().map_or_default(|time| Duration::from(time).into())
}

// The CPU clocks of a process. The first two advance by timer ticks, as they are before `getrusage` scales them.
const ALL_TICKS: i32 = 0;
const USER_TICKS: i32 = 1;
const EXACT: i32 = 2;

/// The kernel's encoding, which `clock_getcpuclockid` uses for the exact clock alone.
fn cpu_clock(pid: i32, which: i32) -> ClockId {
    ClockId::from_raw(!pid << 3 | which)
}

/// Nanoseconds so far, by id.
#[derive(Default)]
struct Tasks {
    /// On the run queue, and on a CPU.
    threads: HashMap<i32, [u64; 2]>,
    /// In user code by ticks, on a CPU by ticks, and on a CPU exactly.
    processes: HashMap<i32, [u64; 3]>,
}

impl Tasks {
    fn of(scope: Scope) -> Tasks {
        let mut tasks = Tasks::default();
        let processes = match scope {
            Scope::Worker => Vec::from_iter(Process::myself()),
            Scope::Children => tree::descendants(),
        };
        for process in processes {
            for thread in process.tasks().into_iter().flatten().flatten() {
                // A kernel that keeps no such statistics shows zeros.
                if let Some(stat) = thread.schedstat().ok().filter(|stat| stat.pcount > 0) {
                    tasks.threads.insert(thread.tid, [stat.run_delay, stat.sum_exec_runtime]);
                }
            }
            let read = |which| Some(Nanos::from(Duration::from(cpu_clock(process.pid, which).now().ok()?)).0);
            if let [Some(user), Some(both), Some(exact)] = [USER_TICKS, ALL_TICKS, EXACT].map(read) {
                tasks.processes.insert(process.pid, [user, both, exact]);
            }
        }
        tasks
    }
}

/// What the tasks that are there `after` have added, together. `None` if there is none.
fn rise<const N: usize>(before: &HashMap<i32, [u64; N]>, after: &HashMap<i32, [u64; N]>) -> Option<[u64; N]> {
    let mut sum = [0; N];
    for (id, counts) in after {
        let earlier = before.get(id).unwrap_or(&[0; N]);
        for place in 0..N {
            sum[place] += counts[place].saturating_sub(earlier[place]);
        }
    }
    (!after.is_empty()).then_some(sum)
}
