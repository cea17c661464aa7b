//! The kernel's counters for a harness and all that it has started, read from outside while it waits for an order.
//!
//! The harness reports its own usage and that of the children that it has reaped. Other processes are added here: a
//! pool that outlives the call, or the workers of a fork server, which are not the harness's children at all.

use super::harness::Usage;
use crate::arm::tree;
use crate::units::Bytes;
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;
use procfs::process::{MMapPath, Process};
use std::path::Path;
use std::time::Duration;

/// Totals so far. A process that ends hands its totals to the one that reaps it, so the sums never lose it.
pub struct Totals {
    /// Of every process but the harness.
    pub others: Usage,
    /// `None` in a kernel without task accounting.
    pub io: Option<Io>,
}

#[derive(Clone, Copy, Default)]
pub struct Io {
    pub read_bytes: u64,
    pub write_bytes: u64,
    pub calls: u64,
    /// Through any call, whether or not it reached storage.
    pub moved_bytes: u64,
    /// The part of those that was read.
    pub bytes_of_reads: u64,
}

impl Totals {
    pub fn now(harness: &Process) -> Totals {
        let mut totals = Totals { others: Usage::default(), io: Some(Io::default()) };
        for process in tree::descendants() {
            match (process.io(), &mut totals.io) {
                (Ok(own), Some(all)) => {
                    all.read_bytes += own.read_bytes;
                    all.write_bytes += own.write_bytes;
                    all.calls += own.syscr + own.syscw;
                    all.moved_bytes += own.rchar + own.wchar;
                    all.bytes_of_reads += own.rchar;
                }
                // Only root may see the I/O of a zombie.
                _ => totals.io = None,
            }
            if process.pid != harness.pid {
                totals.others.add(usage(&process).unwrap_or_default(), 1);
            }
        }
        totals
    }

    pub fn since(&self, earlier: &Totals) -> Totals {
        let mut others = self.others;
        others.add(earlier.others, -1);
        let io = self.io.zip(earlier.io).map(|(now, then)| Io {
            read_bytes: now.read_bytes.saturating_sub(then.read_bytes),
            write_bytes: now.write_bytes.saturating_sub(then.write_bytes),
            calls: now.calls.saturating_sub(then.calls),
            moved_bytes: now.moved_bytes.saturating_sub(then.moved_bytes),
            bytes_of_reads: now.bytes_of_reads.saturating_sub(then.bytes_of_reads),
        });
        Totals { others, io }
    }
}

/// Of a process and the children that it has reaped. Its own CPU time is exact, and theirs comes in clock ticks.
pub fn usage(process: &Process) -> Option<Usage> {
    let stat = process.stat().ok()?;
    let tick_ns = 1_000_000_000 / procfs::ticks_per_second() as i64;
    let clock = clock_getcpuclockid(Pid::from_raw(process.pid)).and_then(|clock| clock.now());
    let own_ns =
        clock.map_or((stat.utime + stat.stime) as i64 * tick_ns, |time| Duration::from(time).as_nanos() as i64);
    let own_system_ns = stat.stime as i64 * tick_ns;
    let mut usage = Usage {
        user_ns: own_ns - own_system_ns + stat.cutime * tick_ns,
        system_ns: own_system_ns + stat.cstime * tick_ns,
        minor_faults: (stat.minflt + stat.cminflt) as i64,
        major_faults: (stat.majflt + stat.cmajflt) as i64,
        ..Usage::default()
    };
    for status in tree::threads(process).filter_map(|thread| thread.status().ok()) {
        usage.voluntary_switches += status.voluntary_ctxt_switches.unwrap_or(0) as i64;
        usage.involuntary_switches += status.nonvoluntary_ctxt_switches.unwrap_or(0) as i64;
    }
    Some(usage)
}

/// How much of a file, or of the files in a folder, the processes have mapped now.
pub fn mapped_of(fixture: &Path) -> Bytes {
    let maps = tree::descendants().into_iter().filter_map(|process| process.maps().ok()).flatten();
    let of_fixture = maps.filter(|map| matches!(&map.pathname, MMapPath::Path(path) if path.starts_with(fixture)));
    Bytes(of_fixture.map(|map| map.address.1 - map.address.0).sum())
}
