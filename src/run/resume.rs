//! Picks an interrupted run up again, unless what it measures has changed.

use super::origin::Origin;
use super::schedule::Earlier;
use super::turn::Turn;
use super::{Observer, Places, Run};
use crate::host;
use crate::lab::{Lab, Machine, Overrides};
use crate::model::Host;
use crate::record::{FORMAT, Folder, Header, Record, Recorder};
use anyhow::{Context, Result, ensure};
use std::path::Path;

/// Marks an error as a reason why a run cannot be resumed.
#[derive(Debug)]
pub struct Refused(pub String);

impl std::fmt::Display for Refused {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "cannot resume: {}. Its samples are kept; run the lab again for a whole run", self.0)
    }
}

impl std::error::Error for Refused {}

pub enum Resumable {
    Complete,
    Unfinished(Box<Run>),
}

impl Resumable {
    /// `scratch` replaces the folder that the run used. `default_scratch` serves where that is not known.
    pub fn open(
        folder: &Folder,
        scratch: Option<&Path>,
        default_scratch: &Path,
        observer: &mut dyn Observer,
    ) -> Result<Resumable> {
        // Before reading: the run may still be going.
        let turn = Turn::take(observer)?;
        let record = Record::load(folder).map_err(|error| Refused(format!("{error:#}")))?;
        let earlier: Vec<Earlier> = record.rounds().iter().map(Earlier::from).collect();
        if earlier.iter().all(|scenario| scenario.finished) {
            Origin::forget(folder)?;
            return Ok(Resumable::Complete);
        }
        ensure!(record.header.format == FORMAT, Refused(format!("labrun {} began it", record.header.labrun)));
        let origin = Origin::recall(folder);
        let scratch = scratch.or(origin.as_ref().map(|origin| origin.scratch.as_path())).unwrap_or(default_scratch);
        ensure_same_machine(&record.header, &host::describe(scratch, None)?)?;
        let lab = lab_of(&record, origin.as_ref()).map_err(|error| Refused(format!("{error:#}")))?;
        let places = Places::ready(&lab, scratch, origin.as_ref().is_some_and(|origin| origin.keep), observer)?;
        let recorder = Recorder::reopen(folder.clone(), places.scrubber(&lab))?;
        Ok(Resumable::Unfinished(Box::new(Run { lab, header: record.header, recorder, earlier, places, _turn: turn })))
    }
}

fn ensure_same_machine(header: &Header, now: &Host) -> Result<()> {
    let describe = |labrun: &str, debug: bool, host: &Host| {
        let labrun = format!("{labrun}{}", if debug { " (debug build)" } else { "" });
        let storage =
            format!("{} on {}", host.storage.file_system, host.storage.device.as_deref().unwrap_or("no device"));
        [
            ("labrun", labrun),
            ("the kernel", host.kernel.clone()),
            ("the CPU", format!("{} × {}", host.cores, host.cpu)),
            ("the file system", storage),
        ]
    };
    let then = describe(&header.labrun, header.debug_build, &header.host);
    for ((what, then), (_, now)) in
        then.into_iter().zip(describe(env!("CARGO_PKG_VERSION"), cfg!(debug_assertions), now))
    {
        ensure!(then == now, Refused(format!("{what} has changed, from {then} to {now}")));
    }
    Ok(())
}

/// Samples of two different programs must not be pooled. Both headers are as evidence stores them.
pub(super) fn ensure_same_programs(then: &Header, now: &Header) -> Result<()> {
    for (name, hash) in &then.programs {
        ensure!(now.programs.get(name) == Some(hash), Refused(format!("the program `{name}` has changed")));
    }
    // The recorder holds a package to its version when it is imported again.
    for version in then.versions.iter().filter(|version| !version.imported) {
        ensure!(now.versions.contains(version), Refused(format!("the version from `{}` has changed", version.command)));
    }
    Ok(())
}

/// The lab as it was run. The user's own code and files are in the folder where it was first started.
fn lab_of(record: &Record, origin: Option<&Origin>) -> Result<Lab> {
    let header = &record.header;
    let overrides = Overrides {
        set: origin.map_or(&header.overrides, |origin| &origin.overrides).clone(),
        only: header.only.clone(),
    };
    let (file, machine) = (&header.lab_file, Machine::from(&header.host));
    let lab = match origin {
        _ if header.plan.experiment.stands_alone() => Lab::from_kept(file, &record.lab_files, &overrides, machine)?,
        Some(origin) if origin.lab_dir.is_dir() => {
            let text = record.lab_files.get(file).context("its lab file is missing")?;
            Lab::parse(&origin.lab_dir.join(file), &String::from_utf8_lossy(text), &overrides, machine)?
        }
        _ => anyhow::bail!(
            "its lab has commands or files of its own, and the folder where it was started is gone or not known"
        ),
    };
    lab.ensure_same_experiment(header, &record.lab_files)?;
    Ok(lab)
}
