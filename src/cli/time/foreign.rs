//! hyperfine's flags that `labrun time` does not take, each with what to do instead.

use clap::{Arg, ArgAction, ArgMatches, Command};

struct Flag {
    long: &'static str,
    short: Option<char>,
    takes_value: bool,
    instead: &'static str,
}

const fn flag(long: &'static str, short: Option<char>, instead: &'static str) -> Flag {
    Flag { long, short, takes_value: true, instead }
}

const OTHER_MARKUP: &str = "use --export-markdown, and convert that, as with pandoc";

const FLAGS: [Flag; 12] = [
    flag(
        "min-runs",
        Some('m'),
        "labrun goes on until its verdict is precise. Fix the count with --runs N, or ask for more with --set precision=0.5% --set budget=30s",
    ),
    flag("max-runs", Some('M'), "fix the count with --runs N, or limit the time with --set budget=10s"),
    flag("metrics", None, "rank by another measure with --set measure=cpu, and add columns with --set show=memory"),
    flag(
        "time-unit",
        Some('u'),
        "units are chosen to suit the figures. --export-csv, --export-json and --json are always in seconds",
    ),
    flag("sort", None, "the report ranks the commands, and the exports keep their order"),
    flag("reference", None, "put that command first, since the first is the baseline"),
    flag("reference-name", None, "put that command first, and name it with -n"),
    flag(
        "style",
        None,
        "colour and progress follow the terminal. NO_COLOR=1 turns colour off, and --json prints only the summary",
    ),
    flag(
        "output",
        None,
        "output always goes through a pipe, as with --output=pipe. To write a file, use --shell 'COMMAND > {out}'",
    ),
    flag("export-asciidoc", None, OTHER_MARKUP),
    flag("export-orgmode", None, OTHER_MARKUP),
    Flag {
        takes_value: false,
        ..flag(
            "show-output",
            None,
            "a command that fails has its standard error shown, and --answer stdout records and compares what it prints",
        )
    },
];

/// The refusal of the first such flag that was given.
pub struct Foreign(pub Option<String>);

impl clap::FromArgMatches for Foreign {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = FLAGS.iter().find(|flag| matches.contains_id(flag.long));
        Ok(Foreign(given.map(|flag| {
            let short = flag.short.map_or_default(|short| format!(" (-{short})"));
            format!("hyperfine's --{}{short} is not a flag of labrun: {}", flag.long, flag.instead)
        })))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Foreign::from_arg_matches(matches)?;
        Ok(())
    }
}

impl clap::Args for Foreign {
    fn augment_args(command: Command) -> Command {
        command.args(FLAGS.iter().map(|flag| {
            let arg = Arg::new(flag.long).long(flag.long).short(flag.short).hide(true).action(ArgAction::Append);
            if flag.takes_value { arg } else { arg.num_args(0).default_missing_value("") }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Foreign::augment_args(command)
    }
}
