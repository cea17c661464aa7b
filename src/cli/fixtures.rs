//! `labrun fixtures`.

use super::exit::{Exit, OrUsage, Outcome};
use super::print;
use crate::lab::{Lab, Machine, Overrides};
use crate::{host, interrupt, run};
use std::path::PathBuf;

/// Only generate a lab's fixtures, and print their BLAKE3 hashes as b3sum does
#[derive(clap::Args)]
#[command(after_help = "Example:\n  labrun fixtures labs/cold-vs-warm.toml /tmp/data --set fixtures.text.size=4GiB")]
pub struct Args {
    /// The lab file
    lab: PathBuf,
    /// Where they go. Nothing there is replaced
    dir: PathBuf,
    /// Change a key of the lab, as in fixtures.data.size=1GiB
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

pub fn run(args: Args) -> Outcome {
    let machine = Machine::from(&host::describe(&args.dir, None)?);
    let lab = Lab::load(&args.lab, &Overrides { set: args.set, only: Vec::new() }, machine).usage()?;
    interrupt::listen()?;
    let made = run::generate_into(&lab, &args.dir)?;
    if made.is_empty() {
        print::note("this lab generates no fixture");
    }
    for (path, hash) in made {
        print::out(format_args!("{hash}  {}\n", print::tame(path.display())))?;
    }
    Ok(Exit::Done)
}
