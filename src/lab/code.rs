//! `command` and `python`: the user's own code as an arm.

use super::problem::Checked;
use super::sweep::{Choice, Picks};
use crate::model::Code;

const SHELL_OPERATORS: [&str; 9] = ["|", "||", "&&", ";", ">", ">>", "<", "2>", "2>&1"];

pub fn read(taken: &Picks) -> Checked<Option<Code>> {
    match (taken.get("command"), taken.get("python")) {
        (Some(choice), _) => command(choice, taken).map(Some),
        (_, Some(choice)) => {
            let (script, function) = split_python(choice)?;
            let interpreter = taken.value("interpreter").unwrap_or("python3".into());
            Ok(Some(Code::Python { script: script.into(), function: function.into(), interpreter }))
        }
        _ => Ok(None),
    }
}

pub fn split_python(choice: &Choice) -> Checked<(&str, &str)> {
    let parts = choice.param.written.rsplit_once(':').map(|(script, function)| (script.trim(), function.trim()));
    let is_name = |function: &str| !function.is_empty() && function.chars().all(|c| c.is_alphanumeric() || c == '_');
    parts
        .filter(|(_, function)| is_name(function))
        .ok_or_else(|| choice.at.problem("`python` names a script and a function in it", "as in \"scan.py:chunked\""))
}

/// The first word of `command` that only a shell would understand.
pub fn shell_operator(command: &str) -> Option<String> {
    let is_operator = |word: &str| {
        SHELL_OPERATORS.contains(&word) || [">/", ">{", "<{", "2>/"].iter().any(|start| word.starts_with(start))
    };
    let unquoted = |word: &String| command.split_whitespace().any(|raw| raw == word);
    shell_words::split(command).ok()?.into_iter().find(|word| is_operator(word) && unquoted(word))
}

fn command(choice: &Choice, taken: &Picks) -> Checked<Code> {
    let command = choice.param.written.clone();
    let shell = taken.value("shell").unwrap_or(false);
    if !shell {
        if shell_words::split(&command).map_or(true, |words| words.is_empty()) {
            return choice.at.refuse("the command cannot be split into words", "close its quotes");
        }
        if let Some(operator) = shell_operator(&command) {
            return choice.at.refuse(
                format!("`{operator}` needs a shell, and commands run without one"),
                "add shell = true, or quote it if it is an argument",
            );
        }
    }
    let answer = taken.value("answer").unwrap_or_default();
    let self_timed = taken.value::<String>("timer").is_some_and(|timer| timer == "self");
    Ok(Code::Command { command, shell, answer, self_timed })
}
