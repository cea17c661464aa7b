//! Which CPU a worker runs on.
//!
//! CPUs differ in speed: one shares its core with a neighbour, or is a smaller core. The scheduler tends to give
//! one process after another different CPUs, which would put that difference into the ratio of every round.

use crate::fault::{Fault, Result, bail};
use nix::sched::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
use nix::unistd::Pid;

const THIS_THREAD: Pid = Pid::from_raw(0);

fn set_of(cpus: &[usize]) -> nix::Result<CpuSet> {
    let mut set = CpuSet::new();
    cpus.iter().try_for_each(|cpu| set.set(*cpu))?;
    Ok(set)
}

/// The kernel quietly drops CPUs that it cannot give, so the result is read back.
pub fn pin(cpus: &[usize]) -> Result<()> {
    if cpus.is_empty() {
        return Ok(());
    }
    let given = sched_setaffinity(THIS_THREAD, &set_of(cpus)?)
        .and_then(|()| sched_getaffinity(THIS_THREAD))
        .unwrap_or_default();
    match cpus.iter().find(|cpu| given.is_set(**cpu) != Ok(true)) {
        Some(missing) => bail!(Fault::Unsupported(format!("CPU {missing} is not available on this host"))),
        None => Ok(()),
    }
}

/// Waits on the `wanted` CPU, if it is one that this thread may use, and is then as free to move as it was.
/// Returns the CPU on which it woke.
pub fn wake_on(wanted: Option<usize>, wait: impl FnOnce() -> Result<()>) -> Result<Option<usize>> {
    let allowed = sched_getaffinity(THIS_THREAD).unwrap_or_default();
    let wanted = wanted.filter(|cpu| allowed.is_set(*cpu) == Ok(true));
    let is_held = wanted.is_some_and(|cpu| set_of(&[cpu]).and_then(|one| sched_setaffinity(THIS_THREAD, &one)).is_ok());
    wait()?;
    let woke_on = sched_getcpu().ok();
    if is_held {
        // The runner may have been on this CPU too, and has yet to fall asleep.
        std::thread::yield_now();
        sched_setaffinity(THIS_THREAD, &allowed)?;
    }
    Ok(woke_on)
}
