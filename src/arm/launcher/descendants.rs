//! The processes below a launcher. It is a subreaper, so an orphan comes to it and none can slip away.

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use procfs::process::Stat;
use std::time::{Duration, Instant};

/// How often to look at the processes that outlive a program.
pub const LOOK_EVERY: Duration = Duration::from_millis(2);
/// A helper that is only shutting down needs less CPU time than this, in ticks of 10 ms.
const MOST_TICKS: u64 = 5;
const LONGEST_SHUTDOWN: Duration = Duration::from_secs(2);

/// Reaps the children that have ended, and says whether any is left.
pub fn reap() -> bool {
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Err(_) => return false,
            Ok(WaitStatus::StillAlive) => return true,
            Ok(_) => {}
        }
    }
}

/// Kills children until there are none. Their own children come to this process as they die.
pub fn end_all() {
    while reap() {
        for child in living().iter().filter(|stat| stat.ppid == std::process::id() as i32) {
            let _ = kill(Pid::from_raw(child.pid), Signal::SIGKILL);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Parents come before their children.
fn living() -> Vec<Stat> {
    let all = procfs::process::all_processes().into_iter().flatten().flatten();
    let mut others: Vec<Stat> = all.filter_map(|process| process.stat().ok()).collect();
    let (mut found, mut parents) = (Vec::new(), vec![std::process::id() as i32]);
    while let Some(parent) = parents.pop() {
        // A process whose first thread has ended looks like a zombie while its other threads run.
        for child in others.extract_if(.., |stat| stat.ppid == parent) {
            parents.push(child.pid);
            found.extend(Some(child).filter(|child| child.state != 'Z' || child.num_threads > 1));
        }
    }
    found
}

/// Tells a process that was left running from a helper that ends because its parent has, as Python's
/// `multiprocessing` and bash's `<(...)` leave. Time alone cannot on a busy machine, but a helper never goes to sleep.
pub struct Stragglers {
    since: Instant,
    looked: Instant,
    first_ticks: Option<u64>,
    were_asleep: bool,
}

impl Stragglers {
    pub fn new() -> Stragglers {
        Stragglers { since: Instant::now(), looked: Instant::now(), first_ticks: None, were_asleep: false }
    }

    /// The name of one that is not about to end, once that is clear.
    pub fn left_running(&mut self) -> Option<String> {
        if self.looked.elapsed() < LOOK_EVERY {
            return None;
        }
        let mut living = living();
        self.looked = Instant::now();
        let ticks: u64 = living.iter().map(|stat| stat.utime + stat.stime).sum();
        let works_on = ticks.saturating_sub(*self.first_ticks.get_or_insert(ticks)) >= MOST_TICKS;
        // One look is not an instant: a process may wake another between the readings of the two.
        let are_asleep = living.iter().all(|stat| matches!(stat.state, 'S' | 'T'));
        let sleeps_on = std::mem::replace(&mut self.were_asleep, are_asleep) && are_asleep;
        if works_on || sleeps_on || self.since.elapsed() > LONGEST_SHUTDOWN { Some(living.pop()?.comm) } else { None }
    }
}
