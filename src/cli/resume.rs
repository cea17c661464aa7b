//! `labrun resume`.

use super::execute::finish;
use super::exit::{OrUsage, Outcome};
use super::flags::{DEFAULT_SCRATCH, OutputFlags};
use super::print;
use super::progress::Progress;
use super::results::{self, Detail};
use crate::interrupt;
use crate::run::{Refused, Resumable};
use std::path::PathBuf;

/// Finish an interrupted run
#[derive(clap::Args)]
#[command(after_help = "Example:\n  labrun resume evidence/scan/2027-01-02T170931Z-amd-epyc")]
pub struct Args {
    /// The run's folder
    run: PathBuf,
    /// Where fixtures are made [default: where the run made them]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(args: Args) -> Outcome {
    interrupt::listen()?;
    let (folder, mut progress) = (super::locate::run(&args.run).usage()?, Progress::default());
    match Resumable::open(&folder, args.scratch.as_deref(), DEFAULT_SCRATCH.as_ref(), &mut progress) {
        Ok(Resumable::Unfinished(run)) => finish(*run, progress, &args.output),
        Ok(Resumable::Complete) => {
            drop(progress);
            print::note("this run has all its samples");
            results::show(&folder, Detail::Full, &args.output)
        }
        Err(error) if error.is::<Refused>() => Err(error).usage(),
        Err(error) => Err(error.into()),
    }
}
