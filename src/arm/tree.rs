//! The processes below this one, as /proc shows them, and the most memory that they hold together.
//!
//! A launcher adopts orphans, so its descendants are all that an arm has started.

use crate::units::{Bytes, KIB};
use procfs::process::{Process, Stat, StatFlags, Task};
use std::time::{Duration, Instant};

/// With fewer looks than this, the peak of anonymous memory has likely been missed.
pub const LOOKS_FOR_A_PEAK: u32 = 3;
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
/// Looking may take a tenth of the time. It walks page tables, so its cost grows with the memory that it finds.
const PAUSE_PER_LOOK: u32 = 10;

/// Parents come before their children. Zombies are among them.
pub fn descendants() -> Vec<Process> {
    let mut found: Vec<Process> = Process::myself().iter().flat_map(children).collect();
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        let more = children(parent);
        found.extend(more);
        next += 1;
    }
    found
}

pub fn threads(process: &Process) -> impl Iterator<Item = Task> + use<> {
    process.tasks().into_iter().flatten().flatten()
}

fn children(parent: &Process) -> Vec<Process> {
    let ids = threads(parent).flat_map(|thread| thread.children().unwrap_or_default());
    ids.filter_map(|id| Process::new(id as i32).ok()).collect()
}

/// A size in a file of the process, such as `VmHWM` in `status`.
pub fn size_in(process: &Process, file: &str, name: &str) -> Option<Bytes> {
    size(&read(process, file)?, name)
}

fn read(process: &Process, file: &str) -> Option<String> {
    let mut bytes = Vec::new();
    std::io::Read::read_to_end(&mut process.open_relative(file).ok()?, &mut bytes).ok()?;
    Some(String::from_utf8_lossy_owned(bytes))
}

fn size(text: &str, name: &str) -> Option<Bytes> {
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    Some(Bytes(value.split_whitespace().next()?.parse::<u64>().ok()? * KIB))
}

/// What some processes hold at one moment. A page that they share counts once.
#[derive(Clone, Copy, Debug, Default)]
pub struct Held {
    pub total: Bytes,
    /// `None` before Linux 5.3.
    pub anonymous: Option<Bytes>,
}

impl Held {
    pub fn by(processes: &[Process]) -> Held {
        let rollups: Vec<String> = processes.iter().filter_map(|process| read(process, "smaps_rollup")).collect();
        let sum = |name| rollups.iter().filter_map(|text| size(text, name)).reduce(|a, b| Bytes(a.0 + b.0));
        Held { total: sum("Pss").unwrap_or_default(), anonymous: sum("Pss_Anon") }
    }
}

/// The kernel keeps the peak of each process, but not of several together, nor of anonymous memory. Those have to be
/// looked at again and again, and a peak between two looks is missed.
#[derive(Default)]
pub struct TreePeak {
    /// `None` if no look found more than one process.
    pub together: Option<Bytes>,
    /// The most that a look found resident in a single process.
    pub alone: Option<Bytes>,
    pub anonymous: Option<Bytes>,
    pub looks: u32,
}

impl TreePeak {
    /// Returns how long to wait before the next look.
    pub fn look(&mut self) -> Duration {
        let started = Instant::now();
        let processes = descendants();
        if let [only] = &processes[..] {
            let status = read(only, "status").unwrap_or_default();
            self.alone = self.alone.max(size(&status, "VmRSS"));
            self.anonymous = self.anonymous.max(size(&status, "RssAnon"));
            self.looks += 1;
        } else if !processes.is_empty() && !processes.iter().any(borrows_its_parents_memory) {
            let held = Held::by(&processes);
            // A process that came or went meanwhile has moved the others' shares.
            if descendants().iter().map(Process::pid).eq(processes.iter().map(Process::pid)) {
                self.together = self.together.max(Some(held.total));
                self.anonymous = self.anonymous.max(held.anonymous);
                self.looks += 1;
            }
        }
        SHORTEST_PAUSE.max(started.elapsed() * PAUSE_PER_LOOK)
    }
}

/// Between `vfork` and `exec` a child shows all its parent's memory as its own, while that parent sleeps deeply.
fn borrows_its_parents_memory(process: &Process) -> bool {
    let is_before_exec = |stat: &Stat| stat.flags & StatFlags::PF_FORKNOEXEC.bits() != 0;
    let parent = process.stat().ok().filter(is_before_exec).and_then(|stat| Process::new(stat.ppid).ok());
    parent.iter().flat_map(threads).any(|thread| {
        thread.stat().is_ok_and(|stat| stat.state == 'D')
            && thread.children().is_ok_and(|children| children.last() == Some(&(process.pid as u32)))
    })
}
