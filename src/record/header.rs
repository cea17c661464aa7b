//! `run.json`: what was run, where, and on which bytes.

use crate::model::{Claim, Host, Plan, Storage, Words};
use crate::units::Bytes;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Rises only when an older labrun would misread a newer record.
pub const FORMAT: u32 = 2;

/// The contents of a lab's files, by their paths relative to the lab file's folder.
pub type LabFiles = BTreeMap<String, Vec<u8>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    /// labrun's version.
    pub labrun: String,
    pub debug_build: bool,
    pub started: jiff::Timestamp,
    /// The lab file's name in `lab/`.
    pub lab_file: String,
    /// Every file in `lab/`.
    pub lab_files: Vec<String>,
    /// `--set` and `--rounds`, as `key=value`, which the plan includes and the lab file does not.
    pub overrides: Vec<String>,
    /// `--only`.
    pub only: Vec<String>,
    pub host: Host,
    /// In the order of the plan's fixtures. Empty until they all exist.
    pub fixtures: Vec<FixtureFacts>,
    /// The storage under each `output_dir`.
    pub outputs: BTreeMap<String, Storage>,
    /// The output of the lab's `versions`, and the interpreters, compilers and packages of its functions.
    pub versions: Vec<Version>,
    /// The BLAKE3 hash of each program that its commands name.
    #[serde(default)]
    pub programs: BTreeMap<String, String>,
    pub plan: Plan,
}

impl Header {
    /// Format 1 set each scenario up once, so its intervals cover only the noise within that set-up.
    pub fn has_blocks(&self) -> bool {
        self.format > 1
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FixtureFacts {
    /// Of all its files.
    pub bytes: Bytes,
    pub files: u64,
    /// As `b3sum` prints it. For a tree, the hash of each file's path, a NUL and its hash, in order of path.
    pub blake3: String,
    /// Some of it is read without any I/O.
    pub has_holes: bool,
    /// Symbolic links in a tree, which are no part of the fixture.
    #[serde(default)]
    pub links: u64,
    pub storage: Storage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub command: String,
    pub output: String,
    /// Of a Python package, which is known only once a function has imported it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub imported: bool,
}

impl Version {
    pub fn of(command: impl Into<String>, output: impl Into<String>) -> Version {
        Version { command: command.into(), output: output.into(), imported: false }
    }
}

/// `revised.json`: the words and claims that `labrun report --lab` put in place of the original ones.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub words: Words,
    pub claims: Vec<Claim>,
    /// Each scenario's baseline, as an index into its cases.
    #[serde(default)]
    pub baselines: Vec<usize>,
    /// Every file in `revised/`.
    pub files: Vec<String>,
}
