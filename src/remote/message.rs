//! What the two ends say to each other, one JSON line at a time. Both are the same version of labrun.

use crate::lab::Lab;
use crate::record::{Header, LabFiles};
use crate::run::Outlook;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// From the user's labrun to the host's. The end of its input tells the host to stop.
#[derive(Serialize, Deserialize)]
pub enum Order {
    Job(Job),
    /// It is this host's turn.
    Go,
    Stop,
}

/// From the host. No name in it is ever used as a path.
#[derive(Serialize, Deserialize)]
pub enum News {
    Hello {
        version: String,
    },
    /// The lab is sound there. `uses` names what the run must have to itself.
    Ready {
        uses: Vec<Resource>,
    },
    Stage(String),
    Notice(String),
    Sampling {
        scenario: usize,
        outlook: Outlook,
    },
    /// Comes once, before the first lines.
    Header(Box<Header>),
    /// What `samples.jsonl` and `scenarios.jsonl` have gained.
    Lines {
        samples: String,
        endings: String,
    },
    /// The host has been cleaned up.
    Ended {
        error: Option<String>,
    },
}

/// What two hosts may turn out to share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Resource {
    /// A running kernel, as two containers share it.
    Machine(String),
    /// Any network file system: a host cannot tell which others have the same server.
    NetworkStorage,
}

/// A lab and how to run it. Relative paths start where the host's shell does.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub file: String,
    /// In base 64.
    files: BTreeMap<String, String>,
    pub set: Vec<String>,
    pub only: Vec<String>,
    /// Where the lab's `path` and `output_dir` start.
    pub base: PathBuf,
    pub scratch: PathBuf,
    pub keep: bool,
    /// How long either end may be silent before the other takes it to be gone.
    pub patience: Duration,
}

impl Job {
    pub fn new(lab: &Lab, base: &Path, scratch: &Path, keep: bool, patience: Duration) -> Job {
        Job {
            file: lab.file.clone(),
            files: lab.files.iter().map(|(name, bytes)| (name.clone(), BASE64_STANDARD.encode(bytes))).collect(),
            set: lab.overrides.set.clone(),
            only: lab.overrides.only.clone(),
            base: base.into(),
            scratch: scratch.into(),
            keep,
            patience,
        }
    }

    pub fn files(&self) -> anyhow::Result<LabFiles> {
        self.files.iter().map(|(name, text)| Ok((name.clone(), BASE64_STANDARD.decode(text)?))).collect()
    }
}
