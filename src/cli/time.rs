//! `labrun time`: a lab written from flags. The evidence keeps it like any other, so it can be run again.

mod arm;
mod draft;
mod exports;
mod foreign;
mod hyperfine;
mod parameters;
mod portable;

use super::execute::make_runs;
use super::exit::{OrUsage, Outcome};
use super::flags::Flags;
use super::vet::vet;
use crate::lab::{Lab, Machine};
use crate::model::command::Shell;
use anyhow::{Result, anyhow, ensure};
use parameters::Parameter;
use std::ffi::OsString;

const EXAMPLES: &str = "\
Examples:
  labrun time 'sleep 0.01' 'sleep 0.02'
  labrun time 'wc -l {file}' 'grep -c \"\" {file}' --file access.log --cache cold,warm --answer first-word
  labrun time --shell 'sort {file} | uniq' 'sort -u {file}' --file words.txt --answer stdout
  labrun time -P level 1 9 -D 4 'gzip -{level}' --input data.csv --export-markdown gzip.md";

/// Shells that labrun cannot run commands through, but that nobody means to time by `--shell NAME`.
const OTHER_SHELLS: [&str; 8] = ["fish", "nu", "csh", "tcsh", "pwsh", "elvish", "xonsh", "yash"];
const SHELL_OPTIONS: [&str; 12] =
    ["--norc", "--noprofile", "--posix", "--login", "-l", "-f", "-e", "-u", "-eu", "-euo", "-o", "pipefail"];

/// Compare commands, with no lab file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The first is the baseline. {file} stands for --file, and {out} for a fresh output
    #[arg(required = true, value_name = "COMMAND")]
    commands: Vec<String>,
    /// The file or tree that the commands read; repeat it for more
    #[arg(long, value_name = "PATH")]
    file: Vec<String>,
    /// The cache state of --file: warm (the default), cold or steady; several make a sweep
    #[arg(long, value_name = "STATE", value_delimiter = ',', requires = "file")]
    cache: Vec<String>,
    /// Check that the commands print the same: stdout or first-word
    #[arg(long, value_name = "WHERE")]
    answer: Option<String>,
    /// A shell command that checks {out} after each sample
    #[arg(long, value_name = "COMMAND")]
    verify: Option<String>,
    /// Run the commands through sh, or through the shell that is named
    #[arg(long, short = 'S', value_name = "NAME", num_args = 0..=1, require_equals = true, default_missing_value = "default")]
    shell: Option<String>,
    /// Run the commands without a shell (the default)
    #[arg(short = 'N', conflicts_with = "shell")]
    no_shell: bool,
    /// Rounds that do not count [default: 1]
    #[arg(long, short, value_name = "N")]
    warmup: Option<u32>,
    /// The same as --rounds
    #[arg(long, short, value_name = "N", conflicts_with = "rounds")]
    runs: Option<u32>,
    /// Name the commands, in order
    #[arg(long, short, alias = "command-name", value_name = "NAME", allow_hyphen_values = true)]
    name: Vec<String>,
    /// A shell command to run once, first. If it uses a parameter, it runs before each sample
    #[arg(long, short, value_name = "COMMAND")]
    setup: Option<String>,
    /// A shell command to run, untimed, before each sample; give one for all commands, or one for each
    #[arg(long, short, value_name = "COMMAND")]
    prepare: Vec<String>,
    /// The same, after each sample
    #[arg(long, short = 'C', alias = "after", value_name = "COMMAND")]
    conclude: Vec<String>,
    /// A shell command to run once, last. If it or --setup uses a parameter, it runs after each sample
    #[arg(long, short, value_name = "COMMAND")]
    cleanup: Option<String>,
    /// Time the commands with each number from MIN to MAX as {NAME}
    #[arg(long, short = 'P', num_args = 3, value_names = ["NAME", "MIN", "MAX"], allow_negative_numbers = true)]
    parameter_scan: Vec<String>,
    /// The step of --parameter-scan [default: 1]
    #[arg(long, short = 'D', value_name = "STEP", requires = "parameter_scan", allow_negative_numbers = true)]
    parameter_step_size: Option<String>,
    /// Time the commands with each of these values, separated by commas, as {NAME}; repeat it for more
    #[arg(long, short = 'L', num_args = 2, value_names = ["NAME", "VALUES"], allow_hyphen_values = true)]
    parameter_list: Vec<String>,
    /// Accept any exit status, or those listed
    #[arg(long, short, value_name = "STATUSES", num_args = 0..=1, require_equals = true, default_missing_value = "all-non-zero")]
    ignore_failure: Option<String>,
    /// Accept a command that leaves a process running. It is ended after each sample
    #[arg(long)]
    daemon: bool,
    /// A file to be the commands' standard input
    #[arg(long, value_name = "FILE")]
    input: Option<String>,
    /// Environment variables, as 'A=1 B="x y"'; give one for all commands, or one for each
    #[arg(long, value_name = "ASSIGNMENTS")]
    env: Vec<String>,
    #[command(flatten)]
    exports: exports::Exports,
    #[command(flatten)]
    foreign: foreign::Foreign,
    #[command(flatten)]
    flags: Flags,
}

