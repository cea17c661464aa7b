//! What the kernel counted around a timed region, and how far each count can be believed.
//!
//! The counts are totals of the region, however many calls of a function it held.

use super::Measured;
use crate::units::{Bytes, KIB, MIB, Nanos};
use serde::{Deserialize, Serialize};

/// A count of some tasks stands for the whole tree if they used this share of its CPU time.
const COVERS_THE_TREE: f64 = 0.8;
/// A file system reads and writes blocks of its own beside those of any arm.
const STRAY_BYTES: u64 = 64 * KIB;
/// The most that one sync is taken to add in journal and metadata.
const BYTES_A_COMMIT: u64 = 64 * KIB;
/// Readahead is charged to a process when it is sent, and to the device when it is done.
const READS_IN_FLIGHT: u64 = 4 * MIB;
const BLOCK: u64 = 4 * KIB;
/// The kernel gives the time of requests in whole milliseconds.
const DEPTH_NEEDS_MS: u64 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counters {
    /// In a profile pass, which is never recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<Region>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_queue: Option<RunQueue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticks: Option<Ticks>,
    /// `None` where a file system in use has no device of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<Device>,
}

/// When and where an arm was timed. The times are of `CLOCK_MONOTONIC`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Region {
    pub began_ns: Nanos,
    pub ended_ns: Nanos,
    pub worker: u32,
    pub scope: Scope,
}

/// Which processes are the arm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    /// The worker, with its threads.
    Worker,
    /// All that the worker has started, without the worker.
    Children,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Switches {
    /// A thread went to sleep.
    pub voluntary: u64,
    /// A thread had to give its CPU to another.
    pub involuntary: u64,
}

/// The time that threads were ready to run and had no CPU. The kernel forgets it when a thread ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunQueue {
    pub waited_ns: Nanos,
    /// The CPU time of the threads that were seen. `None` where all were.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen_cpu_ns: Option<Nanos>,
}

/// The timer ticks that found the arm in user code and in the kernel. Unlike `user_ns` and `system_ns`, which call a
/// sample without a tick all user time, they can be added up over brief samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ticks {
    pub user: f32,
    pub kernel: f32,
    /// The CPU time of the processes that were seen. `None` where all were.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen_cpu_ns: Option<Nanos>,
}

/// What the disks under the arm's files completed, for whomever.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Device {
    #[serde(skip_serializing_if = "is_default")]
    pub reads: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub writes: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub read_bytes: Bytes,
    #[serde(skip_serializing_if = "is_default")]
    pub written_bytes: Bytes,
    /// `None` before Linux 5.5, and for device-mapper and RAID devices, which pass flushes on uncounted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flushes: Option<u64>,
    /// The sum of the times that reads and writes were in flight.
    #[serde(skip_serializing_if = "is_default")]
    pub request_ms: u64,
    /// The time that any request was in flight, in whole timer ticks.
    #[serde(skip_serializing_if = "is_default")]
    pub busy_ms: u64,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Device {
    pub fn requests(&self) -> u64 {
        self.reads.saturating_add(self.writes)
    }

    pub fn bytes(&self) -> u64 {
        self.read_bytes.0.saturating_add(self.written_bytes.0)
    }
}

/// Why a sample has no figures from a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoDevice {
    Uncounted,
    /// The device did more than the arm accounts for, or a background job did I/O.
    Shared,
}

impl Measured {
    /// How many calls the totals are of.
    pub fn calls(&self) -> f64 {
        self.batch.map_or(1, |batch| batch.calls.max(1)) as f64
    }

    pub fn cpu_seconds(&self) -> f64 {
        match self.batch {
            // Whole nanoseconds are too coarse for one call of a quick function.
            Some(batch) if batch.cpu_ns.0 > 0 => batch.cpu_ns.seconds() / self.calls(),
            _ => self.user_ns.seconds() + self.system_ns.seconds(),
        }
    }

    /// The time that the counters of one call cover. For a program that times itself, that is its whole process.
    pub fn counted_seconds(&self) -> f64 {
        self.process_ns.map_or(self.seconds(), Nanos::seconds)
    }

    /// For one call, unless much of the work was done by threads that ended unseen.
    pub fn run_queue_seconds(&self) -> Option<f64> {
        let queue = self.counters?.run_queue.filter(|queue| self.is_covered_by(queue.seen_cpu_ns))?;
        Some(queue.waited_ns.seconds() / self.calls())
    }

    pub fn context_switches(&self) -> Option<f64> {
        self.switches.map(|switches| (switches.voluntary as f64 + switches.involuntary as f64) / self.calls())
    }

    /// Unless much of the work was done by processes that ended unseen.
    pub fn ticks(&self) -> Option<Ticks> {
        self.counters?.ticks.filter(|ticks| self.is_covered_by(ticks.seen_cpu_ns))
    }

    fn is_covered_by(&self, seen: Option<Nanos>) -> bool {
        seen.is_none_or(|seen| seen.seconds() >= COVERS_THE_TREE * self.cpu_seconds() * self.calls())
    }

    /// Reads and writes that the device completed, in one call.
    pub fn requests(&self) -> Result<f64, NoDevice> {
        Ok(self.device()?.requests() as f64 / self.calls())
    }

    /// Their mean size.
    pub fn request_bytes(&self) -> Result<f64, NoDevice> {
        let device = self.device()?;
        if device.requests() == 0 {
            Err(NoDevice::Uncounted)
        } else {
            Ok(device.bytes() as f64 / device.requests() as f64)
        }
    }

