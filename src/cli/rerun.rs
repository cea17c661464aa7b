//! `labrun rerun`: the lab that a run kept, run again, and compared with it.

use super::exit::{OrUsage, Outcome};
use super::flags::{DEFAULT_EVIDENCE, Flags};
use super::{execute, print, results, vet};
use crate::lab::{Lab, Machine, Overrides, Place};
use crate::model::command::as_text;
use crate::record::{Folder, LAB_DIR, LabFiles, REVISION_DIR, Record, slug};
use crate::remote::copy;
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeSet;
use std::io::{IsTerminal, stderr, stdin};
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  labrun rerun evidence/scan/2027-01-02T170931Z-amd-epyc
  labrun rerun RUN --scratch /mnt/xfs --host-label xfs
  labrun rerun RUN --set fixtures.log.path=/var/log/big.log --yes
  labrun rerun RUN --ssh db1 --ssh db2";

/// Run the lab of an earlier run again, then compare the two
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The run's folder, from anywhere
    run: PathBuf,
    /// Run the lab's commands without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(Args { run, yes, mut flags }: Args) -> Outcome {
    let folder = super::locate::run(&run).usage()?;
    let record = Record::load(&folder).usage()?;
    let header = &record.header;
    let given = flags.edits.overrides();
    // The labrun that wrote format 1 timed the first call of every function.
    let has_functions = header.plan.experiment.cases().any(|case| case.settings.function().is_some());
    let as_it_was = (header.format == 1 && has_functions).then(|| "calls=first".to_owned());
    let stored: Vec<String> = header.overrides.iter().cloned().chain(as_it_was).collect();
    let overrides = Overrides {
        set: stored.iter().cloned().chain(given.set).collect(),
        only: if given.only.is_empty() { header.only.clone() } else { given.only },
    };
    let (files, machine) = (kept_files(&record).usage()?, Machine::from(&flags.host()?));
    let mut lab = Lab::from_kept(&header.lab_file, &files, &overrides, machine).usage()?;
    let is_given = |place: &Place| place.set_by.is_some_and(|index| index >= stored.len());
    refuse_places(lab.places().iter().filter(|place| !is_given(place) && !place.may_be_built)).usage()?;
    vet::vet_claims(&lab, &flags)?;
    stay_out_of(&folder, &record, &lab, &mut flags).usage()?;
    if !lab.plan.experiment.commands().is_empty() {
        let kept_in = if record.revision.is_some() { REVISION_DIR } else { LAB_DIR };
        print::note(what_it_runs(&lab, &folder.path().join(kept_in)));
        if !yes {
            ask().usage()?;
        }
    }
    let mut _copy = None;
    if !flags.hosts.any() {
        crate::interrupt::listen()?;
        copy::anchor(&mut lab, Path::new(""), |place, _| !is_given(place))?;
        _copy = Some(copy::unpack(&mut lab, &flags.scratch)?);
        vet::vet_places(&lab, &flags)?;
    }
    execute::execute(lab, &flags, Some(&folder))
}

/// The lab's files, with its words and claims as last edited.
fn kept_files(record: &Record) -> Result<LabFiles> {
    let header = &record.header;
    let is_needed = |name: &&String| header.plan.words.prose().all(|prose| prose != *name);
    if let Some(name) = header.lab_files.iter().filter(is_needed).find(|name| !record.lab_files.contains_key(*name)) {
        bail!("cannot run the lab again: {LAB_DIR}/{name} is missing, unreadable or a link");
    }
    let mut files = record.lab_files.clone();
    if let Some((_, revised)) = &record.revision {
        files.extend(revised.clone());
        // The edited lab may have been saved under another name.
        let renamed = revised.keys().find(|name| name.ends_with(".toml") && !record.lab_files.contains_key(*name));
        if let Some(name) = renamed.filter(|_| !revised.contains_key(&header.lab_file)) {
            files.remove(name);
            files.insert(header.lab_file.clone(), revised[name].clone());
        }
    }
    Ok(files)
}

