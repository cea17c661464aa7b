//! Where an unfinished run came from. It is private to this machine, ignored by git, and gone when the run is complete.

use super::Options;
use crate::lab::Lab;
use crate::record::{Folder, LabFiles};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const DIR: &str = ".resume";
const FILE: &str = ".resume/origin.json";
/// Stands for the home directory.
const HOME: &str = "<home>";

#[derive(Serialize, Deserialize)]
pub struct Origin {
    pub lab_dir: PathBuf,
    pub scratch: PathBuf,
    pub keep: bool,
    /// As typed: those in `run.json` have passed the scrubber.
    pub overrides: Vec<String>,
    /// The folder that labrun was started in, and its [`mark`].
    started_in: (PathBuf, Option<String>),
}

/// What only this machine knows of a folder. Without it, a stranger's run could name any place to work in.
fn mark(dir: &Path) -> Option<String> {
    let found = dir.metadata().ok()?;
    let born = found.created().map_or_else(|_| format!("{:?}", nix::unistd::gethostname()), |time| format!("{time:?}"));
    Some(blake3::hash(format!("{} {born}", found.ino()).as_bytes()).to_string())
}

fn home() -> Option<String> {
    Some(std::env::home_dir().filter(|home| home != Path::new("/"))?.to_str()?.to_owned())
}

impl Origin {
    pub fn new(lab: &Lab, options: &Options) -> Result<Origin> {
        Ok(Origin {
            lab_dir: lab.dir.clone(),
            scratch: std::path::absolute(&options.scratch)?,
            keep: options.keep,
            overrides: lab.overrides.set.clone(),
            started_in: (std::env::current_dir()?, mark(Path::new("."))),
        })
    }

    pub fn files(&self) -> Result<LabFiles> {
        let json = serde_json::to_string(self)?;
        let json = home().map_or(json.clone(), |home| json.replace(&home, HOME));
        Ok([(FILE.into(), json.into()), (format!("{DIR}/.gitignore"), "*\n".into())].into())
    }

    pub fn recall(run: &Folder) -> Option<Origin> {
        let json = String::from_utf8(run.read(FILE).ok()?).ok()?;
        let origin: Origin = serde_json::from_str(&json.replace(HOME, &home().unwrap_or_default())).ok()?;
        (Some(mark(&origin.started_in.0)?) == origin.started_in.1).then_some(origin)
    }

    pub fn forget(run: &Folder) -> Result<()> {
        run.remove(DIR)
    }
}
