//! The command line: one file a command, and the only code that prints or exits.

mod cache;
mod check;
mod compare;
mod describe;
mod execute;
mod exit;
mod fixtures;
mod flags;
mod host;
mod host_flags;
mod locate;
mod new;
mod print;
mod progress;
mod publish;
mod remote;
mod report;
mod rerun;
mod results;
mod resume;
mod run;
mod time;
mod vet;

use crate::arm;
use clap::{CommandFactory, Parser, Subcommand};
use exit::{Exit, Outcome};
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  labrun new scan && labrun scan.toml       write a lab, and run it
  labrun time 'gzip -c {file}' 'zstd -c {file}' --file data.csv
  labrun publish evidence/scan/RUN --format hugo --to blog/content/posts
  labrun rerun evidence/scan/RUN            on other hardware, then compare

Exit status: 0 done; 1 an arm failed or answered wrongly, or nothing could be measured;
2 bad usage or a bad lab; 3 a required claim does not hold; 130 interrupted.";

/// Reproducible file-I/O experiments: a TOML lab in, a report that can be believed out
#[derive(Parser)]
#[command(name = "labrun", version, override_usage = "labrun LAB.toml... [OPTIONS]\n       labrun <COMMAND>", after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one, made once")]
enum Command {
    Run(run::Args),
    Check(check::Args),
    New(new::Args),
    Time(time::Args),
    Fixtures(fixtures::Args),
    Resume(resume::Args),
    Report(report::Args),
    Publish(publish::Args),
    Compare(compare::Args),
    Rerun(rerun::Args),
    Cache(cache::Args),
    Host(host::Args),
    /// Print a script that completes labrun's commands in a shell
    #[command(after_help = "Example:\n  labrun completions bash > ~/.local/share/bash-completion/completions/labrun")]
    Completions {
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    #[command(after_help = "Example:\n  labrun man | man -l -")]
    Man,
    /// Print a JSON Schema for labs, for editors
    #[command(
        after_help = "Example:\n  labrun schema > lab.schema.json    then start a lab with:  #:schema lab.schema.json"
    )]
    Schema,
}

fn dispatch(command: Command) -> Outcome {
    match command {
        Command::Run(args) => run::run(args),
        Command::Check(args) => check::run(args),
        Command::New(args) => new::run(args),
        Command::Time(args) => time::run(args),
        Command::Fixtures(args) => fixtures::run(args),
        Command::Resume(args) => resume::run(args),
        Command::Report(args) => report::run(args),
        Command::Publish(args) => publish::run(args),
        Command::Compare(args) => compare::run(args),
        Command::Rerun(args) => rerun::run(args),
        Command::Cache(args) => cache::run(args),
        Command::Host(args) => host::run(args),
        Command::Completions { shell } => describe::completions(Cli::command(), shell),
        Command::Man => describe::man(Cli::command()),
        Command::Schema => describe::schema(),
    }
}

/// `labrun LAB` is `labrun run LAB`. A mistyped command is left for clap, which suggests the right one.
fn with_default_command(mut args: Vec<OsString>) -> Vec<OsString> {
    let Some(first) = args.get(1).map(|first| first.to_string_lossy()) else { return args };
    let is_command = Command::has_subcommand(&first) || ["help", "-h", "--help", "-V", "--version"].contains(&&*first);
    if !is_command && (first.contains(['.', '/']) || first.starts_with('-') || Path::new(&*first).exists()) {
        args.insert(1, "run".into());
    } else if let Some(lab) = Some(format!("{first}.toml")).filter(|lab| !is_command && Path::new(lab).is_file()) {
        args.splice(1..2, ["run".into(), lab.into()]);
    } else if first == "time" {
        time::join_shell_to_its_flag(&mut args);
    }
    args
}

pub fn main() -> ExitCode {
    let args: Vec<OsString> = std::env::args_os().collect();
    if args.get(1).is_some_and(|first| first == arm::WORKER_FLAG) {
        return exit::finish(arm::serve().map(|()| Exit::Done).map_err(Into::into));
    }
    if args.get(1).is_some_and(|first| first == crate::remote::AGENT_FLAG) {
        return exit::finish(crate::remote::serve().map(|()| Exit::Done).map_err(Into::into));
    }
    exit::finish(dispatch(Cli::parse_from(with_default_command(args)).command))
}
