//! The timer, and the kernel's counters on either side of it.

use super::trace::Mark;
use super::watch::Watch;
use crate::fault::Result;
use crate::model::{Kind, Measured, Scope, Switches};
use crate::units::{Bytes, KIB, Nanos};
use nix::sys::resource::{Usage, UsageWho, getrusage};
use nix::sys::time::{TimeVal, TimeValLike};
use std::time::Instant;

/// The number after `name` in a file such as /proc/self/status.
fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?.split_whitespace().next()?.parse().ok()
}

/// A line of /proc/self/status, such as `VmHWM`.
pub fn memory(name: &str) -> Option<Bytes> {
    Some(Bytes(field(&std::fs::read_to_string("/proc/self/status").ok()?, name)? * KIB))
}

/// I/O so far. `None` in a kernel without task accounting.
#[derive(Clone, Copy)]
pub struct Io {
    pub read_bytes: u64,
    pub write_bytes: u64,
    pub calls: u64,
    /// Whether or not they came from storage.
    pub bytes_of_reads: u64,
}

impl Io {
    /// Of `self`, with its threads and reaped children, or of `thread-self`. Takes exactly one call, which it does not yet count.
    pub fn of(who: &str) -> Option<Io> {
        let mut bytes = [0; 512];
        let len = std::io::Read::read(&mut std::fs::File::open(format!("/proc/{who}/io")).ok()?, &mut bytes).ok()?;
        let text = str::from_utf8(&bytes[..len]).ok()?;
        Some(Io {
            read_bytes: field(text, "read_bytes")?,
            write_bytes: field(text, "write_bytes")?,
            calls: field(text, "syscr")? + field(text, "syscw")?,
            bytes_of_reads: field(text, "rchar")?,
        })
    }

    /// What happened between reading `earlier` and reading this.
    pub fn since(self, earlier: Io) -> Io {
        Io {
            read_bytes: self.read_bytes.saturating_sub(earlier.read_bytes),
            write_bytes: self.write_bytes.saturating_sub(earlier.write_bytes),
            calls: self.calls.saturating_sub(earlier.calls + 1),
            bytes_of_reads: self.bytes_of_reads.saturating_sub(earlier.bytes_of_reads),
        }
    }
}

pub fn measured(elapsed: std::time::Duration, before: &Usage, after: &Usage, io: Option<Io>) -> Measured {
    let nanos = |time: TimeVal| Nanos(time.num_nanoseconds().max(0) as u64);
    Measured {
        elapsed_ns: Nanos::from(elapsed).max(Nanos(1)),
        user_ns: nanos(after.user_time() - before.user_time()),
        system_ns: nanos(after.system_time() - before.system_time()),
        minor_faults: (after.minor_page_faults() - before.minor_page_faults()) as u64,
        major_faults: (after.major_page_faults() - before.major_page_faults()) as u64,
        storage_read_bytes: io.map(|io| Bytes(io.read_bytes)),
        storage_write_bytes: io.map(|io| Bytes(io.write_bytes)),
        switches: Some(Switches {
            voluntary: (after.voluntary_context_switches() - before.voluntary_context_switches()) as u64,
            involuntary: (after.involuntary_context_switches() - before.involuntary_context_switches()) as u64,
        }),
        io_calls: io.map(|io| io.calls),
        ..Measured::default()
    }
}

/// The most that so many page faults can map. Each fills at most one page table, whose entries take eight bytes.
pub fn mapped_by(faults: u64) -> Bytes {
    let page = procfs::page_size();
    Bytes(faults.saturating_mul(page / 8 * page))
}

/// Times this process.
pub struct Stopwatch {
    kind: Kind,
    watch: Watch,
    io: Option<Io>,
    usage: Usage,
    started: Instant,
}

impl Stopwatch {
    pub fn start(kind: Kind) -> Result<Stopwatch> {
        // The first reading of the clock faults its page in.
        std::hint::black_box(Instant::now());
        let mut watch = Watch::begin(kind, Scope::Worker);
        let (io, usage) = (Io::of("self"), getrusage(UsageWho::RUSAGE_SELF)?);
        Mark::Begin.leave(kind);
        watch.timer_starts();
        Ok(Stopwatch { kind, watch, io, usage, started: Instant::now() })
    }

    pub fn stop(self) -> Result<Measured> {
        let elapsed = self.started.elapsed();
        Mark::End.leave(self.kind);
        let usage = getrusage(UsageWho::RUSAGE_SELF)?;
        let io = Io::of("self").zip(self.io).map(|(after, before)| after.since(before));
        let counters = Some(self.watch.end_after(elapsed.into()));
        // ru_maxrss would include the runner's peak, which a child inherits.
        Ok(Measured { peak_rss_bytes: memory("VmHWM"), counters, ..measured(elapsed, &self.usage, &usage, io) })
    }
}
