//! `labrun time`: a lab written from flags. The evidence keeps it like any other, so it can be run again.

use super::execute::execute;
use super::exit::{OrUsage, Outcome};
use super::flags::Flags;
use super::vet::vet;
use crate::lab::{Lab, Machine};
use crate::model::command::{mentions, possible_names};
use crate::record::slug;
use anyhow::anyhow;
use std::path::Path;
use toml::{Table, Value};

const EXAMPLES: &str = "\
Examples:
  labrun time 'sleep 0.01' 'sleep 0.02'
  labrun time 'wc -l {file}' 'grep -c \"\" {file}' --file access.log --cache cold,warm --answer first-word
  labrun time --shell 'sort {file} | uniq' 'sort -u {file}' --file words.txt --answer stdout";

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
    /// Run the commands through sh
    #[arg(long)]
    shell: bool,
    /// A shell command to run, untimed, before each sample
    #[arg(long, value_name = "COMMAND")]
    prepare: Option<String>,
    /// Rounds that do not count [default: 1]
    #[arg(long, value_name = "N")]
    warmup: Option<u32>,
    /// Name the commands, in order
    #[arg(long, short = 'n', value_name = "NAME")]
    name: Vec<String>,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: Args) -> Outcome {
    for command in &args.commands {
        if let Some(operator) = crate::model::command::shell_syntax(command).filter(|_| !args.shell) {
            return Err(anyhow!(
                "`{operator}` in `{command}` needs a shell, and commands run without one: add --shell"
            ))
            .usage();
        }
        if args.file.is_empty() && mentions(command, "file") {
            return Err(anyhow!("`{command}` uses {{file}}: say which with --file")).usage();
        }
    }
    let machine = Machine::from(&args.flags.host()?);
    let (file, text) = (format!("{}.toml", lab_name(&args)), lab_table(&args).to_string());
    let lab = Lab::parse(file.as_ref(), &text, &args.flags.edits.overrides(), machine).usage()?;
    vet(&lab, &args.flags)?;
    execute(lab, &args.flags, None)
}

/// Such as `time-gzip-zstd-3fa91c`. Other commands are another lab, with its own folder and its own post.
fn lab_name(args: &Args) -> String {
    let program = |command: &String| {
        let name = possible_names(command).next()?.rsplit('/').next()?;
        Some(slug(&name[..name.floor_char_boundary(24)]))
    };
    let programs: Vec<String> = args.commands.iter().take(3).filter_map(program).collect();
    let hash = blake3::hash(args.commands.join("\0").as_bytes()).to_hex();
    format!("time-{}-{}", programs.join("-"), &hash[..6])
}

/// The shell has spelled out `~`, and the lab is to be published.
fn from_home(path: &String) -> String {
    let home = std::env::home_dir().filter(|home| home.parent().is_some());
    home.and_then(|home| Some(format!("~/{}", Path::new(path).strip_prefix(home).ok()?.display())))
        .unwrap_or(path.clone())
}

fn lab_table(args: &Args) -> Table {
    let sweep = |values: &[String]| match values {
        [] => None,
        [one] => Some(Value::from(one.clone())),
        many => Some(Value::from(many.to_vec())),
    };
    let table = |key: &str, value: Value| Value::Table(Table::from_iter([(key.to_owned(), value)]));
    let mut arms = Table::new();
    for (index, command) in args.commands.iter().enumerate() {
        let name = args.name.get(index).unwrap_or(command).trim();
        arms.insert(
            if arms.contains_key(name) { format!("{name} ({})", index + 1) } else { name.into() },
            table("command", command.clone().into()),
        );
    }
    let entries = [
        ("title", Some(arms.keys().cloned().collect::<Vec<_>>().join(" vs ").into())),
        ("cache", sweep(&args.cache)),
        ("answer", args.answer.clone().map(Value::from)),
        ("shell", args.shell.then_some(true.into())),
        ("prepare", args.prepare.clone().map(Value::from)),
        ("warmup", args.warmup.map(Value::from)),
        (
            "fixtures",
            sweep(&Vec::from_iter(args.file.iter().map(from_home))).map(|path| table("file", table("path", path))),
        ),
        ("arms", Some(arms.into())),
    ];
    entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}