/// A stranger's lab does not get to choose what is read or written on this machine.
fn refuse_places<'a>(places: impl Iterator<Item = &'a Place>) -> Result<()> {
    let mut keys: Vec<(&str, Vec<&str>)> = Vec::new();
    for place in places {
        match keys.iter_mut().find(|(key, _)| *key == place.key) {
            Some((_, values)) => values.push(&place.written),
            None => keys.push((&place.key, vec![&place.written])),
        }
    }
    let line = |(key, values): &(&str, Vec<&str>)| {
        let value = if let [one] = values[..] { one.to_owned() } else { toml::Value::from(values.clone()).to_string() };
        format!("\n  --set {}", shell_words::quote(&format!("{key}={value}")))
    };
    ensure!(
        keys.is_empty(),
        "this lab names places that its evidence does not hold. Say where each is here; in the run they were:{}",
        keys.iter().map(line).collect::<String>()
    );
    Ok(())
}

/// For `labrun rerun .`: the new run goes beside the old where that lies in evidence, and through none of its links.
fn stay_out_of(folder: &Folder, record: &Record, lab: &Lab, flags: &mut Flags) -> Result<()> {
    let (run, here) = (folder.path().canonicalize()?, std::env::current_dir()?);
    if here.starts_with(&run) && flags.evidence == Path::new(DEFAULT_EVIDENCE) {
        flags.evidence = results::evidence_of(folder, record).unwrap_or(DEFAULT_EVIDENCE.into());
    }
    let written_to = [flags.evidence.join(slug(&lab.plan.name)), flags.scratch.clone()];
    for place in written_to.iter().map(|place| here.join(place)) {
        if let Some(entry) = place.strip_prefix(&run).ok().and_then(Path::to_str).filter(|name| !name.contains("..")) {
            Folder::new(&run).inside(entry)?;
            // What labrun keeps there has names of its own.
            let link = place.read_dir().into_iter().flatten().flatten().find(|entry| entry.path().is_symlink());
            ensure!(link.is_none(), "{} holds a link: run labrun from another folder", place.display());
        }
    }
    Ok(())
}

/// Everything of the author's that decides what would be executed.
fn what_it_runs(lab: &Lab, kept_in: &Path) -> String {
    let experiment = &lab.plan.experiment;
    let own = || experiment.cases().filter_map(|case| case.settings.own_code());
    let params = own().flat_map(|own| &own.params).map(|(name, value)| format!("{name} = {}", as_text(value)));
    let env = own().flat_map(|own| &own.env).map(|(name, value)| format!("{name}={value}"));
    let files =
        lab.files.keys().filter(|name| **name != lab.file && lab.plan.words.prose().all(|prose| prose != *name));
    let sections = [
        ("This lab runs these commands, with your rights:".to_owned(), experiment.commands()),
        ("with these parameters:".to_owned(), params.collect::<BTreeSet<_>>().into_iter().collect()),
        ("with these in their environment:".to_owned(), env.collect::<BTreeSet<_>>().into_iter().collect()),
        (format!("and they can use these files, which are in {}:", kept_in.display()), files.cloned().collect()),
    ];
    let shown = sections.into_iter().filter(|(_, items)| !items.is_empty()).flat_map(|(heading, items)| {
        std::iter::once(heading).chain(items.into_iter().map(|item| format!("  {}", item.replace('\n', "\n  │ "))))
    });
    shown.collect::<Vec<_>>().join("\n")
}

fn ask() -> Result<()> {
    ensure!(
        stdin().is_terminal() && stderr().is_terminal(),
        "there is no terminal to ask on, so nothing was run. If you trust these commands, add --yes"
    );
    eprint!("Run them? [y/N] ");
    let mut answer = String::new();
    stdin().read_line(&mut answer).context("cannot read the answer")?;
    ensure!(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()), "nothing was run");
    Ok(())
}
