//! Commands that would not run as their author means them to.

use super::sense::{Fault, fault};
use crate::model::command::{Shell, file_patterns, mentions, shell_syntax};
use crate::model::{Command, OwnCode, Setting, Settings};
use std::path::Path;

pub const ENDS_WITH_ITS_STEP: &str = "labrun would end it before anything is timed. For a load beside the arm, use \
    `background`; start a server before labrun; and otherwise add `wait`";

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
    let shell = settings.command().map(|arm| arm.shell.clone()).unwrap_or_default();
    settings.command().and_then(in_command).or_else(|| in_steps(own, &shell)).or_else(|| in_verify(settings, own))
}

fn in_command(arm: &Command) -> Option<Fault> {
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
        Shell::Sh(false) => fault(
            &[Command::command],
            format!("`{}` needs a shell, and commands run without one", shell_syntax(&arm.command)?),
            "add shell = true, or put it in single quotes if it is an argument",
        ),
    }
}

fn in_steps(own: &OwnCode, shell: &Shell) -> Option<Fault> {
    let steps: [(&[&Setting], _); 3] =
        [(&[OwnCode::prepare], &own.prepare), (&[OwnCode::verify], &own.verify), (&[OwnCode::after], &own.after)];
    let (keys, _) =
        steps.into_iter().find(|(_, step)| step.as_ref().is_some_and(|script| shell.leaves_a_job(script)))?;
    fault(keys, format!("`{}` starts a job with `&`, and leaves it running", keys[0].key.name), ENDS_WITH_ITS_STEP)
}

/// A check of what the arm never touched would pass whatever the arm did.
fn in_verify(settings: &Settings, own: &OwnCode) -> Option<Fault> {
    own.verify.as_ref()?;
    let arm = settings.command()?;
    if own.env.values().chain([&arm.command]).any(|text| mentions(text, "out")) {
        return None;
    }
    fault(
        &[OwnCode::verify],
        format!("`verify` has nothing to verify: `{}` does not write {{out}}", arm.command),
        "have the command write {out}, or check what it prints with `answer` and `expect`",
    )
}