impl Args {
    fn shell(&self) -> Shell {
        match self.shell.as_deref() {
            None | Some("none") => Shell::Sh(false),
            Some("default") => Shell::Sh(true),
            Some(name) => Shell::Named(name.into()),
        }
    }

    fn parameters(&self) -> Result<Vec<Parameter>> {
        let step = self.parameter_step_size.as_deref();
        let scans = self.parameter_scan.chunks(3).map(|scan| Parameter::scan(&scan[0], &scan[1], &scan[2], step));
        let lists = self.parameter_list.chunks(2).map(|list| Ok(Parameter::list(&list[0], &list[1])));
        let parameters: Vec<Parameter> = scans.chain(lists).collect::<Result<_>>()?;
        for (index, Parameter { name, .. }) in parameters.iter().enumerate() {
            ensure!(
                parameters[..index].iter().all(|other| other.name != *name),
                "the parameter `{name}` is given twice"
            );
        }
        Ok(parameters)
    }
}

/// Makes `--shell bash` into `--shell=bash`. Any other word after `--shell` is a command to time.
pub fn join_shell_to_its_flag(args: &mut Vec<OsString>) {
    let names_a_shell = |text: &str| {
        let mut words = text.split_whitespace();
        let name = words.next().and_then(|program| program.rsplit('/').next()).unwrap_or_default();
        let is_shell = Shell::is_known(name) || OTHER_SHELLS.contains(&name) || text == "none" || text == "default";
        is_shell && words.all(|word| SHELL_OPTIONS.contains(&word))
    };
    let is_pair =
        |pair: &[OsString]| (pair[0] == "--shell" || pair[0] == "-S") && pair[1].to_str().is_some_and(names_a_shell);
    if let Some(index) = args.windows(2).position(is_pair) {
        args[index] = format!("--shell={}", args.remove(index + 1).display()).into();
    }
}

pub fn run(args: Args) -> Outcome {
    if let Some(refusal) = &args.foreign.0 {
        return Err(anyhow!("{refusal}")).usage();
    }
    let draft = draft::draft(&args).usage()?;
    args.exports.vet(args.file.iter().chain(&args.input)).usage()?;
    let machine = Machine::from(&args.flags.host()?);
    let (file, text) = (format!("{}.toml", draft.name), draft.lab.to_string());
    let lab = Lab::parse(file.as_ref(), &text, &args.flags.edits.overrides(), machine).usage()?;
    vet(&lab, &args.flags)?;
    let made = args.exports.keeping_standard_output(|| make_runs(lab, &args.flags, None))??;
    args.exports.write(&made.runs, &draft.written_in)?;
    Ok(made.exit)
}
