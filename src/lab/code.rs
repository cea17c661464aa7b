//! Commands that would not run as their author means them to.

use super::problem::Checked;
use super::sense::{Fault, fault};
use super::sweep::Axis;
use crate::model::command::{Shell, file_patterns, mentions, shell_syntax, typography};
use crate::model::{Command, Experiment, Key, OwnCode, Setting, Settings};
use std::collections::HashSet;
use std::path::Path;

const ADD_A_SHELL: &str = "add shell = true, or put it in single quotes if it is an argument";
pub const ENDS_WITH_ITS_STEP: &str = "labrun would end it before anything is timed. For a load beside the arm, use \
    `background`; start a server before labrun; and otherwise add `wait`";

pub fn leaves_a_job(key: &Key) -> String {
    format!("`{}` starts a job with `&`, and leaves it running", key.name)
}

/// Whether a wildcard was meant for a shell shows only in whether files match it: `grep a.*b` is fine as it is.
pub fn refuse_patterns(dir: &Path, groups: &[Vec<Axis>], experiment: &Experiment) -> Checked<()> {
    let commands = experiment.cases().filter_map(|case| case.settings.command());
    let plain: HashSet<&String> = commands.filter(|arm| arm.shell.is_none()).map(|arm| &arm.command).collect();
    for choice in groups.iter().flatten().flatten().filter(|choice| choice.is(Command::command)) {
        if let Some(pattern) = plain.get(&choice.param.written).and_then(|command| matching_pattern(command, dir)) {
            return choice.at.refuse(needs_a_shell(&pattern), ADD_A_SHELL);
        }
    }
    Ok(())
}

fn needs_a_shell(syntax: &str) -> String {
    format!("`{syntax}` needs a shell, and commands run without one")
}

/// The first word of a command that a shell in `dir` would replace by the names of files.
pub fn matching_pattern(command: &str, dir: &Path) -> Option<String> {
    let as_a_shell = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let matches = |word: &String| {
        let (start, rest) =
            word.strip_prefix("~/").map_or((dir.to_owned(), &**word), |rest| (super::place(dir, "~/"), rest));
        let pattern = Path::new(&glob::Pattern::escape(&start.to_string_lossy())).join(rest.replace("**", "*"));
        glob::glob_with(&pattern.to_string_lossy(), as_a_shell).is_ok_and(|mut found| found.any(|path| path.is_ok()))
    };
    file_patterns(command).into_iter().find(matches)
}

pub fn find_fault(settings: &Settings) -> Option<Fault> {
    let own = settings.own_code()?;
    let shell = settings.command().map_or_default(|arm| arm.shell.clone());
    settings.command().and_then(in_command).or_else(|| in_steps(own, &shell)).or_else(|| in_verify(settings, own))
}

fn in_command(arm: &Command) -> Option<Fault> {
    if let Some(sign) = typography(&arm.command) {
        return fault(
            &[Command::command],
            format!("the command has U+{:04X}, which only looks like a space or a quote", u32::from(sign)),
            "type a plain one, or put it in straight quotes if it is meant",
        );
    }
    match &arm.shell {
        Shell::Sh(true) => None,
        Shell::Named(name) if Shell::is_known(&arm.shell.words()[0]) && !name.contains(['\'', '"']) => None,
        Shell::Named(name) => fault(
            &[Command::shell],
            format!("labrun cannot quote values for `{name}`, or watch its pipes"),
            format!(
                "use true or one of {}; or run it as the command, with -c",
                Vec::from_iter(Shell::known()).join(", ")
            ),
        ),
        Shell::Sh(false) if shell_words::split(&arm.command).map_or(true, |words| words.is_empty()) => {
            fault(&[Command::command], "the command cannot be split into words", "close its quotes")
        }
        Shell::Sh(false) => fault(&[Command::command], needs_a_shell(shell_syntax(&arm.command)?), ADD_A_SHELL),
    }
}

fn in_steps(own: &OwnCode, shell: &Shell) -> Option<Fault> {
    let steps: [(&[&Setting], _); 3] =
        [(&[OwnCode::prepare], &own.prepare), (&[OwnCode::verify], &own.verify), (&[OwnCode::after], &own.after)];
    let (keys, _) =
        steps.into_iter().find(|(_, step)| step.as_ref().is_some_and(|script| shell.leaves_a_job(script)))?;
    fault(keys, leaves_a_job(&keys[0].key), ENDS_WITH_ITS_STEP)
}

/// A check of what the arm never touched would pass whatever the arm did.
fn in_verify(settings: &Settings, own: &OwnCode) -> Option<Fault> {
    own.verify.as_ref()?;
    let arm = settings.command()?;
    if own.writable || own.env.values().chain([&arm.command]).any(|text| mentions(text, "out")) {
        return None;
    }
    fault(
        &[OwnCode::verify],
        format!("`verify` has nothing to verify: `{}` does not write {{out}}", arm.command),
        "have the command write {out}, or check what it prints with `answer` and `expect`",
    )
}
