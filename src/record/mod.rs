//! The evidence format: the only link between measuring and reporting.
//!
//! A run folder may come from a stranger, so every file in it is reached through [`Folder`].

mod catalog;
mod folder;
mod header;
mod inherited;
mod load;
mod rounds;
mod scrub;
pub mod secrets;
mod write;

pub use catalog::{LabRuns, Listed, list_labs, list_runs};
pub use folder::{Folder, slug};
pub use header::{FORMAT, FixtureFacts, Header, LabFiles, Revision, Version};
pub use inherited::{Finding, Inherited, variables_in};
pub use load::{Record, find_runs};
pub use rounds::Rounds;
pub use scrub::Scrubber;
pub use write::{Recorder, revise};

pub const HEADER_FILE: &str = "run.json";
pub const SAMPLES_FILE: &str = "samples.jsonl";
pub const ENDINGS_FILE: &str = "scenarios.jsonl";
/// The lab, its notes and its scripts, as run.
pub const LAB_DIR: &str = "lab";
/// Words and claims that were edited after the run, and the files that they came from.
pub const REVISION_FILE: &str = "revised.json";
pub const REVISION_DIR: &str = "revised";
