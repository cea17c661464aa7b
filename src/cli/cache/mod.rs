//! `labrun cache`: page-cache status and control, with vmtouch's flags.

mod args;
mod hold;
mod job;
mod json;
mod output;
mod pidfile;
mod report;
mod roots;
mod shortfall;
mod text;
mod watch;

pub use args::Args;

use super::exit::Outcome;
use job::Job;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use output::Output;
use roots::Roots;

pub fn run(args: Args) -> Outcome {
    // A crawl keeps the directories above each thread open. If this is refused, a very deep tree will report it.
    let _ = getrlimit(Resource::RLIMIT_NOFILE).and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most));

    let job =
        Job { args: &args, selection: &args.selection()?, roots: &Roots::open(&args)?, output: Output::new(&args) };
    let report = match args.watch {
        Some(every) => return watch::run(job, every),
        None if args.locks() => return hold::run(&job),
        None if args.evict => job.evict()?,
        None if args.touch => job.touch()?,
        None => job.status(None)?,
    };
    Ok(job.output.finish(&report)?)
}
