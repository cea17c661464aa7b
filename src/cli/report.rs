//! `labrun report`.

use super::exit::{Exit, Failure, OrUsage, Outcome};
use super::flags::OutputFlags;
use super::results::{self, Detail};
use crate::analysis::summarize;
use crate::record::{self, Folder, Record};
use crate::{lab, report};
use std::path::{Path, PathBuf};

/// Write a run's report again, without measuring
#[derive(clap::Args)]
#[command(after_help = "Examples:
  labrun report evidence/scan/2027-01-02T170931Z-laptop
  labrun report RUN --lab labs/scan.toml     # after editing its title, notes or claims
  labrun report RUN --templates my-templates")]
pub struct Args {
    /// The run's folder, or a lab's name for its latest run
    run: PathBuf,
    /// Take the words, labels, claims and baseline from this edited lab
    #[arg(long, value_name = "LAB")]
    lab: Option<PathBuf>,
    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(args: Args) -> Outcome {
    let folder = super::locate::run(&args.run).usage()?;
    let load = || Record::load(&folder).usage();
    if let Some(lab) = &args.lab {
        revise(&folder, load()?, lab, args.output.templates.as_deref())?;
    }
    match results::show_loaded(&folder, load()?, Detail::Full, &args.output)? {
        // The arms failed when they ran. Reporting that is no failure, unless the report is a gate.
        Exit::Failed if !args.output.require_claims => Ok(Exit::Done),
        exit => Ok(exit),
    }
}

/// Stores the lab's words and claims, but only once they are known to render.
pub fn revise(folder: &Folder, mut record: Record, lab: &Path, templates: Option<&Path>) -> Result<(), Failure> {
    let (revision, files) = lab::revision(lab, &record.header, &record.lab_files).usage()?;
    record.revise(revision.clone(), files.clone());
    report::render(&record, &summarize(&record), templates).usage()?;
    record::revise(folder, &revision, &files)?;
    Ok(())
}