    /// The mean number of them in flight, over the whole region.
    pub fn depth(&self) -> Result<f64, NoDevice> {
        match self.device()?.request_ms {
            ms @ DEPTH_NEEDS_MS.. => Ok(ms as f64 / 1e3 / (self.counted_seconds() * self.calls())),
            _ => Err(NoDevice::Uncounted),
        }
    }

    pub fn flushes(&self) -> Result<f64, NoDevice> {
        Ok(self.device()?.flushes.ok_or(NoDevice::Uncounted)? as f64 / self.calls())
    }

    pub fn written_bytes(&self) -> Result<f64, NoDevice> {
        Ok(self.device()?.written_bytes.0 as f64 / self.calls())
    }

    /// The device's counts, if they are the arm's own. Only what was charged to its processes can tell.
    pub fn device(&self) -> Result<Device, NoDevice> {
        let device = self.counters.and_then(|counters| counters.device).ok_or(NoDevice::Uncounted)?;
        // A light job would pass below for the file system's overhead.
        if self.background.is_some_and(|job| job.bytes.0 > 0) {
            return Err(NoDevice::Shared);
        }
        let total = |count: u64| count as f64 * self.calls();
        let read = total(self.storage_read_bytes.ok_or(NoDevice::Uncounted)?.0);
        let dirtied = total(self.storage_write_bytes.ok_or(NoDevice::Uncounted)?.0);
        if read > 2.0 * device.read_bytes.0 as f64 + READS_IN_FLIGHT as f64 {
            // The arm reads from some other device.
            return Err(NoDevice::Uncounted);
        }
        // A sync sleeps, and follows a change to some block or file.
        let sleeps = self.switches.map_or(0, |switches| switches.voluntary) as f64;
        let changes = dirtied / BLOCK as f64 + total(self.operations.unwrap_or(0));
        let overhead = sleeps.min(changes) * BYTES_A_COMMIT as f64 + changes * BLOCK as f64 / 16.0;
        // Dividing among calls has rounded each count.
        let stray = STRAY_BYTES as f64 + self.calls();
        // Every command sleeps once, as it exits.
        let cannot_have_written = dirtied == 0.0 && sleeps <= 1.0;
        let is_shared = cannot_have_written && (device.writes > 0 || read == 0.0 && device.reads > 0)
            || device.read_bytes.0 as f64 > 1.03 * read + stray
            || device.written_bytes.0 as f64 > dirtied + overhead + stray
            || device.flushes.unwrap_or(0) as f64 > 2.0 * (sleeps + 1.0);
        if is_shared { Err(NoDevice::Shared) } else { Ok(device) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(read: u64, dirtied: u64, sleeps: u64, device: Device) -> Measured {
        Measured {
            storage_read_bytes: Some(Bytes(read)),
            storage_write_bytes: Some(Bytes(dirtied)),
            switches: Some(Switches { voluntary: sleeps, involuntary: 0 }),
            counters: Some(Counters { device: Some(device), ..Counters::default() }),
            ..Measured::default()
        }
    }

    fn reading(bytes: u64) -> Device {
        Device { read_bytes: Bytes(bytes), ..Device::default() }
    }

    fn writing(bytes: u64, flushes: u64) -> Device {
        Device { written_bytes: Bytes(bytes), flushes: Some(flushes), ..Device::default() }
    }

    #[test]
    fn a_journals_writes_are_the_arms_own() {
        assert!(sample(0, 100 * BLOCK, 200, writing(100 * 6 * BLOCK, 200)).device().is_ok());
        assert!(sample(64 * MIB, 0, 100, reading(64 * MIB + BLOCK)).device().is_ok());
    }

    #[test]
    fn traffic_that_the_arm_cannot_account_for_is_someone_elses() {
        assert_eq!(sample(64 * MIB, 0, 100, reading(70 * MIB)).device(), Err(NoDevice::Shared));
        assert_eq!(sample(0, BLOCK, 1, writing(MIB, 0)).device(), Err(NoDevice::Shared));
        assert_eq!(sample(0, BLOCK, 1, writing(BLOCK, 9)).device(), Err(NoDevice::Shared));
        assert_eq!(sample(0, 0, 0, Device { writes: 1, ..writing(BLOCK, 1) }).device(), Err(NoDevice::Shared));
        // Sleeping on a lock explains no writes.
        assert_eq!(sample(0, 0, 10_000, writing(MIB, 0)).device(), Err(NoDevice::Shared));
    }

    #[test]
    fn a_device_that_did_not_serve_the_arms_reads_is_not_its_device() {
        assert_eq!(sample(64 * MIB, 0, 100, reading(0)).device(), Err(NoDevice::Uncounted));
    }

    #[test]
    fn a_wait_for_a_cpu_is_unknown_where_the_busy_threads_ended_unseen() {
        let waited = |seen| {
            let run_queue = Some(RunQueue { waited_ns: Nanos(5_000_000), seen_cpu_ns: Some(Nanos(seen)) });
            let counters = Some(Counters { run_queue, ..Counters::default() });
            Measured { user_ns: Nanos(10_000_000), counters, ..Measured::default() }.run_queue_seconds()
        };
        assert_eq!([waited(9_900_000), waited(1_000_000)], [Some(0.005), None]);
    }
}
