//! Finds work that a function left running when it returned, which its time does not cover.
//!
//! A thread or a process that is merely there proves nothing: pools wait for work, and those of OpenMP and BLAS spin
//! for a while before they sleep. So the harness's processes are watched until they rest, and judged by what they did.

use super::counters::{self, Totals};
use super::harness::Reading;
use crate::arm::tree;
use crate::units::{Bytes, KIB, Nanos};
use procfs::process::{Process, Task};
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

/// Intel's and LLVM's OpenMP spin the longest, for 200 ms.
const LONGEST_SPIN: Duration = Duration::from_secs(1);
/// A pool that is just starting imports its modules.
const LONGEST_START: Duration = Duration::from_secs(5);
/// The clock of a thread that is running lags by up to a tick, and a joined thread has yet to exit.
const STRAY_CPU_NS: i64 = 10_000_000;
/// A pool's own messages.
const STRAY_BYTES: u64 = 16 * KIB;
/// The name that `profile/sitecustomize.py` gives its thread.
const LOOKER: &str = "labrun-looker";

/// The threads that were asleep on a timer before any call: those of the script's imports and its `setup`.
#[derive(Default)]
pub struct AtRest(BTreeSet<i32>);

impl AtRest {
    /// Waits until what has been started so far is at rest, so that it does not run into the timed calls.
    pub fn wait(harness: &Process) -> AtRest {
        settle(harness, LONGEST_START);
        AtRest(bystanders(harness).iter().filter(|thread| is_on_a_timer(thread)).map(|thread| thread.tid).collect())
    }

    /// What went on after the calls of `reading` had returned. `at_return` are the totals of that moment.
    pub fn left_by(&self, harness: &Process, reading: &Reading, at_return: &Totals) -> Option<String> {
        if reading.left.is_some() || bystanders(harness).is_empty() {
            return reading.left.clone();
        }
        let cpu_before = HarnessCpu::now(harness, reading);
        if !settle(harness, LONGEST_SPIN) {
            return Some(format!("a thread or a process was still busy {} later", Nanos::from(LONGEST_SPIN)));
        }
        let is_new_sleeper = |thread: &&Task| !self.0.contains(&thread.tid) && is_on_a_timer(thread);
        if let Some(sleeper) = bystanders(harness).iter().find(is_new_sleeper) {
            return Some(match sleeper.stat() {
                Ok(stat) if sleeper.pid != harness.pid => format!("its process `{}` had not ended", stat.comm),
                _ => "a thread was asleep in the middle of its work".into(),
            });
        }
        let since = Totals::now(harness).since(at_return);
        if let Some(io) = since.io.filter(|io| io.moved_bytes > STRAY_BYTES) {
            return Some(format!("{} were read or written afterwards", Bytes(io.moved_bytes).rounded()));
        }
        let cpu_ns =
            since.others.user_ns + since.others.system_ns + HarnessCpu::now(harness, reading).since(&cpu_before);
        (cpu_ns > STRAY_CPU_NS).then(|| format!("{} of CPU time was spent afterwards", Nanos(cpu_ns as u64)))
    }
}

/// Every thread of every process, but for the one that makes the calls and those that a profile adds.
fn bystanders(harness: &Process) -> Vec<Task> {
    let is_ours = |thread: &Task| thread.tid == harness.pid || thread.stat().is_ok_and(|stat| stat.comm == LOOKER);
    tree::descendants().iter().flat_map(tree::threads).filter(|thread| !is_ours(thread)).collect()
}

/// Whether all came to rest in time. One look is not enough, since work can pass from thread to thread behind it.
fn settle(harness: &Process, limit: Duration) -> bool {
    let (started, mut quiet_looks) = (Instant::now(), 0);
    loop {
        let threads = bystanders(harness);
        let is_busy = threads.iter().any(|thread| thread.stat().is_ok_and(|stat| matches!(stat.state, 'R' | 'D')));
        quiet_looks = if is_busy { 0 } else { quiet_looks + 1 };
        if threads.is_empty() || quiet_looks == 2 {
            return true;
        }
        if is_busy && started.elapsed() > limit {
            return false;
        }
        std::thread::sleep(Duration::from_micros(500));
    }
}

/// It sleeps for a set time, and not until it is given work. Python before 3.11 sleeps by selecting on nothing.
fn is_on_a_timer(thread: &Task) -> bool {
    let call = std::fs::read_to_string(format!("/proc/{}/task/{}/syscall", thread.pid, thread.tid)).unwrap_or_default();
    let mut words = call.split_whitespace();
    match words.next().and_then(|number| number.parse().ok()) {
        Some(libc::SYS_nanosleep | libc::SYS_clock_nanosleep) => true,
        Some(libc::SYS_pselect6) => words.next() == Some("0x0"),
        #[cfg(target_arch = "x86_64")]
        Some(libc::SYS_select) => words.next() == Some("0x0"),
        _ => false,
    }
}

/// The CPU time of the harness's process, and of those of its threads that may belong to a spinning pool.
struct HarnessCpu {
    all_ns: i64,
    excused_ns: BTreeMap<i32, i64>,
}

impl HarnessCpu {
    fn now(harness: &Process, reading: &Reading) -> HarnessCpu {
        let is_excused = |thread: &Task| thread.tid == harness.pid || !reading.python_threads.contains(&thread.tid);
        let clock = |thread: Task| Some((thread.tid, thread.schedstat().ok()?.sum_exec_runtime as i64));
        HarnessCpu {
            excused_ns: tree::threads(harness).filter(is_excused).filter_map(clock).collect(),
            all_ns: counters::usage(harness).map_or(0, |usage| usage.user_ns + usage.system_ns),
        }
    }

    /// A thread that has ended since was no pool's, and is not excused.
    fn since(&self, earlier: &HarnessCpu) -> i64 {
        let excused = self.excused_ns.iter().map(|(id, now)| now - earlier.excused_ns.get(id).unwrap_or(&0));
        self.all_ns - earlier.all_ns - excused.sum::<i64>()
    }
}
