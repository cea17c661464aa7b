//! `labrun run`.

use super::execute::execute;
use super::exit::{self, Exit, Failure, OrUsage, Outcome};
use super::flags::Flags;
use super::vet::vet;
use crate::lab::{Lab, Machine};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  labrun labs/81-mmap-vs-read.toml
  labrun scan.toml --scratch /mnt/nvme --set fixtures.data.size=1GiB --only mmap
  labrun scan.toml --require-claims --json > summary.json
  labrun scan.toml --ssh db1 --ssh db2 --host-label '{host}'
  labrun scan.toml --slurm --partition nvme --nodelist 'node[1-4]' --scratch /local";

/// Run labs and write their reports (the default command)
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The lab files
    #[arg(required = true, value_name = "LAB")]
    labs: Vec<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: Args) -> Outcome {
    let (flags, machine) = (&args.flags, Machine::from(&args.flags.host()?));
    // Every lab is read before any is run, so that a mistake in the last does not show up an hour later.
    let load = |path: &PathBuf| {
        let lab = Lab::load(path, &flags.edits.overrides(), machine).usage()?;
        vet(&lab, flags).map(|()| lab)
    };
    let mut worst = Exit::Done;
    for lab in args.labs.iter().map(load).collect::<Result<Vec<Lab>, Failure>>()? {
        worst = worst.max(exit::settle(execute(lab, flags, None)));
        if worst == Exit::Interrupted {
            break;
        }
    }
    Ok(worst)
}
