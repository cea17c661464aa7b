//! Commands with `{names}` in them. A value is filled in as text: it is never split or evaluated.

mod plain;
mod script;
mod shell;

pub use plain::{file_patterns, shell_syntax, typography, without_shell};
pub use shell::{STAGE_LOG, Shell, simple_commands};

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What each name in braces stands for. Other braces are left alone, so awk programs work.
pub type Values = BTreeMap<String, String>;

/// A program with its arguments, and what it needs in its environment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Invocation {
    pub words: Vec<String>,
    pub env: BTreeMap<String, String>,
}

impl Invocation {
    /// Which word is the script, if the program is a shell with `-c` or `-ec`.
    fn script_index(&self) -> Option<usize> {
        let takes_script = |word: &String| word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
        let is_option = |word: &&String| word.starts_with('-') || *word == "pipefail";
        let index = self.words.iter().skip(1).take_while(is_option).position(takes_script)? + 2;
        (Shell::is_known(&self.words[0]) && !self.words.get(index)?.starts_with('-')).then_some(index)
    }

    pub fn script(&self) -> Option<&str> {
        Some(&self.words[self.script_index()?])
    }
}

/// The exit statuses that count as success.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ExitCodes {
    #[default]
    Zero,
    /// Any that the program chose itself.
    Any,
    #[serde(untagged)]
    Listed(Vec<u8>),
}

impl ExitCodes {
    /// A shell has statuses of its own for a program that it could not start, or that a signal killed.
    pub fn accepts(&self, status: i32, from_shell: bool) -> bool {
        match self {
            ExitCodes::Zero => status == 0,
            ExitCodes::Any => !(from_shell && matches!(status, 126 | 127 | 129..=159)),
            ExitCodes::Listed(codes) => codes.iter().any(|code| i32::from(*code) == status),
        }
    }
}

pub fn mentions(template: &str, name: &str) -> bool {
    template.contains(&format!("{{{name}}}"))
}

/// A parameter's value as a command sees it.
pub fn as_text(value: &serde_json::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The word in braces that `text` starts with, if it could be a name.
fn name_at(text: &str) -> Option<&str> {
    let inside = text.strip_prefix('{')?;
    let (name, rest) = inside.split_at(inside.find(|c: char| !c.is_alphanumeric() && !"_-$".contains(c))?);
    let bare = name.trim_prefix('$');
    (!bare.is_empty() && !bare.contains('$') && rest.starts_with('}')).then_some(name)
}

/// `{$HOME}` stands for a variable that labrun inherited, so that the lab need not hold its value.
fn value_of(name: &str, values: &Values) -> Option<String> {
    match name.strip_prefix('$') {
        Some(variable) if variable.contains(char::is_lowercase) => None,
        Some(variable) => std::env::var(variable).ok(),
        None => values.get(name).cloned(),
    }
}

pub fn fill(template: &str, values: &Values) -> String {
    let (mut filled, mut rest) = (String::new(), template);
    while let Some(brace) = rest.find('{') {
        filled += &rest[..brace];
        let known = name_at(&rest[brace..]).and_then(|name| Some((value_of(name, values)?, name.len() + 2)));
        let (text, length) = known.unwrap_or(("{".into(), 1));
        filled += &text;
        rest = &rest[brace + length..];
    }
    filled + rest
}

/// Runs through `/bin/sh`.
pub fn with_shell(template: &str, values: &Values) -> Invocation {
    Shell::Sh(true).invocation(template, values)
}

/// The pieces of a command that could each be the name of a file, with or without a shell.
pub fn possible_names(command: &str) -> impl Iterator<Item = &str> {
    command.split(|c: char| c.is_whitespace() || "'\"=;|<>()".contains(c)).filter(|word| !word.is_empty())
}
