//! How long threads were off the CPU, and for what, by the kernel stack on which they left it.

use super::events::Frame;
use crate::model::Wait;
use std::collections::{BTreeMap, HashMap};

/// Parts of the names of the kernel's functions.
const SIGNS: [(Wait, &[&str]); 5] = [
    (Wait::Storage, &["io_schedule", "fsync", "fdatasync", "sync_file", "jbd2", "balance_dirty_pages", "submit_bio"]),
    (Wait::Sleep, &["nanosleep"]),
    (Wait::FileLock, &["sys_flock", "fcntl_setlk", "lock_inode_wait", "lock_file_wait"]),
    (Wait::Futex, &["futex"]),
    (Wait::Child, &["do_wait", "kernel_wait", "pipe_read", "pipe_write", "kernel_clone", "sigsuspend"]),
];

#[derive(Default)]
pub struct Waits {
    /// A stack stands for this many context switches.
    switches: u64,
    /// By thread: what its latest stack showed.
    about_to: HashMap<u32, Wait>,
    away: HashMap<u32, Absence>,
    seconds: BTreeMap<Wait, f64>,
}

struct Absence {
    wait: Wait,
    weight: u64,
    since_ns: u64,
    region_ends_ns: u64,
}

impl Waits {
    pub fn new(switches: u64) -> Waits {
        Waits { switches, ..Waits::default() }
    }

    pub fn leaving(&mut self, thread: u32, frames: &[Frame]) {
        let symbols = || frames.iter().filter(|frame| frame.is_kernel).filter_map(|frame| frame.symbol.as_deref());
        let found = SIGNS.iter().find(|(_, signs)| symbols().any(|name| signs.iter().any(|sign| name.contains(sign))));
        self.about_to.insert(thread, found.map_or(Wait::Other, |(wait, _)| *wait));
    }

    pub fn left(&mut self, thread: u32, preempted: bool, since_ns: u64, region_ends_ns: u64) {
        let (wait, weight) = match self.about_to.remove(&thread) {
            _ if preempted => (Wait::Cpu, 1),
            Some(wait) => (wait, self.switches),
            None => return,
        };
        self.away.insert(thread, Absence { wait, weight, since_ns, region_ends_ns });
    }

    pub fn returned(&mut self, thread: u32, time_ns: u64) {
        if let Some(Absence { wait, weight, since_ns, region_ends_ns }) = self.away.remove(&thread) {
            let nanos = time_ns.min(region_ends_ns).saturating_sub(since_ns) * weight;
            *self.seconds.entry(wait).or_default() += nanos as f64 / 1e9;
        }
    }

    /// To the microsecond.
    pub fn finish(self) -> BTreeMap<Wait, f64> {
        self.seconds.into_iter().map(|(wait, seconds)| (wait, (seconds * 1e6).round() / 1e6)).collect()
    }
}
