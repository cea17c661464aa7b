//! Commands that would not run as their author means them to.

use super::sense::{Fault, fault};
use crate::model::{Command, Settings};

const SHELL_OPERATORS: [&str; 9] = ["|", "||", "&&", ";", ">", ">>", "<", "2>", "2>&1"];

/// The first word of `command` that only a shell would understand.
pub fn shell_operator(command: &str) -> Option<String> {
    let is_operator = |word: &str| {
        SHELL_OPERATORS.contains(&word) || [">/", ">{", "<{", "2>/"].iter().any(|start| word.starts_with(start))
    };
    let unquoted = |word: &String| command.split_whitespace().any(|raw| raw == word);
    shell_words::split(command).ok()?.into_iter().find(|word| is_operator(word) && unquoted(word))
}

pub fn find_fault(settings: &Settings) -> Option<Fault> {
    let command = &settings.command().filter(|arm| !arm.shell)?.command;
    if shell_words::split(command).map_or(true, |words| words.is_empty()) {
        return fault(&[Command::command], "the command cannot be split into words", "close its quotes");
    }
    fault(
        &[Command::command],
        format!("`{}` needs a shell, and commands run without one", shell_operator(command)?),
        "add shell = true, or quote it if it is an argument",
    )
}
