//! Running a lab again, and elsewhere: `rerun`, other hosts, and evidence that has been stored.

mod hosts;
mod rerun;
mod slurm;
mod ssh;
mod stored;
mod via;
#[allow(dead_code, reason = "the tests of runs use the rest")]
#[path = "../runs/workspace.rs"]
mod workspace;
