//! Samples the stacks of untimed passes with `perf`, and folds those of their timed regions into a profile.
//!
//! One `perf record` follows the runner's thread, and so every process that it starts, for all the passes of a case.
//! Each pass says when and in which process its timed region was, and only what happened there is kept.

mod events;
mod fold;
mod names;
mod perf;
mod python;
mod waits;

pub use perf::{Access, Pace, Recording};

use crate::fault::Result;
use crate::model::{Profile, Region};

/// What `recording` saw in `regions`, which are in order, in at most about `room` bytes of JSON.
pub fn finish(recording: Recording, regions: &[Region], room: usize) -> Result<Profile> {
    let python = python::Timelines::read(recording.folder())?;
    let mut folder = fold::Folding::new(regions, python, recording.pace.switches);
    let kernel_hidden = recording.access == Access::UserCode;
    recording.replay(|event| folder.add(event))?;
    Ok(Profile { kernel_hidden, ..folder.finish(room) })
}
