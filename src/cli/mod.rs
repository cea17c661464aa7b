//! The command line: one file a command, and the only code that prints or exits.

mod cache;
mod exit;
mod print;
mod publish;
mod report;

use clap::{Parser, Subcommand};
use exit::Outcome;
use std::process::ExitCode;

/// Reproducible file-I/O experiments
#[derive(Parser)]
#[command(name = "labrun", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Report(report::Args),
    Publish(publish::Args),
    Cache(cache::Args),
}

fn dispatch(command: Command) -> Outcome {
    match command {
        Command::Report(args) => report::run(args),
        Command::Publish(args) => publish::run(args),
        Command::Cache(args) => cache::run(args),
    }
}

pub fn main() -> ExitCode {
    exit::finish(dispatch(Cli::parse().command))
}
