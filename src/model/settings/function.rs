//! The settings of an arm that is a function.

use super::declare::{Setting, settings};
use super::{Answer, OwnCode, Settings};
use crate::model::Form;
use serde::{Deserialize, Serialize};
use std::fmt;

const MAX_CALLS: u64 = 1_000_000_000_000;

settings! {
    #[derive(Clone, Debug, PartialEq)]
    pub struct Function {
        /// Your own Python function, as "script.py:function".
        python: Option<EntryPoint> = None => Setting::of(Form::EntryPoint).names_the_arm();

        /// Your own C function, as "scan.c:sum": long long sum(const char *file, const char *out).
        c: Option<EntryPoint> = None => Setting::of(Form::EntryPoint).names_the_arm();

        /// Your own Rust function, as "scan.rs:sum": pub fn sum(file: &Path, out: &Path) -> u64.
        rust: Option<EntryPoint> = None => Setting::of(Form::EntryPoint).names_the_arm();

        /// How many calls are timed, after an untimed one. With first, the first call is. Default auto.
        calls: Calls = Calls::Auto => Setting::of(Form::AnyOf(&[
            Form::Words(|| vec!["auto".into(), "first".into()]),
            Form::Count { min: 1, max: MAX_CALLS },
        ]));

        /// The Python to use. Default python3.
        interpreter: String = "python3".into() =>
            Setting::of(Form::Text).applies_to("`python` arms", |case| case.settings.is_python());

        /// The compiler to use. Default cc or rustc.
        compiler: Option<String> = None =>
            Setting::of(Form::Text).applies_to("`c` and `rust` arms", |case| !case.settings.is_python());

        /// The compiler's flags, as one string. They follow labrun's own, which optimise.
        flags: Option<String> = None =>
            Setting::of(Form::Text).applies_to("`c` and `rust` arms", |case| !case.settings.is_python());
    }
    also {
        own: OwnCode;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Python,
    C,
    Rust,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Calls {
    /// As many as a steady reading needs.
    Auto,
    First,
    #[serde(untagged)]
    Count(u64),
}

impl Function {
    pub fn language(&self) -> Language {
        match self {
            Function { c: Some(_), .. } => Language::C,
            Function { rust: Some(_), .. } => Language::Rust,
            _ => Language::Python,
        }
    }

    pub fn entry(&self) -> &EntryPoint {
        [&self.python, &self.c, &self.rust].into_iter().flatten().next().expect("one of them names the arm")
    }

    /// The Python function that turns a result into an answer.
    pub fn digest(&self) -> Option<&EntryPoint> {
        match &self.own.answer {
            Answer::Digest(digest) => Some(digest),
            Answer::Printed(_) => None,
        }
    }

    /// Every function that the lab names for this arm.
    pub fn entries(&self) -> impl Iterator<Item = &EntryPoint> {
        std::iter::once(self.entry()).chain(self.digest())
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut EntryPoint> {
        let digest = match &mut self.own.answer {
            Answer::Digest(digest) => Some(digest),
            Answer::Printed(_) => None,
        };
        [&mut self.python, &mut self.c, &mut self.rust].into_iter().flatten().chain(digest)
    }

    /// The interpreter or the compiler.
    pub fn tool(&self) -> &str {
        match self.language() {
            Language::Python => &self.interpreter,
            Language::C => self.compiler.as_deref().unwrap_or("cc"),
            Language::Rust => self.compiler.as_deref().unwrap_or("rustc"),
        }
    }

    /// What runs, and how it is built, for someone who has to trust it.
    pub fn as_command(&self) -> String {
        let tool = std::iter::once(self.tool().to_owned()).chain(self.flags.clone());
        tool.chain(self.entries().map(EntryPoint::to_string)).collect::<Vec<_>>().join(" ")
    }
}

impl Settings {
    pub fn is_python(&self) -> bool {
        self.function().is_some_and(|function| function.language() == Language::Python)
    }
}

/// What C and Rust call a parameter: `block-size` is `BLOCK_SIZE`.
pub fn constant_name(parameter: &str) -> String {
    let start = if parameter.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    start.to_owned() + &parameter.to_ascii_uppercase().replace(|c: char| !c.is_alphanumeric(), "_")
}

/// A function in a source file, written `scan.py:chunked`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct EntryPoint {
    pub source: String,
    pub function: String,
}

impl TryFrom<String> for EntryPoint {
    type Error = &'static str;

    fn try_from(text: String) -> Result<EntryPoint, Self::Error> {
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        match text.rsplit_once(':') {
            Some((source, function)) if is_name(function.trim()) => {
                Ok(EntryPoint { source: source.trim().into(), function: function.trim().into() })
            }
            _ => Err("name a file and a function in it, as in \"scan.py:chunked\""),
        }
    }
}

impl fmt::Display for EntryPoint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.source, self.function)
    }
}

impl From<EntryPoint> for String {
    fn from(entry: EntryPoint) -> String {
        entry.to_string()
    }
}
